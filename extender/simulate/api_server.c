#include "extender/simulate/api_server.h"

#include <assert.h>
#include <inttypes.h>

#include "extender/simulate/controller.h"
#include "extender/simulate/cycle.h"

#define GPU "nvidia.com/gpu"
/* To the scheduler, a time of 0 means none. */
#define EPOCH_MS INT64_C(1000000000000)

static int64_t unix_seconds(const struct replay *r)
{
    return (EPOCH_MS + r->now) / 1000;
}

void api_server_tell_time(const struct replay *r)
{
    scheduler_set_time(r->scheduler, EPOCH_MS + r->now, unix_seconds(r));
}

static struct str uid_of(const void *pod)
{
    return str_of(((const struct replay_pod *)pod)->uid);
}

static int32_t node_named(const char *name)
{
    return name ? (int32_t)strtol(name + 1, NULL, 10) : NO_NODE;
}

static const char *name_of_node(const struct replay *r, int32_t node)
{
    return node == NO_NODE ? NULL : r->node_names[node].ptr;
}

void api_server_start(struct replay *r)
{
    const struct replay_settings *settings = r->settings;
    const struct amount allocatable[] = {{GPU, settings->gpus_per_node},
                                         {"pods", MAX(settings->gpus_per_node, 110)}};

    r->pods = map_make(uid_of, 0);
    list_init(&r->leaving);
    r->node_names = arena_array(&r->arena, (size_t)settings->nodes, sizeof *r->node_names);
    api_server_tell_time(r);
    for (int32_t i = 0; i < settings->nodes; i++) {
        r->node_names[i] = str_of(arena_printf(&r->arena, "n%06d", i));
        scheduler_put_node(r->scheduler,
                           &(struct node_info){.name = r->node_names[i].ptr,
                                               .allocatable = allocatable,
                                               .n_allocatable = COUNT_OF(allocatable)});
    }
    scheduler_set_active(r->scheduler, true);
}

void api_server_stop(struct replay *r)
{
    MAP_EACH (pod, &r->pods, struct replay_pod)
        free(pod);
    map_release(&r->pods);
}

void api_server_view_pod(const struct replay *r, const struct replay_pod *pod,
                         struct pod_view *view)
{
    const struct replay_job *job = pod->job;

    view->gpus = (struct amount){GPU, job->gpus_per_pod};
    view->info = (struct pod_info){
        .uid = pod->uid,
        .namespace = REPLAY_NAMESPACE,
        .name = pod->uid,
        .scheduler_name = REPLAY_SCHEDULER_NAME,
        .node = name_of_node(r, pod->node),
        .nominated_node = name_of_node(r, pod->nominated),
        .nomination_is_ours = pod->nominated != NO_NODE,
        .phase = pod->phase,
        .terminating = pod->terminating,
        .unschedulable = pod->unschedulable,
        .priority = job->spec->priority,
        .created_at = pod->created_at,
        .started_at = pod->started_at,
        .finished_at = pod->phase == POD_ACTIVE ? 0 : unix_seconds(r),
        .grace_ends_at = pod->terminating ? unix_seconds(r) : 0,
        .shape = {.requests = &view->gpus, .n_requests = 1},
        .disrupted = pod->disrupted,
        .preempted = pod->disrupted,
        .eviction = pod->mark,
        .blocked_spec = pod->blocked_spec,
        .commit = pod->commit,
        .backfill = pod->backfill,
    };
    if (r->settings->runtimes_known)
        view->info.max_runtime_seconds = MAX((job->spec->declared_ms + 999) / 1000, 1);
    if (job->size == 1)
        return;
    snprintf(view->group, sizeof view->group, "j%zu", job->spec->line);
    view->info.group = view->group;
    view->info.min_count = job->size;
    view->info.disruption_mode = job->spec->mode;
}

void api_server_pod_changed(const struct replay *r, const struct replay_pod *pod)
{
    struct pod_view view;

    api_server_view_pod(r, pod, &view);
    scheduler_put_pod(r->scheduler, &view.info);
}

void api_server_create_pod(struct replay *r, struct replay_job *job)
{
    struct replay_pod *pod = xmalloc(sizeof *pod);

    *pod = (struct replay_pod){.job = job,
                               .node = NO_NODE,
                               .nominated = NO_NODE,
                               .assumed = NO_NODE,
                               .created_at = unix_seconds(r)};
    snprintf(pod->uid, sizeof pod->uid, "p%" PRIu64, ++r->n_created);
    map_add(&r->pods, pod);
    list_append(&job->pods, &pod->in_job);
    job->n_pods++;
    api_server_pod_changed(r, pod);
    cycle_wake(r, pod);
}

