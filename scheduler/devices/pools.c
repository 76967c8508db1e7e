/* What a pool's slices add up to, and which nodes reach it. */
#include "scheduler/devices/claims.h"
#include "scheduler/model/match.h"

static bool reach_includes(const struct device_reach *reach, const struct node *node)
{
    if (reach->node)
        return text_equal(reach->node, node->name);
    return reach->choice.n_terms == 0 || match_choice(node, &reach->choice);
}

bool device_reaches(const struct device *device, const struct node *node)
{
    return reach_includes(device_reach_of(device), node);
}

static bool slice_reaches(const struct slice *slice, const struct node *node)
{
    for (size_t i = 0; slice->per_device && i < slice->n_devices; i++)
        if (device_reaches(&slice->devices[i], node))
            return true;
    return !slice->per_device && reach_includes(&slice->reach, node);
}

static bool pool_reaches(const struct pool *pool, const struct node *node)
{
    VEC_EACH (slice, &pool->slices)
        if ((*slice)->current && slice_reaches(*slice, node))
            return true;
    return false;
}

bool pool_is_uneven(const struct pool *pool)
{
    for (size_t i = 0; i < pool->bays.len && pool->slices.len > 1; i++) {
        const struct node *node = pool->bays.items[i]->node;

        VEC_EACH (slice, &pool->slices)
            if (node && (*slice)->current && !slice_reaches(*slice, node))
                return true;
    }
    return false;
}

/* An extended resource is counted by the request of its pod. */
static bool counts_as_in_use(const struct device *device)
{
    LIST_EACH (grant, &device->berth->grants, struct grant, in_berth)
        if (!grant->claim->info.for_extended)
            return true;
    return false;
}

static void count_accelerators(struct bay *bay, bool present)
{
    int64_t all = 0, in_use = 0;

    VEC_EACH (pool, &bay->pools) {
        if (!present || !(*pool)->accelerators || list_is_linked(&(*pool)->as_wide))
            continue;
        EACH_DEVICE_OF (device, *pool) {
            bool counts = device->offered && device_reaches(device, bay->node);

            all += counts;
            in_use += counts && counts_as_in_use(device);
        }
    }
    node_add_devices(bay->node, all - bay->accelerators, in_use - bay->accelerators_in_use);
    bay->accelerators = all;
    bay->accelerators_in_use = in_use;
}

static void note_change(struct cluster *c, struct bay *bay)
{
    if (!bay->node)
        return;
    count_accelerators(bay, true);
    cluster_log_change(c, bay->node);
    VEC_PUSH(&c->inventory.changed, bay->node->id);
}

void pools_note_use(struct cluster *c, const struct device *device)
{
    const char *node = device_reach_of(device)->node;

    VEC_EACH (bay, &device->slice->pool->bays)
        if (!node || device->info.n_consumes > 0 || str_is((*bay)->keyed.key, node))
            note_change(c, *bay);
}

static int in_trial_order(const void *left, const void *right)
{
    const struct pool *a = *(struct pool *const *)left, *b = *(struct pool *const *)right;
    int order = COMPARE(a->waits_to_bind, b->waits_to_bind);

    order = order ? order : strcmp(a->driver, b->driver);
    return order ? order : strcmp(a->name, b->name);
}

static void attach(struct bay *bay, struct node *node)
{
    if (bay->node) {
        count_accelerators(bay, false);
        bay->node->bay = NULL;
    }
    bay->node = node;
    if (node)
        node->bay = bay;
}

static void join(struct cluster *c, struct pool *pool, const char *node)
{
    struct bay *bay = map_get(&c->inventory.bays, str_of(node));

    if (!bay) {
        bay = keyed_add(&c->inventory.bays, str_of(node), sizeof *bay);
        bay->inventory = &c->inventory;
        attach(bay, cluster_find_node(c, str_of(node)));
    }
    VEC_EACH (joined, &bay->pools)
        if (*joined == pool)
            return;
    VEC_PUSH(&bay->pools, pool);
    VEC_SORT(&bay->pools, in_trial_order);
    VEC_PUSH(&pool->bays, bay);
    note_change(c, bay);
}

static void leave(struct cluster *c, struct pool *pool, size_t index)
{
    struct bay *bay = pool->bays.items[index];
    size_t kept = 0;

    pool->bays.items[index] = pool->bays.items[--pool->bays.len];
    VEC_EACH (other, &bay->pools)
        if (*other != pool)
            bay->pools.items[kept++] = *other;
    bay->pools.len = kept;
    note_change(c, bay);
    if (kept > 0)
        return;
    attach(bay, NULL);
    VEC_RELEASE(&bay->pools);
    keyed_remove(&c->inventory.bays, bay);
}

static struct counter *find_counter(struct slice *slice, const struct counter_amount *wanted)
{
    for (size_t i = 0; slice->current && i < slice->n_counters; i++)
        if (text_equal(slice->counters[i].amount.name, wanted->name) &&
            text_equal(slice->counters[i].amount.set, wanted->set))
            return &slice->counters[i];
    return NULL;
}

