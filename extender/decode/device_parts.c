#include "extender/decode/device_parts.h"

#include "pkg/kube/quantity.h"

void decode_unknown(struct decoder *d, const char *what, struct str key, const char **unmodelled)
{
    if (decode_is_set(d) && !*unmodelled)
        *unmodelled = arena_printf(d->arena, "the field %.*s of %s", STR_ARG(key), what);
}

struct str decode_quantity_text(struct decoder *d)
{
    return scan_peek(&d->scan) == SCAN_NUMBER ? scan_raw(&d->scan) : scan_string(&d->scan);
}

int64_t thousandths_of(struct decoder *d, struct str quantity)
{
    struct quantity parsed = {0};

    if (quantity.len && !quantity_parse(quantity, &parsed))
        decoder_complain(d, "the field %.*s is not a quantity", STR_ARG(d->scan.last_key));
    return parsed.nanos > 0 ? quantity_thousandths(parsed) : 0;
}

const struct amount *decode_thousandths_map(struct decoder *d, size_t *n_amounts)
{
    const struct amount *amounts = NULL;

    *n_amounts = 0;
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        struct amount amount = {scan_unescaped(m.key, d->arena),
                                thousandths_of(d, decode_quantity_text(d))};

        DECODER_APPEND(d, amounts, *n_amounts, amount);
    }
    return amounts;
}

struct texts decode_device_selectors(struct decoder *d, const char **unmodelled)
{
    struct texts expressions = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (!str_is(m.key, "cel")) {
                decode_unknown(d, "a device selector", m.key, unmodelled);
                continue;
            }
            const char *expression =
                scan_unescaped(scan_find_string(scan_raw(&d->scan), "expression"), d->arena);

            DECODER_APPEND(d, expressions.items, expressions.len, expression);
        }
    }
    return expressions;
}
