/* What must be true of every eviction. */
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/testing/world.h"

static bool was_passed_over(const struct world *w, const struct world_group *group)
{
    return group->parent && running_in(w, group) < group->min;
}

/* A composite above the pod is short of a member that the commit never bound, whatever the rest of
 * the tree has made of that commit. */
static bool is_in_an_unfinished_branch(const struct world *w, const struct world_pod *pod)
{
    for (const struct world_group *above = pod->now.group->parent; above && above->parent;
         above = above->parent)
        for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
            if (other->last_commit == pod->now.commit.id && other->seen.node == NOWHERE &&
                is_within(other->now.group, above) && !is_whole(w, above))
                return true;
    return false;
}

static void check_undo(const struct world *w, const struct world_pod *pod)
{
    uint32_t landed = 0, size = 0;

    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++) {
        /* A tree may have gone on with another group in the place of this one. */
        if (other->now.commit.id == pod->now.commit.id &&
            (other->now.group == pod->now.group || !was_passed_over(w, pod->now.group))) {
            landed += other->seen.node != NOWHERE && !other->seen.terminating &&
                      !(other->undone && other->evicted) &&
                      (other->now.group == pod->now.group || !was_ever_adrift(other->now.group));
            size = MAX(size, other->now.commit.size);
        }
    }
    world_expect(w,
                 pod->now.commit.id && (landed < size || (int)landed < pod->now.group->min ||
                                        is_in_an_unfinished_branch(w, pod)),
                 "%s is evicted though its commit is complete", pod->now.name);
}

static void check_release(const struct world *w, const struct world_pod *pod)
{
    const struct world_group *group = fate_of(pod->now.group);

    world_expect(w, group->mode >= DISRUPTION_ELASTIC && pod->now.commit.id,
                 "%s is not Muster's to release", pod->now.name);
    world_expect(
        w, group->first_loss_at && w->now - group->first_loss_at >= w->config.recovery_timeout_ms,
        "%s is released without a loss, or too soon", pod->now.name);
}

static bool is_being_undone(const struct world *w, const struct world_pod *pod)
{
    const struct member *m = cluster_find_pod(&w->scheduler->cluster, pod->now.name)->member;

    return m->doomed && m->cause == CAUSE_UNDO;
}

/* A group with one running member needs no mark, and its pending members may start without it. */
static bool starts_afresh(const struct action *action, const struct world_pod *victim,
                          const struct world_pod *other)
{
    int order = COMPARE(other->served_at, victim->condemned_at);

    /* Within one millisecond, only a run of its own shows that it came after. */
    return action->kind == ACTION_EVICT && victim->condemned_at &&
           (order ? order > 0 : other->now.commit.run != victim->now.commit.run);
}

static void check_all_are_marked(const struct world *w, const struct action *action,
                                 const struct world_pod *pod)
{
    const struct world_group *fate = fate_of(pod->now.group);

    if (!fate || fate->mode < (action->kind == ACTION_DELETE ? DISRUPTION_ELASTIC : DISRUPTION_ALL))
        return;
    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
        if (other != pod && is_within(other->now.group, fate) && is_running(&other->now) &&
            !other->evicted && !starts_afresh(action, pod, other) &&
            !(fate->composite && was_ever_adrift(other->now.group)))
            world_expect(w, other->now.mark.id || is_being_undone(w, other),
                         "%s is deleted before %s is marked", pod->now.name, other->now.name);
}

void check_deletion(struct world *w, const struct action *action, const struct world_pod *pod)
{
    struct str why = str_of(action->text);
    bool undo = str_starts_with(why, "the rest of its gang");

    world_expect(w, w->eviction_mode != EVICTIONS_DRY_RUN, "%s is deleted in a dry run",
                 pod->now.name);
    world_expect(
        w, w->eviction_mode == EVICTIONS_ON || undo || pod->now.mark.id || !is_running(&pod->now),
        "%s is deleted during a pause", pod->now.name);
    world_expect(w, !pod->now.traits.immune, "%s is immune", pod->now.name);
    if (undo) {
        check_undo(w, pod);
        w->pods[pod - w->pods].undone = true;
        return;
    }
    if (str_starts_with(why, "its gang lost"))
        check_release(w, pod);
    if (str_starts_with(why, "it overran"))
        world_expect(w, goes_with_an_overrun(w, pod), "%s has not overrun", pod->now.name);
    check_all_are_marked(w, action, pod);
}

static bool go_together(const struct pod *a, const struct pod *b)
{
    return a == b || (pod_is_running(a) && member_fate(a->member) == member_fate(b->member) &&
                      member_fate(a->member)->eviction.record.id);
}

static bool is_at_its_disposal(const struct scheduler *s, const struct hold *hold,
                               const struct gang *gang)
{
    const struct gang *holder = hold->gang;

    if (holder == gang)
        return gang->census.min > 0 || hold->clearing == gang->preemption.serial;
    return holder->census.priority < gang->census.priority && !hold_is_pinned(s, hold) &&
           (!holder->commit.id || holder->census.binding >= holder->census.need);
}

