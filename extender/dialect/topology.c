#include "extender/dialect/topology.h"

#include <ctype.h>

#include "scheduler/scheduler.h"

enum { LONGEST_NAME = 63, LONGEST_PREFIX = 253 };

static bool is_name(struct str name)
{
    for (size_t i = 0; i < name.len; i++) {
        bool inside = i > 0 && i + 1 < name.len;

        if (!isalnum((unsigned char)name.ptr[i]) && !(inside && strchr("-_.", name.ptr[i])))
            return false;
    }
    return name.len > 0 && name.len <= LONGEST_NAME;
}

static bool is_subdomain(struct str prefix)
{
    for (size_t i = 0; i < prefix.len; i++) {
        unsigned char c = (unsigned char)prefix.ptr[i];
        bool inside =
            i > 0 && i + 1 < prefix.len && prefix.ptr[i - 1] != '.' && prefix.ptr[i + 1] != '.';

        if (!islower(c) && !isdigit(c) && !(inside && (c == '-' || c == '.')))
            return false;
    }
    return prefix.len > 0 && prefix.len <= LONGEST_PREFIX;
}

bool is_label_key(const char *key)
{
    const char *slash = strchr(key, '/');

    return is_name(str_of(slash ? slash + 1 : key)) &&
           (!slash || is_subdomain((struct str){key, (size_t)(slash - key)}));
}

/* The key without the space around it; NULL if it is none. */
static const char *read_key(struct decoder *d, const char *annotation, struct str text)
{
    const char *key = arena_str(d->arena, str_trimmed(text));

    if (is_label_key(key))
        return key;
    decoder_complain(d, "the annotation %s has \"%.*s\", which is not the key of a node label",
                     annotation, excerpt_length(key), key);
    return NULL;
}

static bool add_level(struct decoder *d, struct texts *levels, const char *key)
{
    for (size_t i = 0; i < levels->len; i++) {
        if (text_equal(levels->items[i], key)) {
            decoder_complain(d, "the annotation %s names %s twice", PREFERRED_TOPOLOGY_ANNOTATION,
                             key);
            return false;
        }
    }
    if (levels->len == MOST_PREFERRED_LEVELS) {
        decoder_complain(d, "the annotation %s names more than %d node labels",
                         PREFERRED_TOPOLOGY_ANNOTATION, MOST_PREFERRED_LEVELS);
        return false;
    }
    DECODER_APPEND(d, levels->items, levels->len, key);
    return true;
}

const char *topology_read_preferred(struct decoder *d, const struct metadata *meta)
{
    const char *rest = text_map_get(meta->annotations, PREFERRED_TOPOLOGY_ANNOTATION, d->arena);
    const char *joined = NULL;
    struct texts levels = {0};

    while (rest) {
        size_t len = strcspn(rest, ",");
        const char *key = read_key(d, PREFERRED_TOPOLOGY_ANNOTATION, (struct str){rest, len});

        if (!key || !add_level(d, &levels, key))
            return NULL;
        joined = joined ? arena_printf(d->arena, "%s,%s", joined, key) : key;
        rest = rest[len] ? rest + len + 1 : NULL;
    }
    return joined;
}

const char *topology_read_required(struct decoder *d, const struct metadata *meta)
{
    const char *text = text_map_get(meta->annotations, REQUIRED_TOPOLOGY_ANNOTATION, d->arena);

    if (text && strchr(text, ',')) {
        decoder_complain(d, "the annotation %s takes one node label, not a list",
                         REQUIRED_TOPOLOGY_ANNOTATION);
        return NULL;
    }
    return text ? read_key(d, REQUIRED_TOPOLOGY_ANNOTATION, str_of(text)) : NULL;
}
