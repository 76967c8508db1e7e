#include "scheduler/gang/census.h"

#include "scheduler/gang/composite.h"
#include "scheduler/gang/group_claims.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/policies.h"
#include "scheduler/gang/quota.h"
#include "scheduler/gang/terms.h"

/* Above this are the classes of the system's own pods. */
enum { HIGHEST_USER_PRIORITY = 1000 * 1000 * 1000 };

static void read_topology(struct census *c, const struct member *m)
{
    struct topology_info *agreed = &c->topology;

    if (m->topology.required && agreed->required && m->topology.required != agreed->required)
        c->dissenter = m;
    else if (m->topology.required)
        agreed->required = m->topology.required;
    /* Any rule will do that a restart repeats. */
    if (m->topology.preferred && m->topology.preferred != agreed->preferred &&
        (!agreed->preferred || strcmp(m->topology.preferred, agreed->preferred) < 0))
        agreed->preferred = m->topology.preferred;
}

static void count_hold(struct census *c, const struct member *m)
{
    c->held++;
    c->clearing += m->hold->clearing != 0;
    c->slow |= shape_needs_company(m->hold->shape) || m->hold->shape->info.provisions;
    /* kube-scheduler does not wake a pod when one that repelled it goes. */
    c->slow |= m->cleared_for && m->hold->kin;
    if (m->state < MEMBER_STEERED)
        c->turn = MIN(c->turn, m->hold->turn);
}

static void count_live(struct census *c, const struct member *m)
{
    c->highest = c->live ? MAX(c->highest, m->pod->priority) : m->pod->priority;
    c->lowest = c->live++ ? MIN(c->lowest, m->pod->priority) : m->pod->priority;
    read_topology(c, m);
    c->min = MAX(c->min, (uint32_t)m->min_count);
    c->disruption_mode = MAX(c->disruption_mode, (enum disruption_mode)m->disruption_mode);
    if (!c->first)
        c->first = m;
    else if (m->scheduler_name != c->first->scheduler_name)
        c->stray = m;

    if (m->pod->bound) {
        /* What could not be read may have said `all`. */
        if (m->problem)
            c->disruption_mode = DISRUPTION_ALL;
        c->running++;
        return;
    }
    c->gated += m->gated;
    if (m->problem && !c->unreadable)
        c->unreadable = m;
    if (!member_is_ready(m))
        return;
    c->ready++;
    c->behind_gate += m->behind_gate;
    if (m->pod->shape->info.guesses)
        c->guesser = m;
    c->asleep += member_is_asleep(m);
    c->expected += member_is_expected(m);
    if (m->hold)
        count_hold(c, m);
    c->parked += m->state == MEMBER_PARKED;
    c->binding += m->state == MEMBER_BINDING;
    if (!c->eldest || m->created_at < c->eldest->created_at)
        c->eldest = m;
}

/* With no member running, the run goes on only for pods that are clearly replacements: they were
 * waiting before the last member ended by itself, the run is short of successes, and they are too
 * few to be a run of their own. Times alone will not do, since a node's clock may be off. */
static bool outlasts_its_members(const struct gang *gang, const struct member *last,
                                 int64_t began_at)
{
    uint32_t succeeded = 0;

    EACH_MEMBER (m, gang)
        succeeded += member_has_succeeded(m) && m->commit.run == last->commit.run;
    return last->finished_at - 1 > began_at && succeeded < gang->census.min &&
           gang->census.live < gang->census.min;
}

static const struct member *carrier_of_run(const struct gang *gang, int64_t *began_at)
{
    const struct member *running = NULL, *last = NULL;

    *began_at = INT64_MAX;
    EACH_MEMBER (m, gang) {
        bool ended = m->pod->bound && m->pod->phase != POD_ACTIVE && !m->pod->terminating;

        if (pod_is_live(m->pod))
            *began_at = MIN(*began_at, m->created_at);
        if (member_is_running(m) && (!running || !running->commit.run))
            running = m;
        if (ended && (!last || m->finished_at > last->finished_at))
            last = m;
    }
    if (running)
        return running;
    return last && outlasts_its_members(gang, last, *began_at) ? last : NULL;
}

