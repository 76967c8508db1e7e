#include "extender/decode/pod.h"

#include "extender/collections.h"
#include "extender/decode/constraints.h"
#include "extender/decode/pod_claims.h"
#include "extender/decode/resources.h"
#include "extender/dialect/annotations.h"
#include "extender/dialect/membership.h"
#include "extender/dialect/terms.h"
#include "extender/marks.h"
#include "pkg/kube/timestamp.h"
#include "pkg/kube/watch.h"

#define CHECKPOINT_ANNOTATION "muster.dev/last-checkpoint"
#define MIRROR_ANNOTATION "kubernetes.io/config.mirror"

/* What is gathered in the one pass, to be put together at its end. */
struct pod_parts {
    struct pod_info info;
    struct metadata meta;
    struct pod_clues clues;
    struct pod_resources resources;
    struct constraints constraints;
    struct pod_claims claims;
};

static bool has_extended_resource(const struct resources *list)
{
    for (size_t i = 0; i < list->len; i++)
        if (list->items[i].quantity.nanos > 0 && strchr(list->items[i].name.ptr, '/'))
            return true;
    return false;
}

static void decode_container(struct decoder *d, enum container_role role, struct pod_parts *pod)
{
    struct container container = {.role = role};
    struct shape_info *shape = &pod->constraints.shape;
    size_t n_earlier_ports = shape->n_ports;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            container.name = scan_string(&d->scan);
        else if (str_is(m.key, "resources"))
            decode_requests(d, &container.requests);
        else if (str_is(m.key, "ports"))
            decode_host_ports(d, &pod->constraints);
        else if (role == CONTAINER_INIT && str_is(m.key, "restartPolicy") &&
                 str_is(scan_string(&d->scan), "Always"))
            container.role = CONTAINER_SIDECAR;
        else
            decode_container_feature(d, m.key, &pod->constraints.features);
    }
    if (container.role == CONTAINER_INIT) {
        shape->n_ports = n_earlier_ports;
        pod->info.init_asks_extended |= has_extended_resource(&container.requests);
    }
    DECODER_APPEND(d, pod->resources.containers, pod->resources.n_containers, container);
}

static void decode_containers(struct decoder *d, enum container_role role, struct pod_parts *pod)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        decode_container(d, role, pod);
}

static void decode_gates(struct decoder *d, struct pod_info *info)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        bool is_ours = str_is(scan_find_string(scan_raw(&d->scan), "name"), SCHEDULING_GATE);

        info->behind_gate |= is_ours;
        info->gated |= !is_ours;
    }
}

static void decode_spec(struct decoder *d, struct pod_parts *pod)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "containers"))
            decode_containers(d, CONTAINER_MAIN, pod);
        else if (str_is(m.key, "initContainers"))
            decode_containers(d, CONTAINER_INIT, pod);
        else if (str_is(m.key, "resources"))
            decode_requests(d, &pod->resources.pod_level);
        else if (str_is(m.key, "overhead"))
            decode_resources(d, &pod->resources.overhead);
        else if (str_is(m.key, "nodeName"))
            pod->info.node = decode_text(d);
        else if (str_is(m.key, "schedulerName"))
            pod->info.scheduler_name = decode_text(d);
        else if (str_is(m.key, "priority"))
            pod->info.priority = decode_int32(d);
        else if (str_is(m.key, "activeDeadlineSeconds"))
            limit_runtime(&pod->info.max_runtime_seconds, scan_integer(&d->scan));
        else if (str_is(m.key, "preemptionPolicy"))
            pod->info.never_preempts = decode_never_preempts(d);
        else if (str_is(m.key, "resourceClaims"))
            pod->claims.wanted = decode_claim_entries(d);
        else if (str_is(m.key, "schedulingGates"))
            decode_gates(d, &pod->info);
        else if (str_is(m.key, "schedulingGroup") && scan_peek(&d->scan) != SCAN_NULL)
            pod->clues.scheduling_group = scan_raw(&d->scan);
        else if (str_is(m.key, "workloadRef") && scan_peek(&d->scan) != SCAN_NULL)
            pod->clues.workload_ref = scan_raw(&d->scan);
        else
            decode_constraint(d, m.key, &pod->constraints);
    }
}

