#include "extender/ask/unmade.h"

#include "extender/dialect/pod_group.h"
#include "extender/dialect/template.h"
#include "pkg/json/path.h"
#include "scheduler/inspect.h"

void unmade_note_pod(struct unmade *unmade, struct snapshot *snapshot, struct str pod,
                     struct arena *scratch)
{
    if (!memmem(pod.ptr, pod.len, TEMPLATE_LABEL, strlen(TEMPLATE_LABEL)))
        return;
    struct decoder d = decoder_begin(scan_find(pod, "metadata"), scratch);
    struct arena *arena = &snapshot->arena;
    struct metadata meta = {0};
    struct template_link link;

    decode_metadata(&d, &meta);
    if (!meta.namespace || !template_link_read(&d, &meta, &link))
        return;
    const char *name = template_link_group(&link, scratch);
    const char *key = arena_printf(scratch, "%s/%s", meta.namespace, name);

    if (json_object_get(unmade->seen, key))
        return;
    unmade->seen = unmade->seen ? unmade->seen : json_object();
    json_object_set_new_nocheck(unmade->seen, key, json_true());
    struct unmade_group group = {
        {.namespace = arena_text(arena, meta.namespace), .name = arena_text(arena, name)},
        {arena_text(arena, link.workload), arena_text(arena, link.template), "", ""},
    };
    VEC_PUSH(&unmade->groups, group);
}

static const json_t *find_workload(const json_t *workloads, const struct unmade_group *group)
{
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        const json_t *workload = json_array_get(workloads, i);

        if (text_equal(json_text_at(workload, "metadata.name"), group->link.workload) &&
            text_equal(json_text_at(workload, "metadata.namespace"), group->ref.namespace))
            return workload;
    }
    return NULL;
}

/* The caller owns the result, which is NULL if they cannot be listed. */
static json_t *list_workloads(struct session *session)
{
    json_t *workloads = NULL;
    struct error ignored;
    int status =
        session_list_json(session, POD_GROUP_API_PATH "/" WORKLOAD_RESOURCE, &workloads, &ignored);

    return status == 404 ? json_array() : workloads;
}

void unmade_explain(const struct unmade *unmade, struct snapshot *snapshot)
{
    json_t *workloads = NULL;

    VEC_EACH (group, &unmade->groups) {
        struct group_info named = {.namespace = group->ref.namespace, .name = group->ref.name};
        struct error err;

        if (inspect_group_uid(snapshot->scheduler, &named))
            continue;
        workloads = workloads ? workloads : list_workloads(snapshot->session);
        if (!workloads)
            return;
        json_t *made =
            template_groups(find_workload(workloads, group), &group->link, &snapshot->arena, &err);

        if (!made)
            scheduler_group_written(snapshot->scheduler, &group->ref, WRITE_REFUSED, err.text);
        json_decref(made);
    }
    json_decref(workloads);
}

void unmade_release(struct unmade *unmade)
{
    VEC_RELEASE(&unmade->groups);
    json_decref(unmade->seen);
}
