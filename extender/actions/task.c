#include "extender/actions/task.h"

#include "extender/defaults.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"
#include "pkg/json/build.h"

struct task *task_new(struct executor *executor, const struct action *action)
{
    struct task *task = xmalloc(sizeof *task);

    *task = (struct task){
        .executor = executor,
        .action = *action,
        .deadline_ms = clock_monotonic_ms() + ACTION_TIMEOUT_MS,
        .term = kube_client_term(executor->client),
    };
    action_keep(&task->action, &task->arena);
    return task;
}

static void task_free(struct task *task)
{
    json_decref(task->groups);
    arena_release(&task->arena);
    free(task);
}

bool action_targets_group(const struct action *action)
{
    if (action->kind == ACTION_NOTICE)
        return action->notice != NOTICE_POD_EVICTED && !text_is_empty(action->group.uid);
    return action->kind == ACTION_READ_GROUP || action->kind == ACTION_WRITE_STATUS ||
           action->kind == ACTION_DELETE_GROUP || action->kind == ACTION_MAKE_CLAIMS;
}

size_t action_feed(const struct action *action)
{
    if (action->kind == ACTION_RELEASE_CLAIM)
        return KIND_DEVICE_CLAIM;
    return action_targets_group(action) ? feed_of_group(action->group.kind) : KIND_POD;
}

const struct collection *task_collection(const struct task *task)
{
    return collection_served(task->executor->served, action_feed(&task->action));
}

static const struct object_ref *target_of(const struct action *action)
{
    if (action->kind == ACTION_RELEASE_CLAIM)
        return &action->claim;
    return action_targets_group(action) ? &action->group : &action->pod;
}

static void on_reply(void *data, const struct kube_result *result)
{
    struct task *task = data;
    struct kube_result reply = *result;

    if (reply.cancelled) {
        task->executor->closing = true;
        task_finish(task, WRITE_UNSURE, "shutting down");
        return;
    }
    /* Admission control answers 403 too, but in other words. */
    if (reply.status == 403 && strstr(reply.error, " cannot ") && strstr(reply.error, " resource "))
        reply.error = arena_printf(&task->arena, "missing permission to %s: %s", task->permission,
                                   reply.error);
    if (task->echo && !reply.error)
        watch_lag_expect(task->echo, resource_version_of(reply.body), clock_monotonic_ms());
    task->next(task, &reply);
}

static const char *permission_verb(const struct task_request *request)
{
    const char *method = request->method;

    if (text_equal(method, "POST"))
        return "create";
    if (text_equal(method, "PATCH"))
        return "patch";
    if (text_equal(method, "DELETE"))
        return "delete";
    return request->collection && !request->name ? "list" : "get";
}

void task_send(struct task *task, struct task_request request, task_step_fn *next)
{
    const struct action *action = &task->action;
    const struct object_ref *target = target_of(action);
    size_t feed = action_feed(action);
    const struct collection *home = request.collection ? request.collection : task_collection(task);
    const char *suffix =
        request.subresource ? arena_printf(&task->arena, "/%s", request.subresource) : "";
    bool can_wait = action->kind == ACTION_WRITE_STATUS || action->kind == ACTION_NOTICE ||
                    action->kind == ACTION_MAKE_GROUP || action->kind == ACTION_DELETE_GROUP;
    int64_t left_ms = task->deadline_ms - request.spare_ms - clock_monotonic_ms();
    struct buf path = {0}, body = {0};

    buf_printf(&path, "%s/namespaces/", home->api_path);
    kube_put_escaped(&path, str_of(target->namespace));
    buf_printf(&path, "/%s", home->resource);
    if (!request.collection || request.name) {
        buf_putc(&path, '/');
        kube_put_escaped(
            &path, dialect_object_name(home->dialect, request.name ? request.name : target->name));
        buf_puts(&path, suffix);
    }
    if (request.body)
        build_finish(request.body, &body);
    task->next = next;
    /* Only a patch is sure to be answered with the object as the watch will show it. */
    task->echo =
        text_equal(request.method, "PATCH") ? &task->executor->telemetry->watch_lag[feed] : NULL;
    task->permission = arena_printf(&task->arena, "%s %s%s", permission_verb(&request),
                                    collection_name(home), suffix);

    struct kube_request outgoing = {
        .method = request.method,
        .path = buf_text(&path),
        .content_type = request.content_type,
        .body = buf_str(&body),
        .lane = can_wait ? KUBE_LANE_BACKGROUND : KUBE_LANE_URGENT,
        .timeout_ms = MAX(left_ms, 1),
        .term = task->term,
    };
    kube_client_send(task->executor->client, &outgoing, on_reply, task);
    buf_release(&path);
    buf_release(&body);
}

