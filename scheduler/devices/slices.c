/* Copies of slices and taint rules. What they add up to is in pools.c. */
#include "scheduler/devices/slices.h"

#include "scheduler/devices/classes.h"
#include "scheduler/model/shape_copy.h"

struct berth *berth_get(struct inventory *inv, const char *driver, const char *pool,
                        const char *device)
{
    struct str key = inventory_key(inv, driver, pool, device);
    struct berth *berth = map_get(&inv->berths, key);

    if (!berth) {
        berth = keyed_add(&inv->berths, key, sizeof *berth);
        list_init(&berth->grants);
    }
    berth->references++;
    return berth;
}

void berth_drop(struct inventory *inv, struct berth *berth)
{
    if (--berth->references == 0)
        keyed_remove(&inv->berths, berth);
}

static const char *keep(struct arena *arena, const char *text)
{
    return text_is_empty(text) ? NULL : arena_text(arena, text);
}

static struct taint copy_taint(struct arena *arena, struct taint taint)
{
    return (struct taint){keep(arena, taint.key), keep(arena, taint.value), taint.effect};
}

static struct counter_amount copy_amount(struct arena *arena, struct counter_amount amount)
{
    return (struct counter_amount){keep(arena, amount.set), keep(arena, amount.name), amount.value};
}

static struct device_reach copy_reach(struct arena *arena, const struct device_reach *reach)
{
    return (struct device_reach){keep(arena, reach->node), node_choice_copy(arena, &reach->choice)};
}

/* Nearly all of a slice is attributes, which nearly all devices have in common. */
static void copy_descriptions(struct inventory *inv, struct arena *arena, struct device_info *info)
{
    struct cel_field *fields = xcalloc(info->n_fields, sizeof *fields);
    struct device_capacity *capacities = xcalloc(info->n_capacities, sizeof *capacities);

    for (size_t i = 0; i < info->n_fields; i++)
        fields[i] =
            (struct cel_field){intern(inv->strings, info->fields[i].name), info->fields[i].kind,
                               intern(inv->strings, info->fields[i].text)};
    for (size_t i = 0; i < info->n_capacities; i++) {
        capacities[i] = info->capacities[i];
        capacities[i].name = intern(inv->strings, capacities[i].name);
        capacities[i].valid_values =
            ARENA_COPY(arena, capacities[i].valid_values, capacities[i].n_valid_values);
    }
    info->name = intern(inv->strings, info->name);
    info->fields = fields;
    info->capacities = capacities;
}

static void copy_device(struct inventory *inv, struct slice *slice, struct device *device,
                        const struct device_info *info)
{
    struct arena *arena = &slice->storage;
    struct taint *taints = ARENA_COPY(arena, info->taints, info->n_taints);
    struct counter_amount *consumes = ARENA_COPY(arena, info->consumes, info->n_consumes);

    for (size_t i = 0; i < info->n_taints; i++)
        taints[i] = copy_taint(arena, taints[i]);
    for (size_t i = 0; i < info->n_consumes; i++)
        consumes[i] = copy_amount(arena, consumes[i]);
    *device = (struct device){
        *info,
        slice,
        berth_get(inv, slice->pool->driver, slice->pool->name, info->name),
        arena_array(arena, info->n_consumes, sizeof(struct counter *)),
        inv->free_ids.len ? inv->free_ids.items[--inv->free_ids.len] : inv->n_ids++,
        .left = arena_array(arena, info->shareable ? info->n_capacities : 0, sizeof(int64_t)),
    };
    device->info.taints = taints;
    device->info.consumes = consumes;
    device->info.reach = copy_reach(arena, &info->reach);
    device->info.unmodelled = keep(arena, info->unmodelled);
    copy_descriptions(inv, arena, &device->info);
}

static void release_device(struct inventory *inv, struct device *device)
{
    const struct device_info *info = &device->info;

    for (size_t i = 0; i < info->n_fields; i++) {
        intern_drop(inv->strings, info->fields[i].name);
        intern_drop(inv->strings, info->fields[i].text);
    }
    for (size_t i = 0; i < info->n_capacities; i++)
        intern_drop(inv->strings, info->capacities[i].name);
    intern_drop(inv->strings, info->name);
    free((void *)info->fields);
    free((void *)info->capacities);
    if (device->berth->device == device)
        device->berth->device = NULL;
    berth_drop(inv, device->berth);
    selectors_forget_device(inv, device->id);
    VEC_PUSH(&inv->free_ids, device->id);
}

/* Returns its pool, which must be reviewed. */
static struct pool *discard(struct inventory *inv, struct slice *slice)
{
    struct pool *pool = slice->pool;
    size_t kept = 0;

    VEC_EACH (other, &pool->slices)
        if (*other != slice)
            pool->slices.items[kept++] = *other;
    pool->slices.len = kept;
    for (size_t i = 0; i < slice->n_devices; i++)
        release_device(inv, &slice->devices[i]);
    free(slice->devices);
    arena_release(&slice->storage);
    keyed_remove(&inv->slices, slice);
    return pool;
}

