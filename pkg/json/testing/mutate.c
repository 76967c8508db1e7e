#include "pkg/json/testing/mutate.h"

#include <jansson.h>

#include "pkg/base/rng.h"
#include "pkg/base/vec.h"

struct slot {
    json_t *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
};

typedef VEC(struct slot) slot_vec;

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth */
static void list_slots(json_t *parent, slot_vec *slots)
{
    const char *key = NULL;
    json_t *child = NULL;
    size_t index = 0;

    json_array_foreach (parent, index, child) {
        VEC_PUSH(slots, (struct slot){parent, child, NULL, index});
        list_slots(child, slots);
    }
    json_object_foreach (parent, key, child) {
        VEC_PUSH(slots, (struct slot){parent, child, key, 0});
        list_slots(child, slots);
    }
}

static json_t *odd_value(struct rng *rng)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "[]",
                                         "{}",
                                         "\"\"",
                                         "0",
                                         "-1",
                                         "1",
                                         "2",
                                         "0.5",
                                         "10001",
                                         "2147483647",
                                         "-2147483648",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "\"0\"",
                                         "\"-1\"",
                                         "\"1\"",
                                         "\"3\"",
                                         "\"2147483647\"",
                                         "\"9e18\"",
                                         "\"8Ei\"",
                                         "\"1n\"",
                                         "\"365d\"",
                                         "\"9999-12-31T23:59:59Z\"",
                                         "\"1970-01-01T00:00:01Z\"",
                                         "\"%s%n\\n\\\"/../\""};

    return json_loads(values[rng_next(rng) % COUNT_OF(values)], JSON_DECODE_ANY, NULL);
}

static void change(struct rng *rng, const slot_vec *slots)
{
    const struct slot *at = &slots->items[rng_next(rng) % slots->len];
    const struct slot *other = &slots->items[rng_next(rng) % slots->len];
    int way = rng_between(rng, 0, 9);

    /* A value of the same field elsewhere makes objects refer to each other in new ways. */
    for (size_t tries = 0; way >= 7 && at->key && tries < slots->len; tries++)
        if (other == at || !other->key || strcmp(other->key, at->key) != 0)
            other = &slots->items[rng_next(rng) % slots->len];
    json_t *value = way < 5 ? odd_value(rng) : json_deep_copy(other->value);

    if (way == 0 && at->key)
        json_object_del(at->parent, at->key);
    else if (way == 0)
        json_array_remove(at->parent, at->index);
    else if (at->key)
        json_object_set(at->parent, at->key, value);
    else if (way % 2)
        json_array_append_new(at->parent, json_deep_copy(at->value));
    else
        json_array_set(at->parent, at->index, value);
    json_decref(value);
}

size_t mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct rng rng = {seed};
    json_t *root = rng_percent(&rng, 80) ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    slot_vec slots = {0};
    size_t length = 0;

    list_slots(root, &slots);
    if (slots.len > 0) {
        change(&rng, &slots);
        length = json_dumpb(root, NULL, 0, JSON_COMPACT);
        length = length <= room ? json_dumpb(root, (char *)data, room, JSON_COMPACT) : 0;
    }
    VEC_RELEASE(&slots);
    json_decref(root);
    return length;
}
