#include "extender/dialect/template.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/pod_group.h"
#include "extender/dialect/topology.h"
#include "pkg/base/alloc.h"
#include "pkg/json/build.h"
#include "scheduler/scheduler.h"

/* Holds the group's own name, so that a copy under another name belongs to whoever made it. */
#define MADE_ANNOTATION "muster.dev/made-as"
#define CLASS_ANNOTATION "muster.dev/template-priority-class"

/* The templates from a root down to one for pods. */
struct lineage {
    const json_t *templates[DEEPEST_TREE];
    size_t len;
};

struct search {
    const char *name;
    struct lineage at, found;
    int n_found;
    bool names_composite;
};

static const char *name_of(const json_t *template)
{
    return json_string_value(json_object_get(template, "name"));
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static void search_below(struct search *search, const json_t *parent)
{
    size_t level = search->at.len++, i = 0;
    json_t *child = NULL;

    json_array_foreach (json_object_get(parent, "podGroupTemplates"), i, child) {
        search->at.templates[level] = child;
        if (text_equal(name_of(child), search->name) && search->n_found++ == 0)
            search->found = search->at;
    }
    json_array_foreach (json_object_get(parent, "compositePodGroupTemplates"), i, child) {
        search->at.templates[level] = child;
        search->names_composite |= text_equal(name_of(child), search->name);
        if (search->at.len < DEEPEST_TREE && name_of(child))
            search_below(search, child);
    }
    search->at.len--;
}

static void copy_keys(json_t *to, const json_t *from, const char *const *keys, size_t n_keys)
{
    for (size_t i = 0; i < n_keys; i++)
        if (json_object_get(from, keys[i]))
            json_object_set(to, keys[i], json_object_get(from, keys[i]));
}

/* The priority class is left out: whoever may create a pod could otherwise borrow it. */
static json_t *group_of(const json_t *template, const struct template_link *link, const char *kind,
                        struct arena *arena)
{
    static const char *const fields[] = {"schedulingPolicy", "schedulingConstraints",
                                         "disruptionMode", "preemptionPolicy", "resourceClaims"};
    const char *name = template_link_group(link, arena);
    json_t *spec =
        build_json("{s{so so}}", "workloadRef", "workloadName", build_text(link->workload),
                   "templateName", build_text(link->template));

    copy_keys(spec, template, fields, COUNT_OF(fields));
    return build_json("{ss ss s{ss s{ss sO*}} so}", "apiVersion", POD_GROUP_API_VERSION, "kind",
                      kind, "metadata", "name", name, "annotations", MADE_ANNOTATION, name,
                      CLASS_ANNOTATION, json_object_get(template, "priorityClassName"), "spec",
                      spec);
}

static json_t *part_of(const json_t *object, const char *key)
{
    return json_object_get(json_object_get(object, "metadata"), key);
}

static json_t *groups_of(const json_t *workload, const struct lineage *lineage,
                         struct template_link link, struct arena *arena)
{
    static const char *const for_root[] = {
        DISRUPTION_ANNOTATION,        REQUIRED_TOPOLOGY_ANNOTATION, PREFERRED_TOPOLOGY_ANNOTATION,
        PLACEMENT_TIMEOUT_ANNOTATION, RECOVERY_TIMEOUT_ANNOTATION,  MAX_RUNTIME_ANNOTATION};
    json_t *group = group_of(lineage->templates[lineage->len - 1], &link, POD_GROUP_KIND, arena);
    json_t *groups = build_json("[o]", group);

    for (size_t level = lineage->len - 1; level-- > 0;) {
        link = template_link_parent(link, name_of(lineage->templates[level]), arena);
        json_t *parent = group_of(lineage->templates[level], &link, COMPOSITE_KIND, arena);

        json_object_set(json_object_get(group, "spec"), "parentCompositePodGroupName",
                        part_of(parent, "name"));
        json_array_insert_new(groups, 0, parent);
        group = parent;
    }
    copy_keys(part_of(group, "annotations"), part_of(workload, "annotations"), for_root,
              COUNT_OF(for_root));
    return groups;
}

json_t *template_groups(const json_t *workload, const struct template_link *link,
                        struct arena *arena, struct error *err)
{
    struct search search = {.name = link->template};

    search_below(&search, json_object_get(workload, "spec"));
    if (search.n_found == 1)
        return groups_of(workload, &search.found, *link, arena);
    if (!workload)
        error_set(err, "Workload %s does not exist", link->workload);
    else if (search.n_found > 1)
        error_set(err, "Workload %s has several templates named %s", link->workload,
                  link->template);
    else if (search.names_composite)
        error_set(err,
                  "template %s of Workload %s is a composite; name one of its podGroupTemplates",
                  link->template, link->workload);
    else
        error_set(err, "Workload %s has no template %s", link->workload, link->template);
    return NULL;
}

void template_read_marks(const struct metadata *meta, struct arena *arena, struct group_info *group)
{
    const char *class = text_map_get(meta->annotations, CLASS_ANNOTATION, arena);

    group->made = text_equal(text_map_get(meta->annotations, MADE_ANNOTATION, arena), meta->name);
    if (class)
        group->terms.caveat = arena_printf(
            arena, "the template's priorityClassName %.*s is ignored; set it on the pods",
            excerpt_length(class), class);
}
