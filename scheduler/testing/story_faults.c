/* What goes wrong. */
#include "scheduler/testing/story.h"

void disturb_pod(struct world *w, struct world_pod *pod)
{
    struct traits replacement = pod->now.traits;

    pod->now.disrupted |= is_running(&pod->now) && chance(w, 30);
    if (is_running(&pod->now) && chance(w, 50))
        end_pod(w, pod, chance(w, 50) ? POD_SUCCEEDED : POD_FAILED);
    else
        delete_pod(w, pod);
    replacement.unbindable = false;
    if (pod->now.group && !pod->ever_succeeded && chance(w, 70))
        add_pod(w, pod->now.group, replacement, NOWHERE);
}

void fail_a_member_beside(struct world *w, const struct api_request *request)
{
    const struct world_group *root =
        root_of(request->pod ? request->pod->now.group : request->group);
    struct world_pod *chosen = NULL;
    int seen = 0;

    EACH_POD (pod, w)
        if (root && is_running(&pod->now) && is_within(pod->now.group, root) &&
            pick(w, 0, seen++) == 0)
            chosen = pod;
    if (!chosen)
        return;
    end_pod(w, chosen, POD_FAILED);
    w->coverage.sights[SAW_UNTIMELY_LOSS]++;
    if (chance(w, 50) && w->n_pods < MOST_PODS / 2)
        add_pod(w, chosen->now.group, chosen->now.traits, NOWHERE);
}

void disturb_group(struct world *w, struct world_group *group)
{
    if (group->by_annotation || chance(w, 50)) {
        finish_group(w, group);
        return;
    }
    if (group->from_template && chance(w, 50)) {
        EACH_POD (pod, w)
            if (is_within(pod->now.group, group))
                delete_pod(w, pod);
        return;
    }
    if (!group->exists || chance(w, 20)) {
        set_group_exists(w, group, !group->exists);
        return;
    }
    if (group->min > 0 && !group->composite) {
        group->min = pick(w, 1, 5);
        w->coverage.sights[SAW_MINIMUM_CHANGED]++;
    }
    group_changed(w, group);
}

void disturb_node(struct world *w, int node)
{
    struct traits intruder = {.gpu = 1, .foreign = true, .immune = chance(w, 50)};

    if (chance(w, 30)) {
        /* Only into room that no Binding is heading for: that race is nobody's to win. */
        if (w->requests.len + w->strays.len == 0 && !w->stalled[KIND_POD] &&
            room_on(w, node, intruder, true) > 0) {
            add_pod(w, NULL, intruder, node);
            w->coverage.sights[SAW_FOREIGN_POD]++;
            while (deliver_event(w))
                continue;
        }
        return;
    }
    if (chance(w, 30))
        w->nodes[node].exists = !w->nodes[node].exists;
    else
        w->nodes[node].cordoned = !w->nodes[node].cordoned;
    w->coverage.sights[SAW_NODE_LOST] += !w->nodes[node].exists;
    node_changed(w, node);
}

/* Chance alone rarely hits the moment between two deletions. */
static void begin_an_eviction(struct world *w, int priority)
{
    int before = w->evictions;

    add_pod(w, NULL, (struct traits){.gpu = 8, .priority = priority}, NOWHERE);
    for (int64_t limit = w->now + 200; w->evictions == before && w->now < limit;)
        world_step(w, limit);
}

static void kill_during_eviction(struct world *w)
{
    begin_an_eviction(w, 30);
    kill_muster(w);
}

static void hold_back_evictions(struct world *w)
{
    set_eviction_mode(w, chance(w, 50) ? EVICTIONS_PAUSED : EVICTIONS_DRY_RUN);
    w->coverage.sights[w->eviction_mode == EVICTIONS_PAUSED ? SAW_PAUSE : SAW_DRY_RUN]++;
    /* Long enough for a commit or a broken gang to run out of time. */
    if (chance(w, 30))
        world_run(w, SECONDS(90));
}

static void pause_during_eviction(struct world *w)
{
    begin_an_eviction(w, 30 + 4 * (int)w->n_groups);
    w->deletes_fail_until = w->now + pick(w, 1, SECONDS(2));
    hold_back_evictions(w);
    world_run(w, SECONDS(1));
}

static void pause_after_a_loss(struct world *w)
{
    struct world_pod *pod = &w->pods[pick(w, 0, (int)w->n_pods - 1)];

    if (is_running(&pod->now))
        end_pod(w, pod, POD_FAILED);
    hold_back_evictions(w);
}

static void lose_events(struct world *w)
{
    int watch = chance(w, 50) ? KIND_POD : pick(w, 0, watch_count(w) - 1);

    break_watch(w, watch);
    w->stalled[watch] = false;
}

static void cause_extra_faults(struct world *w)
{
    if (w->with.relists && chance(w, 70))
        lose_events(w);
    if (w->with.slow_api && chance(w, 40) && w->requests.len == 0) {
        w->api_hangs_until = w->now + pick(w, 1, SECONDS(8));
        w->coverage.sights[SAW_API_HANG]++;
    }
    if (w->with.late_writes && chance(w, 40))
        w->fault_percent = pick(w, 10, 60);
    if (w->with.changing_budget && chance(w, 50)) {
        w->budget = pick(w, 0, 2);
        w->budget_changed_at = w->now;
    }
    if (w->with.sudden_pauses && w->active && chance(w, 30))
        pause_during_eviction(w);
    else if (w->with.sudden_pauses && chance(w, 50))
        pause_after_a_loss(w);
    if (w->with.clean_stops && chance(w, 20))
        stop_muster(w);
}

void cause_fault(struct world *w)
{
    cause_extra_faults(w);
    int fault = pick(w, 0, 6 + w->by_claims);

    if (fault == 0)
        kill_muster(w);
    else if (fault == 1)
        kill_during_eviction(w);
    else if (fault == 2)
        kill_kube_scheduler(w);
    else if (fault == 3 && w->active)
        set_contact(w, false);
    else if (fault == 4)
        w->stalled[pick(w, 0, watch_count(w) - 1)] = true;
    else if (fault == 5)
        hold_back_evictions(w);
    else if (fault == 7)
        w->claim_controller_down = true;
    else
        w->fault_percent = pick(w, 10, 60);
    w->coverage.sights[SAW_CLAIM_CONTROLLER_DOWN] += fault == 7;
}

void end_faults(struct world *w)
{
    if (!w->scheduler)
        start_muster(w);
    else if (!w->active)
        set_contact(w, true);
    memset(w->stalled, 0, sizeof w->stalled);
    w->kube_scheduler_down = w->claim_controller_down = false;
    w->fault_percent = w->with.flaky_api ? 25 : 0;
    if (w->with.changing_budget)
        show_budget(w, enter_muster(w));
    set_eviction_mode(w, EVICTIONS_ON);
}
