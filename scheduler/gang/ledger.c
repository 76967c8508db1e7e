#include "scheduler/gang/ledger.h"

#include <assert.h>

#include "scheduler/devices/room.h"
#include "scheduler/model/match.h"

/* The group may have left its lead's tree since the last review. */
static void touch(struct scheduler *s, const struct hold *hold)
{
    gang_touch(s, hold->gang);
    gang_touch(s, hold->group);
}

/* One of them may have been waiting for this one's devices to be settled. */
static void wake_neighbours(struct scheduler *s, const struct hold *hold)
{
    if (hold->node->promised.len > 0)
        LIST_EACH (other, &hold->node->holds, struct hold, on_node)
            touch(s, other);
}

static void join_lead(struct scheduler *s, struct hold *hold)
{
    hold->gang = hold->group->tree.lead;
    list_append(&hold->gang->holds, &hold->in_gang);
    list_append(&s->holders, &hold->gang->holding);
}

static void leave_lead(struct hold *hold)
{
    list_remove(&hold->in_gang);
    if (list_is_empty(&hold->gang->holds))
        list_remove(&hold->gang->holding);
}

static void put_on(struct scheduler *s, struct hold *hold, struct node *node)
{
    hold->node = node;
    list_append(&node->holds, &hold->on_node);
    cluster_charge(&s->cluster, node, hold->shape, 1);
    touch(s, hold);
}

static void take_off(struct scheduler *s, struct hold *hold)
{
    hold_lift(s, hold, true);
    hold->lifted = false;
    list_remove(&hold->on_node);
    wake_neighbours(s, hold);
    cluster_collect_node(&s->cluster, hold->node);
    touch(s, hold);
}

struct hold *hold_take(struct scheduler *s, struct gang *group, struct shape *shape,
                       struct node *node)
{
    struct hold *hold = xmalloc(sizeof *hold);

    *hold = (struct hold){.group = group, .shape = shape_share(shape), .since = s->now};
    s->repelling_holds += shape->info.n_anti_affinity > 0;
    join_lead(s, hold);
    put_on(s, hold, node);
    return hold;
}

void hold_assign(struct scheduler *s, struct hold *hold, struct member *m)
{
    if (hold->member)
        hold->member->hold = NULL;
    hold->member = m;
    if (m) {
        assert(!m->hold);
        m->hold = hold;
    }
    touch(s, hold);
}

void hold_move(struct scheduler *s, struct hold *hold, struct node *node)
{
    if (node == hold->node)
        return;
    take_off(s, hold);
    put_on(s, hold, node);
    hold->borrowed = node->booked_by ? hold->borrowed : 0;
    s->cluster.openings++;
}

void hold_redeem(struct scheduler *s, struct hold *hold)
{
    hold_assign(s, hold, NULL);
    take_off(s, hold);
    leave_lead(hold);
    s->repelling_holds -= hold->shape->info.n_anti_affinity > 0;
    shape_drop(&s->cluster.shapes, hold->shape);
    free(hold);
}

void hold_release(struct scheduler *s, struct hold *hold, const char *why)
{
    struct member *m = hold->member;

    if (m) {
        member_answer(s, m, why ? why : "the plan for the pod has changed");
        if (m->state != MEMBER_FRESH)
            member_enter(s, m, MEMBER_ASLEEP);
        m->wakes = 0;
    }
    s->cluster.openings++;
    gang_changed(s, hold->gang);
    hold_redeem(s, hold);
}

void hold_lift(struct scheduler *s, struct hold *hold, bool lifted)
{
    if (hold->lifted != lifted)
        cluster_charge(&s->cluster, hold->node, hold->shape, lifted ? -1 : 1);
    hold->lifted = lifted;
}

const struct node *ledger_place_of(const struct member *m)
{
    if (member_is_running(m))
        return m->pod->node->present ? m->pod->node : NULL;
    return m->hold && !m->hold->lifted ? m->hold->node : NULL;
}

bool ledger_is_leaving(const struct scheduler *s, const struct pod *pod)
{
    /* Nobody should wait long for a pod that was not evicted to make room. */
    enum { SOON_SECONDS = 150 };
    int64_t left = pod->leave_by - s->unix_seconds;

    if (pod->shortlisted && s->shortlist_leaves)
        return true;
    return left > 0 && (pod->condemned || pod->preempted || left <= SOON_SECONDS);
}

