/* gang: pods that are decided together. A pending pod with no group is a gang of its own. A
 * composite is a gang too, whose members are those of its descendants; see tree.h. */
#pragma once

#include "scheduler/gang/census.h"
#include "scheduler/victims/roster.h"

/* The gang's PodGroup. */
struct group_object {
    char *uid; /* NULL if there is none */
    char *problem;
    int64_t generation, created_at;
    struct topology_info topology; /* interned, and NULL where absent */
    struct terms *terms;
    bool names_parent;
    char *parent_uid; /* see succession.h */
    int32_t min_count;
    enum disruption_mode disruption_mode;
    char *priority_class;
    bool never_preempts;
    uint64_t changed_serial;
    bool listed, shows_prospects;
    bool made;                   /* see templates.h */
    struct claim_entries claims; /* see group_claims.h */
    struct arena storage;        /* of those */
};

/* What a group's ancestors decide for it. */
struct heritage {
    enum obstacle obstacle;
    int32_t priority;
    bool has_class_priority, never_preempts;
    bool run_goes_on; /* some group of the tree runs, or has been cut short */
};

struct tree {
    bool composite;
    struct gang *named_parent;
    struct gang *parent;            /* the same, unless that makes the tree too deep */
    struct list children, as_child; /* by `named_parent` */
    /* The gang that plans, preempts and commits for its members. NULL for a composite that leaves
     * that to its children. */
    struct gang *lead;
    /* The gang with which its members are evicted and released. NULL likewise. */
    struct gang *fate;
    struct heritage heritage;
    bool chosen;    /* among the children that are nearest to making up its parent's minimum */
    bool succeeded; /* see group_status */
    uint32_t tally; /* scratch */
};

enum plan_state {
    PLAN_NONE,
    PLAN_PROVISIONAL, /* room is held for members that are still being created */
    PLAN_REPAIR,      /* some room is claimed for the members that a running gang has lost */
    PLAN_CLEARING,    /* all the room is held, and other pods have yet to leave it */
    PLAN_FIRM,
};

struct plan {
    enum plan_state state;
    uint64_t serial;
    int64_t made_at, advanced_at;
    uint32_t most_parked;
    bool refused;         /* kube-scheduler turned down a node, and the plan has not recovered */
    bool guesses;         /* at devices; only one gang at a time does */
    bool was_provisional; /* each gathering gets one provisional plan */
};

/* Where a gang stands in the queue. */
struct rank {
    bool committing, partly_bound, set_back;
    int32_t priority;
    int64_t created_at;
    uint64_t serial;
};

/* See age.h. */
struct age {
    int64_t queued_at;  /* of members that were preempted; 0 if none was */
    int64_t kept_since; /* 0 once the gang has started again */
};

/* See plan/lookalikes.h. All zero for a gang that is like no other. */
struct likeness {
    struct {
        uint64_t shape;
        int64_t priority, need, never_preempts; /* wide, so that there is no padding */
    } ask;
    int64_t runtime; /* INT64_MAX if it declares none */
};

struct wait {
    struct likeness likeness;
    struct gang *leader; /* the lookalike that it follows, or NULL */
    uint32_t bound;      /* on how many of its pods fitted, at the last attempt */
    struct rank rank;
    struct age age;
    struct queue_prospects prospects;
    int64_t since; /* when enough members existed; 0 if they do not, or the gang has started */
    uint64_t tried_openings; /* the cluster's count at the last attempt; 0 asks for another */
    int64_t rest_until, greeted_at;
    int64_t paused_until; /* it keeps its place in the queue, and is passed over */
    uint64_t landings;    /* the cluster's count at `greeted_at` */
    uint8_t setbacks;
    bool rest_may_end_early, rest_ended_early;
    bool behind_a_guess; /* it guesses at devices, and another gang's plan does already */
    char *setback;       /* why it is resting */

    /* Why it does not fit. That takes a walk over the nodes, so it is worked out on demand. */
    char *shortage;
    const struct gang *asked_with; /* optional: the same for lone pods that get one answer */
    bool shortage_is_stale;
    bool outgrows_cluster;
    uint32_t shortage_bound;
    int64_t shortage_at;
};

struct booking {
    struct node *node;
    struct shape *shape;
};

typedef VEC(struct booking) booking_vec;

/* When room will come free, from the best to the worst. */
enum ending {
    ENDING_KNOWN,
    ENDING_UNKNOWN,
    ENDING_BOOKED,   /* only after a gang that is ahead has had it */
    ENDING_DOUBTFUL, /* only if pods end that may never do so */
    ENDING_NONE,     /* there is no such room */
    ENDING_MOOT,     /* no member looks for room, or a claim is missing, unusable or overdue */
};

