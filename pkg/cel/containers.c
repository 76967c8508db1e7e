#include "pkg/cel/containers.h"

#include "pkg/cel/comparisons.h"
#include "pkg/cel/device.h"
#include "pkg/cel/functions.h"

static const struct cel_value absent;

/* Go cannot hash a version, and cel-go then ends the evaluation with a panic. */
static struct cel_value unhashable(struct cel_run *run)
{
    return cel_abandon(run, "a key is not a string, an integer or a bool");
}

static bool is_key(struct cel_value v)
{
    return cel_is_one_of((char)v.type, "sbiu");
}

static struct cel_value find_in_map(struct cel_run *run, struct cel_map map, struct cel_value key)
{
    if (!is_key(key))
        return unhashable(run);
    if (map.source != MAP_LITERAL && key.type != VALUE_STRING)
        return cel_unknown("a name in the device is not a string");
    if (map.source != MAP_LITERAL)
        return cel_device_find(run, map, key.string);
    for (size_t i = 0; i < map.n_pairs && !run->abandoned; i++) {
        if (cel_is(cel_equal(run, key, map.pairs[2 * i]), true))
            return map.pairs[2 * i + 1];
    }
    return absent;
}

static struct cel_value find_in_list(struct cel_list list, struct cel_value index)
{
    if (index.type != VALUE_INT)
        return cel_unknown("an index is not an int");
    if (index.integer < 0 || (size_t)index.integer >= list.len)
        return absent;
    return list.unordered ? cel_unknown("a map's keys have no order") : list.items[index.integer];
}

static struct cel_value find(struct cel_run *run, struct cel_value container, struct cel_value key,
                             bool required)
{
    if (container.type == VALUE_MAP)
        return find_in_map(run, container.map, key);
    if (container.type == VALUE_LIST)
        return find_in_list(container.list, key);
    if (container.type == VALUE_DEVICE && key.type == VALUE_STRING)
        return cel_device_member(run, key.string);
    if (required && cel_is_one_of((char)container.type, "sbiudv"))
        return absent;
    return cel_unknown("a field is selected from what has none");
}

struct cel_value cel_select(struct cel_run *run, struct cel_value container, struct cel_value key,
                            enum cel_selection selection)
{
    struct cel_value found = absent;

    if (container.type == VALUE_OPTIONAL && cel_is_fault(key))
        return cel_unknown("an optional is indexed by what has no value");
    cel_note_fault(&found, container);
    cel_note_fault(&found, key);
    if (cel_is_fault(found))
        return found;

    if (container.type != VALUE_OPTIONAL) {
        found = find(run, container, key, selection == SELECT_VALUE);
    } else if (container.held) {
        /* cel-go may unwrap this map so far that it loses its default for unknown domains. */
        if (container.held->type == VALUE_MAP && container.held->map.source == MAP_OF_DOMAINS)
            return cel_unknown("the device's domains are in an optional");
        found = find(run, *container.held, key, false);
    }
    if (cel_is_fault(found))
        return found;
    if (selection == SELECT_PRESENCE)
        return cel_bool(found.type != VALUE_ABSENT);
    /* What a further selection makes of it depends on how the expression is written. */
    if (found.type == VALUE_OPTIONAL)
        return cel_unknown("a list or map holds an optional");
    if (selection == SELECT_OPTIONAL || container.type == VALUE_OPTIONAL)
        return found.type == VALUE_ABSENT ? cel_none() : cel_some(run, found);
    if (found.type != VALUE_ABSENT)
        return found;
    if (key.type == VALUE_STRING)
        return cel_error_about("no such key", key.string);
    return cel_error("no such key or index");
}

struct cel_value cel_map_of(struct cel_run *run, const struct cel_value *pairs, size_t n_pairs)
{
    struct cel_map map = {MAP_LITERAL, .pairs = pairs};

