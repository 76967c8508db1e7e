/* node: one machine, what it has, and how much of that is taken by pods and by holds. */
#pragma once

#include "pkg/base/list.h"
#include "pkg/base/vec.h"
#include "scheduler/model/shape.h"

enum { MOST_ROOM = UINT16_MAX };

struct stock {
    /* Wide, because a pod created with a node name may ask for any amount. */
    __extension__ __int128 taken;
    const char *resource; /* interned */
    int64_t allocatable;
    bool listed; /* in the node's allocatable, perhaps as 0 */
};

/* Pods that are to get devices on a node. */
struct promise {
    const struct shape *shape;
    uint32_t count;
};

struct node {
    const char *name;   /* interned */
    uint32_t id;        /* dense, and reused once the record is gone */
    uint32_t booked_by; /* a set of reservations; see reserve/bookings.h */
    bool present;       /* false while only pods remember a node that has no object */
    bool unschedulable, unreachable, in_maintenance;
    bool checks_features; /* some node declares features, so kube-scheduler compares them */
    bool listed;
    int32_t n_departing; /* see pod_is_departing */
    struct size kind;    /* coarse, so that machines of one type compare equal */
    struct size unused;  /* allocatable less taken; may be negative */
    VEC(struct stock) stocks;
    VEC(const struct shape *) port_users;
    VEC(struct promise) promised;
    struct bay *bay;            /* NULL if it reaches no devices */
    VEC(struct label) labels;   /* interned, sorted by key */
    VEC(struct taint) taints;   /* interned; only those that filter */
    VEC(const char *) features; /* interned */
    struct list pods;           /* struct pod, by on_node; those that ask for accelerators first */
    struct list holds;          /* struct hold, by on_node */
};

/* Makes the node match `info`, and says whether anything that affects fit differed. */
bool node_update(struct node *node, struct interner *strings, const struct node_info *info);
/* Frees what the node owns, but not its name. */
void node_release(struct node *node, struct interner *strings);
/* NULL if the node has no such label. */
const char *node_label(const struct node *node, const char *key);

/* Takes room for `count` pods, or gives it back if `count` is negative. This tells no cache:
 * outside a trial that is undone at once, use cluster_charge. */
void node_charge(struct node *node, struct interner *strings, const struct shape *shape, int count);
/* How many more such pods the resources, ports and devices allow, up to MOST_ROOM. */
uint32_t node_room(const struct node *node, const struct shape *shape);
/* How many times one of the shape's requests still fits; with `if_empty`, how many times it would
 * with no pods. One that devices stand in for sets no limit here. */
uint32_t node_room_for(const struct node *node, const struct shape *shape, size_t index,
                       bool if_empty);
bool node_has_resource(const struct node *node, const char *resource);
/* Counts accelerators that are devices into the node's sizes, or out. */
void node_add_devices(struct node *node, int64_t all, int64_t in_use);

/* It has accelerators, and none is taken. */
static inline bool node_is_whole(const struct node *node)
{
    return node->kind.accelerators > 0 && node->unused.accelerators == node->kind.accelerators;
}
