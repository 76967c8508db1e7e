#include "scheduler/plan/attempt.h"

#include "scheduler/gang/devices.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/headroom.h"
#include "scheduler/plan/lift.h"
#include "scheduler/plan/privilege.h"
#include "scheduler/plan/request.h"
#include "scheduler/plan/shortage.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/bookings.h"

bool attempt_includes(const struct member *m)
{
    if (!member_is_expected(m) || (m->hold && !m->hold->lifted))
        return false;
    if (member_lead(m)->census.need > 0)
        return true;
    /* A member that stands alone needs room held only once it has been turned away. If that was
     * kube-scheduler's doing, the reason must be one that we can see the end of. */
    if (m->absent)
        return false;
    /* kube-scheduler knows nothing of the gang's domains, nor that its headroom is for this pod. */
    if (m->state == MEMBER_ASLEEP || m->behind_gate || member_needs_plan(m) ||
        headroom_is_open(m->gang))
        return true;
    return member_is_asleep(m) && !m->pod->shape->info.unmodelled &&
           !list_is_linked(&m->as_nominee);
}

/* Such a placement is turned down. If that ends the plan, the devices are released. */
static bool keeps_reserved_devices(const struct request *r, const struct placement *placement)
{
    if (!r->respects || r->gang->plan.state != PLAN_FIRM)
        return false;
    for (size_t i = 0; i < r->seats.len; i++) {
        const struct member *m = r->seats.items[i].member;
        const struct node *node = placement->nodes[i];

        if (m && node && (node->booked_by & r->respects) && devices_are_kept_without_hold(m, node))
            return true;
    }
    return false;
}

static bool place_and_hold(struct scheduler *s, struct request *r, uint32_t most, uint64_t *work)
{
    bookings_charge(s, r->respects, 1);
    charge_nominees(s, r->gang, 1);
    struct placement placement = place(&r->problem);
    bool placed = placement.placed >= r->problem.need && !keeps_reserved_devices(r, &placement) &&
                  !privilege_is_exceeded(r, &placement);

    charge_nominees(s, r->gang, -1);
    bookings_charge(s, r->respects, -1);
    *work += placement.work;
    if (placed)
        request_hold(s, r, &placement, most, 0);
    placement_release(&placement);
    return placed;
}

/* Reserved room is borrowed, or taken to finish a commit, only if no other will do. */
static void place_beside_bookings(struct scheduler *s, struct request *r, uint32_t most,
                                  struct outcome *outcome)
{
    const struct gang *lead = r->gang->tree.lead;
    uint32_t ahead = bookings_ahead_of(s, lead), need = r->problem.need;
    uint32_t lenders = r->gang->census.obstacle == OBSTACLE_NONE && !r->slices.count
                           ? backfill_lenders(s, r->gang, ahead)
                           : 0;
    uint32_t passed = privilege_passed(s, lead);

    r->respects = ahead | passed;
    if (r->respects)
        outcome->bound = bookings_upper_bound(s, r->respects, &r->problem);
    if (outcome->bound < need && !passed &&
        (!lenders || bookings_upper_bound(s, ahead & ~lenders, &r->problem) < need))
        return;
    request_prepare(s, r);
    outcome->placed = outcome->bound >= need && place_and_hold(s, r, most, &outcome->work);
    if (!outcome->placed && (lenders || passed)) {
        r->respects = ahead & ~lenders;
        r->borrows = lenders;
        r->passes = passed != 0;
        outcome->placed = place_and_hold(s, r, most, &outcome->work);
    }
    outcome->work += r->rules.work;
}

/* Releases the request. */
static struct outcome fulfil(struct scheduler *s, struct request *r, uint32_t most)
{
    struct outcome outcome = {.bound = place_upper_bound(&r->problem), .work = r->seats.len + 1};

    if (outcome.bound >= r->problem.need)
        place_beside_bookings(s, r, most, &outcome);
    request_release(r);
    return outcome;
}

static void try_as_lifted(struct scheduler *s, struct gang *gang, bool outranks,
                          struct outcome *outcome)
{
    struct request r = {.gang = gang, .outranks = outranks};
    uint32_t need = request_fill(s, &r, attempt_includes);
    uint64_t work = outcome->work;

