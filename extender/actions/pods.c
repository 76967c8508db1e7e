/* The actions that write to a pod. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "extender/actions/task.h"
#include "extender/decode/pod.h"
#include "extender/marks.h"
#include "pkg/json/build.h"
#include "pkg/kube/timestamp.h"

enum { SECOND_STEP_MS = 5 * 1000 };

/* With the UID, the write fails on a newer pod of the same name. */
static json_t *metadata_with(const struct task *task, json_t *annotations)
{
    return build_json("{s:o, s:o*}", "uid", build_text(task->action.pod.uid), "annotations",
                      annotations);
}

/* Frees `value`. In a patch, NULL removes the annotation. */
static json_t *annotation_of(const char *key, char *value)
{
    json_t *annotations = build_json("{s:o}", key, value ? build_text(value) : json_null());

    free(value);
    return annotations;
}

static json_t *commit_annotation(const struct commit_record *record)
{
    return annotation_of(MARK_COMMIT, record->id ? commit_record_format(record) : NULL);
}

static void finish_bind_by_pod(struct task *task, const struct pod_info *pod)
{
    const struct action *action = &task->action;

    if (!text_equal(pod->uid, action->pod.uid))
        task_finish(task, WRITE_GONE, "another pod has taken its name");
    else if (text_equal(pod->node, action->node))
        task_finish(task, WRITE_DONE, NULL);
    else if (!text_is_empty(pod->node))
        task_finish(task, WRITE_REFUSED,
                    arena_printf(&task->arena, "the pod is bound to %s", pod->node));
    else if (pod->terminating)
        task_finish(task, WRITE_REFUSED, "the pod is being deleted");
    else if (pod->gated || pod->behind_gate)
        task_finish(task, WRITE_REFUSED, "the pod has a scheduling gate");
    else
        task_finish(task, result_of(&task->binding) == WRITE_UNSURE ? WRITE_UNSURE : WRITE_REFUSED,
                    task->binding.error);
}

static void on_pod_reread(struct task *task, const struct kube_result *reply)
{
    struct pod_info pod;
    struct error err;

    if (reply->status == 404)
        task_finish(task, WRITE_GONE, reply->error);
    else if (!reply->error &&
             decode_pod(reply->body, &(struct pod_decode_options){0}, &task->arena, &pod, &err))
        finish_bind_by_pod(task, &pod);
    else
        task_finish(task, WRITE_UNSURE,
                    arena_printf(&task->arena, "%s; reading the pod: %s", task->binding.error,
                                 reply->error ? reply->error : err.text));
}

static void on_bound(struct task *task, const struct kube_result *reply)
{
    /* A conflict may be with an earlier attempt of ours, and a lost reply may hide a success. */
    bool unclear = reply->status == 409 || (result_of(reply) == WRITE_UNSURE && !reply->not_sent);

    if (!unclear) {
        task_finish_by_reply(task, reply);
        return;
    }
    task->binding = (struct kube_result){
        .status = reply->status,
        .error = arena_text(&task->arena, reply->error),
    };
    task_send(task, (struct task_request){.method = "GET"}, on_pod_reread);
}

void start_bind(struct task *task)
{
    const struct action *action = &task->action;
    json_t *annotations = action->commit.id ? commit_annotation(&action->commit) : NULL;

    if (action->backfill.until) {
        json_t *others = annotations;

        annotations =
            annotation_of(MARK_BACKFILL, backfill_record_format(action->backfill, action->pod.uid));
        json_object_update_new(annotations, others);
    }
    json_t *metadata = metadata_with(task, annotations);

    json_object_set_new(metadata, "name", build_text(action->pod.name));

    struct task_request request = {
        .method = "POST",
        .subresource = "binding",
        .body = build_json("{s:s, s:s, s:o, s:{s:s, s:o}}", "apiVersion", "v1", "kind", "Binding",
                           "metadata", metadata, "target", "kind", "Node", "name",
                           build_text(action->node)),
        .spare_ms = SECOND_STEP_MS,
    };
    task_send(task, request, on_bound);
}

