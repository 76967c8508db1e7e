/* cluster: Muster's compact copy of the nodes and pods. It knows nothing of gangs.
 *
 * A node is charged for every bound pod that has not finished, whoever placed it and whether or
 * not it is terminating. Every change to a node's room is logged, so that caches can catch up. */
#pragma once

#include <assert.h>

#include "scheduler/devices/inventory.h"
#include "scheduler/model/catalog.h"
#include "scheduler/model/node.h"

enum { CHANGE_LOG_LENGTH = 1024 };

/* A running pod that was backfilled. */
struct loan {
    struct list in_all;
    struct pod *pod;
    struct backfill_record record;
};

struct pod {
    struct list on_node;
    struct node *node;     /* where it is charged; NULL while pending and once finished */
    struct shape *shape;   /* NULL once finished */
    struct member *member; /* see gang.h; NULL for a pod that only takes up room */
    const char *namespace; /* interned */
    const char *name;
    label_set labels;
    struct claim_link *claim_links; /* see devices/claims.h */
    int64_t work_since;             /* its start or its last checkpoint; 0 if it has not started */
    int64_t leave_by;  /* after this, a pod that is being deleted is not counted on to go */
    int64_t began_at;  /* its start, or failing that, when it was first seen bound */
    struct loan *loan; /* NULL unless it is on a node */
    uint32_t max_runtime_seconds; /* as in pod_info */
    int32_t priority;
    uint8_t phase; /* enum pod_phase */
    bool bound, terminating;
    bool immune, endless, disrupted, preempted; /* as in pod_info */
    bool shortlisted;        /* a victim, if the check that is under way passes */
    bool condemned;          /* Muster has decided to delete it */
    bool outlasted;          /* it has sat through a reservation of its room */
    bool awaits_claim;       /* one has yet to be made from a template */
    bool init_asks_extended; /* as in pod_info */
    bool listed;
    char uid[];
};

struct tier {
    int32_t priority;
    size_t n_pods;
};

struct cluster {
    struct interner strings;
    struct shape_table shapes;
    struct map nodes_by_name, pods;
    VEC(struct node *) nodes; /* by id; NULL where an id is free */
    VEC(uint32_t) free_ids;
    size_t n_present;
    size_t n_declaring; /* present nodes that declare features */
    struct catalog catalog;
    struct inventory inventory;
    VEC(struct domains *) domains;       /* a cache; see domains.h */
    VEC(struct tier) tiers;              /* the priorities of the pods on nodes, lowest first */
    uint64_t version;                    /* counts changes to nodes and their room */
    uint64_t trials;                     /* how many of those were made only for a trial */
    uint32_t changes[CHANGE_LOG_LENGTH]; /* the node of change v is at v % CHANGE_LOG_LENGTH */
    uint64_t openings;                   /* counts the changes that may let waiting work start */
    uint64_t landings;                   /* counts the pods that have come onto nodes */
    uint64_t lasting_changes;            /* counts those to nodes, and the pods that came to stay */
    struct list loans;
    struct list surveys; /* least recently used first */
    size_t survey_bytes;
    uint64_t survey_visits; /* a measure of work done */
};

/* The cluster points into itself, so it must not move. */
void cluster_init(struct cluster *c, uint64_t seed);
/* Members and holds must be gone. */
void cluster_release(struct cluster *c);

/* NULL unless the node's object exists. */
struct node *cluster_find_node(const struct cluster *c, struct str name);
/* Finds or makes the record. A pod may name a node that has no object. */
struct node *cluster_need_node(struct cluster *c, const char *name);
/* Returns the node if anything changed that affects fit, else NULL. */
struct node *cluster_put_node(struct cluster *c, const struct node_info *info);
/* Closes the node to new pods. Its record stays until cluster_collect_node finds it unused. */
void cluster_close_node(struct cluster *c, struct node *node);
void cluster_collect_node(struct cluster *c, struct node *node);
void cluster_log_change(struct cluster *c, const struct node *node);
/* node_charge, logged. It does not count as an opening: only the caller knows if it is one. */
void cluster_charge(struct cluster *c, struct node *node, const struct shape *shape, int count);
/* The same for a charge that will be undone before anything else happens. */
void cluster_try_charge(struct cluster *c, struct node *node, const struct shape *shape, int count);

/* For a trial: a pod that is on a node comes back (1) or goes (-1), with its devices. As
 * node_charge. */
void cluster_try_pod(struct cluster *c, const struct pod *pod, int sign);

struct pod *cluster_find_pod(const struct cluster *c, const char *uid);
struct pod *cluster_add_pod(struct cluster *c, const struct pod_info *info);
/* A pod never comes unbound, back to life or back from termination, so an event that says so is
 * older than what we know, and that part is ignored. `pending` is optional, and stands in for the
 * shape of a pod that is on no node. Returns whether the shape or node changed. */
bool cluster_update_pod(struct cluster *c, struct pod *pod, const struct pod_info *info,
                        struct shape *pending);
/* Gives a pending pod another shape, and takes over the reference. Returns whether it differed. */
bool cluster_reshape_pod(struct cluster *c, struct pod *pod, struct shape *shape);
/* Records a Binding that the watch has not shown yet. */
void cluster_bind_pod(struct cluster *c, struct pod *pod, struct node *node);
/* The first record stays, whatever the pod's owner does to it later. */
void cluster_note_loan(struct cluster *c, struct pod *pod, struct backfill_record record);
/* The only ways to change those fields, since the node counts its departing pods. */
void pod_set_leave_by(struct pod *pod, int64_t unix_seconds);
void pod_set_shortlisted(struct pod *pod, bool shortlisted);
void cluster_remove_pod(struct cluster *c, struct pod *pod);

/* Counts the changes that lasted. */
static inline uint64_t cluster_changes(const struct cluster *c)
{
    return c->version - c->trials;
}

static inline int64_t cluster_lowest_priority(const struct cluster *c)
{
    return c->tiers.len ? c->tiers.items[0].priority : INT64_MAX;
}

static inline bool pod_is_departing(const struct pod *pod)
{
    return pod->leave_by || pod->shortlisted;
}

/* The next of the node's departing pods from `link` on, of which `*left` remain. */
static inline struct pod *next_departing(const struct node *node, struct list *link, int32_t *left)
{
    if (*left == 0)
        return NULL;
    while (link != &node->pods && !pod_is_departing(CONTAINER_OF(link, struct pod, on_node)))
        link = link->next;
    assert(link != &node->pods);
    --*left;
    return CONTAINER_OF(link, struct pod, on_node);
}

/* Declares `item`. The body must not change which pods depart. */
#define EACH_DEPARTING(item, node)                                                                 \
    for (int32_t item##_left = (node)->n_departing; item##_left > 0; item##_left = 0)              \
        for (struct pod *item = next_departing(node, (node)->pods.next, &item##_left); item;       \
             item = next_departing(node, item->on_node.next, &item##_left))

static inline bool pod_is_live(const struct pod *pod)
{
    return pod->phase == POD_ACTIVE && !pod->terminating;
}

static inline bool pod_is_pending(const struct pod *pod)
{
    return pod_is_live(pod) && !pod->bound;
}

static inline bool pod_is_running(const struct pod *pod)
{
    return pod_is_live(pod) && pod->bound;
}