static struct pool *need_pool(struct inventory *inv, const struct slice_info *info)
{
    struct str key = inventory_key(inv, info->driver, info->pool, NULL);
    struct pool *pool = map_get(&inv->pools, key);

    if (!pool) {
        pool = keyed_add(&inv->pools, key, sizeof *pool);
        if (inv->free_pool_ids.len == 0) {
            VEC_PUSH(&inv->free_pool_ids, (uint32_t)inv->pool_slots.len);
            VEC_PUSH(&inv->pool_slots, (struct pool_slot){0});
        }
        pool->id = inv->free_pool_ids.items[--inv->free_pool_ids.len];
        inv->pool_slots.items[pool->id].pool = pool;
        pool->driver = intern(inv->strings, info->driver);
        pool->name = intern(inv->strings, info->pool);
        pool->accelerators = devices_are_accelerators(info->driver);
    }
    return pool;
}

static void fill(struct inventory *inv, struct slice *slice, const struct slice_info *info)
{
    struct arena *arena = &slice->storage;

    slice->version = keep(arena, info->version);
    slice->generation = info->generation;
    slice->slice_count = info->slice_count;
    slice->per_device = info->per_device;
    slice->reach = copy_reach(arena, &info->reach);
    slice->devices = xcalloc(info->n_devices, sizeof *slice->devices);
    slice->counters = arena_array(arena, info->n_counters, sizeof *slice->counters);
    for (; slice->n_devices < info->n_devices; slice->n_devices++)
        copy_device(inv, slice, &slice->devices[slice->n_devices],
                    &info->devices[slice->n_devices]);
    for (; slice->n_counters < info->n_counters; slice->n_counters++)
        slice->counters[slice->n_counters].amount =
            copy_amount(arena, info->counters[slice->n_counters]);
}

void slice_put(struct cluster *c, const struct slice_info *info)
{
    struct inventory *inv = &c->inventory;
    struct slice *slice = map_get(&inv->slices, str_of(info->name));

    if (!slice || !slice->version || !text_equal(slice->version, info->version)) {
        struct pool *left = slice ? discard(inv, slice) : NULL;

        slice = keyed_add(&inv->slices, str_of(info->name), sizeof *slice);
        slice->pool = need_pool(inv, info);
        VEC_PUSH(&slice->pool->slices, slice);
        fill(inv, slice, info);
        if (left && left != slice->pool)
            pool_review(c, left);
        pool_review(c, slice->pool);
    }
    slice->keyed.listed = true;
}

void slice_remove(struct cluster *c, struct str name)
{
    struct slice *slice = map_get(&c->inventory.slices, name);

    if (slice)
        pool_review(c, discard(&c->inventory, slice));
}

bool taint_rule_covers(const struct inventory *inv, const struct taint_rule *rule,
                       const struct device *device)
{
    const struct taint_rule_info *info = &rule->info;

    /* The API says that a rule without a selector covers nothing. In 1.34 it covers everything. */
    if (info->lacks_selector && !inventory_is_of_1_34(inv))
        return false;
    return info->applies && (!info->device || text_equal(info->device, device->info.name)) &&
           (!info->pool || text_equal(info->pool, device->slice->pool->name)) &&
           (!info->driver || text_equal(info->driver, device->slice->pool->driver));
}

static void review_covered(struct cluster *c, const struct taint_rule_info *info)
{
    if (!info->applies)
        return;
    MAP_EACH (pool, &c->inventory.pools, struct pool)
        if (!info->pool || text_equal(info->pool, pool->name))
            pool_review(c, pool);
}

void taint_rule_remove(struct cluster *c, struct str name)
{
    struct taint_rule *rule = map_get(&c->inventory.taint_rules, name);

    if (!rule)
        return;
    map_remove(&c->inventory.taint_rules, rule);
    review_covered(c, &rule->info);
    if (rule->class)
        device_class_drop(&c->inventory, rule->class);
    selectors_drop(&c->inventory, &rule->selectors);
    arena_release(&rule->storage);
    free(rule);
}

void taint_rule_put(struct cluster *c, const struct taint_rule_info *info)
{
    taint_rule_remove(c, str_of(info->name));
    struct taint_rule *rule =
        keyed_add(&c->inventory.taint_rules, str_of(info->name), sizeof *rule);
    struct arena *arena = &rule->storage;

    rule->keyed.listed = true;
    rule->info = (struct taint_rule_info){rule->keyed.key.ptr,
                                          info->applies,
                                          keep(arena, info->driver),
                                          keep(arena, info->pool),
                                          keep(arena, info->device),
                                          copy_taint(arena, info->taint),
                                          .lacks_selector = info->lacks_selector};
    if (!text_is_empty(info->device_class))
        rule->class = device_class_get(&c->inventory, info->device_class);
    rule->selectors = selectors_get(&c->inventory, info->selectors, info->n_selectors);
    review_covered(c, &rule->info);
}
