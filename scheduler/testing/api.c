/* The world's API server and kubelets. */
#include <stdio.h>

#include "scheduler/testing/story.h"

bool is_running(const struct stored_pod *pod)
{
    return pod->exists && pod->phase == POD_ACTIVE && !pod->terminating && pod->node != NOWHERE;
}

bool is_pending(const struct stored_pod *pod)
{
    return pod->exists && pod->phase == POD_ACTIVE && !pod->terminating && pod->node == NOWHERE;
}

int running_in(const struct world *w, const struct world_group *group)
{
    int n = 0;

    for (size_t i = 0; i < w->n_pods; i++)
        n += w->pods[i].now.group == group && is_running(&w->pods[i].now);
    return n;
}

int room_on(const struct world *w, int node, struct traits traits, bool with_assumed)
{
    int gpu = w->nodes[node].gpu, cpu = w->nodes[node].cpu, room = MOST_PODS;

    for (const struct world_pod *p = w->pods; p < w->pods + w->n_pods; p++) {
        if ((p->now.node == node && p->now.exists && p->now.phase == POD_ACTIVE) ||
            (with_assumed && p->assumed == node && p->now.node == NOWHERE)) {
            gpu -= p->now.traits.gpu;
            cpu -= p->now.traits.cpu;
        }
    }
    if (w->by_claims)
        gpu = w->nodes[node].gpu - __builtin_popcount(devices_in_use(w, node));
    if (traits.gpu)
        room = MAX(gpu, 0) / traits.gpu;
    return traits.cpu ? MIN(room, MAX(cpu, 0) / traits.cpu) : room;
}

bool has_room_on(const struct world *w, int node, const struct world_pod *pod, bool with_assumed)
{
    struct traits traits = pod->now.traits;

    if (pod->claim.node != NOWHERE && pod->claim.node != node)
        return false;
    traits.gpu = pod->claim.node == node ? 0 : traits.gpu;
    return room_on(w, node, traits, with_assumed) > 0;
}

void node_changed(struct world *w, int node)
{
    w->nodes[node].ever_cordoned |= w->nodes[node].cordoned;
    w->nodes[node].ever_gone |= !w->nodes[node].exists;
    post_event(w, (struct watch_event){EVENT_NODE, (size_t)node, .node = w->nodes[node]});
    wake_all_pods(w);
}

void add_nodes(struct world *w, int count, int gpu, int cpu)
{
    for (; count > 0; count--) {
        world_expect(w, w->n_nodes < MOST_NODES, "too many nodes");
        struct world_node *node = &w->nodes[w->n_nodes];

        *node = (struct world_node){
            .gpu = gpu, .cpu = cpu, .rack = (int)w->n_nodes % RACKS, .exists = true};
        (void)snprintf(node->name, sizeof node->name, "n%d", (int)w->n_nodes);
        node_changed(w, (int)w->n_nodes++);
    }
}

void group_changed(struct world *w, struct world_group *group)
{
    group->generation++;
    group->lowest_min = MIN(group->lowest_min, group->min);
    group->ever_gone |= !group->exists;
    world_trace(w, "%s of %s: minimum %d, mode %d%s%s%s", group->name,
                group->parent ? group->parent->name : "none", group->min, group->mode,
                group->composite ? ", composite" : "", group->in_one_rack ? ", in one rack" : "",
                group->exists ? "" : ", gone");
    EACH_POD (pod, w)
        if (pod->now.group == group)
            pod->min_since_call = MIN(pod->min_since_call, group->min);
    if (!group->by_annotation)
        post_event(w,
                   (struct watch_event){EVENT_GROUP, (size_t)(group - w->groups), .group = *group});
}

struct world_group *add_group_like(struct world *w, struct world_group like)
{
    world_expect(w, w->n_groups < MOST_GROUPS, "too many groups");
    struct world_group *group = &w->groups[w->n_groups];