/* Call before the count of collected members lapses. */
static void judge_last_run(struct gang *gang)
{
    const struct census *c = &gang->census;
    const struct member *last = NULL;
    uint32_t succeeded = 0;

    gang->tree.succeeded &= c->running == 0;
    if (!gang->tree.named_parent || c->live > 0 || c->doomed > 0)
        return;
    EACH_MEMBER (m, gang)
        if (m->pod->bound && (!last || m->finished_at > last->finished_at))
            last = m;
    EACH_MEMBER (m, gang)
        succeeded += last && member_has_succeeded(m) && m->commit.run == last->commit.run;
    gang->tree.succeeded |= succeeded > 0 && succeeded + gang->collected >= c->min;
}

static void count_successes(struct gang *gang)
{
    struct census *c = &gang->census;
    int64_t began_at = 0;
    const struct member *carrier = carrier_of_run(gang, &began_at);

    c->has_run = carrier != NULL;
    c->run = carrier ? carrier->commit.run : 0;
    /* Only a running member can be given the count, and what is not stored must not be counted. */
    if (c->running == 0 || gang->collected_run != c->run)
        gang->collected = 0;
    gang->collected_run = c->run;
    if (!carrier || c->terms.min_omits_successes)
        return;
    EACH_MEMBER (m, gang) {
        if (!m->pod->bound || m->commit.run != c->run)
            continue;
        gang->collected = MAX(gang->collected, MIN(m->commit.collected, (uint32_t)LARGEST_QUORUM));
        /* Pods that Muster did not bind name no run, so only their times tell runs apart. */
        c->succeeded += member_has_succeeded(m) && (c->run || m->finished_at >= began_at);
    }
    c->succeeded += gang->collected;
}

static enum obstacle obstacle_of(const struct scheduler *s, const struct gang *gang)
{
    const struct census *c = &gang->census;

    if (gang->eviction.record.id)
        return OBSTACLE_EVICTING;
    if (gang->tree.heritage.obstacle != OBSTACLE_NONE)
        return gang->tree.heritage.obstacle;
    if (c->stray || c->dissenter || gang->object.problem || c->need > LARGEST_QUORUM ||
        gang->tree.parent != gang->tree.named_parent ||
        (c->declared && (c->too_deep_below || (c->min > 0 && c->groups > LARGEST_TREE))))
        return OBSTACLE_INVALID;
    if (c->declared && c->need > 0 && c->commits_below)
        return OBSTACLE_COMMIT_BELOW;
    if (c->declared && c->ready >= c->need)
        return c->ready == 0 || group_claims_are_made(s, gang) ? OBSTACLE_NONE : OBSTACLE_NO_CLAIM;
    if (c->unreadable)
        return OBSTACLE_INVALID;
    return c->declared ? OBSTACLE_TOO_FEW : OBSTACLE_NO_GROUP;
}

static void apply_settings(const struct scheduler *s, struct gang *gang)
{
    const struct priority_class *class = policies_class(s, gang->object.priority_class);
    const struct heritage *heritage = &gang->tree.heritage;
    struct census *c = &gang->census;

    if (gang->object.disruption_mode != DISRUPTION_UNSET)
        c->disruption_mode = gang->object.disruption_mode;
    /* What could not be read may have said `all`. */
    if (gang->object.problem && !gang->tree.composite)
        c->disruption_mode = DISRUPTION_ALL;
    if (c->disruption_mode == DISRUPTION_UNSET)
        c->disruption_mode = c->terms.fallback_mode;
    /* Those who name such a composite ask only to start together. */
    if (gang->tree.composite && !gang->object.uid)
        c->disruption_mode = DISRUPTION_SINGLE;
    if (c->disruption_mode == DISRUPTION_UNSET)
        c->disruption_mode = MAX(s->config.default_disruption_mode, DISRUPTION_SINGLE);
    if (gang->object.topology.required) {
        c->topology.required = gang->object.topology.required;
        c->dissenter = NULL;
    }
    if (gang->object.topology.preferred)
        c->topology.preferred = gang->object.topology.preferred;
    c->never_preempts =
        gang->object.never_preempts || (class && class->never_preempts) || heritage->never_preempts;
    if (gang->tree.parent) {
        c->has_class_priority = heritage->has_class_priority;
        c->priority = heritage->priority;
    } else {
        c->has_class_priority =
            class && s->config.trust_group_priority && class->value <= HIGHEST_USER_PRIORITY;
        c->priority = c->has_class_priority ? class->value : c->lowest;
    }
    c->protection = c->has_class_priority ? c->priority : c->highest;
}

