#include "extender/ask/answer.h"
#include "extender/collections.h"
#include "extender/control.h"
#include "extender/dialect/annotations.h"
#include "pkg/json/build.h"
#include "pkg/kube/timestamp.h"

static json_t *text_or_null(const char *text)
{
    return text ? build_text(text) : json_null();
}

static json_t *texts_to_json(const char *const *texts, size_t n_texts)
{
    json_t *list = json_array();

    for (size_t i = 0; i < n_texts; i++)
        json_array_append_new(list, build_text(texts[i]));
    return list;
}

static json_t *names_to_json(const char **names, size_t n_names)
{
    answer_sort_names(names, n_names);
    return texts_to_json(names, n_names);
}

/* NULL, which leaves the field out, unless they are asked for. */
static json_t *nodes_to_json(const struct snapshot *snapshot, struct node_names nodes)
{
    return snapshot->options.show_nodes ? names_to_json(nodes.items, nodes.len) : NULL;
}

static json_t *cause_to_json(const struct snapshot *snapshot, const struct obstruction *o)
{
    static const char *const names[HINDRANCE_COUNT] = {
        [HINDRANCE_NOT_SELECTED] = "NotSelected",
        [HINDRANCE_TOO_SMALL] = "TooSmall",
        [HINDRANCE_TAINTED] = "Tainted",
        [HINDRANCE_CORDONED] = "Cordoned",
        [HINDRANCE_IN_USE] = "InUse",
        [HINDRANCE_HOST_PORT] = "HostPortInUse",
        [HINDRANCE_IN_MAINTENANCE] = "InMaintenance",
        [HINDRANCE_NO_FEATURE] = "FeatureNotDeclared",
        [HINDRANCE_OUTSIDE_DOMAIN] = "OutsideDomain",
        [HINDRANCE_UNUSABLE_CLAIM] = "VolumeClaimUnusable",
        [HINDRANCE_VOLUME_OUT_OF_REACH] = "VolumeOutOfReach",
        [HINDRANCE_NO_VOLUME_LEFT] = "NoVolumeAvailable",
        [HINDRANCE_AFFINITY] = "PodAffinity",
        [HINDRANCE_ANTI_AFFINITY] = "PodAntiAffinity",
        [HINDRANCE_OTHERS_ANTI_AFFINITY] = "OtherPodsAntiAffinity",
        [HINDRANCE_SPREAD] = "TopologySpread",
        [HINDRANCE_UNUSABLE_DEVICE_CLAIM] = "ResourceClaimUnusable",
        [HINDRANCE_NO_DEVICES] = "TooFewDevices",
        [HINDRANCE_DEVICES_IN_USE] = "DevicesInUse",
        [HINDRANCE_DEVICES_OUT_OF_REACH] = "DevicesOutOfReach",
    };

    return build_json("{ss so so sI so* so}", "cause", names[o->cause], "resource",
                      text_or_null(o->resource), "topologyKey", text_or_null(o->topology_key),
                      "nodes", (json_int_t)o->nodes.len, "nodeNames",
                      nodes_to_json(snapshot, o->nodes), "message", build_text(o->message));
}

static json_t *shape_to_json(struct snapshot *snapshot, const struct shape_report *shape,
                             const char *last_refusal)
{
    json_t *requests = json_object(), *causes = json_array();

    for (size_t i = 0; i < shape->n_requests; i++)
        json_object_set_new(requests, shape->requests[i].resource,
                            build_text(answer_quantity(&shape->requests[i], &snapshot->arena)));
    for (size_t i = 0; i < shape->n_obstructions; i++)
        json_array_append_new(causes, cause_to_json(snapshot, &shape->obstructions[i]));
    return build_json("{so so so sI sI so* so so so}", "examplePod", build_text(shape->example),
                      "group", text_or_null(shape->group), "requests", requests, "pending",
                      (json_int_t)shape->pending, "fit", (json_int_t)shape->fit, "feasibleNodes",
                      nodes_to_json(snapshot, shape->feasible), "causes", causes, "unchecked",
                      texts_to_json(&shape->unmodelled, shape->unmodelled != NULL), "lastRefusal",
                      text_or_null(last_refusal));
}

static json_t *rival_to_json(const struct rival *rival)
{
    static const char *const relations[RIVAL_KIND_COUNT] = {
        [RIVAL_RUNS] = "Running",
        [RIVAL_HOLDS] = "Starting",
        [RIVAL_AHEAD] = "AheadInQueue",
        [RIVAL_LEAVES] = "Leaving",
    };

    return build_json("{ss ss so so si sI sI}", "relation", relations[rival->kind], "kind",
                      rival->lone ? "Pod" : GROUP_KIND, "namespace", build_text(rival->namespace),
                      "name", build_text(rival->name), "priority", rival->priority, "pods",
                      (json_int_t)rival->pods, "accelerators", (json_int_t)rival->accelerators);
}

