/* preempt: there is one preemptor for each pod. Muster vetoes stock preemption wherever it can plan
 * for the pod itself. For the rest it keeps stock preemption, which sees one pod and one node at a
 * time, within Muster's own rules. */
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tracker.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/absence.h"
#include "scheduler/plan/plan.h"
#include "scheduler/reserve/bookings.h"

static uint32_t victims_in(struct scheduler *s, const struct gang *gang,
                           const struct preempt_candidate *candidate)
{
    uint32_t n = 0;

    for (size_t i = 0; i < candidate->n_victims; i++) {
        const struct pod *pod = cluster_find_pod(&s->cluster, candidate->victim_uids[i]);

        n += pod && pod->member && member_fate(pod->member) == gang &&
             member_is_running(pod->member);
    }
    return n;
}

static bool may_take(struct scheduler *s, const struct pod *victim,
                     const struct preempt_candidate *candidate, int32_t priority)
{
    /* An unbound victim is one whose bind call is parked or on its way. */
    if (!victim || victim->immune || !victim->node ||
        !text_equal(victim->node->name, candidate->node))
        return false;
    if (!victim->member || !member_is_running(victim->member))
        return true;
    const struct gang *gang = member_fate(victim->member);
    const struct census *c = &gang->census;

    if (!gang_may_lose_members(s, gang) || (c->has_class_priority && c->protection >= priority))
        return false;
    /* Nothing records what an earlier call was allowed, so an elastic gang's surplus is not safe.
     */
    return c->disruption_mode == DISRUPTION_SINGLE || victims_in(s, gang, candidate) == c->running;
}

static bool respects_budgets(struct scheduler *s, const struct preempt_candidate *candidate)
{
    VEC(const struct pod *) victims = {0};

    for (size_t v = 0; v < candidate->n_victims; v++)
        VEC_PUSH(&victims, cluster_find_pod(&s->cluster, candidate->victim_uids[v]));
    bool respects = budgets_cover_loss_of(&s->budgets, victims.items, victims.len, s->now);

    VEC_RELEASE(&victims);
    return respects;
}

/* kube-scheduler does not know of holds that have no nomination, and would evict for room that the
 * pod then cannot have. */
static bool is_available(const struct scheduler *s, const struct member *m, const char *name)
{
    const struct node *node = cluster_find_node(&s->cluster, str_of(name));

    return node && !node->unreachable && list_is_empty(&node->holds) &&
           !(node->booked_by & bookings_ahead_of(s, member_lead(m)));
}

static bool is_left_to_stock_preemption(const struct scheduler *s, const struct member *m)
{
    const struct census *c = &member_lead(m)->census;

    if (s->eviction_mode != EVICTIONS_ON || c->obstacle != OBSTACLE_NONE || c->min > 0 ||
        c->never_preempts || member_lead(m)->preemption.blocked || tree_has_topology(m->gang))
        return false;
    return (m->pod->shape->info.unmodelled || m->refused_until) && !m->hold;
}

void scheduler_preempt(struct scheduler *s, const struct pod_info *info,
                       const struct preempt_candidate *candidates, size_t n_candidates,
                       bool *allowed)
{
    const struct pod *pod =
        s->active && tracker_owns(s, info->scheduler_name) ? tracker_meet_pod(s, info) : NULL;
    struct member *m = pod && pod->member && member_is_ready(pod->member) ? pod->member : NULL;

    scheduler_settle(s);
    /* On a full cluster this is the only sign that kube-scheduler would take the pod. */
    if (m && m->absent && !member_lead(m)->preemption.blocked)
        plan_greet(s, m);
    for (size_t i = 0; i < n_candidates; i++) {
        const struct preempt_candidate *candidate = &candidates[i];

        allowed[i] = m && is_left_to_stock_preemption(s, m) && candidate->n_victims > 0 &&
                     is_available(s, m, candidate->node);
        for (size_t v = 0; allowed[i] && v < candidate->n_victims; v++)
            allowed[i] = may_take(s, cluster_find_pod(&s->cluster, candidate->victim_uids[v]),
                                  candidate, m->gang->census.priority);
        allowed[i] = allowed[i] && (!s->config.strict_budgets || respects_budgets(s, candidate));
    }
    if (m)
        absence_note_call(s);
}
