#include "extender/decode/devices.h"

#include "extender/decode/constraints.h"
#include "extender/decode/device_parts.h"
#include "extender/decode/selector.h"
#include "pkg/base/alloc.h"

static void decode_class_spec(struct decoder *d, struct device_class_info *class)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "selectors")) {
            struct texts selectors = decode_device_selectors(d, &class->unmodelled);

            class->selectors = selectors.items;
            class->n_selectors = selectors.len;
        } else if (str_is(m.key, "extendedResourceName")) {
            class->extended_resource = decode_text(d);
        } else if (!str_is(m.key, "config")) {
            decode_unknown(d, "a DeviceClass", m.key, &class->unmodelled);
        }
    }
}

bool decode_device_class(struct str json, struct arena *arena, struct device_class_info *class,
                         struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *class = (struct device_class_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        if (str_is(m.key, "spec"))
            decode_class_spec(&d, class);
    class->name = meta.name;
    class->created_at = meta.created_at;
    if (decoder_end(&d))
        class->unmodelled = "a DeviceClass that it cannot read";
    return decoder_end_named(&d, &meta, err);
}

/* Returns whether it keeps a device from being allocated. */
static bool decode_device_taint(struct decoder *d, struct taint *taint)
{
    *taint = decode_taint(d);
    return taint->effect == EFFECT_NO_SCHEDULE || taint->effect == EFFECT_NO_EXECUTE;
}

static void decode_device_taints(struct decoder *d, struct device_info *device)
{
    struct taint taint;

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        if (decode_device_taint(d, &taint))
            DECODER_APPEND(d, device->taints, device->n_taints, taint);
}

static struct cel_field decode_attribute(struct decoder *d, struct str name)
{
    struct cel_field field = {scan_unescaped(name, d->arena), CEL_OTHER, ""};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (scan_peek(&d->scan) == SCAN_NULL)
            continue;
        if (str_is(m.key, "int") || str_is(m.key, "bool")) {
            field.kind = str_is(m.key, "int") ? CEL_INT : CEL_BOOL;
            field.text = arena_str(d->arena, scan_raw(&d->scan));
        } else if (str_is(m.key, "string") || str_is(m.key, "version")) {
            field.kind = str_is(m.key, "string") ? CEL_STRING : CEL_VERSION;
            field.text = scan_unescaped(scan_string(&d->scan), d->arena);
        }
    }
    return field;
}

static void decode_attributes(struct decoder *d, struct device_info *device)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        struct cel_field field = decode_attribute(d, m.key);

        DECODER_APPEND(d, device->fields, device->n_fields, field);
    }
}

static void decode_range(struct decoder *d, struct device_capacity *capacity)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        capacity->has_range = true;
        if (str_is(m.key, "min"))
            capacity->min = thousandths_of(d, decode_quantity_text(d));
        else if (str_is(m.key, "max"))
            capacity->max = thousandths_of(d, decode_quantity_text(d));
        else if (str_is(m.key, "step"))
            capacity->step = thousandths_of(d, decode_quantity_text(d));
    }
}

static void decode_valid_values(struct decoder *d, struct device_capacity *capacity)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        int64_t value = thousandths_of(d, decode_quantity_text(d));

        DECODER_APPEND(d, capacity->valid_values, capacity->n_valid_values, value);
    }
}

static void decode_request_policy(struct decoder *d, struct device_capacity *capacity,
                                  const char **unmodelled)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "default")) {
            capacity->has_default = scan_peek(&d->scan) != SCAN_NULL;
            capacity->by_default = thousandths_of(d, decode_quantity_text(d));
        } else if (str_is(m.key, "validValues")) {
            decode_valid_values(d, capacity);
        } else if (str_is(m.key, "validRange")) {
            decode_range(d, capacity);
        } else {
            decode_unknown(d, "a device's requestPolicy", m.key, unmodelled);
        }
    }
}

static void decode_capacities(struct decoder *d, struct device_info *device)
{
    for (struct scan_loop each = scan_object(&d->scan); scan_next(&each);) {
        struct device_capacity capacity = {.name = scan_unescaped(each.key, d->arena)};
        struct cel_field field = {capacity.name, CEL_QUANTITY, "0"};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, "value")) {
                field.text = arena_str(d->arena, decode_quantity_text(d));
                capacity.value = thousandths_of(d, str_of(field.text));
            } else if (str_is(m.key, "requestPolicy")) {
                decode_request_policy(d, &capacity, &device->unmodelled);
            }
        }
        DECODER_APPEND(d, device->capacities, device->n_capacities, capacity);
        DECODER_APPEND(d, device->fields, device->n_fields, field);
    }
}

struct counter_list {
    struct counter_amount *items;
    size_t len;
    const char *unmodelled;
};

static void decode_counters(struct decoder *d, struct counter_list *list)
{
    for (struct scan_loop each = scan_object(&d->scan); scan_next(&each);) {
        struct counter_amount amount = {.name = scan_unescaped(each.key, d->arena)};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
            if (str_is(m.key, "value"))
                amount.value = thousandths_of(d, decode_quantity_text(d));
        DECODER_APPEND(d, list->items, list->len, amount);
    }
}

