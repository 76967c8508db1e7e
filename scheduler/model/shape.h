/* shape: everything that decides where a pod fits, stored once for all pods that agree on it.
 * Shapes are counted and never change, so equal shapes have equal pointers. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/buf.h"
#include "pkg/base/intern.h"
#include "pkg/base/list.h"
#include "scheduler/model/labels.h"

/* Orders nodes and shapes from small to large. */
struct size {
    int64_t accelerators, cpu, memory;
};

struct shape {
    struct str key;
    size_t references;
    uint64_t serial;
    /* Resource names are interned, and the requests include one of "pods". */
    struct shape_info info;
    struct size size;
    struct shape *plain; /* without what its claims add, which may be itself */
    size_t n_charged;    /* of a plain one: pods and holds on nodes */
    struct list as_repelling;
    struct survey *survey; /* a cache; see survey.h */
    struct arena storage;
};

struct shape_table {
    struct map shapes;
    struct interner *strings;
    struct list repelling; /* the plain shapes that have anti-affinity */
    struct buf key;
    uint64_t serial;
};

void shape_table_init(struct shape_table *table, struct interner *strings, uint64_t seed);
/* Every shape must have been dropped. */
void shape_table_release(struct shape_table *table);
/* Takes a reference to the shape that `info` describes. */
struct shape *shape_get(struct shape_table *table, const struct shape_info *info);
/* Gives a reference back. Accepts NULL. */
void shape_drop(struct shape_table *table, struct shape *shape);

static inline struct shape *shape_share(struct shape *shape)
{
    shape->references++;
    return shape;
}

/* It may fit only once other pods are in place. */
static inline bool shape_needs_company(const struct shape *shape)
{
    return shape->info.n_affinity || shape->info.n_spreads;
}

/* GPUs and their kin, as opposed to extended resources such as network interfaces. */
bool resource_is_accelerator(const char *resource);
struct size size_of(const struct amount *amounts, size_t n_amounts);
int size_compare(struct size a, struct size b);
