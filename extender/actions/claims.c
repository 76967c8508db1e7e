/* Releases a ResourceClaim that a failed start has left allocated.
 *
 * kube-scheduler writes to a claim before it binds a pod with it. So if no pod is bound, and after
 * that the claim is found unchanged, none can be about to use it. */
#include "extender/actions/task.h"
#include "extender/decode/decoder.h"
#include "extender/decode/device_claim.h"
#include "pkg/json/build.h"

/* The claim is free by now. A finalizer that stays is removed when the claim is deleted. */
static void on_finalizer_removed(struct task *task, const struct kube_result *reply)
{
    task_finish(task, WRITE_DONE, reply->status == 404 ? NULL : reply->error);
}

static void on_cleared(struct task *task, const struct kube_result *reply)
{
    if (reply->error) {
        task_finish(task, reply->status == 409 ? WRITE_GONE : result_of(reply), reply->error);
        return;
    }
    struct task_request request = {
        .method = "PATCH",
        .content_type = KUBE_STRATEGIC_PATCH,
        .body = build_json("{s{sos[s]}}", "metadata", "resourceVersion",
                           build_str(metadata_find_string(reply->body, "resourceVersion")),
                           "$deleteFromPrimitiveList/finalizers", CLAIM_FINALIZER),
    };

    task->executor->telemetry->released_claims++;
    task_send(task, request, on_finalizer_removed);
}

static void clear_allocation(struct task *task)
{
    struct task_request request = {
        .method = "PATCH",
        .subresource = "status",
        .content_type = KUBE_MERGE_PATCH,
        .body =
            build_json("{s{soso}s{snsnsn}}", "metadata", "uid", build_text(task->action.claim.uid),
                       "resourceVersion", build_text(task->action.text), "status", "allocation",
                       "reservedFor", "devices"),
    };

    task_send(task, request, on_cleared);
}

static void on_pod_read(struct task *task, const struct kube_result *reply)
{
    struct pod_info pod = {0};
    struct error err;

    if (reply->error && reply->status != 404)
        task_finish_by_reply(task, reply);
    else if (!reply->error &&
             !decode_pod(reply->body, &(struct pod_decode_options){0}, &task->arena, &pod, &err))
        task_finish(task, WRITE_UNSURE, err.text);
    else if (!reply->error && pod.phase == POD_ACTIVE &&
             (task->action.once_ended || !text_is_empty(pod.node)))
        task_finish(task, WRITE_GONE, "a pod that names it may be using it");
    else
        start_release_claim(task);
}

void start_release_claim(struct task *task)
{
    struct action *action = &task->action;

    if (action->n_pods == 0) {
        clear_allocation(task);
        return;
    }
    struct task_request request = {.method = "GET",
                                   .collection = collection_of(KIND_POD),
                                   .name = action->pods[--action->n_pods].name};

    task_send(task, request, on_pod_read);
}
