/* inventory: the devices that drivers publish, who has them, and what claims ask of them.
 *
 * Muster chooses nodes and kube-scheduler chooses devices, so nothing here is ever assigned. A hold
 * is a promise on its node, and each question about room replays what kube-scheduler would do. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/buf.h"
#include "pkg/base/intern.h"
#include "pkg/base/list.h"
#include "pkg/base/vec.h"
#include "scheduler/device_objects.h"

struct cluster;

struct pool_slot {
    struct pool *pool;   /* NULL if the id is free */
    uint64_t changed_at; /* an epoch */
};

struct inventory {
    struct device_support support;
    struct interner *strings;
    struct map slices, pools, bays, berths, taint_rules; /* see slices.h */
    struct list wide_pools;
    VEC(struct pool_slot) pool_slots; /* by id */
    VEC(uint32_t) free_pool_ids;
    VEC(uint32_t) free_ids; /* of devices */
    uint32_t n_ids;
    struct map classes, selectors, filters, recipes, claims;
    struct list idle_claims; /* see claims.h */
    uint64_t epoch;          /* counts the changes to what a filter could match */
    uint64_t classes_changed_at;
    VEC(uint32_t) changed; /* ids of nodes whose devices have changed, for the owner to take */
    uint64_t work;         /* roughly, devices looked at */
    struct buf key;
    struct arena scratch;
};

/* The inventory points into itself, so it must not move. */
void inventory_init(struct inventory *inv, struct interner *strings, uint64_t seed);
/* Pods and shapes must be gone. */
void inventory_release(struct cluster *c);

/* Its kube-scheduler differs from later ones in more than its use of partial pools. */
static inline bool inventory_is_of_1_34(const struct inventory *inv)
{
    return inv->support.uses_partial_pools;
}

/* Every record in the inventory's maps begins with its key. */
struct keyed {
    struct str key;
    bool listed;
};

/* A zeroed record of `size` bytes, with a terminated copy of the key. It is put in the map. */
void *keyed_add(struct map *map, struct str key, size_t size);
void keyed_remove(struct map *map, void *record);
/* The parts, with slashes between them. Valid until the next call. */
struct str inventory_key(struct inventory *inv, const char *first, const char *second,
                         const char *third);
/* Whether a driver or a class is about GPUs and their kin, as far as its name tells. */
bool devices_are_accelerators(const char *name);
