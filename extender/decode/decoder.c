#include "extender/decode/decoder.h"

#include <inttypes.h>
#include <xxhash.h>

#include "pkg/base/printable.h"
#include "pkg/kube/timestamp.h"

enum {
    FIRST_CAPACITY = 4,
    LONGEST_EXCERPT = 40,
    LONGEST_NAME = 512,
    KEPT_OF_A_LONG_NAME = 200,
    /* A record takes many times the bytes of its JSON. */
    MOST_ITEMS = 1000 * 1000,
};

struct decoder decoder_begin(struct str json, struct arena *arena)
{
    return (struct decoder){.scan = scan_begin(json), .arena = arena};
}

bool decoder_is_overfull(const struct decoder *d)
{
    return d->n_items > MOST_ITEMS;
}

const char *decoder_end(struct decoder *d)
{
    /* Whatever else looked wrong may only follow from these. */
    if (decoder_is_overfull(d))
        d->problem = arena_printf(d->arena, "its lists exceed the limit of %d items", MOST_ITEMS);
    else if (!scan_end(&d->scan))
        d->problem = "the object is not valid JSON";
    else if (d->scan.mistyped && d->scan.mistyped_key.len == 0)
        d->problem = "the value is not a JSON object";
    else if (d->scan.mistyped)
        d->problem = arena_printf(d->arena, "the field %.*s has the wrong type",
                                  STR_ARG(printable_prefix(d->scan.mistyped_key, LONGEST_NAME)));
    return d->problem;
}

void decoder_complain(struct decoder *d, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    if (d->problem)
        return;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    d->problem = arena_str(d->arena, buf_str(&text));
    buf_release(&text);
}

/* Ends between characters, so that a message comes back from the API server as it was written. */
int excerpt_length(const char *text)
{
    return (int)printable_prefix(str_of(text), LONGEST_EXCERPT).len;
}

const char *bounded_name(struct arena *arena, const char *name)
{
    struct str whole = str_of(name);

    if (whole.len <= LONGEST_NAME)
        return name;
    return arena_printf(arena, "%.*s...%016" PRIx64,
                        STR_ARG(printable_prefix(whole, KEPT_OF_A_LONG_NAME)),
                        XXH3_64bits(whole.ptr, whole.len));
}

void *decoder_append(struct decoder *d, const void *items, size_t *count, const void *item,
                     size_t item_size)
{
    size_t n = (*count)++;
    char *array = (char *)items;

    d->n_items++;
    if (decoder_is_overfull(d))
        d->scan.failed = true; /* which ends every loop */
    /* The capacity doubles, so it follows from the count and needs no field. */
    if (n == 0)
        array = arena_array(d->arena, FIRST_CAPACITY, item_size);
    else if (n >= FIRST_CAPACITY && (n & (n - 1)) == 0)
        array = memcpy(arena_array(d->arena, 2 * n, item_size), items, n * item_size);
    memcpy(array + n * item_size, item, item_size);
    return array;
}

const char *decode_text(struct decoder *d)
{
    return scan_text(&d->scan, d->arena);
}

int32_t decode_int32(struct decoder *d)
{
    int64_t value = scan_integer(&d->scan);

    if (value >= INT32_MIN && value <= INT32_MAX)
        return (int32_t)value;
    decoder_complain(d, "the field %.*s is out of range", STR_ARG(d->scan.last_key));
    return 0;
}

int64_t decode_time(struct decoder *d)
{
    struct str text = scan_string(&d->scan);
    int64_t seconds = 0;

    if (text.len && !timestamp_parse(text, &seconds))
        decoder_complain(d, "the field %.*s is not a time", STR_ARG(d->scan.last_key));
    return seconds;
}

int decode_word(struct decoder *d, const char *const *words, size_t n_words)
{
    struct str text = scan_string(&d->scan);

    for (size_t i = 0; i < n_words; i++)
        if (words[i] && str_is(text, words[i]))
            return (int)i;
    return -1;
}

struct texts decode_texts(struct decoder *d)
{
    struct texts texts = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        const char *text = scan_unescaped(scan_string(&d->scan), d->arena);

        DECODER_APPEND(d, texts.items, texts.len, text);
    }
    return texts;
}

bool decode_has_elements(struct decoder *d)
{
    bool any = false;

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        any = true;
    return any;
}

bool decode_is_set(struct decoder *d)
{
    return !str_is(scan_raw(&d->scan), "null");
}

bool decode_never_preempts(struct decoder *d)
{
    return str_is(scan_string(&d->scan), "Never");
}

struct text_map decode_text_map(struct decoder *d)
{
    struct text_map map = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        struct text_pair pair = {m.key, scan_string(&d->scan)};

        DECODER_APPEND(d, map.pairs, map.len, pair);
    }
    return map;
}

