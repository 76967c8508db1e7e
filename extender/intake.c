#include "extender/intake.h"

#include "extender/decode/budget.h"
#include "extender/decode/decoder.h"
#include "extender/decode/device_claim.h"
#include "extender/decode/devices.h"
#include "extender/decode/namespace.h"
#include "extender/decode/node.h"
#include "extender/decode/priority_class.h"
#include "extender/decode/storage.h"

typedef bool apply_fn(const struct intake *in, struct str json, bool deleted, struct error *err);

static bool apply_node(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct node_info node;
    bool readable = decode_node(json, in->arena, &node, err);

    /* What was known of a node that has become unreadable is only a guess. */
    if (readable && !deleted)
        scheduler_put_node(in->scheduler, &node);
    else if (node.name)
        scheduler_remove_node(in->scheduler, node.name);
    return readable;
}

static bool apply_pod(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct pod_info pod;

    if (!decode_pod(json, in->pods, in->arena, &pod, err))
        return false;
    scheduler_put_pod(in->scheduler, &pod);
    if (deleted)
        scheduler_remove_pod(in->scheduler, pod.uid);
    parts_apply_pod(in->parts, in->scheduler, &pod, deleted);
    return true;
}

/* It may have been a group until now. */
static void decline_group(const struct intake *in, const struct dialect *dialect, struct str json)
{
    struct object_ref ref = {
        .namespace = scan_unescaped(metadata_find_string(json, "namespace"), in->arena),
        .name = scan_unescaped(metadata_find_string(json, "name"), in->arena),
        .uid = scan_unescaped(metadata_find_string(json, "uid"), in->arena),
        .kind = dialect->group_kind,
    };

    scheduler_remove_group(in->scheduler, &ref);
}

static bool apply_group(const struct intake *in, const struct dialect *dialect, struct str json,
                        bool deleted, struct error *err)
{
    struct group_info group;

    if (dialect_declines(dialect, json)) {
        decline_group(in, dialect, json);
        return true;
    }
    if (!dialect->decode(json, in->arena, &group, err))
        return false;
    drop_ignored_resources(in->pods, in->arena, &group.terms);
    if (deleted)
        scheduler_remove_group(in->scheduler, &(struct object_ref){group.namespace, group.name,
                                                                   group.uid, group.kind});
    else
        scheduler_put_group(in->scheduler, &group);
    return true;
}

static bool apply_budget(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct budget_info budget;
    bool readable = decode_budget(json, in->arena, &budget, err);

    if (budget.name && deleted)
        scheduler_remove_budget(in->scheduler, budget.namespace, budget.name);
    else if (budget.name)
        scheduler_put_budget(in->scheduler, &budget);
    return readable;
}

static bool apply_priority_class(const struct intake *in, struct str json, bool deleted,
                                 struct error *err)
{
    struct priority_class_info info;
    bool readable = decode_priority_class(json, in->arena, &info, err);

    if (readable && !deleted)
        scheduler_put_priority_class(in->scheduler, &info);
    else if (info.name)
        scheduler_remove_priority_class(in->scheduler, info.name);
    return readable;
}

/* Whether the object is to be put. If it is not, any earlier version is removed. Device classes,
 * taint rules and device claims stay even if unreadable, with what could be read of them. */
static bool stays(const struct intake *in, enum object_kind kind, const char *namespace,
                  const char *name, bool usable)
{
    if (name && !usable)
        scheduler_remove_object(in->scheduler, kind, namespace, name);
    return name && usable;
}

static bool apply_namespace(const struct intake *in, struct str json, bool deleted,
                            struct error *err)
{
    struct namespace_info info;
    bool readable = decode_namespace(json, in->arena, &info, err);

    if (stays(in, KIND_NAMESPACE, NULL, info.name, readable && !deleted))
        scheduler_put_namespace(in->scheduler, &info);
    return readable;
}

