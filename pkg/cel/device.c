#include "pkg/cel/device.h"

#include "pkg/cel/quantities.h"
#include "pkg/cel/versions.h"

enum { FIELDS_PER_STEP = 4 };

struct cel_value cel_device_member(const struct cel_run *run, struct str name)
{
    bool capacities = str_is(name, "capacity");

    if (capacities || str_is(name, "attributes"))
        return (struct cel_value){VALUE_MAP, .map = {MAP_OF_DOMAINS, .capacities = capacities}};
    if (str_is(name, "driver"))
        return cel_string(str_of(run->device->driver));
    if (str_is(name, "allowMultipleAllocations"))
        return cel_bool(run->device->shareable);
    return cel_unknown_about("unknown member of device", name);
}

/* False if `field` has no part in `map`. */
static bool key_in(const struct cel_device *d, const struct cel_field *field, struct cel_map map,
                   struct str *key)
{
    if ((field->kind == CEL_QUANTITY) != map.capacities)
        return false;

    const char *slash = strchr(field->name, '/');
    struct str domain =
        slash ? (struct str){field->name, (size_t)(slash - field->name)} : str_of(d->driver);
    *key = map.source == MAP_OF_DOMAINS ? domain : str_of(slash ? slash + 1 : field->name);
    return map.source == MAP_OF_DOMAINS || str_equal(domain, map.domain);
}

static struct cel_value value_of(struct cel_run *run, const struct cel_field *field)
{
    struct str text = str_of(field->text);
    struct cel_value v = {0};
    int64_t integer = 0;

    cel_spend(run, text.len / CEL_BYTES_PER_STEP);
    if (field->kind == CEL_STRING)
        v = cel_string(text);
    else if (field->kind == CEL_INT && cel_parse_int(text, &integer))
        v = cel_int(integer);
    else if (field->kind == CEL_BOOL && (str_is(text, "true") || str_is(text, "false")))
        v = cel_bool(str_is(text, "true"));
    else if (field->kind == CEL_VERSION)
        v = cel_version_parse(run, text);
    else if (field->kind == CEL_QUANTITY)
        v = cel_quantity_parse(text);
    if (v.type == VALUE_ABSENT || cel_is_fault(v))
        return cel_unknown_about("cannot read the device's field", str_of(field->name));
    return v;
}

struct cel_value cel_device_find(struct cel_run *run, struct cel_map map, struct str key)
{
    const struct cel_device *d = run->device;
    struct cel_value found = {0};

    if (map.source == MAP_OF_DOMAINS)
        return (struct cel_value){VALUE_MAP, .map = {MAP_OF_FIELDS, map.capacities, .domain = key}};
    cel_spend(run, d->n_fields / FIELDS_PER_STEP);
    for (size_t i = 0; i < d->n_fields; i++) {
        struct str id;

        if (!key_in(d, &d->fields[i], map, &id) || !str_equal(id, key))
            continue;
        /* Kubernetes takes either, at random. */
        if (found.type != VALUE_ABSENT)
            return cel_unknown_about("the device has a field both with and without domain", key);
        found = value_of(run, &d->fields[i]);
    }
    return found;
}

struct cel_value cel_device_keys(struct cel_run *run, struct cel_map map)
{
    const struct cel_device *d = run->device;
    struct cel_value *keys = cel_allocate(run, d->n_fields, sizeof *keys);
    size_t len = 0;

    for (size_t i = 0; i < d->n_fields && cel_spend(run, len / FIELDS_PER_STEP); i++) {
        struct str key;
        size_t at = 0;

        if (!key_in(d, &d->fields[i], map, &key))
            continue;
        while (at < len && cel_text_order(keys[at].string, key) != 0)
            at++;
        if (at == len)
            keys[len++] = cel_string(key);
    }
    return run->abandoned ? cel_stopped(run) : cel_list(keys, len, true);
}
