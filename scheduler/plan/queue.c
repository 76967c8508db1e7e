#include "scheduler/plan/queue.h"

#include "scheduler/plan/plan.h"
#include "scheduler/plan/rank.h"

enum {
    /* Room that shrinks lets nobody start, but it does change what the waiting are told. */
    REFRESH_MS = 10 * 1000,
    /* A search that is costly and fails gets about a tenth of the time. */
    COSTLY_WORK = 100 * 1000,
    WORK_PER_MS_OF_PAUSE = 2000,
};

/* Newcomers nearly always belong near the end. A list from the API server is in no useful order. */
static void insert(struct queue *q, struct gang *gang)
{
    enum { MOST_STEPS = 64 };
    struct list *behind = &q->gangs;

    for (int steps = 1; !q->unsorted && behind->prev != &q->gangs; steps++) {
        if (!rank_goes_before(&gang->wait.rank,
                              &CONTAINER_OF(behind->prev, struct gang, queued)->wait.rank))
            break;
        behind = behind->prev;
        q->unsorted = steps == MOST_STEPS;
    }
    list_append(behind, &gang->queued);
}

static int by_rank(const void *left, const void *right)
{
    const struct gang *a = *(struct gang *const *)left, *b = *(struct gang *const *)right;

    return rank_goes_before(&b->wait.rank, &a->wait.rank) -
           rank_goes_before(&a->wait.rank, &b->wait.rank);
}

static void sort(struct queue *q)
{
    VEC(struct gang *) gangs = {0};

    LIST_EACH (gang, &q->gangs, struct gang, queued) {
        list_remove(&gang->queued);
        VEC_PUSH(&gangs, gang);
    }
    VEC_SORT(&gangs, by_rank);
    VEC_EACH (gang, &gangs)
        list_append(&q->gangs, &(*gang)->queued);
    VEC_RELEASE(&gangs);
    q->unsorted = false;
}

void queue_update(struct scheduler *s, struct gang *gang, bool wants_room)
{
    if (!wants_room) {
        s->queue.changes += list_is_linked(&gang->queued);
        gang->wait.prospects = (struct queue_prospects){0};
        list_remove(&gang->queued);
        gang->wait.tried_openings = 0;
        return;
    }
    struct rank rank = rank_of(gang);
    s->queue.unsettled |= gang->wait.tried_openings != s->cluster.openings;
    if (list_is_linked(&gang->queued) && !rank_goes_before(&rank, &gang->wait.rank) &&
        !rank_goes_before(&gang->wait.rank, &rank))
        return;
    list_remove(&gang->queued);
    gang->wait.rank = rank;
    s->queue.changes++;
    /* Others may be ahead of its reservation now. */
    s->cluster.openings += gang->reservation.bit != 0;
    insert(&s->queue, gang);
}

static int64_t lowest_holder_priority(const struct scheduler *s)
{
    int64_t lowest = INT64_MAX;

    LIST_EACH (gang, &s->holders, struct gang, holding)
        lowest = MIN(lowest, gang->census.priority);
    return lowest;
}

static void refresh(struct scheduler *s)
{
    struct queue *q = &s->queue;

    if (s->now < q->refresh_at || q->refreshed_version == cluster_changes(&s->cluster))
        return;
    s->cluster.openings++;
    q->refresh_at = s->now + REFRESH_MS;
    q->refreshed_version = cluster_changes(&s->cluster);
}

/* Replicas that rules keep out come by the thousand, and would take all the time of the gangs
 * behind them. So each pauses for the `paused_ahead` too, which never holds up a more important
 * pod. */
static void offer(struct scheduler *s, struct gang *gang, int64_t lowest_holder,
                  int64_t paused_ahead, int64_t *budget)
{
    bool outranks = gang_leads(gang) || gang->census.priority > lowest_holder;
    bool had_plan = gang->plan.state != PLAN_NONE;

    gang->wait.tried_openings = s->cluster.openings;
    uint64_t visits = s->cluster.survey_visits;
    struct outcome outcome = plan_make(s, gang, outranks);
    *budget -= (int64_t)(outcome.work + s->cluster.survey_visits - visits);
    if (!had_plan && gang->plan.state == PLAN_NONE && outcome.work > COSTLY_WORK &&
        gang->census.need > 0) {
        gang->wait.paused_until = s->now + (int64_t)outcome.work / WORK_PER_MS_OF_PAUSE;
    } else if (gang->census.need == 0 && !outcome.placed && list_is_empty(&gang->holds) &&
               !s->rehearsing) {
        gang->wait.paused_until =
            s->now + (paused_ahead + 1) * ((int64_t)outcome.work / WORK_PER_MS_OF_PAUSE);
    }
}

void queue_offer_room(struct scheduler *s, int64_t *budget)
{
    struct queue *q = &s->queue;

    refresh(s);
    q->unsettled |= q->resume_at && q->resume_at <= s->now;
    if (list_is_empty(&q->gangs) || (!q->unsettled && q->settled_openings == s->cluster.openings))
        return;
    if (q->unsorted)
        sort(q);
    uint64_t openings = s->cluster.openings;
    int64_t lowest_holder = lowest_holder_priority(s), paused = 0;

    q->resume_at = 0;
    LIST_EACH (gang, &q->gangs, struct gang, queued) {
        int64_t until = gang->wait.paused_until;

        paused += until > s->now;
        if (gang->wait.tried_openings == openings)
            continue;
        if (until > s->now) {
            q->resume_at = q->resume_at ? MIN(q->resume_at, until) : until;
            continue;
        }
        /* Room that has just been freed goes to the head of the queue first. */
        if (*budget <= 0 || s->cluster.openings != openings || list_is_linked(&gang->unreviewed)) {
            q->unsettled = true;
            return;
        }
        offer(s, gang, lowest_holder, paused, budget);
        paused += gang->wait.paused_until > s->now;
    }
    q->unsettled = false;
    q->settled_openings = openings;
}

int64_t queue_due(const struct scheduler *s)
{
    const struct queue *q = &s->queue;

    if (list_is_empty(&q->gangs))
        return TIME_NEVER;
    if (q->unsettled || q->settled_openings != s->cluster.openings)
        return s->now;
    int64_t refresh_at =
        q->refreshed_version == cluster_changes(&s->cluster) ? TIME_NEVER : q->refresh_at;

    return q->resume_at ? MIN(q->resume_at, refresh_at) : refresh_at;
}