const char *text_map_get(struct text_map map, const char *key, struct arena *arena)
{
    struct str wanted = str_of(key);

    for (size_t i = 0; i < map.len; i++)
        if (str_equal(map.pairs[i].key, wanted))
            return scan_unescaped(map.pairs[i].value, arena);
    return NULL;
}

const struct label *text_map_labels(struct text_map map, struct arena *arena, size_t *n_labels)
{
    struct label *labels = arena_array(arena, map.len, sizeof *labels);

    for (size_t i = 0; i < map.len; i++) {
        labels[i].key = scan_unescaped(map.pairs[i].key, arena);
        labels[i].value = scan_unescaped(map.pairs[i].value, arena);
    }
    *n_labels = map.len;
    return labels;
}

struct condition decode_condition(struct scan *s)
{
    struct condition condition = {0};

    for (struct scan_loop m = scan_object(s); scan_next(&m);) {
        if (str_is(m.key, "type"))
            condition.type = scan_string(s);
        else if (str_is(m.key, "status"))
            condition.status = scan_string(s);
        else if (str_is(m.key, "reason"))
            condition.reason = scan_string(s);
        else if (str_is(m.key, "message"))
            condition.message = scan_string(s);
        else if (str_is(m.key, "lastTransitionTime"))
            condition.last_transition_time = scan_string(s);
    }
    return condition;
}

static void decode_owners(struct scan *s, struct metadata *meta)
{
    for (struct scan_loop e = scan_array(s); scan_next(&e);) {
        struct str kind = {0}, uid = {0}, api = {0}, name = {0};
        bool is_controller = false;

        for (struct scan_loop m = scan_object(s); scan_next(&m);) {
            if (str_is(m.key, "kind"))
                kind = scan_string(s);
            else if (str_is(m.key, "uid"))
                uid = scan_string(s);
            else if (str_is(m.key, "apiVersion"))
                api = scan_string(s);
            else if (str_is(m.key, "name"))
                name = scan_string(s);
            else if (str_is(m.key, "controller"))
                is_controller = scan_bool(s);
        }
        if (is_controller) {
            meta->controller_kind = kind;
            meta->controller_uid = uid;
            meta->controller_api = api;
            meta->controller_name = name;
        }
    }
}

static void decode_deletion(struct decoder *d, struct metadata *meta)
{
    meta->terminating = scan_peek(&d->scan) != SCAN_NULL;
    meta->deleted_at = decode_time(d);
}

void decode_metadata(struct decoder *d, struct metadata *meta)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            meta->name = decode_text(d);
        else if (str_is(m.key, "namespace"))
            meta->namespace = decode_text(d);
        else if (str_is(m.key, "uid"))
            meta->uid = decode_text(d);
        else if (str_is(m.key, "resourceVersion"))
            meta->version = scan_string(&d->scan);
        else if (str_is(m.key, "generation"))
            meta->generation = scan_integer(&d->scan);
        else if (str_is(m.key, "creationTimestamp"))
            meta->created_at = decode_time(d);
        else if (str_is(m.key, "deletionTimestamp"))
            decode_deletion(d, meta);
        else if (str_is(m.key, "ownerReferences"))
            decode_owners(&d->scan, meta);
        else if (str_is(m.key, "labels"))
            meta->labels = decode_text_map(d);
        else if (str_is(m.key, "annotations"))
            meta->annotations = decode_text_map(d);
    }
}

bool decode_next_part(struct decoder *d, struct scan_loop *loop, struct metadata *meta)
{
    while (scan_next(loop)) {
        if (!str_is(loop->key, "metadata"))
            return true;
        decode_metadata(d, meta);
    }
    return false;
}

bool decoder_identified(const struct decoder *d, const struct metadata *meta, struct error *err)
{
    const char *missing = text_is_empty(meta->name)        ? "name"
                          : text_is_empty(meta->namespace) ? "namespace"
                          : text_is_empty(meta->uid)       ? "uid"
                                                           : NULL;

    if (missing && (d->scan.failed || d->scan.mistyped))
        return error_set(err, "%s", d->problem);
    return !missing || error_set(err, "metadata.%s is missing", missing);
}

bool decoder_end_named(struct decoder *d, const struct metadata *meta, struct error *err)
{
    if (text_is_empty(meta->name))
        decoder_complain(d, "metadata.name is missing");
    return !decoder_end(d) || error_set(err, "%s", d->problem);
}

struct str metadata_find_string(struct str object, const char *key)
{
    return scan_find_string(scan_find(object, "metadata"), key);
}

bool decoder_end_group(struct decoder *d, const struct metadata *meta, struct group_info read,
                       struct group_info *group, struct error *err)
{
    read.problem = decoder_end(d);
    if (!decoder_identified(d, meta, err))
        return false;
    read.uid = meta->uid;
    read.namespace = meta->namespace;
    read.name = read.name ? read.name : meta->name;
    read.generation = meta->generation;
    read.created_at = meta->created_at;
    *group = read;
    return true;
}
