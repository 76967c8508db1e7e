/* rules: the constraints under which one pod's node depends on where other pods are. Each counts
 * some pods in the domains of one label. They are made for one problem, and not kept. */
#pragma once

#include "scheduler/model/neighbours.h"
#include "scheduler/place/problem.h"

/* Beyond this many terms, a pod's own are left to kube-scheduler. */
enum { MOST_TERMS = 16 };

enum rule_kind {
    RULE_AVOID,   /* anti-affinity; it counts the pods that the term selects */
    RULE_AVOIDED, /* others' anti-affinity; it counts the pods that have such a term */
    RULE_VOLUMES, /* it counts claims that will each take a volume that exists */
    RULE_DEVICES, /* it counts the devices that are wanted of those which nodes share */
    RULE_SHARE,   /* it counts the pods of one claim, which must all be in reach of its devices */
    /* Only for these does the order of the pods matter. */
    RULE_JOIN,   /* affinity; it counts the pods that all the shape's terms select */
    RULE_SPREAD, /* it counts the pods that the constraint selects, on eligible nodes */
    RULE_KIND_COUNT,
};

typedef VEC(const struct shape *) shape_vec;

struct rule {
    enum rule_kind kind;
    const struct shape *shape; /* a plain one that has the term */
    const struct pod_term *term;
    const struct spread *spread;
    const struct volume_need *need;
    const struct domains *domains; /* NULL if each node is one */
    uint32_t n_domains;
    int32_t *counts; /* by domain */
    int64_t total;
    bool live; /* the problem's own pods add to it */

    /* RULE_AVOIDED. Terms with one key that select the same of the problem's pods are one rule. */
    struct bitmap selected;
    shape_vec owners; /* by address */

    int32_t *limits;    /* RULE_VOLUMES, by domain */
    bool *exempt_nodes; /* RULE_VOLUMES, optional: a volume can be made for these */
    const char *claim;  /* RULE_SHARE */
    /* RULE_DEVICES */
    struct filter *filter;
    const struct ingredient *request; /* one that has the filter */
    uint32_t set_aside;               /* for a claim that the problem's pods share */
    VEC(const char *) shared_claims;  /* those that are counted already */
    const struct filter *rival;       /* the last other one that was seen */
    bool rival_overlaps;
    /* RULE_SPREAD */
    bool *eligible_nodes, *eligible_domains;
    int32_t floor;     /* the least count */
    uint32_t at_floor; /* in how many domains; 0 if the floor is always 0 */
};

struct rules {
    struct cluster *cluster;
    VEC(struct rule) all;
    VEC(uint32_t) watchful; /* those that may count a pod that is on a node; RULE_AVOIDED last */
    bool lenient;           /* the rules for which order matters are left out of account */
    const char *inexact;    /* optional: why they may allow too much, to follow "Muster" */
    uint64_t work;
    struct arena storage;
};

/* The pods that the rules are for. They share a namespace. */
struct applicants {
    shape_vec shapes;
    VEC(const struct pod *) pods;
    VEC(const struct pod *) pending; /* any that are on no node, each once; more saves work */
    bool share_a_claim; /* one that is unbound; then volumes are left to kube-scheduler */
};

/* Adopt the rules first, then take stances, then count. */
void rules_adopt(struct rules *rules, const struct applicants *applicants);
/* Valid until the next one is added. */
struct rule *rules_append(struct rules *rules, struct rule rule);
/* Whether the pods of the shape add to a RULE_AVOIDED. */
bool rule_is_owned_by(const struct rule *rule, const struct shape *shape);
/* `found` has room for one of each rule. Returns how many there are. */
size_t rules_take_stances(struct rules *rules, const struct shape *shape, const struct pod *pod,
                          struct stance *found);
/* Counts a pod that is on a node in (1) or out (-1). `rules` may be NULL. */
void rules_count_pod(struct rules *rules, const struct pod *pod, int sign);
/* Another gang's hold may vanish, so no pod joins it. */
void rules_count_hold(struct rules *rules, struct neighbour hold, bool own);
void rules_release(struct rules *rules);

/* The rule that keeps one more such pod off the node, or NULL. `rules` may be NULL. */
const struct rule *rules_object(const struct rules *rules, const struct demand *demand,
                                const struct node *node);
/* The most such pods that the node could take, whatever else of the problem is placed first. */
uint32_t rules_room(const struct rules *rules, const struct demand *demand,
                    const struct node *node);
/* Counts one pod of the demand in (1) or out (-1). `rules` may be NULL. */
void rules_add(struct rules *rules, const struct demand *demand, const struct node *node, int sign);
void rule_add(struct rule *rule, const struct node *node, int amount);

enum bearing { BEARS_NOT, BEARS_AGAINST, BEARS_AS_ANCHOR };

/* What a running pod does to the rules. With `near`, only on the nodes of that placement. */
enum bearing rules_bearing(const struct problem *problem, const struct pod *pod,
                           const struct placement *near);

static inline uint32_t rule_domain(const struct rule *rule, const struct node *node)
{
    return rule->domains ? domain_of(rule->domains, node) : node->id;
}

static inline bool rule_is_of_devices(const struct rule *rule)
{
    return rule->kind == RULE_DEVICES || rule->kind == RULE_SHARE;
}

static inline bool rule_is_ordered(const struct rule *rule)
{
    return rule->kind >= RULE_JOIN;
}