    *group = like;
    group->exists = !group->from_template;
    group->created_at = w->now / 1000;
    group->lowest_min = group->min;
    (void)snprintf(group->name, sizeof group->name, "g%d", (int)w->n_groups);
    (void)snprintf(group->uid, sizeof group->uid, "u%d", (int)w->n_groups++);
    if (group->exists)
        group_changed(w, group);
    return group;
}

struct world_group *add_group(struct world *w, int min, enum disruption_mode mode,
                              bool by_annotation)
{
    return add_group_like(
        w, (struct world_group){.min = min, .mode = mode, .by_annotation = by_annotation});
}

const struct world_group *fate_of(const struct world_group *group)
{
    const struct world_group *fate = group;

    for (; group; group = group->parent)
        fate = group->mode >= DISRUPTION_ELASTIC ? group : fate;
    return fate;
}

const struct world_group *root_of(const struct world_group *group)
{
    while (group && group->parent)
        group = group->parent;
    return group;
}

bool exists_with_ancestors(const struct world_group *group)
{
    while (group && group->exists)
        group = group->parent;
    return !group;
}

bool is_within(const struct world_group *group, const struct world_group *top)
{
    while (group && group != top)
        group = group->parent;
    return group != NULL;
}

bool was_ever_adrift(const struct world_group *group)
{
    while (group && !group->ever_gone)
        group = group->parent;
    return group != NULL;
}

void pod_changed(struct world *w, struct world_pod *pod)
{
    const struct stored_pod *p = &pod->now;

    pod->changed_at = w->now;
    world_trace(w,
                "%s of %s: %d gpu, priority %d, node %d, nominated %d, phase %d%s%s, commit %x of "
                "%u awaits %s%s, lost %d, mends %d, mark %x%s%s",
                p->name, p->group ? p->group->name : "none", p->traits.gpu, p->traits.priority,
                p->node, p->nominated, p->phase, p->terminating ? ", terminating" : "",
                p->exists ? "" : ", gone", (unsigned)p->commit.id, p->commit.size,
                p->commit.awaits ? p->commit.awaits : "none", p->commit.broken ? ", broken" : "",
                (int)p->commit.lost_at, (int)p->commit.mends, (unsigned)p->mark.id,
                p->behind_gate ? ", gated" : "", p->withheld ? ", withheld" : "");
    post_event(w, (struct watch_event){EVENT_POD, (size_t)(pod - w->pods), .pod = pod->now});
}

struct world_pod *add_pod(struct world *w, struct world_group *group, struct traits traits,
                          int node)
{
    world_expect(w, w->n_pods < MOST_PODS, "too many pods");
    struct world_pod *pod = &w->pods[w->n_pods];

    *pod = (struct world_pod){
        .now = {.traits = traits,
                .group = group,
                .node = node,
                .nominated = NOWHERE,
                .exists = true,
                .behind_gate = traits.gated,
                .withheld = traits.withheld_ms > 0,
                .created_at = w->now / 1000,
                .started_at = node == NOWHERE ? 0 : w->now / 1000},
        .seen = {.node = NOWHERE},
        .withheld_until = w->now + traits.withheld_ms,
        .was_choosy = traits.picky || traits.unbindable,
        .assumed = NOWHERE,
    };
    (void)snprintf(pod->now.name, sizeof pod->now.name, "p%d", (int)w->n_pods++);
    pod_changed(w, pod);
    make_claim(w, pod);
    make_disk_claim(w, pod);
    return pod;
}

void add_members(struct world *w, struct world_group *group, int count, struct traits traits)
{
    for (; count > 0; count--)
        add_pod(w, group, traits, NOWHERE);
}

struct world_group *add_gang(struct world *w, int size, struct traits traits)
{
    struct world_group *group = add_group(w, size, DISRUPTION_ALL, false);

    add_members(w, group, size, traits);
    return group;
}

static void note_loss(const struct world *w, const struct world_pod *pod)
{
    for (struct world_group *group = pod->now.group; group; group = group->parent)
        if (is_running(&pod->now) && !group->first_loss_at)
            group->first_loss_at = w->now;
}

