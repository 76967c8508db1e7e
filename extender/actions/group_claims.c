/* Makes the ResourceClaims that a PodGroup's members share. Each template is read afresh, so Muster
 * keeps nothing of it. */
#include "extender/actions/task.h"
#include "pkg/json/build.h"
#include "pkg/json/path.h"

#define ENTRY_ANNOTATION "resource.kubernetes.io/pod-claim-name"

static json_t *claim_from(const json_t *template, const struct claim_entry *entry,
                          const struct object_ref *group)
{
    const struct collection *claims = collection_of(KIND_DEVICE_CLAIM);
    json_t *annotations = build_json("{so}", ENTRY_ANNOTATION, build_text(entry->name));
    json_t *owner = build_json("{ss ss so so sb}", "apiVersion", POD_GROUP_API_VERSION, "kind",
                               POD_GROUP_KIND, "name", build_text(group->name), "uid",
                               build_text(group->uid), "controller", true);

    json_object_update_missing(annotations, json_at(template, "spec.metadata.annotations"));
    return build_json("{ss ss s{so sO* so s[o]} sO*}", "apiVersion", claims->api_version, "kind",
                      claims->kind, "metadata", "name", build_text(entry->claim), "labels",
                      json_at(template, "spec.metadata.labels"), "annotations", annotations,
                      "ownerReferences", owner, "spec", json_at(template, "spec.spec"));
}

/* The scheduler judges one that exists, when the watch shows it. */
static void on_created(struct task *task, const struct kube_result *reply)
{
    struct claim_entries *left = &task->action.claims;

    left->items++;
    left->len--;
    if (reply->error && reply->status != 409)
        task_finish_by_reply(task, reply);
    else if (left->len > 0)
        start_make_claims(task);
    else
        task_finish(task, WRITE_DONE, NULL);
}

static void on_template_read(struct task *task, const struct kube_result *reply)
{
    const struct claim_entry *entry = task->action.claims.items;

    if (reply->status == 404) {
        task_finish(task, WRITE_REFUSED,
                    arena_printf(&task->arena, "%s %s does not exist", claim_templates.kind,
                                 entry->template));
        return;
    }
    if (reply->error) {
        task_finish_by_reply(task, reply);
        return;
    }
    json_t *template = json_loadb(reply->body.ptr, reply->body.len, 0, NULL);
    struct task_request request = {.method = "POST",
                                   .collection = collection_of(KIND_DEVICE_CLAIM),
                                   .body = claim_from(template, entry, &task->action.group)};

    json_decref(template);
    task_send(task, request, on_created);
}

void start_make_claims(struct task *task)
{
    struct task_request request = {.method = "GET",
                                   .collection = &claim_templates,
                                   .name = task->action.claims.items->template};

    task_send(task, request, on_template_read);
}