/* Reads the member `key` of a pod's or a container's status, if it is about resources. */
static void decode_grant(struct decoder *d, struct str key, struct granted *grant)
{
    if (str_is(key, "resources")) {
        grant->reported = scan_peek(&d->scan) != SCAN_NULL;
        decode_requests(d, &grant->resources);
    } else if (str_is(key, "allocatedResources")) {
        decode_resources(d, &grant->resources);
    }
}

static void decode_container_state(struct decoder *d, struct pod_info *info)
{
    for (struct scan_loop state = scan_object(&d->scan); scan_next(&state);) {
        if (!str_is(state.key, "terminated"))
            continue;
        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            int64_t finished_at = str_is(m.key, "finishedAt") ? decode_time(d) : 0;

            if (finished_at > info->finished_at)
                info->finished_at = finished_at;
        }
    }
}

static void decode_container_statuses(struct decoder *d, struct pod_parts *pod)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct granted grant = {0};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, "name"))
                grant.container = scan_string(&d->scan);
            else if (str_is(m.key, "state"))
                decode_container_state(d, &pod->info);
            else
                decode_grant(d, m.key, &grant);
        }
        if (grant.reported)
            DECODER_APPEND(d, pod->resources.grants, pod->resources.n_grants, grant);
    }
}

static void decode_conditions(struct decoder *d, struct pod_parts *pod)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct condition condition = decode_condition(&d->scan);

        if (str_is(condition.type, "PodScheduled")) {
            pod->info.unschedulable =
                str_is(condition.status, "False") && !str_is(condition.reason, "SchedulingGated");
        } else if (str_is(condition.type, "PodResizePending")) {
            pod->resources.resize_infeasible = str_is(condition.reason, "Infeasible");
        } else if (str_is(condition.type, DISRUPTION_CONDITION)) {
            pod->info.disrupted = str_is(condition.status, "True");
            pod->info.preempted =
                pod->info.disrupted && str_is(condition.reason, PREEMPTION_REASON);
        }
    }
}

static enum pod_phase decode_phase(struct decoder *d)
{
    struct str phase = scan_string(&d->scan);

    if (str_is(phase, "Succeeded"))
        return POD_SUCCEEDED;
    return str_is(phase, "Failed") ? POD_FAILED : POD_ACTIVE;
}

static void decode_status(struct decoder *d, struct pod_parts *pod)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "phase"))
            pod->info.phase = decode_phase(d);
        else if (str_is(m.key, "conditions"))
            decode_conditions(d, pod);
        else if (str_is(m.key, "startTime"))
            pod->info.started_at = decode_time(d);
        else if (str_is(m.key, "nominatedNodeName"))
            pod->info.nominated_node = decode_text(d);
        else if (str_is(m.key, "containerStatuses") || str_is(m.key, "initContainerStatuses"))
            decode_container_statuses(d, pod);
        else if (!decode_claim_status(d, m.key, &pod->claims))
            decode_grant(d, m.key, &pod->resources.pod_level_grant);
    }
}

static bool is_ignored(const struct pod_decode_options *options, const char *resource)
{
    for (size_t i = 0; i < options->n_ignored_resources; i++)
        if (text_equal(options->ignored_resources[i], resource))
            return true;
    return false;
}

void drop_ignored_resources(const struct pod_decode_options *options, struct arena *arena,
                            struct terms_info *terms)
{
    if (options->n_ignored_resources == 0 || terms->n_min_resources == 0)
        return;
    struct amount *kept = arena_array(arena, terms->n_min_resources, sizeof *kept);
    size_t n_kept = 0;

    for (size_t i = 0; i < terms->n_min_resources; i++)
        if (!is_ignored(options, terms->min_resources[i].resource))
            kept[n_kept++] = terms->min_resources[i];
    terms->min_resources = kept;
    terms->n_min_resources = n_kept;
}

