#include "scheduler/reserve/prospects.h"

#include "scheduler/reserve/runtime.h"
#include "scheduler/reserve/soonest.h"

enum { MOST_WORK = 200 * 1000, WORK_PER_MS_OF_PAUSE = 100, SHORTEST_PAUSE_MS = 500 };

bool prospects_differ(const struct scheduler *s, struct queue_prospects told,
                      struct queue_prospects now)
{
    enum { PARTS = 10, LEAST_SECONDS = 15 };
    int64_t steps = llabs((int64_t)told.position - now.position);
    int64_t seconds = llabs(told.start_at - now.start_at);

    return (steps > 0 && steps * PARTS >= now.position) ||
           (seconds >= LEAST_SECONDS && seconds * PARTS >= now.start_at - s->unix_seconds);
}

/* Adds the gang's room to what is spoken for. */
static int64_t estimate(struct scheduler *s, struct gang *gang, stay_vec *ahead, uint64_t *work)
{
    struct soonest found = soonest_find(s, gang, ahead, false);
    bool known = found.ending == ENDING_KNOWN;
    int64_t runtime = known ? runtime_of_gang(gang) : 0;

    VEC_EACH (booking, &found.bookings)
        VEC_PUSH(ahead, (struct stay){booking->node, booking->shape,
                                      runtime ? ENDING_KNOWN : ENDING_UNKNOWN,
                                      runtime ? found.at + runtime : 0});
    VEC_RELEASE(&found.bookings);
    if (found.holds_until)
        s->forecasts.expires_at = MIN(s->forecasts.expires_at, gang_time_of(s, found.holds_until));
    *work += found.work + ahead->len + 1;
    return known && found.at > s->unix_seconds ? found.at : 0;
}

uint64_t prospects_update(struct scheduler *s, uint64_t most_work)
{
    stay_vec ahead = {0};
    uint64_t work = 0, length = 0;
    uint32_t position = 0;

    s->forecasts.expires_at = TIME_NEVER;
    LIST_EACH (gang, &s->queue.gangs, struct gang, queued) {
        struct queue_prospects *prospects = &gang->wait.prospects;
        bool waits = gang->plan.state != PLAN_CLEARING && gang->census.obstacle == OBSTACLE_NONE;

        length++;
        *prospects = (struct queue_prospects){waits && gang->census.need > 0 ? ++position : 0, 0};
        if (waits && s->forecasts.any_runtime && work < most_work)
            prospects->start_at = estimate(s, gang, &ahead, &work);
        if (gang->object.shows_prospects &&
            prospects_differ(s, gang->report.told.prospects, *prospects))
            list_append(&s->unacted, &gang->unacted);
    }
    VEC_EACH (stay, &ahead)
        shape_drop(&s->cluster.shapes, stay->shape);
    VEC_RELEASE(&ahead);
    return work + length;
}

int64_t prospects_advance(struct scheduler *s)
{
    struct forecasts *f = &s->forecasts;
    bool changed = f->queue_changes != s->queue.changes ||
                   (f->any_runtime && f->cluster_changes != cluster_changes(&s->cluster));

    if (!s->active || !f->wanted || s->rehearsing || list_is_empty(&s->queue.gangs))
        return TIME_NEVER;
    if (!changed && s->now < f->expires_at)
        return f->expires_at;
    if (s->now < f->due_at)
        return f->due_at;
    f->due_at = s->now + MAX((int64_t)prospects_update(s, MOST_WORK) / WORK_PER_MS_OF_PAUSE,
                             SHORTEST_PAUSE_MS);
    f->queue_changes = s->queue.changes;
    f->cluster_changes = cluster_changes(&s->cluster);
    return f->expires_at;
}