/* See reserve/reservation.h. */
struct reservation {
    booking_vec bookings; /* by node id; empty if it has no reservation */
    uint32_t bit;         /* its own in a set of reservations */
    uint64_t serial;      /* of the bookings */
    int64_t start_at;     /* Unix seconds; 0 if unknown */
    enum ending ending;   /* as last found */
    bool lends;           /* to backfill */
    bool stale;           /* the gang has changed since */

    int64_t since, advanced_at;
    size_t fewest_in_way;
    uint8_t lapses;
    int64_t rest_until;
    int64_t doubts_up_to; /* Unix seconds: pods that began by then have outlasted a reservation */
    bool doubts_victims;  /* even those that it seems able to evict */

    /* What the last search was based on, and when the next is due. */
    uint64_t changes, seniors;
    uint32_t bound;
    uint32_t moves; /* of the bookings, in the second up to `moves_until` */
    int64_t refresh_at, look_at, moves_until;
};

/* See gate.h. */
struct gate {
    bool opens;      /* for all members, with or without room */
    uint64_t judged; /* the cluster's `lasting_changes` when that was last considered */
    char *failure;
};

struct commit {
    uint64_t id; /* 0 unless Bindings have gone out and too few have landed */
    uint32_t size;
    bool recovered;
    bool repairs;     /* members of an earlier one were running */
    uint32_t missing; /* from the latest round */
    uint32_t loan;    /* its longest run time in seconds, if it borrows reserved room */
    int64_t deadline;
    uint64_t closed_id, undone_id; /* the last commits that were completed and undone */
    uint64_t shelved_id;           /* one that ran out of time while evictions were off */
    char *failure;                 /* what the API server last said against a Binding */

    uint64_t reading; /* the ticket of the reads of its groups that are on the way */
    uint64_t read;    /* the ticket of those that have just come back */
    uint32_t unread;
    bool misread;
    int64_t retry_at;
    uint8_t retries;
};

/* A pod that is leaving, and until then keeps members off their nodes by some rule. */
struct blocker {
    char *uid;
    uint64_t round;
};

struct preemption {
    uint64_t serial;     /* of the latest round, as on its holds */
    VEC(char *) victims; /* UIDs, from the search until none of them runs */
    VEC(struct blocker) blockers;
    struct cost cost;
    size_t n_candidates;
    bool exact;
    char *remark; /* why it does not evict, if a user can act on that */
    int64_t search_at;
    int64_t next_round_at; /* 0 unless room that was cleared has slipped away */
    bool search_owed, awaits_scheduler, withdrawn, claims, blocked;
    bool has_evicted; /* in this wait, and not only taken up room that was being left */
    uint8_t misses;
    uint32_t searches; /* for members that stand alone, in vain, at that count of openings */
    uint64_t openings;
};

/* Of the gang's own members. */
struct eviction {
    struct eviction_record record; /* while it goes as a whole */
    bool marked;                   /* all of them, so deletions may go out */
    bool deletion_sent;            /* whatever became of it */
    bool cut;                      /* one has been deleted: there is no way back */
    bool unwanted; /* to be called off, unless a deletion that is on the way lands */
    int64_t unsure_until;
    uint64_t called_off_id;
    char *failure;
};

struct loss {
    int64_t at; /* Unix seconds; 0 while the gang has lost nothing that it needs */
    uint32_t whole;
    bool proven, claims, expired, checking, rehearsed;
    int64_t known_since, check_at;
    VEC(struct shape *) shapes; /* of its own lost members, even if its fate is another's */
    uint32_t unjudged;          /* departures that no review has weighed yet */
    uint32_t own_unjudged;      /* those of its own members, whatever its fate */
    bool unjudged_proof;
    int64_t closed_at; /* `at` of a loss that was made good, whose record may linger */
};

/* Room for what the gang has declared that it will ask for. See headroom.h. */
struct headroom {
    int64_t since; /* when its first member was seen running */
    bool over;
};

struct report {
    enum gang_phase phase;
    bool ever_scheduled;
    struct group_status told; /* what users last heard; the strings are owned */
    char *disruption;
    char *caveat; /* the last that had its event */
    bool writing, unwritten;
    bool has_waited; /* this process has seen pending members */
    int64_t due_at;  /* 0 while there is no news */
    uint8_t in_phase, events;
};

/* See templates.h and group_claims.h. */
struct making {
    char *failure;
    int64_t write_at, empty_since;
    uint8_t failures;
    bool writing, awaits_claims;
};