/* Room for the gang's first shape once the victims have left, but for the unit of `spared`. */
static uint32_t room_after(struct scheduler *s, struct gang *gang, const struct shape *shape,
                           const struct pod *spared)
{
    uint32_t room = 0;

    VEC_EACH (node, &s->cluster.nodes) {
        if (!*node)
            continue;
        for (int sign = -1; sign <= 1; sign += 2) {
            if (sign > 0)
                room += bookings_room(s, bookings_ahead_of(s, gang), *node, shape);
            LIST_EACH (pod, &(*node)->pods, struct pod, on_node)
                if (pod->leave_by > s->unix_seconds &&
                    !(pod->condemned && go_together(pod, spared)))
                    cluster_try_pod(&s->cluster, pod, sign);
            LIST_EACH (hold, &(*node)->holds, struct hold, on_node)
                if (is_at_its_disposal(s, hold, gang))
                    node_charge(*node, &s->cluster.strings, hold->shape, sign);
        }
    }
    return room;
}

static bool is_known_to_be_adrift(const struct world *w, const struct world_group *group)
{
    return !exists_with_ancestors(group) && !has_events(w, KIND_GROUP) &&
           !has_events(w, WATCH_OF_COMPOSITES);
}

/* By what the cluster says, whatever the scheduler has made of it. */
static void check_entitlement(const struct world *w, const struct gang *gang)
{
    int priority = INT32_MAX, guarded = 0;

    EACH_HOLD (hold, gang) {
        if (!hold->member || hold->clearing != gang->preemption.serial)
            continue;
        const struct world_pod *pod = &w->pods[index_in(hold->member->pod->name)];

        priority = MIN(priority, pod->now.traits.priority);
        world_expect(w, !pod->now.traits.opaque, "%s preempts on a guess", pod->now.name);
        world_expect(w,
                     pod->now.traits.disk != DISK_IN_RACK ||
                         disk_reaches(w, pod, index_in(hold->node->name)),
                     "%s preempts out of reach of its volume", pod->now.name);
    }
    VEC_EACH (uid, &gang->preemption.victims) {
        const struct world_pod *victim = &w->pods[index_in(*uid)];

        world_expect(w,
                     victim->now.traits.priority < priority + goes_with_an_overrun(w, victim) ||
                         w->config.trust_group_priority,
                     "%s is not of lower priority", *uid);
        world_expect(w, !is_known_to_be_adrift(w, victim->now.group),
                     "%s is preempted though its group is missing", *uid);
        guarded += victim->now.traits.guarded;
    }
    /* A change may come between Muster's read and its decision. */
    world_expect(w,
                 !w->config.strict_budgets || guarded <= w->budget ||
                     w->now <= MAX(w->budget_changed_at, w->api_hangs_until) + SECONDS(1),
                 "%s evicts %d pods under a budget of %d", gang->key, guarded, w->budget);
}

void check_stock_victim(const struct world *w, const struct world_pod *pod,
                        const struct world_pod *victim)
{
    const struct world_group *fate = fate_of(victim->now.group);

    world_expect(w, w->eviction_mode == EVICTIONS_ON && !victim->now.traits.immune,
                 "stock preemption may take %s against the rules", victim->now.name);
    world_expect(w,
                 pod->now.traits.opaque ||
                     cluster_find_pod(&w->scheduler->cluster, pod->now.name)->member->refused_until,
                 "%s has two preemptors", pod->now.name);
    if (!fate || fate->mode != DISRUPTION_ALL || !stays(w, victim))
        return;
    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
        world_expect(w, other == victim || !is_within(other->now.group, fate) || !stays(w, other),
                     "stock preemption may split %s", fate->name);
}

void check_preemption(const struct world *w, const struct action *notice)
{
    struct scheduler *s = w->scheduler;
    struct gang *gang = member_lead(cluster_find_pod(&s->cluster, notice->pod.uid)->member);
    const struct shape *shape = NULL;
    uint32_t held = 0;
    bool mixed = false, never_preempts = false;

    EACH_HOLD (hold, gang) {
        if (hold->clearing != gang->preemption.serial)
            continue;
        world_expect(w, hold_has_future(s, hold), "%s evicts in vain", gang->key);
        never_preempts |= !hold->headroom && hold->member->never_preempts;
        mixed |= (shape && shape != hold->shape) || hold->kin || gang->census.terms.n_roles ||
                 gang->tree.composite || tree_has_topology(gang);
        shape = hold->shape;
        held += !hold->headroom;
    }
    world_expect(w, shape && (gang->tree.composite || held == MAX(gang->census.need, 1)),
                 "%s evicts for other than its minimum", gang->key);
    world_expect(w, !w->config.strict_budgets || notice->violations == 0, "%s violates a budget",
                 gang->key);
    check_entitlement(w, gang);
    VEC_EACH (uid, &gang->preemption.victims) {
        const struct pod *victim = cluster_find_pod(&s->cluster, *uid);

        struct gang *fate = member_fate(victim->member);

        census_take(s, fate);
        world_expect(w,
                     fate->census.disruption_mode == DISRUPTION_SINGLE || fate->census.need == 0 ||
                         fate->census.running == 0,
                     "%s is cut below its minimum", fate->key);
        bool overran = goes_with_an_overrun(w, &w->pods[index_in(*uid)]);

        world_expect(
            w, victim->priority < gang->census.priority + overran || w->config.trust_group_priority,
            "%s is not of lower priority", *uid);
        world_expect(w, overran || !never_preempts, "%s preempts against its policy", gang->key);
        world_expect(w, mixed || room_after(s, gang, shape, victim) < held, "%s could be spared",
                     *uid);
    }
}

void check_no_group_is_half_evicted(const struct world *w)
{
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        if (!is_running(&pod->now) || !pod->now.group || !exists_with_ancestors(pod->now.group))
            continue;
        world_expect(w, !pod->must_go, "%s outlives the eviction of its group", pod->now.name);
        world_expect(w, !pod->now.mark.id, "%s keeps a mark", pod->now.name);
    }
}