/* In 1.34 a set is in the device's own slice, and its name may be used again in another. */
static bool find_counters(struct device *device)
{
    bool all = true;

    for (size_t i = 0; i < device->info.n_consumes; i++) {
        struct counter *found = find_counter(device->slice, &device->info.consumes[i]);

        VEC_EACH (slice, &device->slice->pool->slices)
            found = found ? found : find_counter(*slice, &device->info.consumes[i]);
        device->counters[i] = found;
        all &= found != NULL;
    }
    return all;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(struct slice *const *)left)->keyed.key.ptr,
                  (*(struct slice *const *)right)->keyed.key.ptr);
}

/* Returns whether all are there. */
static bool find_current_slices(struct pool *pool)
{
    int64_t latest = INT64_MIN, present = 0, expected = 0;

    VEC_SORT(&pool->slices, by_name);
    VEC_EACH (slice, &pool->slices)
        latest = MAX(latest, (*slice)->generation);
    VEC_EACH (slice, &pool->slices) {
        (*slice)->current = (*slice)->generation == latest;
        present += (*slice)->current;
        expected = (*slice)->current ? (*slice)->slice_count : expected;
        for (size_t i = 0; i < (*slice)->n_devices; i++)
            (*slice)->devices[i].berth->device = NULL;
    }
    return present == expected;
}

static void review_devices(const struct inventory *inv, struct pool *pool)
{
    bool complete = find_current_slices(pool), valid = true;

    pool->has_counters = pool->waits_to_bind = false;
    EACH_DEVICE_OF (device, pool) {
        valid &= !device->berth->device;
        device->berth->device = device;
        pool->has_counters |= device->info.n_consumes > 0;
        pool->waits_to_bind |= device->info.waits_to_bind;
    }
    pool->lacks_slices = !complete;
    pool->repeats_a_name = !valid;
    EACH_DEVICE_OF (device, pool) {
        device->offered =
            find_counters(device) && valid && (complete || inv->support.uses_partial_pools);
        device->ruled = false;
        MAP_EACH (rule, &inv->taint_rules, struct taint_rule)
            device->ruled |= taint_rule_covers(inv, rule, device);
    }
}

static void join_named(struct cluster *c, struct pool *pool, const struct device_reach *reach)
{
    if (reach->node)
        join(c, pool, reach->node);
    else
        list_append(&c->inventory.wide_pools, &pool->as_wide);
}

static void find_bays(struct cluster *c, struct pool *pool)
{
    VEC_EACH (slice, &pool->slices)
        if ((*slice)->current && !(*slice)->per_device)
            join_named(c, pool, &(*slice)->reach);
    EACH_DEVICE_OF (device, pool)
        if (device->slice->per_device)
            join_named(c, pool, &device->info.reach);
    if (!list_is_linked(&pool->as_wide))
        return;
    VEC_EACH (node, &c->nodes)
        if (*node && (*node)->present && pool_reaches(pool, *node))
            join(c, pool, (*node)->name);
    VEC_EACH (bay, &pool->bays)
        note_change(c, *bay);
}

void pool_review(struct cluster *c, struct pool *pool)
{
    struct inventory *inv = &c->inventory;

    while (pool->bays.len > 0)
        leave(c, pool, pool->bays.len - 1);
    list_remove(&pool->as_wide);
    review_devices(inv, pool);
    find_bays(c, pool);
    inv->pool_slots.items[pool->id].changed_at = ++inv->epoch;
    if (pool->slices.len > 0)
        return;
    inv->pool_slots.items[pool->id].pool = NULL;
    VEC_PUSH(&inv->free_pool_ids, pool->id);
    VEC_RELEASE(&pool->slices);
    VEC_RELEASE(&pool->bays);
    intern_drop(inv->strings, pool->driver);
    intern_drop(inv->strings, pool->name);
    keyed_remove(&inv->pools, pool);
}

void pools_review_all(struct cluster *c)
{
    MAP_EACH (pool, &c->inventory.pools, struct pool)
        pool_review(c, pool);
}

static size_t index_of_bay(const struct pool *pool, const struct node *node)
{
    size_t i = 0;

    while (i < pool->bays.len && !str_is(pool->bays.items[i]->keyed.key, node->name))
        i++;
    return i;
}

static bool has_joined(const struct bay *bay, const struct pool *pool)
{
    for (size_t i = 0; bay && i < bay->pools.len; i++)
        if (bay->pools.items[i] == pool)
            return true;
    return false;
}

void pools_follow_node(struct cluster *c, struct node *node)
{
    struct inventory *inv = &c->inventory;

    LIST_EACH (pool, &inv->wide_pools, struct pool, as_wide) {
        bool reaches = node->present && pool_reaches(pool, node);

        if (reaches == has_joined(map_get(&inv->bays, str_of(node->name)), pool))
            continue;
        if (reaches)
            join(c, pool, node->name);
        else
            leave(c, pool, index_of_bay(pool, node));
        inv->pool_slots.items[pool->id].changed_at = ++inv->epoch;
    }
    struct bay *bay = map_get(&inv->bays, str_of(node->name));

    if (!bay)
        return;
    attach(bay, node->present ? node : NULL);
    if (node->present)
        count_accelerators(bay, true);
}