static void set_requests(struct decoder *d, struct pod_parts *pod,
                         const struct pod_decode_options *options)
{
    struct shape_info *shape = &pod->info.shape;
    struct resources total = effective_request(d, &pod->resources, !text_is_empty(pod->info.node));
    size_t n_amounts = 0;
    struct amount *amounts = resources_to_amounts(d, &total, false, &n_amounts);

    for (size_t i = 0; i < n_amounts; i++)
        if (!is_ignored(options, amounts[i].resource))
            amounts[shape->n_requests++] = amounts[i];
    shape->requests = amounts;
}

/* Deleting such a pod frees nothing: it comes back on the same node. */
static bool is_immune(const struct metadata *meta, struct arena *arena)
{
    return str_is(meta->controller_kind, "DaemonSet") || str_is(meta->controller_kind, "Node") ||
           text_map_get(meta->annotations, MIRROR_ANNOTATION, arena);
}

/* Such a controller restarts its pods for ever. */
static bool is_endless(const struct metadata *meta)
{
    return str_is(meta->controller_kind, "ReplicaSet") ||
           str_is(meta->controller_kind, "StatefulSet") ||
           str_is(meta->controller_kind, "ReplicationController");
}

static int64_t last_checkpoint(const struct metadata *meta, struct arena *arena)
{
    const char *text = text_map_get(meta->annotations, CHECKPOINT_ANNOTATION, arena);
    int64_t seconds = 0;

    return text && timestamp_parse(str_of(text), &seconds) && seconds > 0 ? seconds : 0;
}

static void apply_metadata(const struct metadata *meta, struct arena *arena, struct pod_info *info)
{
    info->uid = meta->uid;
    info->namespace = meta->namespace;
    info->name = meta->name;
    info->created_at = meta->created_at;
    info->terminating = meta->terminating;
    info->grace_ends_at = meta->deleted_at;
    info->labels = text_map_labels(meta->labels, arena, &info->n_labels);
    info->immune = is_immune(meta, arena);
    info->endless = is_endless(meta);
    info->checkpoint_at = last_checkpoint(meta, arena);
}

static void check_optional_dialect(struct decoder *d, struct dialect_names disabled,
                                   struct pod_info *info)
{
    size_t feed = info->group_kind ? feed_of_group(info->group_kind) : FEED_COUNT;

    /* Its group's object may exist unseen. A minimum would make the group known without it. */
    if (feed < FEED_COUNT && collection_of(feed)->optional && info->min_count) {
        info->min_count = 0;
        terms_ignore(d, &info->terms,
                     "the pods' annotation %s (their group's object has the minimum)",
                     MIN_COUNT_ANNOTATION);
    }
    if (feed_is_disabled(feed, disabled))
        decoder_complain(d, "its group is one of %s, and %s", collection_name(collection_of(feed)),
                         disabled_cause(feed, d->arena));
}

bool decode_pod(struct str json, const struct pod_decode_options *options, struct arena *arena,
                struct pod_info *pod, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct pod_parts parts = {.clues.meta = &parts.meta};
    struct pod_info *info = &parts.info;

    /* Reading copies an annotation each time that it is looked up. */
    if (json.len > KUBE_LARGEST_OBJECT_BYTES)
        return error_set(err, "it is larger than the limit of %d bytes", KUBE_LARGEST_OBJECT_BYTES);
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &parts.meta);) {
        if (str_is(m.key, "spec"))
            decode_spec(&d, &parts);
        else if (str_is(m.key, "status"))
            decode_status(&d, &parts);
    }
    apply_metadata(&parts.meta, arena, info);
    if (text_is_empty(info->scheduler_name))
        info->scheduler_name = "default-scheduler";
    constraints_finish(&d, &parts.constraints, &parts.meta, info);
    pod_claims_finish(&d, &parts.claims, info);
    set_requests(&d, &parts, options);
    membership_read(&d, &parts.clues, info);
    info->group = bounded_name(arena, info->group);
    check_optional_dialect(&d, options->disabled_dialects, info);
    drop_ignored_resources(options, arena, &info->terms);
    annotations_read_runtime(&d, &parts.meta, &info->max_runtime_seconds);
    marks_read(&parts.meta, arena, info);
    info->problem = decoder_end(&d);

    if (!decoder_identified(&d, &parts.meta, err))
        return false;
    *pod = *info;
    return true;
}
