/* What becomes of held room as time passes and the gang changes. */
#include "scheduler/plan/headroom.h"
#include "scheduler/plan/plan.h"

#include "scheduler/devices/room.h"
#include "scheduler/evict/block.h"
#include "scheduler/evict/preemption.h"
#include "scheduler/gang/devices.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/quota.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/tree.h"
#include "scheduler/model/match.h"
#include "scheduler/plan/absence.h"
#include "scheduler/plan/attempt.h"
#include "scheduler/reserve/runtime.h"

enum {
    PROVISIONAL_MS = 2000,
    /* kube-scheduler looks for pods that have slept too long every 30 s. This allows for two looks,
     * or for a volume to be made. */
    SLOW_PLACEMENT_MS = 75 * 1000,
    /* When a plan stalls, all the checks come in one step. */
    MOST_VOLUMES_CHECKED = 16,
};

static int64_t patience(const struct scheduler *s, const struct gang *gang)
{
    int64_t own = MIN(gang->census.terms.placement_timeout_ms, LONGEST_PARK_MS);

    return MAX(own ? own : s->config.placement_timeout_ms,
               gang->census.slow ? SLOW_PLACEMENT_MS : 0);
}

static void stall(struct scheduler *s, struct gang *gang)
{
    const struct member *missed = NULL, *unallocated = NULL;
    uint32_t n_missed = 0;
    struct buf why = {0};

    EACH_MEMBER (m, gang) {
        if (m->hold && m->state < MEMBER_PARKED && m->hold->turn <= gang->census.turn &&
            !hold_is_pinned(s, m->hold)) {
            absence_begin(s, m, patience(s, gang), ++n_missed <= MOST_VOLUMES_CHECKED);
            gang_touch(s, m->gang);
            missed = missed ? missed : m;
        }
        if (m->state == MEMBER_PARKED && !devices_are_ready(s, m))
            unallocated = m;
    }
    if (gang->gate.failure)
        buf_puts(&why, "the pods did not get past their scheduling gate");
    else if (gang->commit.failure)
        buf_printf(&why, "the pods could not be bound: %s", gang->commit.failure);
    else if (missed)
        buf_printf(&why,
                   "kube-scheduler accepted %u of %u members in time; see the events of pod %s",
                   gang->census.parked, gang->census.need, missed->pod->name);
    else if (unallocated)
        buf_printf(&why,
                   "kube-scheduler accepted pod %s without allocating its devices; check its "
                   "feature gates",
                   unallocated->pod->name);
    else
        buf_puts(&why, "the API server did not confirm the gang in time");
    /* Members that shut each other out would otherwise take turns ending the rest. */
    bool took_turns = gang->wait.rest_ended_early && gang->plan.most_parked > 0;

    plan_drop(s, gang, NOTICE_PLAN_STALLED, buf_text(&why));
    plan_rest(s, gang, buf_text(&why));
    /* If only the API server was slow, the room was good, and it counts as a round that slipped. */
    if (missed || unallocated || gang->gate.failure || gang->commit.failure)
        block_gang(s, gang);
    gang->wait.rest_may_end_early = !took_turns;
    gang->wait.rest_ended_early = took_turns;
    buf_release(&why);
}

static bool has_stalled(struct scheduler *s, struct gang *gang)
{
    struct plan *plan = &gang->plan;

    if (gang->census.parked > plan->most_parked) {
        plan->most_parked = gang->census.parked;
        plan->advanced_at = s->advanced_at = s->now;
        s->advancing_plan = plan->serial;
    } else if (s->advancing_plan < plan->serial) {
        plan->advanced_at = MAX(plan->advanced_at, s->advanced_at);
    }
    return gang_is_due(s, gang,
                       MIN(plan->advanced_at + patience(s, gang), plan->made_at + LONGEST_PARK_MS));
}

static bool may_take_spare(const struct member *m, const struct hold *spare)
{
    return m->pod->shape->plain == spare->shape->plain &&
           devices_asked_alike(m->pod->shape, spare->shape) && member_may_use(m, spare->node) &&
           match_node(spare->node, m->pod->shape) == MATCH_OPEN &&
           (!spare->borrowed || spare->borrowed == runtime_of_pod(m->pod));
}

/* Returns whether any member of its group was looking for room. */
static bool hand_out(struct scheduler *s, struct hold *spare)
{
    bool any_looks = false;

    EACH_MEMBER (m, spare->group) {
        if (m->hold || !member_is_expected(m))
            continue;
        any_looks = true;
        if (may_take_spare(m, spare)) {
            hold_assign(s, spare, m);
            hold_follow_claims(s, spare);
            break;
        }
    }
    return any_looks;
}