void end_pod(struct world *w, struct world_pod *pod, enum pod_phase phase)
{
    if (phase == POD_FAILED)
        note_loss(w, pod);
    pod->now.phase = phase;
    pod->now.finished_at = w->now / 1000;
    pod->ever_succeeded = phase == POD_SUCCEEDED && !pod->now.terminating;
    pod_changed(w, pod);
    wake_all_pods(w);
}

void delete_pod(struct world *w, struct world_pod *pod)
{
    if (!pod->now.exists || pod->now.terminating)
        return;
    pod->gone_at = w->now + (is_running(&pod->now) ? pod->now.traits.grace_ms : 0);
    note_loss(w, pod);
    pod->now.grace_ends_at = pod->gone_at / 1000;
    pod->now.terminating = true;
    pod_changed(w, pod);
}

bool run_kubelets(struct world *w, int64_t *next)
{
    EACH_POD (pod, w) {
        if (pod->now.withheld && pod->now.exists) {
            *next = MIN(*next, pod->withheld_until);
            if (pod->withheld_until <= w->now) {
                pod->now.withheld = false;
                pod_changed(w, pod);
                return true;
            }
        }
        if (is_running(&pod->now) && pod->now.traits.lasts) {
            int64_t ends_at = SECONDS(pod->now.started_at + pod->now.traits.lasts);

            *next = MIN(*next, ends_at);
            if (ends_at <= w->now) {
                end_pod(w, pod, POD_SUCCEEDED);
                return true;
            }
        }
        if (!pod->now.exists || !pod->now.terminating)
            continue;
        *next = MIN(*next, pod->gone_at);
        if (pod->gone_at > w->now)
            continue;
        if (pod->now.phase == POD_ACTIVE && pod->now.node != NOWHERE)
            end_pod(w, pod, rng_percent(&w->rng, 50) ? POD_SUCCEEDED : POD_FAILED);
        pod->now.exists = false;
        pod_changed(w, pod);
        return true;
    }
    return false;
}

static enum write_result serve_binding(struct world *w, const struct api_request *request)
{
    struct world_pod *pod = request->pod;

    if (pod->now.node != NOWHERE)
        return pod->now.node == request->node ? WRITE_DONE : WRITE_REFUSED;
    if (pod->now.terminating || pod->now.traits.unbindable)
        return WRITE_REFUSED;
    world_expect(w, has_room_on(w, request->node, pod, false), "%s overfills n%d", pod->now.name,
                 request->node);
    world_expect(w, !w->by_claims || pod->claim.node == request->node,
                 "%s is bound without its devices", pod->now.name);
    pod->now.node = request->node;
    pod->now.started_at = w->now / 1000;
    pod->now.nominated = NOWHERE;
    pod->now.commit = request->commit;
    pod->now.backfill = request->backfill;
    pod_changed(w, pod);
    EACH_POD (other, w)
        if (other->now.group == pod->now.group && needs_company(other->now.traits))
            other->try_at = MIN(other->try_at, w->now);
    return WRITE_DONE;
}

static void evict(struct world *w, struct world_pod *pod, bool as_marked)
{
    const struct world_group *group = fate_of(pod->now.group);

    if (!is_running(&pod->now)) {
        delete_pod(w, pod);
        return;
    }
    world_expect(w, pod->now.disrupted, "%s is deleted without its condition", pod->now.name);
    EACH_POD (other, w)
        other->must_go |= group &&
                          group->mode >= (as_marked ? DISRUPTION_ELASTIC : DISRUPTION_ALL) &&
                          is_within(other->now.group, group) && pod->now.mark.id &&
                          other->now.mark.id == pod->now.mark.id;
    w->evictions++;
    pod->evicted = true;
    delete_pod(w, pod);
    if (pod->now.traits.recreated && w->n_pods < MOST_PODS / 2)
        add_pod(w, pod->now.group, pod->now.traits, NOWHERE);
}