static void find_share(struct gang *gang)
{
    struct census *c = &gang->census;
    bool done = gang->tree.succeeded && c->live == 0 && gang->tree.heritage.run_goes_on;
    uint32_t need = done ? 0 : c->min > 0 ? MIN(c->need, LARGEST_QUORUM + 1) : c->running == 0;

    c->share = (struct share){MAX(MIN(c->min, LARGEST_QUORUM + 1), 1),
                              need,
                              MIN(c->ready, need),
                              MIN(c->expected, need),
                              MIN(c->held, need),
                              MIN(c->parked, need)};
    c->unfinished =
        c->running + c->doomed > 0 || (gang->report.ever_scheduled && !gang->tree.succeeded);
}

/* Those of members that have ended count only once none is live. */
static void gather_terms(struct gang *gang)
{
    struct census *c = &gang->census;
    const struct terms *last = NULL;

    EACH_MEMBER (m, gang) {
        if (m->terms && m->terms != last && (pod_is_live(m->pod) || c->live == 0))
            terms_merge(&c->terms, &(last = m->terms)->info);
        c->n_succeeded += member_has_succeeded(m);
        c->n_failed += m->pod->phase == POD_FAILED;
    }
    const char *of_pods = c->terms.caveat;

    if (gang->object.terms)
        terms_override(&c->terms, &gang->object.terms->info);
    c->pods_caveat = text_equal(of_pods, c->terms.caveat) ? NULL : of_pods;
}

/* Counts only the members that can fill the places which are open. */
static void apply_roles(struct gang *gang)
{
    struct census *c = &gang->census;
    struct quota ready = quota_of(gang, c->need), expected = ready, held = ready, parked = ready;

    c->need = quota_size(&ready);
    if (c->need == 0)
        return;
    c->ready = c->expected = c->held = c->parked = 0;
    EACH_MEMBER (m, gang) {
        if (!member_is_ready(m))
            continue;
        c->ready += quota_fill(&ready, m);
        c->expected += member_is_expected(m) && quota_fill(&expected, m);
        c->held += m->hold && quota_fill(&held, m);
        c->parked += m->state == MEMBER_PARKED && quota_fill(&parked, m);
    }
}

static void add_up_members(struct gang *gang)
{
    struct census *c = &gang->census;

    c->ours = list_is_empty(&gang->members);
    EACH_MEMBER (m, gang) {
        c->ours |= m->owned;
        if (pod_is_live(m->pod) && !m->doomed)
            count_live(c, m);
        else
            c->doomed += pod_is_running(m->pod);
    }
    if (gang->object.uid || !gang->name)
        c->min = (uint32_t)gang->object.min_count;
    gather_terms(gang);
    uint32_t in_roles = 0;

    for (size_t i = 0; i < c->terms.n_roles; i++)
        in_roles += (uint32_t)c->terms.roles[i].min_count;
    /* A pod's word on roles does not stand in for an object that is missing. */
    if (gang->object.uid || c->min > 0)
        c->min = MAX(c->min, in_roles);
    judge_last_run(gang);
    count_successes(gang);
    c->need = c->min - MIN(c->min, c->running + c->succeeded);
    if (c->min > 0 && c->terms.n_roles)
        apply_roles(gang);
    find_share(gang);
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
void census_take(const struct scheduler *s, struct gang *gang)
{
    struct census *c = &gang->census;

    *c = (struct census){.turn = UINT32_MAX, .groups = 1};
    EACH_CHILD (child, gang)
        if (child->tree.parent && list_is_linked(&child->unreviewed))
            census_take(s, child);
    if (gang->tree.composite)
        composite_add_up(gang);
    else
        add_up_members(gang);
    c->declared = (!gang->name || gang->object.uid || c->min > 0) &&
                  gang->tree.parent == gang->tree.named_parent &&
                  gang->tree.heritage.obstacle != OBSTACLE_NO_GROUP;
    apply_settings(s, gang);
    c->obstacle = obstacle_of(s, gang);
}

bool census_is_able(const struct census *c)
{
    return c->share.need == 0 || (c->obstacle == OBSTACLE_NONE && c->share.ready >= c->share.need);
}

uint32_t census_counted(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return c->need > 0 ? c->min - c->need : c->running + c->succeeded;
}

void census_collect(const struct scheduler *s, struct member *m)
{
    struct gang *gang = m->gang;

    census_take(s, gang);
    if (gang->census.has_run && !gang->census.terms.min_omits_successes &&
        m->commit.run == gang->census.run && gang->collected < gang->census.min)
        gang->collected++;
}