static void charge_claim_if_leaving(const struct scheduler *s, struct device_claim *claim, int sign)
{
    if (device_claim_is_leaving(claim))
        claim->lifts -= (uint32_t)sign;
    EACH_LINK_TO (link, claim)
        if (link->pod->node && ledger_is_leaving(s, link->pod))
            claim_link_charge(link, sign);
}

/* Their consumers need not be on the node. */
static void charge_leaving_claims(const struct scheduler *s, const struct bay *bay, int sign)
{
    VEC_EACH (pool, &bay->pools)
        EACH_DEVICE_OF (device, *pool)
            LIST_EACH (grant, &device->berth->grants, struct grant, in_berth)
                charge_claim_if_leaving(s, grant->claim, sign);
}

void ledger_charge_leaving(struct scheduler *s, struct node *node, int sign)
{
    if (node->bay)
        charge_leaving_claims(s, node->bay, sign);
    EACH_DEPARTING (pod, node)
        if (ledger_is_leaving(s, pod))
            node_charge(node, &s->cluster.strings, pod->shape, sign);
}

typedef bool hold_filter(const struct hold *other, const struct hold *hold);

static void charge_holds(struct scheduler *s, const struct hold *hold, hold_filter *overlooked,
                         int sign)
{
    LIST_EACH (other, &hold->node->holds, struct hold, on_node)
        if (!other->lifted && (other == hold || (overlooked && overlooked(other, hold))))
            node_charge(hold->node, &s->cluster.strings, other->shape, sign);
}

static bool has_room(struct scheduler *s, const struct hold *hold, hold_filter *overlooked)
{
    charge_holds(s, hold, overlooked, -1);
    bool room = match_room(hold->node, hold->shape) > 0;
    charge_holds(s, hold, overlooked, 1);
    return room;
}

static bool is_clearing(const struct hold *other, const struct hold *hold)
{
    (void)hold;
    return other->clearing != 0;
}

static bool is_clearing_behind(const struct hold *other, const struct hold *hold)
{
    int order = COMPARE(other->gang->census.priority, hold->gang->census.priority);

    return other->clearing && (order ? order < 0 : other->clearing >= hold->clearing);
}

bool hold_has_future(struct scheduler *s, const struct hold *hold)
{
    ledger_charge_leaving(s, hold->node, -1);
    bool room = has_room(s, hold, NULL);
    ledger_charge_leaving(s, hold->node, 1);
    return room;
}

/* One device that has come free would look like room to every node that shares it. */
static bool awaits_shared_devices(struct scheduler *s, const struct hold *hold)
{
    bool awaits = false;

    if (!hold->shape->info.devices_span || !hold->node->bay)
        return false;
    EACH_DEVICE_DEMAND (demand, hold->shape) {
        EACH_OPTION_IN (option, demand->recipe) {
            if (!filter_traits(option->filter)->remote)
                continue;
            uint32_t now = devices_supply(hold->node, option->filter, MOST_ROOM);

            charge_leaving_claims(s, hold->node->bay, -1);
            awaits |= devices_supply(hold->node, option->filter, now + 1) > now;
            charge_leaving_claims(s, hold->node->bay, 1);
        }
    }
    return awaits;
}

bool hold_is_cleared(struct scheduler *s, const struct hold *hold)
{
    return has_room(s, hold, is_clearing_behind) && !awaits_shared_devices(s, hold);
}

bool hold_is_sound(struct scheduler *s, const struct hold *hold)
{
    if (hold->clearing)
        return !hold->node->unreachable && hold_has_future(s, hold);
    return has_room(s, hold, is_clearing);
}

bool hold_is_usable(const struct hold *hold)
{
    return !hold->clearing && hold->gang->plan.state != PLAN_CLEARING &&
           hold->gang->plan.state != PLAN_REPAIR;
}

static bool hold_is_early(const struct hold *hold)
{
    return !hold->member || hold->member->state < MEMBER_STEERED;
}

bool hold_is_due(const struct hold *hold)
{
    return hold_is_usable(hold) && hold->turn <= hold->gang->census.turn &&
           (!hold_is_early(hold) || devices_may_go_first(hold->node, hold->shape));
}

struct neighbour hold_neighbour(const struct hold *hold)
{
    return (struct neighbour){hold->member ? hold->member->pod : NULL, hold->shape, hold->node};
}

bool hold_is_pinned(const struct scheduler *s, const struct hold *hold)
{
    const struct member *m = hold->member;

    return m && (m->state == MEMBER_BINDING || m->unsure_until > s->now);
}

bool hold_is_movable(const struct scheduler *s, const struct hold *hold)
{
    return !hold->member || (hold->member->state < MEMBER_STEERED && !hold_is_pinned(s, hold));
}