static void hand_out_spares(struct scheduler *s, struct gang *gang)
{
    const struct gang *content = NULL; /* not walked again for each of its spares */

    EACH_HOLD (spare, gang) {
        if (spare->member || spare->headroom)
            continue;
        if (spare->group != content && !hand_out(s, spare))
            content = spare->group;
        if (!spare->member && !attempt_awaits(spare->group, spare->shape))
            hold_release(s, spare, NULL);
    }
}

/* Members that fill no role keep their room only while places are open. Returns how many of those
 * are left for spare holds. */
static uint32_t trim_members(struct scheduler *s, struct gang *group)
{
    struct quota quota = {0};
    hold_vec surplus = {0};

    if (tree_is_chosen(group) && group->census.share.need > 0)
        quota = quota_of(group, group->census.share.need);
    for (int pinned = 1; pinned >= 0; pinned--)
        EACH_MEMBER (m, group)
            if (m->hold && hold_is_pinned(s, m->hold) == pinned && !quota_fill(&quota, m) &&
                !pinned)
                VEC_PUSH(&surplus, m->hold);
    uint32_t open = quota_size(&quota);

    VEC_EACH (hold, &surplus) {
        if (open > 0)
            open--;
        else
            hold_release(s, *hold, NULL);
    }
    VEC_RELEASE(&surplus);
    return open;
}

/* A composite holds just its minimum. */
static void trim_to_shares(struct scheduler *s, struct gang *gang)
{
    EACH_IN_SUBTREE (group, gang)
        if (!group->tree.composite && group->tree.lead == gang)
            group->tree.tally = trim_members(s, group);
    EACH_HOLD (hold, gang) {
        if (hold->member)
            continue;
        if (hold->group->tree.tally > 0)
            hold->group->tree.tally--;
        else
            hold_release(s, hold, NULL);
    }
}

static void drop_for_obstacle(struct scheduler *s, struct gang *gang)
{
    struct buf why = {0};

    census_explain(s, gang, &why);
    plan_drop(s, gang, NOTICE_PLAN_OUTDATED, buf_text(&why));
    ledger_release_gang(s, gang, buf_text(&why));
    buf_release(&why);
}

/* No attempt will judge its gates, and new nodes may be what the absent members lack. */
static void show_if_absent(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;

    if (c->behind_gate > 0 && c->ready >= c->need && c->expected < c->need)
        gate_open(s, gang);
}

static bool review_claim(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    uint32_t held = 0;

    if (gang->plan.state == PLAN_NONE)
        ledger_release_gang(s, gang, "the gang needs more members than before");
    show_if_absent(s, gang);
    EACH_HOLD (hold, gang)
        if (++held > c->need && !hold_is_pinned(s, hold))
            hold_release(s, hold, NULL);
    return (gang_is_due(s, gang, gang->wait.rest_until) && plan_may_start(s, gang)) ||
           held < c->need;
}

static void review_blocked(struct scheduler *s, struct gang *gang)
{
    bool members_may_come =
        gang->census.obstacle == OBSTACLE_TOO_FEW &&
        (gang->commit.id || (gang->plan.state == PLAN_PROVISIONAL && gang->census.ready > 0 &&
                             !gang_is_due(s, gang, gang->plan.made_at + PROVISIONAL_MS)));

    if (!members_may_come && (gang->plan.state != PLAN_NONE || !list_is_empty(&gang->holds)))
        drop_for_obstacle(s, gang);
}

static void expire_alone(struct scheduler *s, struct member *m)
{
    int64_t since = m->hold ? m->hold->since : m->state_since;

    if (m->hold ? hold_is_pinned(s, m->hold) || m->hold->clearing : m->state != MEMBER_STEERED)
        return;
    if (m->state >= MEMBER_STEERED)
        since = MAX(since, m->state_since);
    if (!gang_is_due(s, m->gang, since + patience(s, m->gang)))
        return;
    if (!m->hold) {
        member_enter(s, m, MEMBER_ASLEEP);
        return;
    }
    if (m->state != MEMBER_PARKED)
        absence_begin(s, m, patience(s, m->gang), true);
    if (m->state != MEMBER_PARKED || !devices_are_ready(s, m))
        block_member(s, m);
    hold_release(s, m->hold, "the API server did not confirm the pod and its group in time");
}

