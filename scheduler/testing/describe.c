/* The world's objects as the daemon's decoders would give them. */
#include "scheduler/testing/world.h"

const char *const rack_names[RACKS] = {"r0", "r1", "r2"};

/* Selects the pods of the group, or only those that lead. */
static struct pod_term *term_for(const struct world_group *group, bool leaders, const char *key,
                                 struct arena *arena)
{
    static const char *const namespaces[] = {"ml"};
    struct requirement *requirements = arena_array(arena, 2, sizeof *requirements);
    struct pod_term *term = arena_array(arena, 1, sizeof *term);

    requirements[0] = (struct requirement){.key = group->name, .op = MATCH_EXISTS};
    requirements[1] = (struct requirement){.key = "leads", .op = MATCH_EXISTS};
    *term =
        (struct pod_term){true, {requirements, 1 + leaders}, namespaces, 1, .topology_key = key};
    return term;
}

static struct shape_info describe_shape(const struct world *w, const struct stored_pod *pod,
                                        struct arena *arena)
{
    struct amount *requests = arena_array(arena, 2, sizeof *requests);
    struct spread *spread = arena_array(arena, 1, sizeof *spread);
    struct shape_info shape = {.requests = requests, .n_requests = 2};

    requests[0] = (struct amount){"cpu", pod->traits.cpu * INT64_C(1000)};
    requests[1] = (struct amount){"nvidia.com/gpu", w->by_claims ? 0 : pod->traits.gpu};
    if ((shape.n_anti_affinity = pod->traits.apart))
        shape.anti_affinity = term_for(pod->group, false, "host", arena);
    if ((shape.n_affinity = pod->traits.follows))
        shape.affinity = term_for(pod->group, true, "rack", arena);
    if ((shape.n_spreads = pod->traits.spreads))
        *spread = (struct spread){*term_for(pod->group, false, "rack", arena), .max_skew = 1};
    shape.spreads = spread;
    shape.unmodelled = pod->traits.opaque ? "a plugin's rule" : NULL;
    return shape;
}

static struct topology_info topology_of(const struct world_group *group)
{
    return (struct topology_info){group->in_one_rack ? "rack" : NULL,
                                  group->prefers_racks ? "rack" : NULL};
}

struct pod_info describe_pod(const struct world *w, const struct stored_pod *pod,
                             struct arena *arena)
{
    const struct world_group *group = pod->group;
    bool annotated = group && group->by_annotation;
    struct label *labels = arena_array(arena, 3, sizeof *labels);
    struct device_claim_ref claim = {pod->name, .generated = true};
    struct claim_ref disk = {pod->name, .ephemeral = true};
    size_t n_labels = 0;

    if (pod->traits.guarded)
        labels[n_labels++] = (struct label){"guarded", "yes"};
    if (pod->traits.leads)
        labels[n_labels++] = (struct label){"leads", "yes"};
    if (group)
        labels[n_labels++] = (struct label){group->name, "yes"};
    return (struct pod_info){
        .uid = pod->name,
        .namespace = "ml",
        .name = pod->name,
        .scheduler_name = pod->traits.foreign ? "other" : "muster",
        .node = pod->node == NOWHERE ? NULL : w->nodes[pod->node].name,
        .nominated_node = pod->nominated == NOWHERE ? NULL : w->nodes[pod->nominated].name,
        .nomination_is_ours = true,
        .phase = pod->phase,
        .terminating = pod->terminating,
        .gated = pod->withheld,
        .behind_gate = pod->behind_gate,
        .unschedulable = pod->unschedulable,
        .priority = pod->traits.priority,
        .created_at = pod->created_at,
        .finished_at = pod->finished_at,
        .shape = describe_shape(w, pod, arena),
        .claims = ARENA_COPY(arena, &disk, 1),
        .n_claims = pod->traits.disk != DISK_NONE,
        .device_claims = ARENA_COPY(arena, &claim, 1),
        .n_device_claims = w->by_claims,
        .group = group ? group->name : NULL,
        .group_template = group && group->from_template ? "a template" : NULL,
        .min_count = annotated ? group->min : 0,
        .disruption_mode = annotated ? group->mode : DISRUPTION_UNSET,
        .commit = pod->commit,
        .topology = annotated ? topology_of(group) : (struct topology_info){0},
        .role = pod->traits.role,
        .terms = annotated ? group->terms : (struct terms_info){0},
        .labels = labels,
        .n_labels = n_labels,
        .never_preempts = pod->traits.never_preempts,
        .immune = pod->traits.immune,
        .disrupted = pod->disrupted,
        .preempted = pod->disrupted && !pod->drained,
        .started_at = pod->started_at,
        .grace_ends_at = pod->grace_ends_at,
        .eviction = pod->mark,
        .max_runtime_seconds = pod->traits.runtime,
        .endless = pod->traits.endless,
        .backfill = pod->backfill,
        .blocked_spec = pod->blocked_spec,
    };
}

struct group_info describe_group(const struct world_group *group, struct claim_entry *entry)
{
    struct group_info info = {.uid = group->uid,
                              .namespace = "ml",
                              .name = group->name,
                              .generation = group->generation,
                              .min_count = group->min,
                              .disruption_mode = group->mode,
                              .status = group->status};

    *entry = (struct claim_entry){"shared", group->name, "a template"};
    info.claims = (struct claim_entries){entry, group->wants_claim};
    info.status.claims.items = entry;
    info.made = group->from_template;
    info.problem = group->unreadable ? "its minimum is no number" : NULL;
    info.terms = group->terms;
    info.created_at = group->created_at;
    info.shows_prospects = group->shows_prospects;
    info.composite = group->composite;
    info.kind = group->composite ? COMPOSITE_KIND : NULL;
    info.parent = group->parent ? group->parent->name : NULL;
    info.parent_kind = COMPOSITE_KIND;
    info.topology = topology_of(group);
    info.priority_class = group->priority_class;
    info.status.message = group->message;
    info.status.disruption = group->disruption[0] ? group->disruption : NULL;
    return info;
}

void show_node(const struct world *w, struct scheduler *s, const struct world_node *node)
{
    struct amount allocatable[] = {{"cpu", node->cpu * INT64_C(1000)},
                                   {"nvidia.com/gpu", w->by_claims ? 0 : node->gpu},
                                   {"pods", MOST_PODS}};
    struct label labels[] = {{"host", node->name}, {"rack", rack_names[node->rack]}};

    if (node->exists)
        scheduler_put_node(s, &(struct node_info){.name = node->name,
                                                  .labels = labels,
                                                  .n_labels = COUNT_OF(labels),
                                                  .allocatable = allocatable,
                                                  .n_allocatable = COUNT_OF(allocatable),
                                                  .unschedulable = node->cordoned});
    else
        scheduler_remove_node(s, node->name);
}
