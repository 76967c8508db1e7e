#include "scheduler/plan/shortage.h"

#include "scheduler/plan/capacity.h"
#include "scheduler/plan/lift.h"
#include "scheduler/plan/request.h"
#include "scheduler/reserve/bookings.h"

enum { LIFETIME_MS = 30 * 1000 };

void shortage_note(struct scheduler *s, struct gang *gang, uint32_t bound)
{
    struct wait *wait = &gang->wait;

    wait->bound = bound;
    if (!wait->shortage || wait->shortage_is_stale || s->config.unobserved)
        return;
    wait->shortage_is_stale =
        bound != wait->shortage_bound || s->now - wait->shortage_at > LIFETIME_MS;
    if (wait->shortage_is_stale && gang->name)
        gang_touch(s, gang);
}

static bool fits_without_holds(struct scheduler *s, const struct request *r)
{
    lift_others(s, r->gang);
    bool fits = place_upper_bound(&r->problem) >= r->problem.need;

    lift_end(s, r->gang, false);
    return fits;
}

static bool lacks_room(const struct member *m)
{
    return member_is_ready(m) && !m->hold;
}

static char *explain(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct request r = {.gang = gang};
    struct buf why = {0};
    uint32_t need = request_fill(s, &r, lacks_room);

    request_close(s, &r, MAX(need, 1));
    uint32_t ahead = bookings_ahead_of(s, gang), bound = place_upper_bound(&r.problem);

    gang->wait.shortage_bound = bound;
    if (ahead && bound >= r.problem.need)
        gang->wait.shortage_bound = bookings_upper_bound(s, ahead, &r.problem);
    request_prepare(s, &r);
    r.problem.rough = true;
    gang->wait.outgrows_cluster =
        c->need > 0 && capacity_is_short(s, &r, BESIDE_DAEMONS, &(uint64_t){0});
    bookings_charge(s, ahead, 1);
    charge_nominees(s, gang, 1);
    struct placement placement = place(&r.problem);

    if (placement.placed >= r.problem.need || r.seats.len == 0)
        buf_puts(&why, "there is room; waiting for kube-scheduler");
    else
        place_explain(&r.problem, c->need > 0, c->min - MIN(need - r.slices.count, c->min), &why);
    charge_nominees(s, gang, -1);
    bookings_charge(s, ahead, -1);
    if (r.seats.len && bound >= r.problem.need && gang->wait.shortage_bound < r.problem.need)
        buf_puts(&why, " while room is reserved for a gang that is ahead in the queue");
    else if (r.seats.len && bound < r.problem.need && fits_without_holds(s, &r))
        buf_puts(&why, " while room is held for other pods");
    placement_release(&placement);
    request_release(&r);
    return buf_take(&why);
}

const char *shortage_of(struct scheduler *s, struct gang *gang, int64_t max_age_ms)
{
    struct wait *wait = &gang->wait;

    if (!wait->shortage || (wait->shortage_is_stale && s->now - wait->shortage_at >= max_age_ms)) {
        free(wait->shortage);
        wait->shortage = explain(s, gang);
        wait->shortage_at = s->now;
        wait->shortage_is_stale = false;
    }
    return wait->shortage;
}
