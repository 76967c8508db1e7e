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
    free(filter->traits.doubt_if_all);
    VEC_RELEASE(&filter->findings);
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

/* `class` is optional. */
static enum cel_verdict select_with(struct inventory *inv, const struct device_class *class,
                                    const struct selector_set *selectors,
                                    const struct device *device, struct error *why)
{
    if (class && !class->exists)
        return CEL_NO;
    enum cel_verdict by_class =
        class ? selectors_judge(inv, &class->selectors, device, why) : CEL_YES;

    if (by_class == CEL_NO || by_class == CEL_FAILS)
        return by_class;
    enum cel_verdict own = selectors_judge(inv, selectors, device, why);

    return own == CEL_YES ? by_class : own;
}

enum cel_verdict filter_selects(const struct filter *filter, const struct device *device,
                                struct error *why)
{
    return select_with(filter->inventory, filter->class, &filter->selectors, device, why);
}

static bool tolerates(const struct filter *filter, const struct taint *taint)
{
    return match_tolerates(filter->tolerations, filter->n_tolerations, taint);
}

/* A rule whose selector fails on the device spares it. */
static enum fitness judge_taints(const struct filter *filter, const struct device *device)
{
    struct inventory *inv = filter->inventory;
    enum fitness fitness = FITS;

    for (size_t i = 0; i < device->info.n_taints; i++)
        if (!tolerates(filter, &device->info.taints[i]))
            return FITS_BUT_TAINTED;
    if (!device->ruled)
        return FITS;
    MAP_EACH (rule, &inv->taint_rules, struct taint_rule) {
        if (!taint_rule_covers(inv, rule, device) || tolerates(filter, &rule->info.taint))
            continue;
        enum cel_verdict verdict = select_with(inv, rule->class, &rule->selectors, device, NULL);

        if (verdict == CEL_YES)
            return FITS_BUT_TAINTED;
        if (verdict == CEL_UNKNOWN)
            fitness = FITS_PERHAPS;
    }
    return fitness;
}

enum fitness filter_judge(const struct filter *filter, const struct device *device)
{
    enum cel_verdict verdict = filter_selects(filter, device, NULL);

    filter->inventory->work++;
    if (verdict == CEL_NO || verdict == CEL_FAILS || !is_large_enough(filter, &device->info))
        return FITS_NOT;
    enum fitness by_taints = judge_taints(filter, device);

    if (verdict == CEL_YES && !filter->class->unmodelled)
        return by_taints;
    /* A device that may not even match must not spoil a request for all. */
    return by_taints == FITS_BUT_TAINTED ? FITS_NOT : FITS_PERHAPS;
}
