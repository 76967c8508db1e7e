/* What must be true of every action, and after every step. */
#include "scheduler/devices/slices.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/model/match.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/headroom.h"
#include "scheduler/testing/world.h"

/* For the steps that the world takes between two runs of the scheduler. */
enum { SLACK_MS = 100 };

static bool is_being_bound(const struct world *w, const struct world_pod *pod)
{
    VEC_EACH (request, &w->requests)
        if (request->pod == pod && request->kind == ACTION_BIND)
            return true;
    return false;
}

enum quorum_of { BOUND_PODS, ACCEPTED_PODS };

/* A loss counts from when the scheduler could know of it. */
static bool counts_for_quorum(const struct world *w, const struct world_pod *pod, enum quorum_of of)
{
    if (pod->ever_succeeded)
        return true;
    if (!pod->seen.exists || pod->seen.terminating || pod->seen.phase != POD_ACTIVE)
        return false;
    return pod->now.node != NOWHERE ||
           (of == ACCEPTED_PODS && ((pod->call && pod->call_sent) || is_being_bound(w, pod)));
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static bool has_quorum(const struct world *w, const struct world_group *group, enum quorum_of of)
{
    int quorum = 0;

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        quorum += pod->now.group == group && counts_for_quorum(w, pod, of);
    for (const struct world_group *child = w->groups; child < w->groups + w->n_groups; child++)
        quorum += child->parent == group && has_quorum(w, child, of);
    for (size_t r = 0; group->lowest_min > 0 && r < group->terms.n_roles; r++) {
        int in_role = 0;

        /* The role of one that succeeded is forgotten with the pod. */
        for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
            in_role += pod->now.group == group && counts_for_quorum(w, pod, of) &&
                       (pod->ever_succeeded ||
                        text_equal(pod->now.traits.role, group->terms.roles[r].name));
        if (in_role < group->terms.roles[r].min_count)
            return false;
    }
    return quorum >= MAX(group->lowest_min, 1);
}

bool is_whole(const struct world *w, const struct world_group *group)
{
    return has_quorum(w, group, BOUND_PODS);
}

bool stays(const struct world *w, const struct world_pod *pod)
{
    const struct pod *known = cluster_find_pod(&w->scheduler->cluster, pod->now.name);

    return is_running(&pod->now) && is_running(&pod->seen) && known && !known->condemned &&
           !w->nodes[pod->now.node].ever_gone && !was_ever_adrift(pod->now.group);
}

static const struct begun_commit *find_commit(const struct world *w, uint64_t id)
{
    VEC_EACH (commit, &w->commits)
        if (commit->id == id)
            return commit;
    return NULL;
}

static void note_commit(struct world *w, const struct action *binding, const struct world_pod *pod)
{
    struct begun_commit commit = {binding->commit.id, pod->now.group};

    if (!pod->now.group || !pod->now.group->parent || find_commit(w, commit.id))
        return;
    for (const struct world_group *above = pod->now.group->parent; above; above = above->parent)
        if (!is_whole(w, above))
            commit.starts = above;
    VEC_PUSH(&w->commits, commit);
}

/* The tree was whole without this commit when it began, and has lost a member since. Part of the
 * commit has landed, or may have, so stopping now would leave a child half bound. */
static bool finishes_a_surplus_commit(const struct world *w, const struct action *binding,
                                      const struct world_group *tree)
{
    const struct begun_commit *commit = find_commit(w, binding->commit.id);

    if (!commit || !is_within(commit->starts->parent, tree))
        return false;
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        if (pod->now.commit.id == commit->id ||
            (pod->last_commit == commit->id && w->now <= pod->unsure_until))
            return true;
    return false;
}

static void check_tree(const struct world *w, const struct action *binding,
                       const struct world_pod *pod)
{
    for (const struct world_group *group = pod->now.group; group; group = group->parent) {
        world_expect(
            w, has_quorum(w, group, ACCEPTED_PODS) || finishes_a_surplus_commit(w, binding, group),
            "%s is bound while %s is short", pod->now.name, group->name);
        for (const struct world_pod *other = w->pods;
             group->in_one_rack && other < w->pods + w->n_pods; other++)
            if (is_within(other->now.group, group) && stays(w, other))
                world_expect(w, w->nodes[other->now.node].rack == w->nodes[pod->assumed].rack,
                             "%s is bound in another rack than %s", pod->now.name, other->now.name);
    }
}

static void note_binding(const struct world *w, const struct action *binding, struct world_pod *pod)
{
    const struct node *node = cluster_find_node(&w->scheduler->cluster, str_of(binding->node));

    if (pod->last_commit != binding->commit.id)
        pod->unsure_until = 0;
    pod->last_commit = binding->commit.id;
    pod->placed_at =
        pod->held.since && node && pod->held.node == node->id ? pod->held.moved_at : w->now;
}

static void check_binding(struct world *w, const struct action *action, const struct world_pod *pod)
{
    int quorum = 0;

    world_expect(
        w, pod->call && pod->call_sent && text_equal(w->nodes[pod->assumed].name, action->node),
        "%s is bound without a call for that node", pod->now.name);
    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
        quorum += other->now.group == pod->now.group && counts_for_quorum(w, other, ACCEPTED_PODS);
    world_expect(w, quorum >= pod->min_since_call, "%s is bound with %d of %d members",
                 pod->now.name, quorum, pod->min_since_call);
    world_expect(w, !pod->now.group || !pod->now.group->unreadable,
                 "%s is bound though its group cannot be read", pod->now.name);
    check_tree(w, action, pod);
    note_commit(w, action, pod);
    note_binding(w, action, &w->pods[pod - w->pods]);
    check_reserved_room(w, action, pod);
}

static void check_group_deletion(const struct world *w, const struct world_group *group)
{
    world_expect(w, group->from_template, "%s is not Muster's to delete", group->name);
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        world_expect(w, pod->now.group != group || !pod->seen.exists || !pod->now.exists,
                     "%s is deleted under %s", group->name, pod->now.name);
}

static bool begins_an_eviction(enum notice notice)
{
    return notice == NOTICE_PREEMPTING || notice == NOTICE_COMMIT_UNDONE ||
           notice == NOTICE_RELEASED;
}

void check_action(struct world *w, const struct action *action, const struct world_pod *pod)
{
    if (action->kind == ACTION_NOTICE && action->notice == NOTICE_PREEMPTING)
        check_preemption(w, action);
    if (action->kind == ACTION_NOTICE && action->notice == NOTICE_PLAN_DISPLACED && pod)
        note_displacement(w, pod);
    if (action->kind == ACTION_NOTICE && begins_an_eviction(action->notice))
        world_expect(w, w->eviction_mode == EVICTIONS_ON, "an eviction begins while they are off");
    if (action->kind == ACTION_ANSWER || action->kind == ACTION_NOTICE)
        return;
    world_expect(w, w->active || (w->winding_down && action->kind == ACTION_WAKE && !action->node),
                 "action %d without contact", action->kind);
    if (action->kind == ACTION_DELETE_GROUP)
        check_group_deletion(w, &w->groups[index_in(action->group.name)]);
    if (pod && action->kind == ACTION_BIND)
        check_binding(w, action, pod);
    else if (pod && (action->kind == ACTION_EVICT || action->kind == ACTION_DELETE))
        check_deletion(w, action, pod);
}

static int64_t gpus_in_use(const struct node *node)
{
    int64_t gpus = node->bay ? node->bay->accelerators_in_use : 0;

    LIST_EACH (pod, &node->pods, struct pod, on_node)
        gpus += pod->shape->size.accelerators;
    return gpus;
}

static void check_ledger(const struct world *w, const struct node *node)
{
    int64_t taken = gpus_in_use(node);

    LIST_EACH (hold, &node->holds, struct hold, on_node) {
        taken += hold->shape->size.accelerators;
        world_expect(w, !hold->lifted && (!hold->member || hold->member->hold == hold),
                     "a hold on %s is torn", node->name);
        /* A victim's time runs out on a whole second, and the alarm for it may ring just after. */
        bool about_to_end = hold->clearing && hold->gang->alarm_at <= w->now + SECONDS(1);
        /* A claim that has just lost its consumer is judged with the next batch. */
        bool awaits_claims = hold->clearing &&
                             !list_is_empty(&w->scheduler->cluster.inventory.idle_claims) &&
                             w->scheduler->strands_at <= w->now + STRANDS_BATCH_MS;

        world_expect(w,
                     about_to_end || awaits_claims || hold_is_pinned(w->scheduler, hold) ||
                         hold_is_sound(w->scheduler, hold),
                     "a hold on %s has no room", node->name);
    }
    world_expect(w, node->unused.accelerators == node->kind.accelerators - taken,
                 "the books of %s do not balance", node->name);
}

static void check_holds(const struct world *w, const struct gang *gang)
{
    const struct census *c = &gang->census;
    int64_t age = w->now - gang->plan.made_at - SLACK_MS;

    if (gang->tree.lead != gang) {
        world_expect(w, list_is_empty(&gang->holds), "%s holds room, and does not lead", gang->key);
    } else if (gang->commit.id) {
        world_expect(w, !w->active || c->binding || w->now <= gang->commit.deadline,
                     "the commit of %s is overdue", gang->key);
    } else if (gang->plan.state == PLAN_PROVISIONAL) {
        world_expect(w, age <= SECONDS(2), "the provisional plan of %s is overdue", gang->key);
    } else if (gang->plan.state == PLAN_REPAIR) {
        int64_t since = w->scheduler->active_since;
        bool lost = false;

        EACH_IN_SUBTREE (group, gang) {
            since = MAX(since, SECONDS(group->loss.at));
            lost |= group->loss.claims;
        }
        world_expect(
            w,
            (lost && w->now - since <= w->config.recovery_timeout_ms + SECONDS(4)) ||
                (gang->preemption.claims && w->now - gang->preemption.next_round_at <= SECONDS(6)),
            "the claim of %s is overdue", gang->key);
    } else if (gang->plan.state == PLAN_CLEARING) {
        world_expect(w, c->held == c->need && (c->clearing > 0 || headroom_is_open(gang)),
                     "%s clears too little room to start", gang->key);
    } else if (gang->plan.state == PLAN_FIRM) {
        world_expect(w, c->held >= c->need && age <= LONGEST_PARK_MS,
                     "%s holds room and cannot start", gang->key);
    } else {
        EACH_HOLD (hold, gang)
            world_expect(
                w,
                !w->active || hold_is_pinned(w->scheduler, hold) ||
                    (hold->headroom && c->running > 0 &&
                     w->now - gang->headroom.since <= HEADROOM_MS + SLACK_MS) ||
                    (c->need == 0 && (hold->clearing || w->now - hold->since <= LONGEST_PARK_MS)),
                "%s holds room without a plan", gang->key);
    }
}

/* EACH_DEPARTING trusts the count: with one too many, it would walk off the list. */
static void check_departing(const struct world *w, struct node *node)
{
    int32_t departing = 0;

    LIST_EACH (pod, &node->pods, struct pod, on_node) {
        departing += pod_is_departing(pod);
        world_expect(w, !pod->shortlisted || w->scheduler->check.gang,
                     "%s stays shortlisted after the check", pod->name);
    }
    world_expect(w, departing == node->n_departing, "%s miscounts its departing pods", node->name);
}

void check_step(const struct world *w)
{
    const struct scheduler *s = w->scheduler;

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        if (pod->call && pod->call_sent)
            world_expect(w, w->now - pod->called_at <= LONGEST_PARK_MS + DEFAULT_COMMIT_TIMEOUT_MS,
                         "the call of %s is overdue", pod->now.name);
    world_expect(w, s->unstable_reviews == 0, "a review never ends");
    VEC_EACH (node, &s->cluster.nodes)
        if (*node)
            check_departing(w, *node);
    if (w->due <= w->now)
        return;
    VEC_EACH (node, &s->cluster.nodes)
        if (*node && w->active)
            check_ledger(w, *node);
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        check_holds(w, gang);
}

size_t count_holds(const struct world *w)
{
    struct scheduler_stats stats;
    size_t holds = 0;

    scheduler_get_stats(w->scheduler, &stats);
    for (size_t reason = 0; reason < HOLD_REASON_COUNT; reason++)
        holds += stats.held_pods[reason];
    return holds;
}

static void check_surveys(const struct world *w, struct cluster *cluster)
{
    MAP_EACH (shape, &cluster->shapes.shapes, struct shape) {
        const struct survey *survey = shape->survey ? survey_of(cluster, shape) : NULL;

        for (size_t id = 0; survey && id < cluster->nodes.len; id++) {
            const struct node *node = cluster->nodes.items[id];

            world_expect(w, survey->room[id] == (node ? match_room(node, shape) : 0),
                         "a survey is stale");
        }
    }
}

/* Free room could not be used, for a cause that Muster cannot see, so Muster evicts nothing until a
 * call shows that the cause has gone. None comes where kube-scheduler finds no victims: it frees no
 * devices, and knows no priority but the pods' own. */
static bool is_under_suspicion(const struct world *w, const struct gang *gang)
{
    if (!w->by_claims && !w->config.trust_group_priority)
        return false;
    EACH_MEMBER (m, gang)
        if (m->absent && w->pods[index_in(m->pod->name)].was_choosy)
            return true;
    return false;
}

void check_against_rebuild(struct world *w)
{
    struct scheduler *live = w->scheduler, *fresh = list_into_new_scheduler(w);

    scheduler_settle(fresh);
    check_surveys(w, &live->cluster);
    world_expect(w,
                 live->cluster.n_present == fresh->cluster.n_present &&
                     live->cluster.pods.len == fresh->cluster.pods.len &&
                     live->named_gangs.len == fresh->named_gangs.len,
                 "a rebuild has other objects");
    MAP_EACH (node, &fresh->cluster.nodes_by_name, struct node) {
        const struct node *twin = map_get(&live->cluster.nodes_by_name, str_of(node->name));

        world_expect(w, twin && gpus_in_use(twin) == gpus_in_use(node), "a rebuild differs on %s",
                     node->name);
    }
    MAP_EACH (gang, &fresh->named_gangs, struct gang) {
        const struct gang *twin = map_get(&live->named_gangs, str_of(gang->key));

        world_expect(w, twin && twin->census.running == gang->census.running,
                     "a rebuild has other members in %s", gang->key);
        /* Which children a composite would start depends on what kube-scheduler has refused. */
        world_expect(w,
                     twin && (gang->tree.composite
                                  ? twin->census.whole_children == gang->census.whole_children
                                  : twin->census.need == gang->census.need),
                     "a rebuild has another quorum for %s", gang->key);
        world_expect(w, twin && twin->loss.proven == gang->loss.proven,
                     "a rebuild has another loss for %s", gang->key);
        world_expect(w, twin && twin->commit.id == gang->commit.id,
                     "a rebuild has another commit for %s", gang->key);
        if (twin && (gang->plan.state == PLAN_CLEARING || gang->census.clearing > 0) &&
            is_under_suspicion(w, twin))
            continue;
        world_expect(w,
                     list_is_empty(&gang->holds) || gang->plan.state == PLAN_REPAIR ||
                         (twin && !list_is_empty(&twin->holds)) || !w->is_at_rest,
                     "%s waits, though a rebuild finds room", gang->key);
    }
    scheduler_free(fresh);
}