struct gang {
    struct list members;
    struct list holds; /* struct hold, by in_gang */
    struct list in_all, unreviewed, unacted, holding, lifting, queued, awaiting_check,
        awaiting_reads, awaiting_report;
    struct list followers, contending; /* among the queue's contenders, or its leader's followers */
    uint64_t listed_serial, checked_ticket,
        subtree_ticket; /* so that a search or a check takes it only once */
    uint32_t listed_crew;
    int64_t alarm_at;
    size_t alarm_place; /* among the scheduler's `alarms`, or 0 */

    struct census census;
    uint32_t collected; /* members of `collected_run` that succeeded and have been deleted */
    uint64_t collected_run;

    struct group_object object;
    struct tree tree;
    struct plan plan;
    struct wait wait;
    struct reservation reservation;
    struct gate gate;
    struct commit commit;
    struct preemption preemption;
    struct eviction eviction;
    struct loss loss;
    struct headroom headroom;
    struct report report;
    struct making making;

    const char *namespace; /* interned */
    const char *name;      /* NULL for a lone pod */
    const char *kind;      /* see group_info */
    char key[];
};

struct str gang_key(const void *gang);
struct gang *gang_find(struct scheduler *s, const struct object_ref *group);
/* Finds or makes the gang. With no name, it is always a new one. */
struct gang *gang_get(struct scheduler *s, const char *namespace, const char *kind,
                      const char *name);
/* It must have no members and no holds. */
void gang_free(struct scheduler *s, struct gang *gang);

/* Asks for a review, of its ancestors too. */
void gang_touch(struct scheduler *s, struct gang *gang);
/* Asks for a review and another attempt at placing it. */
void gang_changed(struct scheduler *s, struct gang *gang);
/* Whether `time` has come. If not, the gang is touched when it does; a review cancels that, so
 * whoever still cares must ask again each time. */
bool gang_is_due(struct scheduler *s, struct gang *gang, int64_t time);
void gang_cancel_alarm(struct scheduler *s, struct gang *gang);
void gang_ring_alarms(struct scheduler *s);
/* The scheduler's time at a Unix time, to within a second. */
int64_t gang_time_of(const struct scheduler *s, int64_t unix_seconds);
/* Its group is known, and neither a commit nor an eviction of all its members is under way. */
bool gang_may_lose_members(const struct scheduler *s, const struct gang *gang);

static inline struct object_ref gang_ref(const struct gang *gang)
{
    return (struct object_ref){gang->namespace, gang->name, gang->object.uid, gang->kind};
}

/* Its open commit goes ahead of any priority. One that is known only from annotations does not,
 * since a tenant can write those; nor does one whose gang has asked for more since. */
static inline bool gang_leads(const struct gang *gang)
{
    return gang->commit.id && !gang->commit.recovered && gang->census.need <= gang->commit.missing;
}

/* By its own policy, or that of a pending member. */
bool gang_never_preempts(const struct gang *gang);
/* It may hold part of the room that it needs. */
bool gang_claims(const struct gang *gang);

/* Some commit is open that concerns its members. */
static inline bool gang_is_committing(const struct gang *gang)
{
    return gang->census.commits_below || (gang->tree.lead && gang->tree.lead->commit.id);
}

static inline struct gang *member_lead(const struct member *m)
{
    return m->gang->tree.lead;
}

static inline struct gang *member_fate(const struct member *m)
{
    return m->gang->tree.fate;
}

/* The group after `at` among `top` and its descendants, parents first, or NULL. */
struct gang *gang_after(const struct gang *top, const struct gang *at);
/* The member after `m`, or with NULL the first. */
struct member *gang_member_below(const struct gang *composite, const struct member *m);

static inline struct member *gang_member_after(const struct gang *gang, const struct member *m)
{
    if (gang->tree.composite)
        return gang_member_below(gang, m);
    return list_item(&gang->members, m ? m->in_gang.next : gang->members.next,
                     offsetof(struct member, in_gang));
}

/* Declares `item`. The body may remove `item`, but no other member. */
#define EACH_MEMBER(item, gang)                                                                    \
    for (struct member *item = gang_member_after(gang, NULL), *item##_next = NULL;                 \
         item && (item##_next = gang_member_after(gang, item), true); item = item##_next)

#define EACH_IN_SUBTREE(item, top)                                                                 \
    for (struct gang *item = (struct gang *)(top); item; item = gang_after(top, item))

/* Those of a tree that is too deep are among them, with no `parent`. */
#define EACH_CHILD(item, of) LIST_EACH (item, &(of)->tree.children, struct gang, tree.as_child)

/* Frees `*field` and makes it a copy of `text`, which may be NULL. */
static inline void replace_text(char **field, const char *text)
{
    char *copy = text ? xstrdup(text) : NULL;

    free(*field);
    *field = copy;
}