    for (; map.n_pairs < n_pairs; map.n_pairs++) {
        if (find_in_map(run, map, pairs[2 * map.n_pairs]).type != VALUE_ABSENT)
            return cel_unknown("a map repeats a key");
    }
    return (struct cel_value){VALUE_MAP, .map = map};
}

struct cel_value cel_range(struct cel_run *run, struct cel_value container)
{
    if (container.type == VALUE_LIST || cel_is_fault(container))
        return container;
    if (container.type == VALUE_DEVICE)
        return cel_unknown("the device is used as a whole");
    if (container.type != VALUE_MAP)
        return cel_error("a macro is applied to what is neither a list nor a map");
    if (container.map.source != MAP_LITERAL)
        return cel_device_keys(run, container.map);

    struct cel_value *keys = cel_allocate(run, container.map.n_pairs, sizeof *keys);
    if (!keys)
        return cel_stopped(run);
    for (size_t i = 0; i < container.map.n_pairs; i++)
        keys[i] = container.map.pairs[2 * i];
    return cel_list(keys, container.map.n_pairs, true);
}

static struct cel_value search(struct cel_run *run, struct cel_value wanted, struct cel_value range)
{
    struct cel_value result = cel_bool(false);

    if (cel_is_fault(range))
        return range;
    for (size_t i = 0; i < range.list.len && !run->abandoned; i++) {
        struct cel_value same = cel_equal_inside(run, wanted, range.list.items[i]);

        if (cel_is(same, true))
            return same;
        cel_note_fault(&result, same);
    }
    return result;
}

/* cel-go turns a constant list of plain values into a hash set, and an empty one into `false`. */
static struct cel_value in_list(struct cel_run *run, const struct cel_value *args)
{
    struct cel_list list = args[1].list;

    if (cel_is_fault(args[0]))
        return list.len > 0 ? args[0] : cel_unknown("an error is looked for in an empty list");
    if (args[0].type == VALUE_VERSION && list.len > 0 && list.items[0].type != VALUE_VERSION)
        return cel_abandon(run, "a version is looked for in a list of something else");
    return search(run, args[0], args[1]);
}

static struct cel_value in_map(struct cel_run *run, const struct cel_value *args)
{
    return is_key(args[0]) ? search(run, args[0], cel_range(run, args[1])) : unhashable(run);
}

static struct cel_value size(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value range = cel_range(run, args[0]);

    return cel_is_fault(range) ? range : cel_int((int64_t)range.list.len);
}

static struct cel_value concatenate(struct cel_run *run, const struct cel_value *args)
{
    struct cel_list a = args[0].list, b = args[1].list;
    struct cel_value *items = cel_allocate(run, a.len + b.len, sizeof *items);

    if (!items)
        return cel_stopped(run);
    for (size_t i = 0; i < a.len + b.len; i++)
        items[i] = i < a.len ? a.items[i] : b.items[i - a.len];
    return cel_list(items, a.len + b.len, a.unordered || b.unordered);
}

static struct cel_value optional_of(struct cel_run *run, const struct cel_value *args)
{
    return args[0].type == VALUE_ABSENT ? cel_none() : cel_some(run, args[0]);
}

static struct cel_value has_value(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return cel_bool(args[0].held);
}

static struct cel_value held_value(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return args[0].held ? *args[0].held : cel_error("the optional has no value");
}

const struct cel_function cel_container_functions[] = {
    {"in", CALL_OPERATOR, "*l", in_list},
    {"in", CALL_OPERATOR, ".m", in_map},
    {"+", CALL_OPERATOR, "ll", concatenate},
    {"size", CALL_EITHER, "l", size},
    {"size", CALL_EITHER, "m", size},
    {"optional.of", CALL_GLOBAL, ".", optional_of},
    {"optional.none", CALL_GLOBAL, "", optional_of},
    {"hasValue", CALL_METHOD, "o", has_value},
    {"value", CALL_METHOD, "o", held_value},
    {0},
};
