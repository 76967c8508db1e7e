/* Makes the groups of a Workload's template, parents first, and deletes one. The pod and the
 * Workload are read afresh, so Muster keeps nothing of either. */
#include "extender/actions/task.h"
#include "extender/dialect/template.h"
#include "pkg/json/build.h"

static const struct collection workloads = {POD_GROUP_API_PATH, POD_GROUP_API_VERSION,
                                            WORKLOAD_KIND, .resource = WORKLOAD_RESOURCE};

static void on_created(struct task *task, const struct kube_result *reply);

static void create_next(struct task *task)
{
    json_t *group = json_incref(json_array_get(task->groups, 0));

    json_array_remove(task->groups, 0);
    struct task_request request = {
        .method = "POST",
        .collection = collection_of(json_array_size(task->groups) ? FEED_COMPOSITES : KIND_GROUP),
        .body = group,
    };
    task_send(task, request, on_created);
}

/* One that exists is used as it is, whoever made it. */
static void on_created(struct task *task, const struct kube_result *reply)
{
    if (reply->status == 404)
        task_finish(task, WRITE_REFUSED, "a CRD of Muster's is not installed");
    else if (reply->error && reply->status != 409)
        task_finish_by_reply(task, reply);
    else if (json_array_size(task->groups) > 0)
        create_next(task);
    else
        task_finish(task, WRITE_DONE, NULL);
}

static void on_workload_read(struct task *task, const struct kube_result *reply)
{
    struct error err;

    if (reply->error && reply->status != 404) {
        task_finish_by_reply(task, reply);
        return;
    }
    json_t *workload = reply->error ? NULL : json_loadb(reply->body.ptr, reply->body.len, 0, NULL);

    if (!reply->error && !workload) {
        task_finish(task, WRITE_REFUSED, "the API server's Workload is not valid JSON");
        return;
    }
    task->groups = template_groups(workload, &task->link, &task->arena, &err);
    json_decref(workload);
    if (task->groups)
        create_next(task);
    else
        task_finish(task, WRITE_REFUSED, err.text);
}

static bool still_asks(struct task *task, struct str pod)
{
    struct decoder d = decoder_begin(scan_find(pod, "metadata"), &task->arena);
    struct metadata meta = {0};

    decode_metadata(&d, &meta);
    return text_equal(meta.uid, task->action.pod.uid) &&
           template_link_read(&d, &meta, &task->link) &&
           text_equal(template_link_group(&task->link, &task->arena), task->action.group.name);
}

static void on_pod_read(struct task *task, const struct kube_result *reply)
{
    if (reply->error)
        task_finish_by_reply(task, reply);
    else if (!still_asks(task, reply->body))
        task_finish(task, WRITE_GONE, "the pod no longer asks for the group");
    else
        task_send(task,
                  (struct task_request){
                      .method = "GET", .collection = &workloads, .name = task->link.workload},
                  on_workload_read);
}

void start_make_group(struct task *task)
{
    task_send(task, (struct task_request){.method = "GET"}, on_pod_read);
}

void start_delete_group(struct task *task)
{
    struct task_request request = {
        .method = "DELETE",
        .body = build_json("{s{so}}", "preconditions", "uid", build_text(task->action.group.uid)),
    };

    task_send(task, request, task_finish_by_reply);
}
