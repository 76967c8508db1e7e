/* What the devices that a filter matches have in common, across the cluster. */
#include "scheduler/devices/filter.h"

enum finding {
    FOUND_LOCAL = 1 << 0,
    FOUND_REMOTE = 1 << 1,
    FOUND_BINDS_TO_NODE = 1 << 2,
    FOUND_WAITS_TO_BIND = 1 << 3,
    FOUND_SHAREABLE = 1 << 4,
    FOUND_DOUBT = 1 << 5,
    FOUND_DOUBT_IF_ALL = 1 << 6,
};

/* What a pool adds to a filter's traits. */
struct study {
    const struct filter *filter;
    unsigned findings;
    size_t matches;
    struct error doubt, doubt_if_all; /* if the findings say so */
};

/* Returns whether there is a doubt. */
static bool doubt_device(struct study *study, const struct device *device, enum fitness fitness)
{
    struct error why;
    enum cel_verdict verdict =
        fitness == FITS ? CEL_YES : filter_selects(study->filter, device, &why);

    if (verdict == CEL_FAILS)
        error_set(&study->doubt, "a device selector that fails on some devices (%s)", why.text);
    else if (verdict == CEL_UNKNOWN)
        error_set(&study->doubt, "a device selector (%s)", why.text);
    else if (fitness == FITS_PERHAPS)
        error_set(&study->doubt, "a DeviceTaintRule's selector");
    else if (fitness == FITS && device->info.unmodelled)
        error_set(&study->doubt, "%s", device->info.unmodelled);
    else if (fitness == FITS && device_is_remote(device) && device->info.n_consumes > 0)
        error_set(&study->doubt, "devices whose counters several nodes share");
    else
        return false;
    return true;
}

static void study_device(struct study *study, const struct device *device)
{
    enum fitness fitness = filter_judge(study->filter, device);

    if (!(study->findings & FOUND_DOUBT) && doubt_device(study, device, fitness))
        study->findings |= FOUND_DOUBT;
    study->matches += fitness != FITS_NOT;
    if (fitness >= FITS_PERHAPS)
        study->findings |= (device_is_remote(device) ? FOUND_REMOTE : FOUND_LOCAL) |
                           (device->info.binds_to_node ? FOUND_BINDS_TO_NODE : 0) |
                           (device->info.waits_to_bind ? FOUND_WAITS_TO_BIND : 0) |
                           (device->info.shareable ? FOUND_SHAREABLE : 0);
}

/* For each of these, kube-scheduler gives up on a pod that asks for all devices: on every node, not
 * just on those of the pool. */
static const char *flaw_of(const struct study *study, const struct pool *pool)
{
    if (pool->repeats_a_name)
        return "repeats a device's name";
    if (pool->lacks_slices)
        return "lacks a slice";
    /* It counts only the slices that reach the node at hand. */
    if (inventory_is_of_1_34(study->filter->inventory) && pool_is_uneven(pool))
        return "has slices for different nodes";
    return study->matches > MOST_CLAIM_DEVICES ? "has more than a claim can hold" : NULL;
}

static void study_pool(struct study *study, const struct filter *filter, const struct pool *pool)
{
    study->filter = filter;
    study->findings = study->matches = 0;
    if (!pool || pool->bays.len == 0)
        return;
    EACH_DEVICE_OF (device, pool)
        if (device->offered)
            study_device(study, device);
    const char *flaw = flaw_of(study, pool), *name = pool->keyed.key.ptr;

    if (flaw) {
        study->findings |= FOUND_DOUBT_IF_ALL;
        error_set(&study->doubt_if_all, "a request for all devices while pool %s %s", name, flaw);
    }
    if (pool->repeats_a_name && inventory_is_of_1_34(filter->inventory)) {
        study->findings |= FOUND_DOUBT;
        error_set(&study->doubt, "any request while pool %s %s", name, flaw);
    }
}

/* Looks again only at the pools that have changed, and at the first with each kind of doubt. */
static struct traits gather_traits(struct filter *filter)
{
    const struct inventory *inv = filter->inventory;
    struct traits traits = {.epoch = inv->epoch};
    struct study study;
    unsigned all = 0;

    while (filter->findings.len < inv->pool_slots.len)
        VEC_PUSH(&filter->findings, 0);
    if (filter->class->unmodelled)
        traits.doubt = xstrdup(filter->class->unmodelled);
    for (size_t id = 0; id < inv->pool_slots.len; id++) {
        const struct pool_slot *slot = &inv->pool_slots.items[id];
        uint8_t *found = &filter->findings.items[id];

        if (MAX(slot->changed_at, inv->classes_changed_at) > filter->traits.epoch ||
            (*found & ~all & (FOUND_DOUBT | FOUND_DOUBT_IF_ALL))) {
            study_pool(&study, filter, slot->pool);
            *found = (uint8_t)study.findings;
            if ((*found & FOUND_DOUBT) && !traits.doubt)
                traits.doubt = xstrdup(study.doubt.text);
            if ((*found & FOUND_DOUBT_IF_ALL) && !traits.doubt_if_all)
                traits.doubt_if_all = xstrdup(study.doubt_if_all.text);
        }
        all |= *found;
    }
    traits.local = all & FOUND_LOCAL;
    traits.remote = all & FOUND_REMOTE;
    traits.binds_to_node = all & FOUND_BINDS_TO_NODE;
    traits.waits_to_bind = all & FOUND_WAITS_TO_BIND;
    traits.shareable = all & FOUND_SHAREABLE;
    if (!traits.doubt && traits.local && traits.remote)
        traits.doubt = xstrdup("a request that both local and shared pools could meet");
    return traits;
}

const struct traits *filter_traits(struct filter *filter)
{
    if (filter->traits.epoch != filter->inventory->epoch) {
        free(filter->traits.doubt);
        free(filter->traits.doubt_if_all);
        filter->traits = gather_traits(filter);
    }
    return &filter->traits;
}
