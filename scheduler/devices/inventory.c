#include "scheduler/devices/inventory.h"

#include <assert.h>

#include "scheduler/devices/claims.h"
#include "scheduler/devices/classes.h"

static struct str key_of(const void *item)
{
    return ((const struct keyed *)item)->key;
}

#define ALL_MAPS(inv)                                                                              \
    {                                                                                              \
        &(inv)->slices, &(inv)->pools, &(inv)->bays, &(inv)->berths, &(inv)->taint_rules,          \
            &(inv)->classes, &(inv)->selectors, &(inv)->filters, &(inv)->recipes, &(inv)->claims   \
    }

void inventory_init(struct inventory *inv, struct interner *strings, uint64_t seed)
{
    struct map *maps[] = ALL_MAPS(inv);

    *inv = (struct inventory){.strings = strings, .epoch = 1};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        *maps[i] = map_make(key_of, seed);
    list_init(&inv->wide_pools);
    list_init(&inv->idle_claims);
}

static void remove_all(struct cluster *c, const struct map *map,
                       void (*remove)(struct cluster *, struct str))
{
    VEC(struct str) keys = {0};

    MAP_EACH (record, map, struct keyed)
        VEC_PUSH(&keys, record->key);
    VEC_EACH (key, &keys)
        remove(c, *key);
    VEC_RELEASE(&keys);
}

void inventory_release(struct cluster *c)
{
    struct inventory *inv = &c->inventory;
    struct map *maps[] = ALL_MAPS(inv);

    remove_all(c, &inv->claims, device_claim_remove);
    remove_all(c, &inv->slices, slice_remove);
    remove_all(c, &inv->taint_rules, taint_rule_remove);
    remove_all(c, &inv->classes, device_class_remove);
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        assert(maps[i]->len == 0);
        map_release(maps[i]);
    }
    VEC_RELEASE(&inv->pool_slots);
    VEC_RELEASE(&inv->free_pool_ids);
    VEC_RELEASE(&inv->free_ids);
    VEC_RELEASE(&inv->changed);
    buf_release(&inv->key);
    arena_release(&inv->scratch);
}

void *keyed_add(struct map *map, struct str key, size_t size)
{
    char *bytes = xcalloc(1, size + key.len + 1);
    struct keyed *record = (void *)bytes;

    record->key = (struct str){bytes + size, key.len};
    if (key.len)
        memcpy(bytes + size, key.ptr, key.len);
    map_add(map, record);
    return record;
}

void keyed_remove(struct map *map, void *record)
{
    map_remove(map, record);
    free(record);
}

struct str inventory_key(struct inventory *inv, const char *first, const char *second,
                         const char *third)
{
    buf_clear(&inv->key);
    buf_printf(&inv->key, "%s/%s%s%s", first, second, third ? "/" : "", third ? third : "");
    return buf_str(&inv->key);
}

bool devices_are_accelerators(const char *name)
{
    static const char *const others[] = {"net", "nic",     "rdma", "sriov",  "infiniband",
                                         "efa", "channel", "imex", "memory", "compute-domain",
                                         "cpu"};

    /* Only at the start of a word, or "kubernetes" would name a network. */
    for (size_t i = 0; i < COUNT_OF(others); i++)
        for (const char *at = name; (at = strstr(at, others[i])); at++)
            if (at == name || (strchr(".-", at[-1]) && strcmp(at, "net") != 0))
                return false;
    return !strstr(name, "dranet");
}
