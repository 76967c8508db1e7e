/* Nodes, groups and lists. Pods are in tracker_pods.c. */
#include "scheduler/gang/tracker.h"

#include "scheduler/gang/age.h"
#include "scheduler/gang/devices.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/lookups.h"
#include "scheduler/gang/policies.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/succession.h"
#include "scheduler/gang/terms.h"
#include "scheduler/gang/tree.h"
#include "scheduler/reserve/reservation.h"

void scheduler_put_node(struct scheduler *s, const struct node_info *info)
{
    bool features_counted = s->cluster.n_declaring > 0;
    struct node *changed = cluster_put_node(&s->cluster, info);

    if (changed)
        ledger_check_node(s, changed);
    devices_check_nodes(s);
    /* The first node that declares a feature closes the others to the pods that need one. */
    if (!features_counted && s->cluster.n_declaring > 0)
        VEC_EACH (node, &s->cluster.nodes)
            if (*node)
                ledger_check_node(s, *node);
}

static void remove_node(struct scheduler *s, struct node *node)
{
    reservation_leave_node(s, node);
    cluster_close_node(&s->cluster, node);
    if (list_is_empty(&node->holds))
        cluster_collect_node(&s->cluster, node);
    else
        ledger_check_node(s, node);
    devices_check_nodes(s);
}

void scheduler_remove_node(struct scheduler *s, const char *name)
{
    struct node *node = cluster_find_node(&s->cluster, str_of(name));

    if (node)
        remove_node(s, node);
}

static void object_changed(struct scheduler *s, struct gang *gang)
{
    gang->object.changed_serial = ++s->serial;
    gang->wait.rest_until = 0;
    /* Its members may have become victims that a preemptor can take. */
    s->cluster.openings += gang->census.running > 0;
    EACH_IN_SUBTREE (group, gang)
        gang_changed(s, group);
}

/* Returns whether anything differed. */
static bool set_surroundings(struct scheduler *s, struct gang *gang, const struct group_info *info)
{
    struct gang *parent = text_is_empty(info->parent) ? NULL : succession_parent(s, info);
    bool changed = (parent || gang->object.names_parent) && tree_name_parent(s, gang, parent);

    gang->object.names_parent = parent != NULL;
    replace_text(&gang->object.parent_uid, info->parent_uid);
    changed |= terms_set(s, &gang->object.terms, &info->terms);
    changed |= member_set_text(s, &gang->object.topology.required, info->topology.required);
    changed |= member_set_text(s, &gang->object.topology.preferred, info->topology.preferred);
    /* The census borrows them. */
    if (changed) {
        gang->census.topology = gang->object.topology;
        gang->census.terms = (struct terms_info){0};
    }
    return changed;
}

void tracker_set_object(struct scheduler *s, struct gang *gang, const struct group_info *info)
{
    struct group_object *object = &gang->object;
    bool is_new = !text_equal(object->uid, info->uid);

    /* While we write the status, the watch shows it late; otherwise it is someone else's news. */
    if (is_new || !s->active || !gang->census.ours)
        report_adopt(gang, &info->status, is_new);
    if (is_new || !s->active)
        age_adopt(s, gang, info);
    /* A fresh read may have overtaken the watch. */
    if (!is_new && info->generation < object->generation)
        return;
    object->generation = info->generation;
    object->created_at = info->created_at;
    object->made = info->made;
    object->shows_prospects = info->shows_prospects;
    s->forecasts.wanted |= info->shows_prospects;
    s->forecasts.any_runtime |= info->terms.max_runtime_seconds > 0;
    gang->tree.composite |= info->composite;
    bool claims_differ = is_new || object->claims.len != info->claims.len;

    if (claims_differ) {
        arena_release(&object->storage);
        object->claims = info->claims;
        claim_entries_keep(&object->claims, &object->storage);
    }
    if (!set_surroundings(s, gang, info) && !claims_differ &&
        object->min_count == info->min_count && object->disruption_mode == info->disruption_mode &&
        text_equal(object->problem, info->problem) &&
        text_equal(object->priority_class, info->priority_class) &&
        object->never_preempts == info->never_preempts)
        return;
    replace_text(&object->uid, info->uid);
    replace_text(&object->problem, text_is_empty(info->problem) ? NULL : info->problem);
    replace_text(&object->priority_class,
                 text_is_empty(info->priority_class) ? NULL : info->priority_class);
    object->never_preempts = info->never_preempts;
    object->min_count = info->min_count;
    object->disruption_mode = info->disruption_mode;
    object->listed &= !is_new;
    if (is_new && gang->tree.composite)
        succession_sort_children(s, gang);
    object_changed(s, gang);
}