/* The member `set_key` of each element names its set. */
static struct counter_list decode_counter_sets(struct decoder *d, const char *set_key)
{
    struct counter_list list = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        size_t first = list.len;
        struct str set = {0};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, set_key))
                set = scan_string(&d->scan);
            else if (str_is(m.key, "counters"))
                decode_counters(d, &list);
            else
                decode_unknown(d, "a device's counters", m.key, &list.unmodelled);
        }
        for (size_t i = first; i < list.len; i++)
            list.items[i].set = scan_unescaped(set, d->arena);
    }
    return list;
}

static void decode_consumption(struct decoder *d, struct device_info *device)
{
    struct counter_list list = decode_counter_sets(d, "counterSet");

    device->consumes = list.items;
    device->n_consumes = list.len;
    if (!device->unmodelled)
        device->unmodelled = list.unmodelled;
}

/* Returns whether the member `key` is one of those that choose nodes. */
static bool decode_reach(struct decoder *d, struct str key, struct device_reach *reach)
{
    if (str_is(key, "nodeName"))
        reach->node = decode_text(d);
    else if (str_is(key, "nodeSelector"))
        reach->choice = decode_node_selector(d, NODE_FIELDS_MATCHED);
    else
        return str_is(key, "allNodes");
    return true;
}

static struct device_info decode_device(struct decoder *d)
{
    struct device_info device = {.name = ""};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            device.name = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "attributes"))
            decode_attributes(d, &device);
        else if (str_is(m.key, "capacity"))
            decode_capacities(d, &device);
        else if (str_is(m.key, "taints"))
            decode_device_taints(d, &device);
        else if (str_is(m.key, "consumesCounters"))
            decode_consumption(d, &device);
        else if (str_is(m.key, "allowMultipleAllocations"))
            device.shareable = scan_bool(&d->scan);
        else if (str_is(m.key, "bindsToNode"))
            device.binds_to_node = scan_bool(&d->scan);
        else if (str_is(m.key, "bindingConditions"))
            device.waits_to_bind = decode_has_elements(d);
        else if (!decode_reach(d, m.key, &device.reach) &&
                 !str_is(m.key, "bindingFailureConditions"))
            decode_unknown(d, "a device", m.key, &device.unmodelled);
    }
    return device;
}

static void decode_pool(struct decoder *d, struct slice_info *slice)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            slice->pool = decode_text(d);
        else if (str_is(m.key, "generation"))
            slice->generation = scan_integer(&d->scan);
        else if (str_is(m.key, "resourceSliceCount"))
            slice->slice_count = scan_integer(&d->scan);
    }
}

static void decode_devices(struct decoder *d, struct slice_info *slice)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct device_info device = decode_device(d);

        DECODER_APPEND(d, slice->devices, slice->n_devices, device);
    }
}

static void decode_slice_spec(struct decoder *d, struct slice_info *slice)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "driver")) {
            slice->driver = decode_text(d);
        } else if (str_is(m.key, "pool")) {
            decode_pool(d, slice);
        } else if (str_is(m.key, "perDeviceNodeSelection")) {
            slice->per_device = scan_bool(&d->scan);
        } else if (str_is(m.key, "devices")) {
            decode_devices(d, slice);
        } else if (str_is(m.key, "sharedCounters")) {
            struct counter_list list = decode_counter_sets(d, "name");

            slice->counters = list.items;
            slice->n_counters = list.len;
        } else {
            decode_reach(d, m.key, &slice->reach);
        }
    }
}

bool decode_slice(struct str json, struct arena *arena, struct slice_info *slice, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *slice = (struct slice_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        if (str_is(m.key, "spec"))
            decode_slice_spec(&d, slice);
    slice->name = meta.name;
    slice->version = arena_str(arena, meta.version);
    if (text_is_empty(slice->driver) || text_is_empty(slice->pool))
        decoder_complain(&d, "spec.driver or spec.pool.name is missing");
    return decoder_end_named(&d, &meta, err);
}

static void decode_rule_selector(struct decoder *d, struct taint_rule_info *rule)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "driver")) {
            rule->driver = decode_text(d);
        } else if (str_is(m.key, "pool")) {
            rule->pool = decode_text(d);
        } else if (str_is(m.key, "device")) {
            rule->device = decode_text(d);
        } else if (str_is(m.key, "deviceClassName")) {
            rule->device_class = decode_text(d);
        } else if (str_is(m.key, "selectors")) {
            const char *unknown = NULL; /* 1.34 has no other type than CEL */
            struct texts selectors = decode_device_selectors(d, &unknown);

            rule->selectors = selectors.items;
            rule->n_selectors = selectors.len;
        }
    }
}

static void decode_rule_spec(struct decoder *d, struct taint_rule_info *rule)
{
    rule->lacks_selector = true;
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "deviceSelector")) {
            rule->lacks_selector = scan_peek(&d->scan) == SCAN_NULL;
            decode_rule_selector(d, rule);
        } else if (str_is(m.key, "taint")) {
            rule->applies = decode_device_taint(d, &rule->taint);
        }
    }
}

bool decode_taint_rule(struct str json, struct arena *arena, struct taint_rule_info *rule,
                       struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *rule = (struct taint_rule_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        if (str_is(m.key, "spec"))
            decode_rule_spec(&d, rule);
    rule->name = meta.name;
    return decoder_end_named(&d, &meta, err);
}
