#include "scheduler/plan/queue.h"

#include "scheduler/plan/lookalikes.h"
#include "scheduler/plan/plan.h"
#include "scheduler/plan/rank.h"
#include "scheduler/plan/shortage.h"

enum {
    /* Room that shrinks lets nobody start, but it does change what the waiting are told. */
    REFRESH_MS = 10 * 1000,
    /* A search that is costly and fails gets about a tenth of the time. */
    COSTLY_WORK = 100 * 1000,
    WORK_PER_MS_OF_PAUSE = 2000,
    GANGS_INFORMED_PER_MS_OF_PAUSE = 100,
};

/* One of the two lists that are kept in the order of rank. */
struct line {
    struct list *head;
    bool *unsorted;
    size_t link; /* its offset in a gang */
};

static struct line all_of(struct queue *q)
{
    return (struct line){&q->gangs, &q->unsorted, offsetof(struct gang, queued)};
}

static struct line contenders_of(struct queue *q)
{
    return (struct line){&q->contenders, &q->contenders_unsorted,
                         offsetof(struct gang, contending)};
}

static struct list *link_of(struct line line, struct gang *gang)
{
    return (struct list *)(void *)((char *)gang + line.link);
}

/* Newcomers nearly always belong near the end. A list from the API server is in no useful order. */
static void insert(struct line line, struct gang *gang)
{
    enum { MOST_STEPS = 64 };
    struct list *behind = line.head;

    list_remove(link_of(line, gang));
    for (int steps = 1; !*line.unsorted && behind->prev != line.head; steps++) {
        const struct gang *other = list_item(line.head, behind->prev, line.link);

        if (!rank_goes_before(&gang->wait.rank, &other->wait.rank))
            break;
        behind = behind->prev;
        *line.unsorted = steps == MOST_STEPS;
    }
    list_append(behind, link_of(line, gang));
}

static int by_rank(const void *left, const void *right)
{
    const struct gang *a = *(struct gang *const *)left, *b = *(struct gang *const *)right;

    return rank_goes_before(&b->wait.rank, &a->wait.rank) -
           rank_goes_before(&a->wait.rank, &b->wait.rank);
}

static void sort(struct line line)
{
    VEC(struct gang *) gangs = {0};

    if (!*line.unsorted)
        return;
    for (struct gang *gang; (gang = list_item(line.head, line.head->next, line.link));) {
        list_remove(link_of(line, gang));
        VEC_PUSH(&gangs, gang);
    }
    VEC_SORT(&gangs, by_rank);
    VEC_EACH (gang, &gangs)
        list_append(line.head, link_of(line, *gang));
    VEC_RELEASE(&gangs);
    *line.unsorted = false;
}

static void contend(struct queue *q, struct gang *gang)
{
    if (gang->wait.leader) {
        gang->wait.leader = NULL;
        gang->wait.tried_openings = 0;
        q->unsettled = true;
    }
    insert(contenders_of(q), gang);
}

static void dismiss_followers(struct queue *q, struct gang *gang)
{
    LIST_EACH (follower, &gang->followers, struct gang, contending)
        contend(q, follower);
}

