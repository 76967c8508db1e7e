#include "extender/dialect/terms.h"

#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "scheduler/scheduler.h"

enum { LONGEST_CAVEAT = 500 };

void terms_ignore(struct decoder *d, struct terms_info *terms, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    if (terms->caveat && strlen(terms->caveat) > LONGEST_CAVEAT)
        return;
    buf_puts(&text, terms->caveat ? terms->caveat : "Muster ignores");
    buf_puts(&text, terms->caveat ? ", and " : " ");
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    terms->caveat = arena_str(d->arena, buf_str(&text));
    buf_release(&text);
}

void terms_set_timeout(struct decoder *d, struct terms_info *terms, const char *field, int64_t ms)
{
    if (ms == 0 || terms->placement_timeout_ms)
        return;
    if (ms > LONGEST_PARK_MS)
        terms_ignore(d, terms, "%s beyond %ds", field, LONGEST_PARK_MS / 1000);
    terms->placement_timeout_ms = MIN(MAX(ms, 1000), LONGEST_PARK_MS);
}

void terms_set_min_resources(struct decoder *d, struct terms_info *terms,
                             const struct resources *total)
{
    terms->min_resources = resources_to_amounts(d, total, false, &terms->n_min_resources);
}
