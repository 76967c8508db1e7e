/* census: what a gang's members add up to. It is derived afresh after every change, so that the
 * live state cannot drift from what a restart would find. */
#pragma once

#include "scheduler/gang/member.h"

/* Why a gang cannot be planned, whatever room there is. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_GROUP,
    OBSTACLE_INVALID,
    OBSTACLE_EVICTING, /* a new member would join a group that is going */
    OBSTACLE_TOO_FEW,
    OBSTACLE_COMMIT_BELOW,
    OBSTACLE_NO_CLAIM, /* see group_claims.h */
};

/* The part of a gang that counts towards its parent's minimum. For that, the basic policy takes one
 * member or child. No count exceeds `need`. */
struct share {
    uint32_t min, need, ready, expected, held, parked;
};

/* A composite adds up its descendants. Its `min`, `need`, `ready`, `expected`, `held` and `parked`
 * are in pods too: the shares of its chosen children. */
struct census {
    enum obstacle obstacle;
    uint32_t min;  /* 0 for a lone pod and for the basic policy */
    uint32_t need; /* how many more must be bound together; with 0, each member stands alone */
    uint32_t live, running, ready, expected, asleep, gated, behind_gate;
    uint32_t doomed;    /* still running, but not counted as live */
    uint32_t succeeded; /* in this run, deleted ones included */
    uint32_t held, clearing, parked, binding;
    uint32_t turn;           /* the first in which some member has yet to be steered */
    bool slow;               /* kube-scheduler may take long over a member that has room */
    int32_t lowest, highest; /* of the live members' priorities */
    int32_t priority;        /* the lowest in its whole tree */
    int32_t protection;      /* its own highest */
    bool has_class_priority; /* both come from the root's class instead */
    bool never_preempts;
    enum disruption_mode disruption_mode; /* never unset */
    bool declared;                        /* by an object or by annotations */
    bool ours;                            /* false if all its members belong to other schedulers */
    bool has_run;
    uint64_t run;
    struct topology_info topology;
    struct terms_info terms;
    const char *pods_caveat;        /* if that of `terms` is the object's, and another */
    uint32_t n_succeeded, n_failed; /* of whatever run */

    struct share share;
    uint32_t groups;       /* itself and its descendants */
    uint32_t min_children; /* 0 for the basic policy */
    uint32_t children, able,
        whole_children; /* all; those that could start or have; those that have */
    bool unfinished;    /* see struct heritage */
    bool commits_below, too_deep_below;

    /* Valid until a member leaves. */
    const struct member *dissenter;     /* it requires another topology than the rest */
    const struct member *eldest;        /* of the ready members */
    const struct member *guesser;       /* a ready one whose devices cannot be predicted */
    const struct member *unreadable;    /* a pending member with a problem */
    const struct member *first, *stray; /* two live members that name different schedulers */
};

void census_take(const struct scheduler *s, struct gang *gang);
/* It has its share, or enough members for that. */
bool census_is_able(const struct census *c);
/* How many members count towards the minimum. */
uint32_t census_counted(const struct gang *gang);
/* Call before a member that has succeeded is deleted, so that it goes on counting. */
void census_collect(const struct scheduler *s, struct member *m);

/* See census_explain.c. */

/* Appends what `obstacle` means for this gang. */
void census_explain(const struct scheduler *s, const struct gang *gang, struct buf *why);
/* Appends a clause if the group names a priority class that has no effect. */
void census_explain_priority(const struct scheduler *s, const struct gang *gang, struct buf *text);
