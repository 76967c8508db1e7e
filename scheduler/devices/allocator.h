/* allocator: what kube-scheduler would allocate on one node, pod after pod. Only one may be in use
 * at a time, and it needs no release. */
#pragma once

#include "scheduler/devices/claims.h"

struct allocator {
    struct inventory *inventory;
    const struct node *node;
    bool if_empty;
    struct device **devices; /* that the node can use, in the order in which they are tried */
    size_t n_devices;
    struct shortlist *shortlists;
    struct pick *first, *last;      /* of those made so far; `last` is NULL if there are none */
    const struct pick *before_pod;  /* `last`, when the search for the latest pod began */
    uint32_t setbacks;              /* left, before a search is given up */
    const struct ingredient *unmet; /* where the latest failed search came furthest */
    size_t unmet_depth;
};

/* With `if_empty`, as if nothing were allocated. */
struct allocator allocator_begin(struct inventory *inv, const struct node *node, bool if_empty);
/* Allocates all the claims of one pod, or else nothing. */
bool allocator_add_pod(struct allocator *a, const struct shape *shape);
/* Takes everything that such a pod could use, for one that is waiting for more to come free. */
void allocator_swallow(struct allocator *a, const struct shape *shape);
/* Takes back the picks that came after `last`. */
void allocator_undo(struct allocator *a, const struct pick *last);
/* The order of slices is not known, so from now on the worst is assumed: what any of these pods
 * could use goes first. */
void allocator_covet(struct allocator *a, const struct shape *const *shapes, size_t n_shapes);
/* How many of the node's devices such a pod could use. */
size_t allocator_breadth(struct allocator *a, const struct shape *shape);
/* How many times the filter can be met with one device, up to `most`. The allocator is of no
 * further use. */
uint32_t allocator_drain(struct allocator *a, struct filter *filter, uint32_t most);

/* A stand-in for an extended resource counts only on nodes that lack it. */
static inline bool demand_applies(const struct device_demand *demand, const struct node *node)
{
    return demand->recipe && !(demand->resource && node_has_resource(node, demand->resource));
}

#define EACH_DEVICE_DEMAND(item, shape)                                                            \
    for (const struct device_demand *item = (shape)->info.device_demands;                          \
         item && item < (shape)->info.device_demands + (shape)->info.n_device_demands; item++)
