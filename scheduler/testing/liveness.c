/* Whatever can start must have started. For each pending pod, a plain first fit that shares nothing
 * with the scheduler looks for a way to start it, with all that its tree lacks. */
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"
#include "scheduler/testing/world.h"

/* The pods that it has placed are marked as assumed, so that rules between pods see them. */
struct trial {
    struct world *w;
    int rack; /* for all pods, or NOWHERE */
    int gpu[MOST_NODES], cpu[MOST_NODES];
    bool disk_taken[MOST_NODES];
};

static bool is_ready(const struct world_pod *pod)
{
    return is_pending(&pod->now) && !pod->now.withheld && !pod->now.traits.foreign;
}

static bool place(struct trial *t, struct world_pod *pod)
{
    struct traits traits = pod->now.traits;
    bool takes_disk = traits.disk == DISK_LOCAL && !pod->disk.bound;

    for (int node = 0; node < (int)t->w->n_nodes; node++) {
        if (t->gpu[node] < traits.gpu || t->cpu[node] < traits.cpu ||
            (takes_disk && t->disk_taken[node]) ||
            (t->rack != NOWHERE && t->w->nodes[node].rack != t->rack) ||
            !passes_but_for_room(t->w, pod, node))
            continue;
        t->gpu[node] -= traits.gpu;
        t->cpu[node] -= traits.cpu;
        t->disk_taken[node] |= takes_disk;
        pod->assumed = node;
        return true;
    }
    return false;
}

/* Brings the members that have `role`, or with NULL all, up to `min`. Successes are not counted. */
static bool fill(struct trial *t, const struct world_group *group, const char *role, int min)
{
    for (int placing = 0; placing <= 1; placing++) {
        EACH_POD (pod, t->w) {
            bool counts = is_running(&pod->now) || pod->assumed != NOWHERE;

            if (min > 0 && pod->now.group == group &&
                (!role || text_equal(pod->now.traits.role, role)))
                min -= placing ? !counts && is_ready(pod) && place(t, pod) : counts;
        }
    }
    return min == 0;
}

/* A child that fails keeps what it took, which can only make the trial fail too. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static bool make_whole(struct trial *t, const struct world_group *group,
                       const struct world_group *done)
{
    int missing = MAX(group->min, 1) - (done != NULL);

    if (!group->exists || group->unreadable || group->terms.n_min_resources)
        return false;
    for (size_t r = 0; !group->composite && r < group->terms.n_roles; r++)
        if (!fill(t, group, group->terms.roles[r].name, group->terms.roles[r].min_count))
            return false;
    if (!group->composite)
        return fill(t, group, NULL, missing);
    for (const struct world_group *child = t->w->groups;
         missing > 0 && child < t->w->groups + t->w->n_groups; child++)
        missing -= child->parent == group && child != done && make_whole(t, child, NULL);
    return missing == 0;
}

/* Only victims about which there can be no doubt. */
static bool yields_to(const struct world *w, const struct world_pod *victim,
                      const struct world_pod *pod)
{
    const struct world_group *group = victim->now.group;
    struct traits traits = pod->now.traits;

    if (!w->is_at_rest || pod->now.group || traits.never_preempts || traits.picky ||
        traits.opaque || traits.disk || pod->now.blocked_spec || w->config.trust_group_priority)
        return false;
    return victim->now.traits.priority < traits.priority && !victim->now.traits.immune &&
           !victim->now.traits.guarded &&
           (!group || (group->exists && !group->parent && group->mode == DISRUPTION_SINGLE));
}

static bool can_start_in(struct world *w, struct world_pod *pod, int rack)
{
    const struct world_group *root = root_of(pod->now.group), *done = NULL;
    struct trial t = {w, .rack = rack};

    for (size_t node = 0; node < w->n_nodes; node++) {
        t.gpu[node] = w->nodes[node].gpu;
        t.cpu[node] = w->nodes[node].cpu;
    }
    EACH_POD (other, w) {
        if (other->now.node == NOWHERE || !other->now.exists || other->now.phase != POD_ACTIVE ||
            yields_to(w, other, pod))
            continue;
        const struct world_node *node = &w->nodes[other->now.node];

        if (rack != NOWHERE && is_within(other->now.group, root) &&
            (node->rack != rack || !node->exists))
            return false;
        t.gpu[other->now.node] -= other->now.traits.gpu;
        t.cpu[other->now.node] -= other->now.traits.cpu;
    }
    bool starts = place(&t, pod);

    for (const struct world_group *group = pod->now.group; starts && group;
         group = (done = group)->parent)
        starts = make_whole(&t, group, done);
    EACH_POD (other, w)
        other->assumed = NOWHERE;
    return starts;
}

/* If any group of its tree requires a rack, the whole tree is tried in one. */
static bool can_start(struct world *w, struct world_pod *pod)
{
    bool in_one_rack = false;

    for (const struct world_group *group = w->groups; group < w->groups + w->n_groups; group++)
        in_one_rack |= group->in_one_rack && root_of(group) == root_of(pod->now.group);
    for (int rack = 0; in_one_rack && rack < RACKS; rack++)
        if (can_start_in(w, pod, rack))
            return true;
    return !in_one_rack && can_start_in(w, pod, NOWHERE);
}