void queue_update(struct scheduler *s, struct gang *gang, bool wants_room)
{
    if (!wants_room) {
        s->queue.changes += list_is_linked(&gang->queued);
        gang->wait.prospects = (struct queue_prospects){0};
        list_remove(&gang->queued);
        list_remove(&gang->contending);
        dismiss_followers(&s->queue, gang);
        gang->wait.leader = NULL;
        gang->wait.tried_openings = 0;
        return;
    }
    struct rank rank = rank_of(gang);
    struct likeness likeness = likeness_of(s, gang);
    bool moved = !list_is_linked(&gang->queued) || rank_goes_before(&rank, &gang->wait.rank) ||
                 rank_goes_before(&gang->wait.rank, &rank);

    s->queue.unsettled |= !gang->wait.leader && gang->wait.tried_openings != s->cluster.openings;
    if (!moved && likeness_equal(&likeness, &gang->wait.likeness))
        return;
    gang->wait.rank = rank;
    gang->wait.likeness = likeness;
    if (moved || gang->wait.leader)
        contend(&s->queue, gang);
    dismiss_followers(&s->queue, gang);
    if (!moved)
        return;
    s->queue.changes++;
    /* Others may be ahead of its reservation now. */
    s->cluster.openings += gang->reservation.bit != 0;
    insert(all_of(&s->queue), gang);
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

/* After an attempt. If they may not stay behind the gang, they must come before all that follow. */
static bool keeps_followers(struct scheduler *s, struct gang *gang)
{
    if (list_is_empty(&gang->followers))
        return true;
    if (list_is_linked(&gang->unreviewed))
        return false;
    if (lookalikes_may_lead(s, gang))
        return true;
    dismiss_followers(&s->queue, gang);
    return false;
}

/* False if it has stopped before the end. */
static bool walk(struct scheduler *s, struct map *misfits, int64_t *budget)
{
    struct queue *q = &s->queue;
    uint64_t openings = s->cluster.openings;
    int64_t lowest_holder = lowest_holder_priority(s), paused = 0;

    q->resume_at = 0;
    LIST_EACH (gang, &q->contenders, struct gang, contending) {
        int64_t until = gang->wait.paused_until;
        bool owed = gang->wait.tried_openings != openings;

        /* Room that has just been freed goes to the head of the queue first. */
        if (s->cluster.openings != openings || list_is_linked(&gang->unreviewed))
            return false;
        if (lookalikes_follow(s, misfits, gang))
            continue;
        paused += until > s->now;
        if (owed && until > s->now) {
            q->resume_at = q->resume_at ? MIN(q->resume_at, until) : until;
            continue;
        }
        if (owed && *budget <= 0)
            return false;
        if (owed) {
            offer(s, gang, lowest_holder, paused, budget);
            paused += gang->wait.paused_until > s->now;
            if (!keeps_followers(s, gang))
                return false;
        }
        if (!list_is_linked(&gang->unreviewed))
            lookalikes_note_misfit(misfits, gang);
    }
    q->settled_openings = openings;
    return true;
}

/* They get no attempt, which is what would show that the reason they were given is out of date.
 * This walks the whole queue, so a long one is not walked for every event. */
static void inform_followers(struct scheduler *s)
{
    struct queue *q = &s->queue;
    int64_t length = 0;

    if (!q->owes_followers || q->unsettled || s->now < q->inform_at)
        return;
    LIST_EACH (gang, &q->gangs, struct gang, queued) {
        length++;
        if (!gang->wait.leader || gang->wait.tried_openings == q->settled_openings)
            continue;
        gang->wait.tried_openings = q->settled_openings;
        shortage_note(s, gang, gang->wait.leader->wait.bound);
    }
    q->owes_followers = false;
    q->inform_at = s->now + length / GANGS_INFORMED_PER_MS_OF_PAUSE;
}

void queue_offer_room(struct scheduler *s, int64_t *budget)
{
    struct queue *q = &s->queue;

    refresh(s);
    q->unsettled |= q->resume_at && q->resume_at <= s->now;
    if (list_is_empty(&q->gangs))
        return;
    if (q->unsettled || q->settled_openings != s->cluster.openings) {
        struct map misfits = lookalikes_begin(s);

        sort(contenders_of(q));
        q->unsettled = !walk(s, &misfits, budget);
        map_release(&misfits);
        q->owes_followers = !s->config.unobserved;
        if (!s->config.unobserved)
            sort(all_of(q));
    }
    inform_followers(s);
}

int64_t queue_due(const struct scheduler *s)
{
    const struct queue *q = &s->queue;

    if (list_is_empty(&q->gangs))
        return TIME_NEVER;
    if (q->unsettled || q->settled_openings != s->cluster.openings)
        return s->now;
    int64_t due = q->refreshed_version == cluster_changes(&s->cluster) ? TIME_NEVER : q->refresh_at;

    due = q->owes_followers ? MIN(q->inform_at, due) : due;
    return q->resume_at ? MIN(q->resume_at, due) : due;
}