/* A precondition fails with 409. In a patch, a UID is taken for a change to an immutable field. */
static bool names_another_uid(const struct kube_result *reply)
{
    return (reply->status == 409 && strstr(reply->error, "UID in ")) ||
           (reply->status == 422 && strstr(reply->error, "metadata.uid"));
}

enum write_result result_of(const struct kube_result *reply)
{
    if (!reply->error)
        return WRITE_DONE;
    if (reply->status == 404 || names_another_uid(reply))
        return WRITE_GONE;

    bool may_pass = reply->status == 408 || reply->status == 429;
    return reply->status >= 400 && reply->status < 500 && !may_pass ? WRITE_REFUSED : WRITE_UNSURE;
}

static void log_outcome(struct task *task, enum write_result result, const char *detail)
{
    static const char *const names[] = {
        [ACTION_BIND] = "bind",
        [ACTION_READ_GROUP] = "read group",
        [ACTION_WAKE] = "wake",
        [ACTION_LIFT_GATE] = "lift gate",
        [ACTION_AMEND] = "amend commit",
        [ACTION_EVICT] = "evict",
        [ACTION_WRITE_STATUS] = "write status",
        [ACTION_MARK] = "mark",
        [ACTION_DELETE] = "delete",
        [ACTION_BLOCK] = "block preemption",
        [ACTION_CHECK_POD] = "check pod",
        [ACTION_READ_BUDGETS] = "read budgets",
        [ACTION_MAKE_GROUP] = "make group",
        [ACTION_DELETE_GROUP] = "delete group",
        [ACTION_MAKE_CLAIMS] = "make claims",
        [ACTION_RELEASE_CLAIM] = "release claim",
        [ACTION_NOTICE] = "post event",
    };
    static const char *const results[] = {
        [WRITE_DONE] = "done",
        [WRITE_GONE] = "gone",
        [WRITE_REFUSED] = "refused",
        [WRITE_UNSURE] = "unsure",
    };
    const struct action *action = &task->action;
    struct throttle *throttle = &task->executor->failure_logs[action->kind];
    bool failed = result == WRITE_REFUSED || result == WRITE_UNSURE;
    uint64_t suppressed = 0;
    enum log_level level = LOG_LEVEL_DEBUG;

    if (failed && throttle_pass(throttle, clock_monotonic_ms(), &suppressed))
        level = LOG_LEVEL_WARN;
    else if (result == WRITE_DONE &&
             (action->kind == ACTION_EVICT || action->kind == ACTION_RELEASE_CLAIM))
        level = LOG_LEVEL_INFO;
    LOG_AT(level, failed ? "action failed" : "action ended",
           LOG_TEXT("action", names[action->kind]),
           LOG_TEXT("namespace", target_of(action)->namespace),
           LOG_TEXT("name", target_of(action)->name), LOG_TEXT("result", results[result]),
           LOG_TEXT("cause", detail), LOG_INT("suppressed", suppressed), {0});
}

void task_finish(struct task *task, enum write_result result, const char *detail)
{
    struct driver *driver = task->executor->driver;
    const struct action *action = &task->action;

    log_outcome(task, result, detail);
    if (action->kind == ACTION_NOTICE)
        task->executor->events_under_way--;
    else if (action->kind == ACTION_WRITE_STATUS)
        scheduler_status_written(driver_enter(driver), &action->group, result);
    else if (action->kind == ACTION_MAKE_GROUP || action->kind == ACTION_DELETE_GROUP ||
             action->kind == ACTION_MAKE_CLAIMS)
        scheduler_group_written(driver_enter(driver), &action->group, result, detail);
    else if (action->kind == ACTION_RELEASE_CLAIM)
        scheduler_claim_released(driver_enter(driver), &action->claim, result);
    else if (action->kind == ACTION_READ_GROUP)
        scheduler_group_read(driver_enter(driver), &action->group, action->ticket, result, NULL);
    else if (action->kind == ACTION_CHECK_POD || action->kind == ACTION_READ_BUDGETS)
        scheduler_check_done(driver_enter(driver), action->ticket, result);
    else
        scheduler_write_done(driver_enter(driver), action->kind, action->pod.uid, result, detail);
    if (action_is_of_eviction(action->kind))
        eviction_line_end_turn(task->executor);
    task_free(task);
}

void task_finish_read(struct task *task, struct group_info *found)
{
    drop_ignored_resources(&task->executor->pods, &task->arena, &found->terms);
    scheduler_group_read(driver_enter(task->executor->driver), &task->action.group,
                         task->action.ticket, WRITE_DONE, found);
    task_free(task);
}

void task_finish_unsent(struct task *task, const char *failure)
{
    if (failure)
        log_outcome(task, WRITE_REFUSED, failure);
    scheduler_eviction_unsent(driver_enter(task->executor->driver), &task->action, failure);
    task_free(task);
}

void task_finish_by_reply(struct task *task, const struct kube_result *reply)
{
    task_finish(task, result_of(reply), reply->error);
}