static void leave_job(struct replay_pod *pod)
{
    pod->job->n_pods -= list_is_linked(&pod->in_job);
    list_remove(&pod->in_job);
}

void api_server_remove_pod(struct replay *r, struct replay_pod *pod)
{
    leave_job(pod);
    cycle_forget(r, pod);
    scheduler_remove_pod(r->scheduler, pod->uid);
    map_remove(&r->pods, pod);
    free(pod);
}

static void store_commit(struct replay_pod *pod, const struct commit_record *record)
{
    pod->commit = *record;
    if (record->awaits) {
        snprintf(pod->awaits, sizeof pod->awaits, "%s", record->awaits);
        pod->commit.awaits = pod->awaits;
    }
}

static void bind_pod(struct replay *r, struct replay_pod *pod, const struct action *action)
{
    assert(pod->node == NO_NODE && pod->assumed == node_named(action->node));
    pod->node = pod->assumed;
    pod->nominated = NO_NODE;
    pod->unschedulable = false;
    pod->started_at = unix_seconds(r);
    pod->backfill = action->backfill;
    store_commit(pod, &action->commit);
    controller_pod_bound(r, pod);
}

static void delete_pod(struct replay *r, struct replay_pod *pod)
{
    if (pod->terminating)
        return;
    pod->disrupted = pod->terminating = true;
    leave_job(pod);
    list_remove(&pod->in_line);
    list_append(&r->leaving, &pod->in_line);
    controller_pod_evicted(r, pod);
}

static void write_pod(struct replay *r, const struct action *action)
{
    struct replay_pod *pod = map_get(&r->pods, str_of(action->pod.uid));

    if (!pod) {
        scheduler_write_done(r->scheduler, action->kind, action->pod.uid, WRITE_GONE, NULL);
        return;
    }
    if (action->kind == ACTION_BIND) {
        bind_pod(r, pod, action);
    } else if (action->kind == ACTION_WAKE) {
        pod->nominated = node_named(action->node);
        cycle_wake(r, pod);
    } else if (action->kind == ACTION_AMEND) {
        store_commit(pod, &action->commit);
    } else if (action->kind == ACTION_MARK) {
        pod->mark = action->eviction;
        pod->disrupted = pod->mark.id != 0;
    } else if (action->kind == ACTION_BLOCK) {
        pod->blocked_spec = action->blocked_spec;
    } else {
        delete_pod(r, pod);
    }
    scheduler_write_done(r->scheduler, action->kind, pod->uid, WRITE_DONE, NULL);
    api_server_pod_changed(r, pod);
}

static bool is_waiting(const struct replay *r, const char *uid)
{
    const struct replay_pod *pod = map_get(&r->pods, str_of(uid));

    return pod && pod->node == NO_NODE && !pod->terminating;
}

static void carry_out(struct replay *r, const struct action *action)
{
    switch (action->kind) {
    case ACTION_ANSWER:
        cycle_answer(r, action->call, action->text == NULL);
        break;
    case ACTION_BIND:
    case ACTION_WAKE:
    case ACTION_AMEND:
    case ACTION_EVICT:
    case ACTION_MARK:
    case ACTION_DELETE:
    case ACTION_BLOCK:
        write_pod(r, action);
        break;
    case ACTION_CHECK_POD:
        scheduler_check_done(r->scheduler, action->ticket,
                             is_waiting(r, action->pod.uid) ? WRITE_DONE : WRITE_GONE);
        break;
    case ACTION_READ_BUDGETS:
        scheduler_check_done(r->scheduler, action->ticket, WRITE_DONE);
        break;
    case ACTION_READ_GROUP:
        scheduler_group_read(r->scheduler, &action->group, action->ticket, WRITE_GONE, NULL);
        break;
    case ACTION_NOTICE:
        break;
    case ACTION_WRITE_STATUS:
    case ACTION_LIFT_GATE:
    case ACTION_MAKE_GROUP:
    case ACTION_DELETE_GROUP:
    case ACTION_MAKE_CLAIMS:
    case ACTION_RELEASE_CLAIM:
        assert(!"a replay has no gates, group objects or claims");
    }
}

int64_t api_server_serve(struct replay *r)
{
    int64_t due = scheduler_run(r->scheduler);

    due = due == TIME_NEVER ? due : MAX(due - EPOCH_MS, r->now);
    for (const struct action *action; (action = scheduler_next_action(r->scheduler)); due = r->now)
        carry_out(r, action);
    /* Their replacements come first, as a Job's do, so a group is never without members. */
    controller_create_pods(r);
    LIST_EACH (pod, &r->leaving, struct replay_pod, in_line)
        api_server_remove_pod(r, pod);
    return due;
}