static bool apply_claim(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct claim_info info;
    bool readable = decode_claim(json, in->arena, &info, err);

    if (stays(in, KIND_CLAIM, info.namespace, info.name, readable && !deleted))
        scheduler_put_claim(in->scheduler, &info);
    return readable;
}

static bool apply_volume(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct volume_info info;
    bool readable = decode_volume(json, in->arena, &info, err);

    if (stays(in, KIND_VOLUME, NULL, info.name, readable && !deleted))
        scheduler_put_volume(in->scheduler, &info);
    return readable;
}

static bool apply_storage_class(const struct intake *in, struct str json, bool deleted,
                                struct error *err)
{
    struct storage_class_info info;
    bool readable = decode_storage_class(json, in->arena, &info, err);

    if (stays(in, KIND_STORAGE_CLASS, NULL, info.name, readable && !deleted))
        scheduler_put_storage_class(in->scheduler, &info);
    return readable;
}

static bool apply_storage_driver(const struct intake *in, struct str json, bool deleted,
                                 struct error *err)
{
    struct storage_driver_info info;
    bool readable = decode_storage_driver(json, in->arena, &info, err);

    if (stays(in, KIND_STORAGE_DRIVER, NULL, info.name, readable && !deleted))
        scheduler_put_storage_driver(in->scheduler, &info);
    return readable;
}

static bool apply_device_class(const struct intake *in, struct str json, bool deleted,
                               struct error *err)
{
    struct device_class_info info;
    bool readable = decode_device_class(json, in->arena, &info, err);

    if (stays(in, KIND_DEVICE_CLASS, NULL, info.name, !deleted))
        scheduler_put_device_class(in->scheduler, &info);
    return readable;
}

static bool apply_slice(const struct intake *in, struct str json, bool deleted, struct error *err)
{
    struct slice_info info;
    bool readable = decode_slice(json, in->arena, &info, err);

    if (stays(in, KIND_SLICE, NULL, info.name, readable && !deleted))
        scheduler_put_slice(in->scheduler, &info);
    return readable;
}

static bool apply_taint_rule(const struct intake *in, struct str json, bool deleted,
                             struct error *err)
{
    struct taint_rule_info info;
    bool readable = decode_taint_rule(json, in->arena, &info, err);

    if (stays(in, KIND_TAINT_RULE, NULL, info.name, !deleted))
        scheduler_put_taint_rule(in->scheduler, &info);
    return readable;
}

static bool apply_device_claim(const struct intake *in, struct str json, bool deleted,
                               struct error *err)
{
    struct device_claim_info info;
    bool readable = decode_device_claim(json, in->arena, &info, err);

    if (stays(in, KIND_DEVICE_CLAIM, info.namespace, info.name, !deleted))
        scheduler_put_device_claim(in->scheduler, &info);
    return readable;
}

bool intake_apply(const struct intake *intake, size_t feed, struct str json, bool deleted,
                  struct error *err)
{
    static apply_fn *const appliers[KIND_COUNT] = {
        [KIND_NODE] = apply_node,
        [KIND_POD] = apply_pod,
        [KIND_BUDGET] = apply_budget,
        [KIND_PRIORITY_CLASS] = apply_priority_class,
        [KIND_DEVICE_CLASS] = apply_device_class,
        [KIND_SLICE] = apply_slice,
        [KIND_TAINT_RULE] = apply_taint_rule,
        [KIND_DEVICE_CLAIM] = apply_device_claim,
        [KIND_NAMESPACE] = apply_namespace,
        [KIND_CLAIM] = apply_claim,
        [KIND_VOLUME] = apply_volume,
        [KIND_STORAGE_CLASS] = apply_storage_class,
        [KIND_STORAGE_DRIVER] = apply_storage_driver,
    };
    const struct dialect *dialect = collection_of(feed)->dialect;

    if (dialect && dialect->decode_part)
        return parts_apply_object(intake->parts, intake->scheduler, feed, json, deleted, err);
    if (dialect)
        return apply_group(intake, dialect, json, deleted, err);
    return appliers[feed_object_kind(feed)](intake, json, deleted, err);
}
