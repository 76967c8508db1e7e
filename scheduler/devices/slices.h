/* slices: which devices are on offer, and from which nodes they can be used. */
#pragma once

#include "scheduler/model/cluster.h"

struct counter {
    struct counter_amount amount;
    int64_t left; /* the allocator's */
};

struct device {
    struct device_info info; /* the names and texts of its fields are interned */
    struct slice *slice;
    struct berth *berth;
    struct counter **counters; /* by `info.consumes` */
    uint32_t id;               /* dense, and reused */
    bool offered;              /* kube-scheduler could allocate it */
    bool ruled;                /* a taint rule may apply to it */

    /* The allocator's. */
    bool taken, coveted;
    uint32_t shares, admins, position;
    int64_t *left; /* by capacity, if it can be shared */
};

struct slice {
    struct keyed keyed;
    struct pool *pool;
    const char *version;
    int64_t generation, slice_count;
    bool per_device, current; /* of its pool's latest generation */
    bool overdrawn;           /* the allocator's: then it has no counter to give, of any name */
    struct device_reach reach;
    struct device *devices;
    struct counter *counters;
    size_t n_devices, n_counters;
    struct arena storage;
};

struct pool {
    struct keyed keyed;
    const char *driver, *name;  /* interned */
    VEC(struct slice *) slices; /* by name */
    VEC(struct bay *) bays;     /* that reach any of its current slices */
    struct list as_wide;        /* if some of those choose their nodes by label, or have all */
    uint32_t id;                /* dense, and reused */
    bool lacks_slices, repeats_a_name;
    bool has_counters, waits_to_bind, accelerators;
};

/* The pools that one node reaches. It may be there before the node is. */
struct bay {
    struct keyed keyed;
    struct inventory *inventory;
    struct node *node;
    VEC(struct pool *) pools; /* in the order in which kube-scheduler tries them, at best */
    int64_t accelerators, accelerators_in_use; /* as the node's sizes count them */
};

/* Where a device's name meets the allocations that use it. Either may come first. */
struct berth {
    struct keyed keyed;
    struct device *device; /* NULL unless a current slice has it */
    struct list grants;    /* struct grant, by in_berth */
    uint32_t references;
};

/* See classes.h. */
struct selector_set {
    struct device_selector **items;
    size_t len;
};

struct taint_rule {
    struct keyed keyed;
    struct taint_rule_info info; /* without its class and selectors */
    struct device_class *class;  /* optional */
    struct selector_set selectors;
    struct arena storage;
};

#define EACH_DEVICE_OF(item, pool)                                                                 \
    VEC_EACH (item##_slice, &(pool)->slices)                                                       \
        for (struct device *item = (*item##_slice)->devices;                                       \
             (*item##_slice)->current &&                                                           \
             item < (*item##_slice)->devices + (*item##_slice)->n_devices;                         \
             item++)

/* Declares `item`: each offered device that the node, which has a bay, can use. */
#define EACH_DEVICE_AT(item, node)                                                                 \
    VEC_EACH (item##_pool, &(node)->bay->pools)                                                    \
        EACH_DEVICE_OF (item, *item##_pool)                                                        \
            for (bool item##_due = item->offered && device_reaches(item, node); item##_due;        \
                 item##_due = false)

void slice_put(struct cluster *c, const struct slice_info *info);
void slice_remove(struct cluster *c, struct str name);
void taint_rule_put(struct cluster *c, const struct taint_rule_info *info);
void taint_rule_remove(struct cluster *c, struct str name);
/* By the names alone. The rule's class and selectors may yet spare the device. */
bool taint_rule_covers(const struct inventory *inv, const struct taint_rule *rule,
                       const struct device *device);

struct berth *berth_get(struct inventory *inv, const char *driver, const char *pool,
                        const char *device);
void berth_drop(struct inventory *inv, struct berth *berth);

/* See pools.c. */

/* Works out afresh what the pool offers, and to whom. Frees it if it has no slices. */
void pool_review(struct cluster *c, struct pool *pool);
void pools_review_all(struct cluster *c);
/* Call when a node has come, gone or changed. */
void pools_follow_node(struct cluster *c, struct node *node);
/* Call when a device has been allocated or given back. */
void pools_note_use(struct cluster *c, const struct device *device);
bool device_reaches(const struct device *device, const struct node *node);
/* Whether a node reaches some of its slices, but not all. */
bool pool_is_uneven(const struct pool *pool);

static inline const struct device_reach *device_reach_of(const struct device *device)
{
    return device->slice->per_device ? &device->info.reach : &device->slice->reach;
}

/* Allocating it on one node may change what another can have. */
static inline bool device_is_remote(const struct device *device)
{
    return device->slice->pool->bays.len > 1 &&
           (!device_reach_of(device)->node || device->info.n_consumes > 0);
}
