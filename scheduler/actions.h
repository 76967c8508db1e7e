/* actions: what the scheduler asks its caller to do.
 *
 * Where an action names a result function, the caller calls it exactly once, however the work
 * ends. The caller makes one attempt; the scheduler decides whether there is another. */
#pragma once

#include "pkg/base/arena.h"
#include "scheduler/objects.h"

struct object_ref {
    const char *namespace, *name, *uid;
    const char *kind; /* of a group; see group_info */
};

enum action_kind {
    /* Answer the bind call `call`: with success if `text` is NULL, else with that error. */
    ACTION_ANSWER,
    /* Bind `pod` to `node`, storing `commit` and `backfill` unless they are 0. Result:
       scheduler_write_done. */
    ACTION_BIND,
    /* Read `group` afresh. Result: scheduler_group_read, with `ticket`. */
    ACTION_READ_GROUP,
    /* Make kube-scheduler try `pod` again, nominated to `node` if that is not NULL and with no
     * nomination otherwise. Result: scheduler_write_done. */
    ACTION_WAKE,
    /* Take Muster's scheduling gate off `pod`. Result: scheduler_write_done. */
    ACTION_LIFT_GATE,
    /* Replace the record on `pod` with `commit`. Result: scheduler_write_done. */
    ACTION_AMEND,
    /* Mark `pod` as disrupted because of `text`, then delete it. Result: scheduler_write_done. */
    ACTION_EVICT,
    /* Store `eviction` on `pod` and mark it as disrupted because of `text`, in one write. If the
     * record's id is 0, take both back. Result: scheduler_write_done. */
    ACTION_MARK,
    /* Delete `pod`, which is marked already. Result: scheduler_write_done. */
    ACTION_DELETE,
    /* Store `blocked_spec` on `pod`. Result: scheduler_write_done. */
    ACTION_BLOCK,
    /* Read `pod` afresh. Result: scheduler_check_done, with `ticket`: WRITE_DONE if it is still
     * unbound, unfinished and not terminating, WRITE_GONE if it is not. */
    ACTION_CHECK_POD,
    /* List the budgets in `pod.namespace` afresh, and put each. Result: scheduler_check_done, with
     * `ticket`. */
    ACTION_READ_BUDGETS,
    /* Store `status` on the object `group`. Result: scheduler_status_written. */
    ACTION_WRITE_STATUS,
    /* Create `group` and its parents from the template that `pod` names, where they do not exist.
     * Result: scheduler_group_written. */
    ACTION_MAKE_GROUP,
    /* Delete the object `group`, which was made so. Result: scheduler_group_written. */
    ACTION_DELETE_GROUP,
    /* Create each of `claims` from its template, owned by `group`, where it does not exist.
     * Result: scheduler_group_written. */
    ACTION_MAKE_CLAIMS,
    /* Read each of `pods` afresh. If none is bound and unfinished, clear the allocation and the
     * consumers of the ResourceClaim `claim`, provided that its resourceVersion is still `text`.
     * With `once_ended`, a pending pod stops that too.
     * Result: scheduler_claim_released, with WRITE_GONE if the claim or a pod has moved on. */
    ACTION_RELEASE_CLAIM,
    /* Log and count `notice`, with `text` and `seconds`. `group` names the gang, with a UID if it
     * has an object; `pod` is one of its members, if it has any. For a lone pod, `group.name` is
     * NULL. With `publish`, also post an event: on the group's object, or else on the pod. */
    ACTION_NOTICE,
};

enum notice {
    NOTICE_WAITING,            /* the reason for which a gang cannot start is new */
    NOTICE_PLANNED,            /* room is held */
    NOTICE_PLAN_REFUSED,       /* dropped: kube-scheduler refused a planned node */
    NOTICE_PLAN_STALLED,       /* dropped: members did not arrive in time */
    NOTICE_PLAN_OUTDATED,      /* dropped: members, minimum or nodes changed */
    NOTICE_PLAN_DISPLACED,     /* dropped: a gang of higher priority needs the room */
    NOTICE_STARTED,            /* the quorum is bound; `seconds` since enough members existed */
    NOTICE_COMMIT_RECOVERED,   /* an incomplete commit was found in the cluster */
    NOTICE_COMMIT_UNDONE,      /* an incomplete commit ran out of time */
    NOTICE_PREEMPTING,         /* about the preemptor: whom it evicts, and why those */
    NOTICE_WOULD_PREEMPT,      /* the same in a dry run */
    NOTICE_PREEMPTION_ENDED,   /* the preemptor let go of room that was being cleared */
    NOTICE_PREEMPTION_BLOCKED, /* kube-scheduler refused cleared room; the gang evicts no more */
    NOTICE_PREEMPTED,          /* about a group that loses members to a preemptor */
    NOTICE_EVICTION_RECOVERED, /* a half-evicted `all` group was found in the cluster */
    NOTICE_BROKEN,             /* a running gang has lost a member */
    NOTICE_REPAIRED,           /* it is whole again */
    NOTICE_RELEASED,           /* it was not made whole in time, so the rest is evicted */
    NOTICE_WOULD_EVICT,        /* in a dry run: a release or an undo that is not carried out */
    /* Muster has deleted `pod` for `cause`, which cost `seconds` of accelerator time. Its event
     * goes on the pod, whether or not `group` has an object. */
    NOTICE_POD_EVICTED,
    NOTICE_CAVEAT,             /* the group asks for something that Muster ignores */
    NOTICE_RESERVED,           /* the gang has waited long, and reserves room */
    NOTICE_RESERVATION_LAPSED, /* that room did not come free in time */
    NOTICE_BACKFILLED,         /* `pod` is being bound in reserved room */
    NOTICE_COUNT,
};

enum eviction_cause { CAUSE_PREEMPTION, CAUSE_RELEASE, CAUSE_UNDO, CAUSE_OVERRUN, CAUSE_COUNT };

/* The pod is evicted so that others can have its room. */
static inline bool cause_makes_room(enum eviction_cause cause)
{
    return cause == CAUSE_PREEMPTION || cause == CAUSE_OVERRUN;
}

struct action {
    enum action_kind kind;
    struct object_ref pod, group, claim;
    const struct object_ref *pods;
    size_t n_pods;
    struct claim_entries claims;
    const char *node;
    const char *text;
    uint64_t call, ticket;
    struct commit_record commit;
    struct eviction_record eviction;
    struct backfill_record backfill;
    uint64_t blocked_spec;
    struct group_status status;
    enum notice notice;
    enum eviction_cause cause;
    uint32_t violations; /* NOTICE_PREEMPTING: pods evicted beyond what budgets allow */
    double seconds;
    bool publish;
    bool once_ended;
};

static inline bool action_is_of_eviction(enum action_kind kind)
{
    return kind == ACTION_MARK || kind == ACTION_DELETE || kind == ACTION_EVICT;
}

/* Both make their argument point only at copies in `strings`. */
void claim_entries_keep(struct claim_entries *entries, struct arena *strings);
void action_keep(struct action *action, struct arena *strings);

enum write_result {
    WRITE_DONE,
    WRITE_GONE,    /* the object does not exist, or has another UID */
    WRITE_REFUSED, /* it certainly did not happen */
    WRITE_UNSURE,  /* it may have happened, and may work if repeated */
};
