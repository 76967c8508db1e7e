#include "scheduler/plan/shortage.h"

#include "scheduler/devices/room.h"
#include "scheduler/model/match.h"
#include "scheduler/plan/lift.h"
#include "scheduler/plan/request.h"
#include "scheduler/reserve/bookings.h"

enum { LIFETIME_MS = 30 * 1000 };

void shortage_note(struct scheduler *s, struct gang *gang, uint32_t bound)
{
    struct wait *wait = &gang->wait;

    if (!wait->shortage || wait->shortage_is_stale)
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

static uint32_t room_if_empty(const struct node *node, const struct demand *demand)
{
    uint32_t room = node && match_node(node, demand->shape) == MATCH_OPEN ? demand->count : 0;

    for (size_t i = 0; room && i < demand->shape->info.n_requests; i++) {
        uint32_t times = node_room_for(node, demand->shape, i, true);

        room = MIN(room, times);
    }
    return room && demand->shape->info.n_device_demands
               ? devices_room(node, demand->shape, room, true)
               : room;
}

/* It errs on the side of hope, and is far cheaper than a search. */
static bool outgrows_cluster(const struct scheduler *s, const struct problem *problem)
{
    const struct domains *domains = problem->parts ? problem_trunk(problem)->required : NULL;
    size_t n_domains = domains ? domains->count : 1;
    uint32_t *pods = xcalloc(2 * n_domains + 1, sizeof *pods), *of_demand = pods + n_domains;
    bool outgrows = problem->n_demands > 0;

    for (size_t d = 0; outgrows && d < problem->n_demands; d++) {
        const struct demand *demand = &problem->demands[d];

        outgrows = !demand->shape->info.unusable;
        memset(of_demand, 0, n_domains * sizeof *of_demand);
        for (size_t id = 0; outgrows && id < s->cluster.nodes.len; id++) {
            const struct node *node = s->cluster.nodes.items[id];
            uint32_t at = domains && node ? domain_of(domains, node) : 0;

            if (at >= n_domains || of_demand[at] == demand->count)
                continue;
            uint32_t room = room_if_empty(node, demand);

            room = MIN(room, demand->count - of_demand[at]);
            of_demand[at] += room;
            pods[at] += room;
            outgrows = pods[at] < problem->need;
        }
    }
    free(pods);
    return outgrows;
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
    gang->wait.outgrows_cluster = c->need > 0 && outgrows_cluster(s, &r.problem);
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
