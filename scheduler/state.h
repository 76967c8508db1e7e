/* state: the scheduler as its own modules see it. */
#pragma once

#include "pkg/base/heap.h"
#include "pkg/base/rng.h"
#include "scheduler/model/budgets.h"
#include "scheduler/outbox.h"
#include "scheduler/scheduler.h"

/* kube-scheduler stops looking only when it has this many, so a shorter list is all there is. */
enum { SMALLEST_SAMPLE = 100 };

/* How long a request that got no clear answer is presumed able to take effect. */
enum { UNSURE_MS = 10 * 1000 };

/* How long changes to idle claims are collected before they are judged. */
enum { STRANDS_BATCH_MS = 20 };

struct queue {
    struct list gangs;      /* by `queued`, in the order in which room is offered */
    struct list contenders; /* by `contending`, likewise: those that follow no lookalike */
    bool unsorted, contenders_unsorted;
    bool unsettled; /* some gang in it is owed an attempt */
    uint64_t settled_openings;
    bool owes_followers; /* news of the last walk, from `inform_at` on */
    int64_t inform_at;
    uint64_t refreshed_version;
    int64_t refresh_at;
    int64_t resume_at; /* when the first pause ends of those that are owed an attempt, or 0 */
    uint64_t changes;  /* counts the gangs that have come, gone or moved */
};

/* See reserve/bookings.h. */
struct reservations {
    struct gang *gangs[MOST_RESERVATIONS];
    uint32_t in_use;
    int64_t search_at;    /* costly searches for room get a share of the time */
    int64_t last_turn_at; /* of those that have found nothing, and will look again */
    struct room_left {
        uint64_t shape, changes, stamp, total;
    } room_left[64]; /* a cache */
};

/* See reserve/prospects.h. */
struct forecasts {
    bool wanted;      /* some group's status has shown them */
    bool any_runtime; /* some pod or group has declared one */
    uint64_t queue_changes, cluster_changes;
    int64_t due_at, expires_at;
};

struct check {
    struct gang *gang; /* whose turn it is, or NULL */
    struct list line;  /* those that wait for it */
    uint64_t ticket;
    uint32_t outstanding;
    bool failed;
    VEC(const char *) namespaces;
};

/* See gang/report.h. */
struct reports {
    uint32_t writing;
    struct list line; /* by `awaiting_report` */
};

struct unreadable_kind {
    char *kind, *cause; /* no cause: it can be read again */
};

struct scheduler {
    struct scheduler_config config;
    struct cluster cluster;
    struct budgets budgets;
    struct map classes, terms;
    struct outbox outbox;
    struct check check;
    struct queue queue;
    struct reservations reservations;
    struct forecasts forecasts;
    struct reports reports;
    struct rng rng;
    int64_t now, unix_seconds;
    uint64_t serial; /* orders arrivals, plans and reads */
    bool active;
    bool winding_down;
    bool rehearsing; /* for inspect.h: nobody else is waiting for the time */
    int64_t inactive_since, active_since;
    int64_t recalls_since;
    uint32_t recalls;         /* members that have been given a `recall_batch` since then */
    int64_t newest_forgotten; /* the creation time of pods that only a call had shown, or 0 */
    enum eviction_mode eviction_mode;
    bool shortlist_leaves; /* false while the shortlist itself is being judged */

    VEC(struct unreadable_kind) unreadable;
    struct map named_gangs;
    struct list gangs;      /* by `in_all` */
    struct list unreviewed; /* changed since their census */
    bool any_changed;       /* by gang_changed, so what a census borrows may be gone */
    struct list unacted;    /* may owe an action */
    struct heap alarms;     /* gangs, by `alarm_at` */
    int64_t alarms_set;
    int64_t next_alarm;     /* no gang's alarm is earlier */
    struct list holders;    /* gangs that hold room */
    struct list lifted;     /* those with lifted holds */
    struct list nominees;   /* members with a nomination that Muster did not make */
    struct list readers;    /* gangs whose commits wait for reads */
    size_t repelling_holds; /* for shapes that have anti-affinity */
    struct list claimants;
    bool claims_are_stale;
    uint64_t resolved_epoch; /* of the inventory, as pending pods' shapes have it; 0 if stale */
    int64_t strands_at;      /* when idle claims are next looked at */

    /* The plan that kube-scheduler last advanced. Later plans are still in line behind it. */
    uint64_t advancing_plan;
    int64_t advanced_at;

    int64_t heard_at; /* when kube-scheduler last called, or cleared a nomination */
    bool any_unheard; /* some member has become `unheard` since its last call */

    uint64_t unstable_reviews; /* always 0, unless Muster has a bug */

    int64_t search_at; /* searches for victims get a share of the time, so that admission goes on */

    struct buf text;      /* scratch for a message that is used at once */
    struct arena scratch; /* likewise, for a shape */
};

/* Gives every changed gang a new census, and offers free room to those that wait. */
void scheduler_settle(struct scheduler *s);

/* `first` doubled `times` times, but no more than `most`. */
static inline int64_t doubled(int64_t first, unsigned times, int64_t most)
{
    return MIN(first << MIN(times, 20U), most);
}
