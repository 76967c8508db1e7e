#include "scheduler/devices/filter.h"

#include "scheduler/model/key.h"
#include "scheduler/model/match.h"
#include "scheduler/model/shape_copy.h"

enum { THOUSAND = 1000 };

#define TOO_MUCH INT64_MAX

static void write_key(struct buf *key, const struct device_option *option)
{
    buf_clear(key);
    key_text(key, option->device_class);
    key_texts(key, option->selectors, option->n_selectors);
    key_number(key, option->admin);
    key_tolerations(key, option->tolerations, option->n_tolerations);
    key_number(key, (int64_t)option->n_tolerations);
    for (size_t i = 0; i < option->n_capacities; i++) {
        key_text(key, option->capacities[i].resource);
        key_number(key, option->capacities[i].value);
    }
}

static void fill(struct filter *filter, const struct device_option *option)
{
    struct arena *arena = &filter->storage;

    filter->class = device_class_get(filter->inventory, option->device_class);
    filter->selectors = selectors_get(filter->inventory, option->selectors, option->n_selectors);
    filter->admin = option->admin;
    filter->tolerations = tolerations_copy(arena, option->tolerations, option->n_tolerations);
    filter->n_tolerations = option->n_tolerations;
    filter->capacities = ARENA_COPY(arena, option->capacities, option->n_capacities);
    filter->n_capacities = option->n_capacities;
    for (size_t i = 0; i < option->n_capacities; i++)
        filter->capacities[i].resource = arena_text(arena, option->capacities[i].resource);
}

struct filter *filter_get(struct inventory *inv, const struct device_option *option)
{
    write_key(&inv->key, option);
    struct filter *filter = map_get(&inv->filters, buf_str(&inv->key));

    if (!filter) {
        filter = keyed_add(&inv->filters, buf_str(&inv->key), sizeof *filter);
        filter->inventory = inv;
        fill(filter, option);
    }
    filter->references++;
    return filter;
}

void filter_drop(struct filter *filter)
{
    if (--filter->references > 0)
        return;
    device_class_drop(filter->inventory, filter->class);
    selectors_drop(filter->inventory, &filter->selectors);
    free(filter->traits.doubt);
    arena_release(&filter->storage);
    keyed_remove(&filter->inventory->filters, filter);
}

static int64_t whole_units(int64_t thousandths)
{
    return thousandths / THOUSAND + (thousandths % THOUSAND > 0);
}

/* Kubernetes counts steps in whole units. */
static int64_t round_into_range(int64_t asked, const struct device_capacity *capacity)
{
    int64_t amount = MAX(asked, capacity->min), step = whole_units(capacity->step);

    if (asked > capacity->min && step > 0) {
        int64_t min = whole_units(capacity->min);
        int64_t units = min + (whole_units(asked) - min + step - 1) / step * step;

        amount = units > TOO_MUCH / THOUSAND ? TOO_MUCH : units * THOUSAND;
    }
    return capacity->max && amount > capacity->max ? TOO_MUCH : amount;
}

static int64_t round_up(int64_t asked, const struct device_capacity *capacity)
{
    if (capacity->has_range)
        return round_into_range(asked, capacity);
    for (size_t i = 0; i < capacity->n_valid_values; i++)
        if (capacity->valid_values[i] >= asked)
            return capacity->valid_values[i];
    return capacity->n_valid_values ? TOO_MUCH : asked;
}

int64_t filter_consumes(const struct filter *filter, const struct device_capacity *capacity)
{
    for (size_t i = 0; i < filter->n_capacities; i++)
        if (text_equal(filter->capacities[i].resource, capacity->name))
            return round_up(filter->capacities[i].value, capacity);
    return capacity->has_default ? capacity->by_default : capacity->value;
}

static bool is_large_enough(const struct filter *filter, const struct device_info *device)
{
    size_t found = 0;

    for (size_t i = 0; i < device->n_capacities && (filter->n_capacities || device->shareable);
         i++) {
        if (filter_consumes(filter, &device->capacities[i]) > device->capacities[i].value)
            return false;
        for (size_t j = 0; j < filter->n_capacities; j++)
            found += text_equal(filter->capacities[j].resource, device->capacities[i].name);
    }
    return found == filter->n_capacities;
}

static bool tolerates(const struct filter *filter, const struct device *device)
{
    for (size_t i = 0; i < device->info.n_taints; i++)
        if (!match_tolerates(filter->tolerations, filter->n_tolerations, &device->info.taints[i]))
            return false;
    if (device->ruled)
        MAP_EACH (rule, &filter->inventory->taint_rules, struct taint_rule)
            if (taint_rule_covers(rule, device) &&
                !match_tolerates(filter->tolerations, filter->n_tolerations, &rule->info.taint))
                return false;
    return true;
}

static enum cel_verdict select_device(const struct filter *filter, const struct device *device,
                                      struct error *why)
{
    if (!filter->class->exists)
        return CEL_NO;
    enum cel_verdict by_class =
        selectors_judge(filter->inventory, &filter->class->selectors, device, why);

    if (by_class == CEL_NO || by_class == CEL_FAILS)
        return by_class;
    enum cel_verdict own = selectors_judge(filter->inventory, &filter->selectors, device, why);

    return own == CEL_YES ? by_class : own;
}

enum fitness filter_judge(const struct filter *filter, const struct device *device)
{
    enum cel_verdict verdict = select_device(filter, device, NULL);

    filter->inventory->work++;
    if (verdict == CEL_NO || verdict == CEL_FAILS || !is_large_enough(filter, &device->info))
        return FITS_NOT;
    if (!tolerates(filter, device))
        return FITS_BUT_TAINTED;
    return verdict == CEL_YES && !filter->class->unmodelled ? FITS : FITS_PERHAPS;
}

static char *doubt_about(const struct filter *filter, const struct device *device)
{
    struct error why;
    enum cel_verdict verdict = select_device(filter, device, &why);

    if (verdict == CEL_FAILS)
        return xasprintf("a device selector that fails on some devices (%s)", why.text);
    if (verdict == CEL_UNKNOWN)
        return xasprintf("a device selector (%s)", why.text);
    if (!filter_accepts(filter, device))
        return NULL;
    if (device->info.unmodelled)
        return xstrdup(device->info.unmodelled);
    if (device_is_remote(device) && device->info.n_consumes > 0)
        return xstrdup("devices whose counters several nodes share");
    return NULL;
}

static void study(struct filter *filter, const struct device *device)
{
    struct traits *traits = &filter->traits;

    if (!traits->doubt)
        traits->doubt = doubt_about(filter, device);
    if (!filter_accepts(filter, device))
        return;
    *(device_is_remote(device) ? &traits->remote : &traits->local) = true;
    traits->binds_to_node |= device->info.binds_to_node;
    traits->waits_to_bind |= device->info.waits_to_bind;
    traits->shareable |= device->info.shareable;
}

const struct traits *filter_traits(struct filter *filter)
{
    struct traits *traits = &filter->traits;
    const char *unmodelled = filter->class->unmodelled;

    if (traits->epoch == filter->inventory->epoch)
        return traits;
    free(traits->doubt);
    *traits =
        (struct traits){filter->inventory->epoch, .doubt = unmodelled ? xstrdup(unmodelled) : NULL};
    MAP_EACH (pool, &filter->inventory->pools, struct pool)
        EACH_DEVICE_OF (device, pool)
            if (device->offered && pool->bays.len > 0)
                study(filter, device);
    if (!traits->doubt && traits->local && traits->remote)
        traits->doubt = xstrdup("a request that both local and shared pools could meet");
    return traits;
}