/* The status subresource takes annotations too, and cannot change the spec. */
static struct task_request status_patch(const struct task *task, const char *content_type,
                                        json_t *annotations, json_t *status)
{
    return (struct task_request){
        .method = "PATCH",
        .subresource = "status",
        .content_type = content_type,
        .body = build_json("{s:o, s:o*}", "metadata", metadata_with(task, annotations), "status",
                           status),
    };
}

void start_wake(struct task *task)
{
    const char *change = arena_printf(&task->arena, "%016" PRIx64, rng_next(&task->executor->rng));
    json_t *node = task->action.node ? build_text(task->action.node) : json_null();
    json_t *annotations = build_json("{s:s, s:O}", MARK_WAKE, change, MARK_NOMINATED_NODE, node);
    json_t *status = build_json("{s:o}", "nominatedNodeName", node);

    task_send(task, status_patch(task, KUBE_MERGE_PATCH, annotations, status),
              task_finish_by_reply);
}

void start_lift_gate(struct task *task)
{
    struct task_request request = {
        .method = "PATCH",
        .content_type = KUBE_STRATEGIC_PATCH,
        .body = build_json("{s:o, s:{s:[{s:s, s:s}]}}", "metadata", metadata_with(task, NULL),
                           "spec", "schedulingGates", "name", SCHEDULING_GATE, "$patch", "delete"),
    };

    task_send(task, request, task_finish_by_reply);
}

void start_amend(struct task *task)
{
    json_t *annotations = commit_annotation(&task->action.commit);

    task_send(task, status_patch(task, KUBE_MERGE_PATCH, annotations, NULL), task_finish_by_reply);
}

void start_block(struct task *task)
{
    json_t *annotations =
        annotation_of(MARK_BLOCKED, blocked_record_format(task->action.blocked_spec));

    task_send(task, status_patch(task, KUBE_MERGE_PATCH, annotations, NULL), task_finish_by_reply);
}

/* Only a strategic patch merges conditions by their type. */
static struct task_request disruption_patch(const struct task *task, bool disrupted,
                                            json_t *annotations)
{
    struct timestamp now = timestamp_format(time(NULL));
    json_t *status = build_json(
        "{s:[{s:s, s:s, s:s, s:o, s:s}]}", "conditions", "type", DISRUPTION_CONDITION, "status",
        disrupted ? "True" : "False", "reason", disrupted ? PREEMPTION_REASON : "EvictionCancelled",
        "message", build_text(task->action.text), "lastTransitionTime", now.text);

    return status_patch(task, KUBE_STRATEGIC_PATCH, annotations, status);
}

void start_mark(struct task *task)
{
    const struct eviction_record *record = &task->action.eviction;
    char *text = record->id ? eviction_record_format(record, task->action.pod.uid) : NULL;

    task_send(task, disruption_patch(task, record->id != 0, annotation_of(MARK_EVICTION, text)),
              task_finish_by_reply);
}

void start_delete(struct task *task)
{
    /* With no gracePeriodSeconds, the pod's own applies. */
    struct task_request request = {
        .method = "DELETE",
        .body = build_json("{s:s, s:s, s:{s:o}}", "apiVersion", "v1", "kind", "DeleteOptions",
                           "preconditions", "uid", build_text(task->action.pod.uid)),
    };

    task_send(task, request, task_finish_by_reply);
}

static void on_marked_disrupted(struct task *task, const struct kube_result *reply)
{
    /* Deleted without the condition, the pod would count against its Job's retries. */
    if (reply->error)
        task_finish_by_reply(task, reply);
    else
        start_delete(task);
}

void start_evict(struct task *task)
{
    struct task_request request = disruption_patch(task, true, NULL);

    request.spare_ms = SECOND_STEP_MS;
    task_send(task, request, on_marked_disrupted);
}