/* What a member's volume claims ask of its node changes as they are bound. Once kube-scheduler has
 * the member, that is its own doing, and the watches show the steps in any order. Devices always
 * follow, since an allocation takes the place of the promise. */
static struct shape *shape_to_hold(struct scheduler *s, const struct hold *hold)
{
    struct shape *shape = hold->member->pod->shape;
    struct shape_info info = hold->shape->info;

    if (hold_is_movable(s, hold))
        return shape_share(shape);
    if (!shape->info.unusable) {
        info.device_demands = shape->info.device_demands;
        info.n_device_demands = shape->info.n_device_demands;
        info.device_reach = shape->info.device_reach;
        info.n_device_reach = shape->info.n_device_reach;
    }
    /* The table has folded the claims' remark into the pod's own. */
    info.unmodelled_claim = shape->plain->info.unmodelled ? NULL : info.unmodelled;
    info.unmodelled = shape->plain->info.unmodelled;
    return shape_get(&s->cluster.shapes, &info);
}

void hold_follow_claims(struct scheduler *s, struct hold *hold)
{
    const struct shape *own = hold->member->pod->shape;
    struct shape *old = hold->shape;
    bool lifted = hold->lifted;

    if (!member_is_ready(hold->member) || own == old || own->plain != old->plain)
        return;
    struct shape *shape = shape_to_hold(s, hold);

    if (shape != old) {
        hold_lift(s, hold, true);
        hold->shape = shape;
        hold_lift(s, hold, lifted);
        wake_neighbours(s, hold);
    }
    shape_drop(&s->cluster.shapes, old);
}

void hold_recheck(struct scheduler *s, struct hold *hold)
{
    const struct member *m = hold->member;

    if (m)
        hold_follow_claims(s, hold);
    if (hold_is_pinned(s, hold))
        return;
    if (m && (!member_is_ready(m) || m->pod->shape->plain != hold->shape->plain))
        hold_release(s, hold, "the pod has changed");
    else if (!hold_is_sound(s, hold))
        hold_release(s, hold, "the node no longer has room for the pod");
}

void ledger_check_node(struct scheduler *s, struct node *node)
{
    hold_vec holds = {0};

    /* Those that can still move go first. Releasing the last one may free the node's record. */
    for (int movable = 1; movable >= 0; movable--)
        LIST_EACH (hold, &node->holds, struct hold, on_node)
            if (hold_is_movable(s, hold) == movable && !hold_is_pinned(s, hold))
                VEC_PUSH(&holds, hold);
    VEC_EACH (hold, &holds)
        hold_recheck(s, *hold);
    VEC_RELEASE(&holds);
}

bool ledger_repels(const struct scheduler *s, const struct gang *gang, struct neighbour other)
{
    if (s->repelling_holds == 0 && other.shape->info.n_anti_affinity == 0)
        return false;
    EACH_HOLD (hold, gang)
        if (!hold->lifted && (!hold->member || hold->member->pod != other.pod) &&
            neighbours_clash(&s->cluster, hold_neighbour(hold), other))
            return true;
    return false;
}

struct bitmap ledger_repelled_nodes(struct scheduler *s, const struct member *m,
                                    const struct gang *but_for)
{
    struct neighbour newcomer = {m->pod, m->pod->shape, NULL};
    struct exclusion exclusion = {.cluster = &s->cluster};

    if (s->repelling_holds == 0 && m->pod->shape->info.n_anti_affinity == 0)
        return (struct bitmap){0};
    LIST_EACH (holder, &s->holders, struct gang, holding)
        EACH_HOLD (hold, holder)
            if (holder != but_for && hold->member != m)
                exclusion_add(&exclusion, hold_neighbour(hold), newcomer);
    return exclusion_finish(&exclusion);
}

void ledger_follow_lead(struct scheduler *s, struct gang *gang)
{
    if (gang->tree.lead == gang && !gang->tree.composite)
        return;
    EACH_HOLD (hold, gang) {
        if (hold->group->tree.lead == gang)
            continue;
        if (!hold_is_pinned(s, hold)) {
            hold_release(s, hold, "the pod's tree of groups has changed");
            continue;
        }
        leave_lead(hold);
        join_lead(s, hold);
        touch(s, hold);
    }
}

void ledger_release_gang(struct scheduler *s, struct gang *gang, const char *why)
{
    EACH_HOLD (hold, gang)
        if (!hold_is_pinned(s, hold))
            hold_release(s, hold, why);
}
