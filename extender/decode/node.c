#include "extender/decode/node.h"

#include "extender/decode/constraints.h"
#include "extender/decode/resources.h"
#include "pkg/base/alloc.h"

static bool says_unreachable(const struct taint *taint)
{
    return text_equal(taint->key, "node.kubernetes.io/unreachable") ||
           text_equal(taint->key, "node.kubernetes.io/not-ready");
}

static void decode_taints(struct decoder *d, struct node_info *node)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct taint taint = decode_taint(d);

        node->unreachable |= says_unreachable(&taint);
        /* kube-scheduler ignores a taint whose effect it does not know. */
        if (taint.effect != EFFECT_ANY)
            DECODER_APPEND(d, node->taints, node->n_taints, taint);
    }
}

static void decode_spec(struct decoder *d, struct node_info *node)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "unschedulable"))
            node->unschedulable = scan_bool(&d->scan);
        else if (str_is(m.key, "taints"))
            decode_taints(d, node);
    }
}

static bool says_maintenance(const struct condition *condition)
{
    static const char *const types[] = {
        "DrainInProgress",
        "Drained",
        "MaintenancePlanned",
        "MaintenanceInProgress",
        "GracefulNodeShutdownInProgress",
    };

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_is(condition->type, types[i]))
            return str_is(condition->status, "True");
    return false;
}

static void decode_conditions(struct decoder *d, struct node_info *node)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct condition condition = decode_condition(&d->scan);

        node->unreachable |= str_is(condition.type, "Ready") && !str_is(condition.status, "True");
        node->in_maintenance |= says_maintenance(&condition);
    }
}

static void decode_status(struct decoder *d, struct node_info *node)
{
    struct resources allocatable = {0};
    struct texts features = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "allocatable"))
            decode_resources(d, &allocatable);
        else if (str_is(m.key, "conditions"))
            decode_conditions(d, node);
        else if (str_is(m.key, "declaredFeatures"))
            features = decode_texts(d);
    }
    node->features = features.items;
    node->n_features = features.len;
    node->allocatable = resources_to_amounts(d, &allocatable, true, &node->n_allocatable);
}

bool decode_node(struct str json, struct arena *arena, struct node_info *node, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct node_info info = {0};

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            decode_spec(&d, &info);
        else if (str_is(m.key, "status"))
            decode_status(&d, &info);
    }
    *node = (struct node_info){.name = meta.name};
    if (!decoder_end_named(&d, &meta, err))
        return false;
    info.name = meta.name;
    info.labels = text_map_labels(meta.labels, arena, &info.n_labels);
    *node = info;
    return true;
}