    request_close(s, &r, MAX(need, 1));
    /* Surplus members must not ride on the rank of an open commit, or of a repair. */
    r.problem.only_need |=
        gang->commit.id || bookings_ahead_of_surplus(s, gang) != bookings_ahead_of(s, gang);
    *outcome = fulfil(s, &r, r.problem.only_need ? r.problem.need : UINT32_MAX);
    outcome->work += work;
}

static void try_displacing(struct scheduler *s, struct gang *gang, struct outcome *outcome)
{
    size_t lower = lift_lower(s, gang);

    if (lower)
        try_as_lifted(s, gang, false, outcome);
    size_t others = outcome->placed ? 0 : lift_for_commit(s, gang);

    if (others)
        try_as_lifted(s, gang, true, outcome);
    outcome->work += lower + others;
}

/* Then taking what another has cleared would only send that one after further victims. */
static bool has_room_coming(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return gang->plan.state == PLAN_CLEARING || (c->clearing > 0 && c->held == c->ready);
}

struct outcome attempt_gang(struct scheduler *s, struct gang *gang, bool outranks)
{
    struct outcome outcome = {0};

    /* Room that is only claimed, or still being cleared, does not count as placed. */
    if (gang->plan.state == PLAN_CLEARING || gang->plan.state == PLAN_REPAIR)
        lift_own(s, gang);
    lift_dependants(s, gang);
    headroom_lift(s, gang);
    try_as_lifted(s, gang, false, &outcome);
    uint32_t bound = outcome.bound;

    if (!outcome.placed && !list_is_linked(&gang->lifting) && lift_own(s, gang))
        try_as_lifted(s, gang, false, &outcome);
    if (!outcome.placed && outranks && !has_room_coming(gang))
        try_displacing(s, gang, &outcome);
    outcome.bound = bound;
    lift_end(s, gang, outcome.placed);
    if (!outcome.placed)
        shortage_note(s, gang, bound);
    if (gang->census.need == 0 && headroom_is_open(gang))
        outcome.work += headroom_replenish(s, gang);
    return outcome;
}

bool attempt_provisional(struct scheduler *s, struct gang *gang, const struct member *model)
{
    struct request r = {.gang = gang};

    request_add_all(&r, attempt_includes);
    while (r.seats.len < gang->census.need)
        request_add(&r, NULL, model->pod->shape);
    request_close(s, &r, gang->census.need);
    return fulfil(s, &r, UINT32_MAX).placed;
}

bool attempt_awaits(const struct gang *group, const struct shape *shape)
{
    if (group->tree.lead->census.obstacle == OBSTACLE_TOO_FEW)
        return true;
    EACH_MEMBER (m, group)
        if (member_lacks_claim(m) && m->pod->shape->plain == shape->plain)
            return true;
    return false;
}

static struct outcome claim_for(struct scheduler *s, struct gang *group)
{
    const struct census *c = &group->census;
    struct request r = {.gang = group};
    uint32_t need = c->share.need, held = 0, spares = 0, arrived = c->ready;

    EACH_HOLD (hold, group->tree.lead) {
        held += hold->group == group;
        spares += hold->group == group && !hold->member;
    }
    if (held >= need)
        return (struct outcome){0};
    request_add_all(&r, attempt_includes);
    EACH_MEMBER (m, group)
        arrived -= member_lacks_claim(m);
    for (size_t i = spares; arrived + i < need && i < group->loss.shapes.len; i++) {
        struct shape *lost = group->loss.shapes.items[group->loss.shapes.len - 1 - i];

        if (attempt_awaits(group, lost))
            request_add(&r, NULL, lost);
    }
    request_close(s, &r, 1);
    return fulfil(s, &r, need - held);
}

struct outcome attempt_claim(struct scheduler *s, struct gang *gang)
{
    struct outcome all = {0};

    EACH_IN_SUBTREE (group, gang) {
        if (group->tree.composite || !tree_is_chosen(group))
            continue;
        struct outcome one = claim_for(s, group);

        all.placed |= one.placed;
        all.work += one.work;
    }
    return all;
}
