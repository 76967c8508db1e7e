/* member: a pod about which there is something to decide, and where it stands with kube-scheduler.
 */
#pragma once

#include "pkg/base/bitmap.h"
#include "scheduler/state.h"

enum member_state {
    MEMBER_FRESH,   /* kube-scheduler has not asked this process about it */
    MEMBER_ASLEEP,  /* refused; kube-scheduler may not try again unless it is woken */
    MEMBER_WOKEN,   /* a filter call should come */
    MEMBER_STEERED, /* filter let it through, so a bind call should come */
    MEMBER_PARKED,  /* its bind call waits */
    MEMBER_BINDING, /* its Binding is on the way */
};

/* The PersistentVolumeClaims of a pending pod. */
struct claimant {
    struct member *member;
    struct list in_all;
    size_t n_claims;
    struct claim_ref claims[]; /* names are interned */
};

/* There is one for each pod of a gang, so small fields stand together and leave no padding. */
struct member {
    struct pod *pod;
    struct gang *gang; /* its own group, which is never a composite */
    struct list in_gang;
    uint64_t serial;

    /* What the pod says. Strings are interned, and NULL where absent. */
    const char *scheduler_name, *problem, *nomination, *role;
    struct terms *terms;
    struct topology_info topology;
    const char *group_template;
    struct claimant *claimant; /* NULL if it has no claims */
    struct commit_record commit;
    struct backfill_record backfill; /* of the Binding that was last sent */
    struct eviction_record mark;
    uint64_t blocked_spec;
    struct list as_nominee;
    int64_t created_at, started_at, finished_at;
    int32_t min_count;
    uint8_t disruption_mode; /* enum disruption_mode */
    bool owned;              /* it names one of our schedulers */
    bool gated, unschedulable, never_preempts;
    bool behind_gate, past_gate; /* see gate.h */
    bool confirmed; /* the watch has shown it; a call alone may be about a pod that is gone */

    uint8_t state; /* enum member_state */
    int64_t state_since;
    uint64_t call;
    uint64_t parked_serial;
    struct hold *hold;
    const char *told; /* the nomination of ours that should be on the pod */

    /* Nodes that kube-scheduler would not give it, for reasons that Muster does not model. */
    struct bitmap refused;
    int64_t refused_until;
    uint8_t strikes;
    bool borrows; /* its last filter call, without a hold, found only reserved room */
    bool absent;  /* it did not come for the last room that was held for it, nor since */
    bool unheard; /* and kube-scheduler gave no sign of life meanwhile; see plan/absence.h */
    bool excused;
    bool wake_owed;
    bool may_be_forgotten; /* the watch showed it late, so an earlier record may have expired */
    bool recalled;         /* it has been woken in case an earlier process refused it */
    uint16_t recall_batch; /* its turn for that, from 1 */

    uint8_t wakes, failed_writes;
    bool writing;         /* a wake, an amendment or an eviction is on the way */
    bool in_round;        /* its Binding belongs to the commit's latest round */
    bool commit_stands;   /* its commit is complete, though some other group's part is not */
    bool may_be_bound;    /* some Binding of it has had no known outcome */
    int64_t write_at;     /* no further write before this */
    int64_t unsure_until; /* a Binding with no known outcome may land until then */

    /* As a preemptor. */
    uint64_t searched_serial;
    uint64_t block_owed; /* a block that the pod does not show yet */
    bool block_sent;
    bool cleared_for; /* pods were evicted for the room that it holds */
    uint8_t rounds;   /* of evictions */

    /* As a victim. */
    bool doomed, deleting;
    bool may_be_deleted; /* some deletion of it has had no known outcome */
    bool reprieved;      /* pardon it if the deletion that is on the way fails */
    bool condition_set;  /* a deletion has failed, perhaps after DisruptionTarget was set */
    bool seen_running, accounted_for; /* its end has been weighed as a loss to the gang */
    uint8_t cause;                    /* enum eviction_cause */
    float lost_seconds;               /* of accelerator time */
    const char *doom_text;
    uint64_t marking_id;
    uint64_t unmarked_id; /* of the last mark that this process set out to take back */
};

struct member *member_new(struct scheduler *s, struct pod *pod, struct gang *gang);
/* It must have no hold and no call. */
void member_free(struct scheduler *s, struct member *m);
void member_forget_claims(struct scheduler *s, struct member *m);
/* Makes `*field` an interned copy of `text`, or NULL if that is empty. Says whether it changed. */
bool member_set_text(struct scheduler *s, const char **field, const char *text);
void member_set_record(struct scheduler *s, struct member *m, const struct commit_record *record);
void member_enter(struct scheduler *s, struct member *m, enum member_state state);
/* Answers its bind call, if it has one: with success if `error` is NULL. */
void member_answer(struct scheduler *s, struct member *m, const char *error);
/* Sends a wake, an amendment or an eviction, if none is on the way and no failure is too recent. */
bool member_write(struct scheduler *s, struct member *m, struct action action);
/* Replaces the record on the pod, if no write is in the way. */
void member_amend(struct scheduler *s, struct member *m, struct commit_record record);
void member_write_done(struct scheduler *s, struct member *m, enum write_result result);

/* Keeps the member off `node` for a time that grows with its strikes. */
void member_avoid(struct scheduler *s, struct member *m, const struct node *node);
void member_forget_refusals(struct member *m);

static inline struct object_ref pod_ref(const struct pod *pod)
{
    return (struct object_ref){pod->namespace, pod->name, pod->uid, NULL};
}

typedef VEC(struct member *) member_vec;

static inline bool member_is_running(const struct member *m)
{
    return pod_is_running(m->pod) && !m->doomed;
}

/* Muster may place it. */
static inline bool member_is_ready(const struct member *m)
{
    return pod_is_pending(m->pod) && m->owned && !m->gated && !m->problem;
}

static inline bool member_has_succeeded(const struct member *m)
{
    /* A pod that is killed may well exit with success. */
    return m->pod->phase == POD_SUCCEEDED && m->pod->bound && !m->pod->terminating;
}

/* kube-scheduler calls as soon as any node will do for an absent member, so until then room would
 * be held in vain. */
static inline bool member_is_expected(const struct member *m)
{
    return member_is_ready(m) && (!m->absent || shape_needs_company(m->pod->shape));
}

/* It fits nowhere for want of a claim, which a controller often makes a moment after the pod. */
static inline bool member_lacks_claim(const struct member *m)
{
    return member_is_ready(m) && !m->hold && m->pod->shape->info.unusable;
}

/* kube-scheduler has tried it and put it by. */
static inline bool member_is_asleep(const struct member *m)
{
    return m->state == MEMBER_ASLEEP || (m->state == MEMBER_FRESH && m->unschedulable);
}

static inline bool member_may_use(const struct member *m, const struct node *node)
{
    return !bitmap_has(&m->refused, node->id);
}