/* The minimum is met, so each member stands alone, with a deadline of its own. */
static bool review_alone(struct scheduler *s, struct gang *gang)
{
    bool wants_room = false;

    if (gang->plan.state != PLAN_NONE) {
        gang->plan.state = PLAN_NONE;
        EACH_HOLD (hold, gang) {
            hold->since = s->now;
            /* What was to be the minimum is surplus now, and surplus evicts nothing. */
            if (hold->clearing)
                hold_release(s, hold, NULL);
        }
    }
    wants_room = preemption_review_holds(s, gang);
    wants_room |= headroom_review(s, gang);
    EACH_MEMBER (m, gang) {
        expire_alone(s, m);
        wants_room |= attempt_includes(m);
    }
    return wants_room;
}

static bool review_clearing(struct scheduler *s, struct gang *gang)
{
    bool clearing = preemption_review_holds(s, gang);

    if (list_is_linked(&gang->unreviewed))
        return true;
    if (gang->census.held != gang->census.need || gang->commit.id)
        plan_drop(s, gang, NOTICE_PLAN_OUTDATED,
                  "the gang has changed, or room that was being cleared will not come free");
    else if (!clearing)
        plan_begin(s, gang, PLAN_FIRM);
    return gang->plan.state == PLAN_CLEARING;
}

static bool review_quorum(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;

    if (gang->plan.state == PLAN_PROVISIONAL)
        plan_begin(s, gang, PLAN_FIRM);
    if (gang->plan.state == PLAN_CLEARING)
        return review_clearing(s, gang);
    if (gang->commit.id)
        return c->held < c->need;
    if (gang->plan.state == PLAN_NONE) {
        ledger_release_gang(s, gang, "the gang needs more members than before");
        show_if_absent(s, gang);
        return c->expected >= c->need && gang_is_due(s, gang, gang->wait.rest_until);
    }
    if (has_stalled(s, gang)) {
        stall(s, gang);
        return false;
    }
    return c->held < c->need;
}

static void expire_lessons(struct scheduler *s, struct gang *gang)
{
    EACH_MEMBER (m, gang) {
        if (m->refused_until && gang_is_due(s, gang, m->refused_until)) {
            member_forget_refusals(m);
            gang_changed(s, m->gang);
        }
        if (m->unsure_until && gang_is_due(s, gang, m->unsure_until)) {
            m->unsure_until = 0;
            if (m->hold)
                hold_recheck(s, m->hold);
        }
    }
}

static void time_the_wait(const struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct wait *wait = &gang->wait;

    if (c->running == 0)
        gang->headroom = (struct headroom){0};
    if (c->obstacle == OBSTACLE_NONE && c->need > 0)
        wait->since = wait->since ? wait->since : s->now;
    else if (!gang->commit.id)
        wait->since = 0;
    /* Whatever comes next under this name is new work. */
    if (c->live == c->running && !gang->commit.id) {
        gang->plan.was_provisional = false;
        wait->rest_until = wait->setbacks = 0;
        replace_text(&gang->commit.failure, NULL);
    }
}

static bool may_claim(const struct gang *gang)
{
    enum obstacle obstacle = gang->census.obstacle;

    return gang_claims(gang) && !gang->commit.id &&
           (obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_TOO_FEW) &&
           (gang->plan.state == PLAN_NONE || gang->plan.state == PLAN_REPAIR);
}

bool plan_review(struct scheduler *s, struct gang *gang)
{
    if (gang->tree.lead != gang) {
        gang->plan.state = PLAN_NONE;
        gang->wait.since = 0;
        return false;
    }
    time_the_wait(s, gang);
    expire_lessons(s, gang);
    hand_out_spares(s, gang);
    if (gang->tree.composite) {
        if (!list_is_linked(&gang->unreviewed))
            trim_to_shares(s, gang);
        /* With its minimum met, its children are about to take over. */
        if (list_is_linked(&gang->unreviewed) || gang->census.need == 0)
            return false;
    }
    if (may_claim(gang))
        return review_claim(s, gang);
    if (gang->plan.state == PLAN_REPAIR)
        plan_drop(s, gang, NOTICE_PLAN_OUTDATED, NULL);
    if (gang->census.obstacle != OBSTACLE_NONE) {
        review_blocked(s, gang);
        return false;
    }
    return gang->census.need == 0 ? review_alone(s, gang) : review_quorum(s, gang);
}
