/* inspect: questions about a scheduler that has been given a snapshot of a cluster. The commands
 * that ask use the daemon's own decisions, so there is no second planner to keep in step.
 *
 * To answer, the inactive scheduler plans its snapshot as the daemon would, the queue ahead
 * included. Its actions go nowhere, so nothing is written, but afterwards it can only be freed.
 * Every result lives in the arena that is passed. */
#pragma once

#include "pkg/base/arena.h"
#include "scheduler/scheduler.h"

/* How a gang stands now. */
struct gang_summary {
    const char *namespace, *name; /* for lone pods, the name of the first */
    const char *kind, *parent;    /* see group_info */
    bool lone, has_object, composite;
    enum gang_phase phase;
    uint32_t min, members, bound; /* in pods, also for a composite */
    uint32_t min_groups;
    int32_t priority;
    enum disruption_mode disruption_mode;
    int64_t created_at; /* of its oldest member, a live one if possible; 0 if it has none */
    const char *message;
    const char *caveats; /* optional: its settings that have no effect */
};

enum hindrance {
    HINDRANCE_NOT_SELECTED,
    HINDRANCE_TOO_SMALL, /* even if the node were empty */
    HINDRANCE_TAINTED,
    HINDRANCE_CORDONED,
    HINDRANCE_IN_USE,
    HINDRANCE_HOST_PORT,
    HINDRANCE_IN_MAINTENANCE,
    HINDRANCE_NO_FEATURE,
    HINDRANCE_OUTSIDE_DOMAIN, /* of a required topology */
    HINDRANCE_UNUSABLE_CLAIM,
    HINDRANCE_VOLUME_OUT_OF_REACH,
    HINDRANCE_NO_VOLUME_LEFT,
    HINDRANCE_AFFINITY,
    HINDRANCE_ANTI_AFFINITY,
    HINDRANCE_OTHERS_ANTI_AFFINITY,
    HINDRANCE_SPREAD,
    HINDRANCE_UNUSABLE_DEVICE_CLAIM,
    HINDRANCE_NO_DEVICES, /* even if none were allocated */
    HINDRANCE_DEVICES_IN_USE,
    HINDRANCE_DEVICES_OUT_OF_REACH,
    HINDRANCE_COUNT,
};

/* In no order. The names are the scheduler's own, since there are so many, and end with it. */
struct node_names {
    const char **items;
    size_t len, cap;
};

/* Why some nodes take no pod of a shape. */
struct obstruction {
    enum hindrance cause;
    const char *resource;     /* or the device request that falls short; else NULL */
    const char *topology_key; /* of the domain, the term or the constraint; else NULL */
    const char *message;
    struct node_names nodes;
};

struct shape_report {
    const char *example; /* the name of one such pod */
    const char *group;   /* optional */
    const struct amount *requests;
    const char *unmodelled;
    uint32_t pending;
    uint32_t fit;       /* how many of them would, if they had the free room to themselves */
    const char *within; /* optional: the narrowest label in one of whose domains they must be */
    struct node_names feasible;             /* each would take one */
    const struct obstruction *obstructions; /* most nodes first */
    size_t n_requests, n_obstructions;
};

enum rival_kind {
    RIVAL_RUNS,   /* on nodes that the gang could use */
    RIVAL_HOLDS,  /* room on such nodes, and is about to start */
    RIVAL_AHEAD,  /* in the queue, for such nodes */
    RIVAL_LEAVES, /* it is being deleted from such nodes */
    RIVAL_KIND_COUNT,
};

struct rival {
    enum rival_kind kind;
    const char *namespace, *name;
    bool lone;
    int32_t priority;
    uint32_t pods;
    int64_t accelerators;
};

/* A pod and a node: where it would go, or where a victim runs. */
struct pod_place {
    const char *namespace, *name, *group, *node;
};

/* One label of a group's topology. */
struct topology_level {
    const char *key;
    bool required;
    const char **domains; /* in which its members run or have room; sorted */
    size_t n_domains;
};

/* From the best to the worst. A group that starts with a composite has the outlook of that. Where
 * there is no minimum left to meet, it is about every pending pod. */
enum outlook {
    OUTLOOK_NOTHING_PENDING,
    OUTLOOK_STARTS,   /* its minimum fits now */
    OUTLOOK_PREEMPTS, /* it fits once `victims`, or pods that are leaving already, have gone */
    OUTLOOK_WAITS,
    OUTLOOK_COUNT,
};

struct gang_report {
    struct gang_summary summary;
    enum outlook outlook;
    struct queue_prospects prospects; /* if it waits */
    uint32_t reserved_pods;           /* for which it has reserved room */
    const struct topology_level *levels;
    struct gang_report *children; /* by name, and without any of the details that follow */
    size_t n_levels, n_children;

    const struct shape_report *shapes;
    const struct rival *rivals; /* by kind, then the largest first; at most 10 of a kind */
    const struct pod_place *placements, *victims;
    size_t n_shapes, n_rivals, n_placements, n_victims;
    uint32_t violations; /* victims beyond what budgets allow */
};

/* A group, or if `group` is NULL, pending pods without one that are reported on together. */
struct inspect_subject {
    const char *namespace, *group;
    const char *const *pod_uids;
    size_t n_pods;
    const char *group_kind;
    bool any_kind; /* if no group of that kind has the name, one of another will do */
};

/* The groups of our schedulers that have no parent, by namespace and name, without details. */
const struct gang_report *inspect_gangs(struct scheduler *s, struct arena *arena, size_t *n_gangs);
/* A report for each subject. That of one which does not exist has no `summary.name`. */
const struct gang_report *inspect_subjects(struct scheduler *s,
                                           const struct inspect_subject *subjects,
                                           size_t n_subjects, struct arena *arena);

/* For what is yet to be created. Call these before asking. */

/* Whether the API of devices is served, and could be read. */
bool inspect_knows_devices(const struct scheduler *s);
/* The UID of the group's object, or NULL. */
const char *inspect_group_uid(struct scheduler *s, const struct group_info *group);
/* For KIND_DEVICE_CLAIM and those after it. Only the two kinds of claim have a `namespace`. */
bool inspect_has_object(const struct scheduler *s, enum object_kind kind, const char *namespace,
                        const char *name);

enum claim_guess {
    GUESS_NONE,
    GUESS_PROVISIONED, /* its volume is taken to be within reach of all that its class allows */
    GUESS_SELECTED,    /* its selector is taken to match */
};

/* Puts the claim as the volume controller will leave it, unless it exists. */
enum claim_guess inspect_add_claim(struct scheduler *s, const struct claim_info *claim);