static bool is_quiet(const struct world *w)
{
    if (!w->active || w->kube_scheduler_down || w->due <= w->now ||
        w->events.len + w->requests.len + w->strays.len > 0)
        return false;
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        if (pod->call || (pod->claim.node != NOWHERE && !is_running(&pod->now)) ||
            (pod->disk.exists && !pod->now.exists))
            return false;
    return true;
}

/* Muster has a reason, with a deadline, to let the tree wait. */
static bool is_backing_off(const struct world *w, const struct gang *root)
{
    EACH_IN_SUBTREE (group, root)
        if (group->wait.rest_until > w->now || group->wait.paused_until > w->now ||
            group->commit.id || group->census.obstacle == OBSTACLE_NO_CLAIM)
            return true;
    EACH_MEMBER (m, root)
        if (m->absent || m->refused_until || m->doomed || m->write_at > w->now)
            return true;
    return false;
}

void check_no_start_is_late(struct world *w)
{
    if (!is_quiet(w))
        return;
    bool is_all_free = count_holds(w) == 0;

    EACH_POD (pod, w) {
        /* kube-scheduler is about to try it anyway. */
        if (!is_ready(pod) || (pod->try_at != TIME_NEVER && !pod->now.behind_gate))
            continue;
        const struct member *m = cluster_find_pod(&w->scheduler->cluster, pod->now.name)->member;

        world_expect(
            w, !m->hold || m->state != MEMBER_WOKEN || pod->now.behind_gate || w->with.relists,
            "%s is taken to be awake, and sleeps", pod->now.name);
        if (is_all_free && !is_backing_off(w, tree_root(m->gang)))
            world_expect(w, !can_start(w, pod), "%s is late, though its room is free",
                         pod->now.name);
    }
}

/* It has never run, some members are gated, and too few of even the smallest would fit. */
static bool needs_new_nodes(const struct world *w, const struct world_group *group)
{
    int smallest = INT32_MAX, ready = 0, room = 0;
    bool gated = false;

    if (!group || group->parent || !group->exists || group->unreadable || group->terms.n_roles)
        return false;
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        if (pod->now.group != group)
            continue;
        if (pod->now.node != NOWHERE)
            return false;
        gated |= is_ready(pod) && pod->now.behind_gate;
        smallest = MIN(smallest, pod->now.traits.gpu);
        ready += is_ready(pod);
    }
    for (const struct world_node *node = w->nodes; node < w->nodes + w->n_nodes; node++)
        room += node->exists ? node->gpu / smallest : 0;
    return gated && ready >= group->min && room < group->min;
}

static void check_made_objects(const struct world *w, const struct world_group *group)
{
    bool asked_for = false, tree_has_pods = false;

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        asked_for |=
            is_within(pod->now.group, group) && (is_pending(&pod->now) || is_running(&pod->now));
        tree_has_pods |= pod->now.exists && root_of(pod->now.group) == root_of(group);
    }
    world_expect(w, !group->from_template || group->exists || !asked_for, "%s is never made",
                 group->name);
    world_expect(w, !group->from_template || !group->exists || tree_has_pods,
                 "%s outlives its pods", group->name);
}

/* Of two failures in one second, a restart cannot tell whether a repair came between them. */
static bool passes_for_mended(const struct world *w, const struct world_pod *pod)
{
    bool tied = false, mended = false;

    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++) {
        if (other->now.group != pod->now.group)
            continue;
        tied |= other != pod && other->now.phase == POD_FAILED &&
                other->now.finished_at == pod->now.finished_at;
        mended |= other->now.commit.last_failure >= pod->now.finished_at;
    }
    return tied && mended;
}

/* Only where nothing could pass for a scale-down: the group and its pods are as they were made. */
static void check_is_not_left_short(const struct world *w, const struct world_group *group)
{
    int running = running_in(w, group), succeeded = 0;
    bool failed = false;
    bool shielded = group->mode < DISRUPTION_ELASTIC;

    if (group->parent || group->generation != 1 || running == 0)
        return;
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        if (pod->now.group != group)
            continue;
        if (pod->now.terminating)
            return;
        succeeded += pod->ever_succeeded;
        failed |= pod->now.phase == POD_FAILED;
        shielded |= pod->now.phase == POD_FAILED && passes_for_mended(w, pod);
        shielded |= pod->now.traits.guarded && w->config.strict_budgets;
    }
    world_expect(w, running + succeeded >= group->min || (failed && shielded),
                 failed ? "%s is neither repaired nor released" : "%s stays half bound",
                 group->name);
}

void check_all_that_can_start_has(struct world *w)
{
    for (const struct world_group *group = w->groups; group < w->groups + w->n_groups; group++) {
        check_made_objects(w, group);
        check_is_not_left_short(w, group);
        world_expect(w, !needs_new_nodes(w, group), "the gates of %s hide it from autoscalers",
                     group->name);
    }
    EACH_POD (pod, w) {
        if (!is_ready(pod))
            continue;
        world_expect(w, pod->now.nominated == NOWHERE, "%s keeps a nomination", pod->now.name);
        world_expect(w, !can_start(w, pod), "%s waits though it can start: %s", pod->now.name,
                     pod->refusal);
    }
}