void tracker_clear_object(struct scheduler *s, struct gang *gang)
{
    set_surroundings(s, gang, &(struct group_info){0});
    arena_release(&gang->object.storage);
    free(gang->object.uid);
    free(gang->object.problem);
    free(gang->object.priority_class);
    gang->object = (struct group_object){0};
    object_changed(s, gang);
}

void scheduler_put_group(struct scheduler *s, const struct group_info *info)
{
    if (info->only_for && !tracker_owns(s, info->only_for)) {
        scheduler_remove_group(
            s, &(struct object_ref){info->namespace, info->name, info->uid, info->kind});
        return;
    }
    struct gang *gang = gang_get(s, info->namespace, info->kind, info->name);

    tracker_set_object(s, gang, info);
    gang->object.listed = true;
}

void scheduler_remove_group(struct scheduler *s, const struct object_ref *group)
{
    struct gang *gang = gang_find(s, group);

    if (gang && gang->object.uid && text_equal(gang->object.uid, group->uid))
        tracker_clear_object(s, gang);
}

void scheduler_begin_list(struct scheduler *s, enum object_kind kind, const char *group_kind)
{
    if (kind == KIND_NODE) {
        MAP_EACH (node, &s->cluster.nodes_by_name, struct node)
            node->listed = false;
    } else if (kind == KIND_POD) {
        MAP_EACH (pod, &s->cluster.pods, struct pod)
            pod->listed = false;
    } else if (kind == KIND_BUDGET) {
        MAP_EACH (budget, &s->budgets.by_key, struct budget)
            budget->listed = false;
    } else if (kind == KIND_PRIORITY_CLASS) {
        MAP_EACH (class, &s->classes, struct priority_class)
            class->listed = false;
    } else if (kind == KIND_GROUP) {
        MAP_EACH (gang, &s->named_gangs, struct gang)
            gang->object.listed &= !text_equal(gang->kind, group_kind);
    } else if (kind_is_of_devices(kind)) {
        devices_begin_list(s, kind);
    } else {
        EACH_ENTRY (entry, &s->cluster.catalog, kind)
            entry->listed = false;
    }
}

static void sweep_pods(struct scheduler *s)
{
    VEC(struct pod *) gone = {0};

    /* A pod that only a call has shown may be newer than the list. */
    MAP_EACH (pod, &s->cluster.pods, struct pod)
        if (!pod->listed && (!pod->member || pod->member->confirmed))
            VEC_PUSH(&gone, pod);
    VEC_EACH (pod, &gone)
        tracker_remove_pod(s, *pod);
    VEC_RELEASE(&gone);
}

void scheduler_end_list(struct scheduler *s, enum object_kind kind, const char *group_kind)
{
    if (kind == KIND_NODE) {
        VEC_EACH (node, &s->cluster.nodes)
            if (*node && (*node)->present && !(*node)->listed)
                remove_node(s, *node);
    } else if (kind == KIND_POD) {
        sweep_pods(s);
    } else if (kind == KIND_BUDGET) {
        budgets_sweep(&s->budgets);
    } else if (kind == KIND_PRIORITY_CLASS) {
        policies_sweep_classes(s);
    } else if (kind == KIND_GROUP) {
        LIST_EACH (gang, &s->gangs, struct gang, in_all)
            if (gang->object.uid && !gang->object.listed && text_equal(gang->kind, group_kind))
                tracker_clear_object(s, gang);
    } else if (kind_is_of_devices(kind)) {
        devices_end_list(s, kind);
    } else {
        catalog_sweep(&s->cluster.catalog, kind);
        lookups_changed(s, kind);
    }
}