static json_t *places_to_json(const struct pod_place *places, size_t n_places)
{
    json_t *list = json_array();

    for (const struct pod_place *p = places; p < places + n_places; p++)
        json_array_append_new(list,
                              build_json("{so so so so}", "namespace", build_text(p->namespace),
                                         "pod", build_text(p->name), "group",
                                         text_or_null(p->group), "node", build_text(p->node)));
    return list;
}

static json_t *details_to_json(struct snapshot *snapshot, const struct answer *answer)
{
    const struct gang_report *r = &answer->report;
    json_t *shapes = json_array(), *rivals = json_array();

    for (size_t i = 0; i < r->n_shapes; i++)
        json_array_append_new(
            shapes, shape_to_json(snapshot, &r->shapes[i],
                                  answer->last_refusals ? answer->last_refusals[i] : NULL));
    for (size_t i = 0; i < r->n_rivals; i++)
        json_array_append_new(rivals, rival_to_json(&r->rivals[i]));
    return build_json("{so so so so sI}", "shapes", shapes, "waitsFor", rivals, "placements",
                      places_to_json(r->placements, r->n_placements), "victims",
                      places_to_json(r->victims, r->n_victims), "pdbViolations",
                      (json_int_t)r->violations);
}

static json_t *levels_to_json(const struct gang_report *r)
{
    json_t *list = json_array();

    for (const struct topology_level *l = r->levels; l < r->levels + r->n_levels; l++)
        json_array_append_new(list, build_json("{so sb so}", "key", build_text(l->key), "required",
                                               l->required, "domains",
                                               names_to_json(l->domains, l->n_domains)));
    return list;
}

static json_t *queue_to_json(const struct gang_report *r)
{
    struct timestamp start = timestamp_format(r->prospects.start_at);

    return build_json("{so so sI}", "queuePosition",
                      r->prospects.position ? json_integer(r->prospects.position) : json_null(),
                      "estimatedStartTime", text_or_null(r->prospects.start_at ? start.text : NULL),
                      "reservedPods", (json_int_t)r->reserved_pods);
}

static json_t *summary_to_json(const struct snapshot *snapshot, const struct answer *answer)
{
    const struct gang_summary *g = &answer->report.summary;
    const struct collection *groups =
        g->has_object ? collection_served(&snapshot->served, feed_of_group(g->kind)) : NULL;
    bool real = answer->depth != ANSWER_FORECAST;
    struct timestamp created = timestamp_format(g->created_at);
    json_t *object =
        groups ? build_json("{ss ss}", "apiVersion", groups->api_version, "kind", groups->kind)
               : json_null();

    return build_json(
        "{so so so so so so ss so sI sI sI sI si ss so so}", "kind",
        build_text(answer_kind(answer)), "namespace", build_text(g->namespace), "name",
        build_text(g->name), "object", object, "parent", text_or_null(g->parent), "phase",
        text_or_null(real && g->phase != PHASE_UNKNOWN ? gang_phase_name(g->phase) : NULL),
        "outlook", answer_outlook_name(answer->report.outlook), "message", build_text(g->message),
        "minCount", (json_int_t)g->min, "minGroupCount", (json_int_t)g->min_groups, "members",
        (json_int_t)g->members, "bound", (json_int_t)g->bound, "priority", g->priority,
        "disruptionMode", disruption_mode_name(g->disruption_mode), "createdAt",
        text_or_null(real && g->created_at ? created.text : NULL), "topology",
        levels_to_json(&answer->report));
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static void add_descendants(const struct snapshot *snapshot, json_t *list,
                            const struct gang_report *report, enum answer_depth depth)
{
    for (size_t i = 0; i < report->n_children; i++) {
        json_array_append_new(
            list, summary_to_json(snapshot, &(struct answer){report->children[i], .depth = depth}));
        add_descendants(snapshot, list, &report->children[i], depth);
    }
}

static json_t *answer_to_json(struct snapshot *snapshot, const struct answer *answer)
{
    json_t *item = summary_to_json(snapshot, answer);

    json_object_update_new(item, queue_to_json(&answer->report));
    if (answer->depth == ANSWER_SUMMARY)
        return item;
    json_object_set_new(item, "groups", json_array());
    add_descendants(snapshot, json_object_get(item, "groups"), &answer->report, answer->depth);
    json_object_update_new(item, details_to_json(snapshot, answer));
    return item;
}

json_t *answers_to_json(struct snapshot *snapshot, const struct answer *answers, size_t n_answers)
{
    const struct flag_list *names = &snapshot->policy.scheduler_names;
    json_t *items = json_array();

    for (size_t i = 0; i < n_answers; i++)
        json_array_append_new(items, answer_to_json(snapshot, &answers[i]));
    return build_json("{so s{so so ss} so}", "items", items, "settings", "fromPod",
                      text_or_null(snapshot->daemon_pod), "schedulerNames",
                      texts_to_json(names->items, names->len), "evictions",
                      eviction_mode_name(snapshot->evictions), "warnings",
                      texts_to_json(snapshot->warnings.items, snapshot->warnings.len));
}