static enum write_result serve_pod_write(struct world *w, const struct api_request *request)
{
    struct world_pod *pod = request->pod;

    if (request->kind == ACTION_RELEASE_CLAIM)
        return serve_release(w, request);
    if (!pod->now.exists)
        return WRITE_GONE;
    if (request->kind == ACTION_BIND)
        return serve_binding(w, request);
    if (request->kind == ACTION_CHECK_POD)
        return is_pending(&pod->now) ? WRITE_DONE : WRITE_GONE;
    if (request->kind == ACTION_EVICT || request->kind == ACTION_DELETE) {
        pod->now.disrupted |= request->kind == ACTION_EVICT;
        if (w->now < w->deletes_fail_until)
            return WRITE_REFUSED;
        evict(w, pod, request->kind == ACTION_DELETE);
        return WRITE_DONE;
    }
    if (request->kind == ACTION_MARK) {
        pod->now.mark = request->mark;
        pod->now.disrupted = request->mark.id != 0;
    } else if (request->kind == ACTION_BLOCK) {
        pod->now.blocked_spec = request->blocked_spec;
    } else if (request->kind == ACTION_LIFT_GATE) {
        pod->now.behind_gate = false;
    } else if (request->kind == ACTION_AMEND) {
        pod->now.commit = request->commit;
    } else {
        pod->now.nominated = request->node;
        if (pod->try_at == TIME_NEVER)
            pod->try_at = w->now;
    }
    pod_changed(w, pod);
    return WRITE_DONE;
}

static enum write_result serve_group_request(struct api_request *request)
{
    struct world_group *group = request->group;

    if (request->kind == ACTION_READ_BUDGETS)
        return WRITE_DONE;
    if (!group->exists)
        return WRITE_GONE;
    if (request->kind == ACTION_WRITE_STATUS) {
        group->status = request->found.status;
        memcpy(group->message, request->found.message, sizeof group->message);
        memcpy(group->disruption, request->found.disruption, sizeof group->disruption);
        group->status_writes++;
    }
    request->found = *group;
    return WRITE_DONE;
}

static enum write_result serve(struct world *w, struct api_request *request)
{
    if (request->kind == ACTION_MAKE_GROUP || request->kind == ACTION_DELETE_GROUP ||
        request->kind == ACTION_MAKE_CLAIMS)
        return serve_making(w, request);
    return request->pod ? serve_pod_write(w, request) : serve_group_request(request);
}

void serve_request(struct world *w, struct api_request *request)
{
    enum { LATEST_MS = 5000 };
    bool faulty = chance(w, w->fault_percent);

    request->served = true;
    if (w->with.untimely_losses && chance(w, 5))
        fail_a_member_beside(w, request);
    if (faulty && chance(w, 60)) {
        request->result = chance(w, 50) ? WRITE_REFUSED : WRITE_UNSURE;
        if (request->result == WRITE_REFUSED || !request->pod)
            return;
        if (w->with.late_writes && chance(w, 50)) {
            request->lands_at = w->now + pick(w, 1, chance(w, 50) ? 100 : LATEST_MS);
            VEC_PUSH(&w->strays, *request);
        } else {
            w->coverage.sights[SAW_UNSURE_WRITE_LOST]++;
        }
        return;
    }
    request->result = serve(w, request);
    w->coverage.sights[SAW_UNSURE_WRITE_LANDED] +=
        faulty && request->pod && request->result == WRITE_DONE;
    if (faulty)
        request->result = WRITE_UNSURE;
}

bool land_stray(struct world *w, int64_t *next)
{
    VEC_EACH (stray, &w->strays) {
        *next = MIN(*next, stray->lands_at);
        if (stray->lands_at > w->now)
            continue;
        world_trace(w, "action %d on %s lands late", stray->kind, stray->pod->now.name);
        w->coverage.sights[SAW_WRITE_LANDED_LATE] += serve(w, stray) == WRITE_DONE;
        *stray = w->strays.items[--w->strays.len];
        return true;
    }
    return false;
}
