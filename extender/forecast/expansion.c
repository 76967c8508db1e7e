#include "extender/forecast/expansion.h"

#include "extender/collections.h"
#include "extender/dialect/annotations.h"
#include "extender/dialect/owner.h"
#include "extender/dialect/template.h"
#include "extender/dialect/volcano.h"
#include "extender/dialect/volcano_job.h"
#include "extender/dialect/volcano_min_member.h"
#include "pkg/json/build.h"

struct expansion {
    struct submission *submission;
    struct arena *arena;
    VEC(struct submitted) objects;
    json_t *groups; /* a set of those that have been added */
    struct error *err;
};

bool expansion_reads(const struct manifest *manifest)
{
    return text_equal(manifest->kind, WORKLOAD_KIND) &&
           text_equal(json_text_at(manifest->object, "apiVersion"), POD_GROUP_API_VERSION);
}

/* Its spans point into the arena. */
static struct metadata metadata_of(struct expansion *x, const json_t *object, struct decoder *d)
{
    struct metadata meta = {0};
    struct buf json = {0};

    build_finish(json_incref(json_at(object, "metadata")), &json);
    *d = decoder_begin(str_of(arena_str(x->arena, buf_str(&json))), x->arena);
    buf_release(&json);
    decode_metadata(d, &meta);
    return meta;
}

/* Creates `metadata.<map>` if need be. */
static json_t *map_of(json_t *object, const char *map)
{
    if (!json_is_object(json_at(json_at(object, "metadata"), map)))
        json_object_set_new(json_at(object, "metadata"), map, json_object());
    return json_at(json_at(object, "metadata"), map);
}

static void set_text(json_t *object, const char *map, const char *key, const char *value)
{
    json_object_set_new(map_of(object, map), key, build_text(value));
}

static void set_controller(json_t *object, const char *api_version, const char *kind,
                           const char *name)
{
    json_object_set_new(json_at(object, "metadata"), "ownerReferences",
                        build_json("[{so so so ss sb}]", "apiVersion", build_text(api_version),
                                   "kind", build_text(kind), "name", build_text(name), "uid",
                                   FORECAST_UID, "controller", true));
}

static void set_owner(json_t *object, size_t feed, const char *name)
{
    set_controller(object, collection_of(feed)->api_version, collection_of(feed)->kind, name);
}

/* Takes `object`, and puts it beside the pods. */
static void add_group(struct expansion *x, const struct submitted *pods, size_t feed,
                      json_t *object)
{
    const char *namespace = json_text_at(pods->object, "metadata.namespace");
    const char *key =
        arena_printf(x->arena, "%zu/%s/%s", feed, namespace, json_text_at(object, "metadata.name"));
    struct manifest *manifest = arena_array(x->arena, 1, sizeof *manifest);

    if (json_object_get(x->groups, key)) {
        json_decref(object);
        return;
    }
    json_object_set_new_nocheck(x->groups, key, json_true());
    json_object_set_new(json_at(object, "metadata"), "namespace", build_text(namespace));
    *manifest = (struct manifest){object, pods->manifest->kind, pods->manifest->origin};
    VEC_PUSH(&x->objects, (struct submitted){feed, manifest, .object = object});
}

/* What a controller makes of a template with `metadata` and `spec`, or the object itself. */
static json_t *instance_of(struct expansion *x, const struct submitted *item,
                           const json_t *template, const char *name)
{
    struct manifest stated = *item->manifest;

    stated.object =
        build_json("{s{so sO*} sO*}", "metadata", "name", build_text(name), "annotations",
                   json_at(template, "metadata.annotations"), "spec", json_at(template, "spec"));
    json_t *instance = workload_as_applied(&stated, &x->submission->templates);

    json_decref(stated.object);
    return instance;
}

/* The caller owns the result. */
static json_t *find_workload(struct expansion *x, const char *namespace, const char *name)
{
    struct snapshot *snapshot = x->submission->snapshot;
    json_t *workload = NULL;

    VEC_EACH (m, &x->submission->manifests) {
        const char *own = json_text_at(m->object, "metadata.namespace");

        if (expansion_reads(m) && text_equal(workload_name(m), name) &&
            text_equal(text_is_empty(own) ? snapshot->session->namespace : own, namespace))
            return json_incref(m->object);
    }
    const char *path =
        session_path(x->arena, POD_GROUP_API_PATH, namespace, WORKLOAD_RESOURCE, name);

    if (session_get(snapshot->session, path, &workload, x->err) == 404)
        error_set(x->err, "Workload %s is neither in the manifests nor in the cluster", name);
    return workload;
}

static bool add_from_template(struct expansion *x, const struct submitted *pods,
                              const struct template_link *link)
{
    json_t *workload =
        find_workload(x, json_text_at(pods->object, "metadata.namespace"), link->workload);
    json_t *groups = workload ? template_groups(workload, link, x->arena, x->err) : NULL;
    json_t *group = NULL;
    size_t i = 0;

    json_array_foreach (groups, i, group)
        add_group(x, pods, i + 1 < json_array_size(groups) ? FEED_COMPOSITES : KIND_GROUP,
                  json_incref(group));
    json_decref(groups);
    json_decref(workload);
    return i > 0;
}

/* Adds `count` of the item's pods, for the caller to complete. */
static struct submitted take_pods(struct expansion *x, const struct submitted *item, uint32_t count,
                                  const char *stem, struct staging staging)
{
    struct pod_template *template = arena_array(x->arena, 1, sizeof *template);
    struct submitted pods = *item;

    *template = *item->template;
    template->count = count;
    template->stem = stem;
    template->staging = staging;
    pods.template = template;
    pods.object = json_deep_copy(item->object);
    VEC_PUSH(&x->objects, pods);
    return pods;
}

/* Adds the groups of the template that the pods name, or else `owner`, if that is their group.
 * Takes `owner`, which may be NULL. */
static bool add_groups_of(struct expansion *x, const struct submitted *pods, size_t feed,
                          json_t *owner)
{
    struct decoder d;
    struct metadata meta = metadata_of(x, pods->object, &d);
    struct template_link link;

    if (owner && owner_gets_gang(&meta, x->arena)) {
        set_owner(pods->object, feed, json_text_at(owner, "metadata.name"));
        add_group(x, pods, feed, owner);
        return true;
    }
    json_decref(owner);
    return !template_link_read(&d, &meta, &link) || add_from_template(x, pods, &link);
}

static const json_t *replicated_job_of(const struct pod_template *template)
{
    json_t *replicated = NULL;
    size_t i = 0;

    json_array_foreach (json_at(template->workload->object, "spec.replicatedJobs"), i, replicated)
        if (json_at(replicated, "template.spec.template") == template->source)
            return replicated;
    return NULL;
}

static uint32_t count_at(const json_t *object, const char *path)
{
    return json_at(object, path) ? MAX((uint32_t)json_number_value(json_at(object, path)), 1) : 1;
}

static bool expand_job_set(struct expansion *x, const struct submitted *item,
                           const json_t *replicated)
{
    const json_t *set = item->manifest->object;
    const char *name = workload_name(item->manifest), *role = json_text_at(replicated, "name");
    uint32_t n_jobs = count_at(replicated, "replicas");
    struct decoder d;
    struct metadata meta = metadata_of(x, item->object, &d);
    bool ok = true;

    if (owner_gets_gang(&meta, x->arena))
        add_group(x, item, FEED_JOB_SETS, instance_of(x, item, set, name));
    for (uint32_t i = 0; ok && i < n_jobs; i++) {
        const char *job_name = arena_printf(x->arena, "%s-%s-%u", name, role ? role : "", i);
        json_t *job = instance_of(x, item, json_at(replicated, "template"), job_name);
        struct metadata of_set = metadata_of(x, set, &d), of_job = metadata_of(x, job, &d);
        const char *why = job_staging(&of_set, x->arena);
        struct submitted pods =
            take_pods(x, item, item->template->count / n_jobs, job_name,
                      (struct staging){why ? why : job_staging(&of_job, x->arena), 1});

        set_owner(job, FEED_JOB_SETS, name);
        set_text(pods.object, "labels", "batch.kubernetes.io/job-name", job_name);
        set_text(pods.object, "labels", "jobset.sigs.k8s.io/jobset-name", name);
        set_text(pods.object, "labels", "jobset.sigs.k8s.io/replicatedjob-name", role);
        set_text(pods.object, "labels", "jobset.sigs.k8s.io/job-index",
                 arena_printf(x->arena, "%u", i));
        ok = add_groups_of(x, &pods, FEED_JOBS, job);
    }
    return ok;
}

static struct staging leader_worker_staging(const struct pod_template *template)
{
    const json_t *set = template->workload->object;
    const json_t *leader = json_at(set, "spec.leaderWorkerTemplate.leaderTemplate");
    uint32_t at_once = !leader || leader == template->source;

    if (json_object_get(json_at(set, "metadata.annotations"), LEADER_WORKER_EXCLUSIVE))
        return (struct staging){EXCLUSIVE_STAGING(LEADER_WORKER_EXCLUSIVE), at_once};
    if (text_equal(json_text_at(set, "spec.startupPolicy"), "LeaderReady"))
        return (struct staging){LEADER_READY_STAGING, at_once};
    return (struct staging){0};
}

static bool expand_leader_worker_set(struct expansion *x, const struct submitted *item)
{
    const json_t *set = item->manifest->object;
    uint32_t n_replicas = count_at(set, "spec.replicas");
    uint32_t size = count_at(set, "spec.leaderWorkerTemplate.size");
    bool ok = true;

    for (uint32_t i = 0; ok && i < n_replicas; i++) {
        const char *index = arena_printf(x->arena, "%u", i);
        struct submitted pods =
            take_pods(x, item, item->template->count / n_replicas,
                      arena_printf(x->arena, "%s-%s", item->template->stem, index),
                      leader_worker_staging(item->template));

        set_text(pods.object, "labels", LEADER_WORKER_PREFIX "name", workload_name(item->manifest));
        set_text(pods.object, "labels", LEADER_WORKER_PREFIX "group-index", index);
        set_text(pods.object, "annotations", LEADER_WORKER_PREFIX "size",
                 arena_printf(x->arena, "%u", size));
        ok = add_groups_of(x, &pods, KIND_POD, NULL);
    }
    return ok;
}

static bool expand_volcano_task(struct expansion *x, const struct submitted *item,
                                struct volcano_task task)
{
    const struct manifest *m = item->manifest;
    const char *name = arena_printf(x->arena, "%s-" FORECAST_UID, workload_name(m));
    json_t *spec = volcano_job_group_spec(m->object, x->arena, x->err);

    if (!spec)
        return error_wrap(x->err, "%s: %s", m->origin, m->kind);
    json_t *group = instance_of(x, item, m->object, name);
    struct submitted pods =
        take_pods(x, item, item->template->count, item->template->stem,
                  (struct staging){task.is_staged ? VOLCANO_JOB_STAGING : NULL, 0});

    json_object_set_new(group, "spec", spec);
    set_text(pods.object, "annotations", VOLCANO_LINK, name);
    set_text(pods.object, "annotations", VOLCANO_TASK, task.name);
    add_group(x, &pods, FEED_VOLCANO, group);
    return true;
}

static bool expand_pods(struct expansion *x, const struct submitted *item)
{
    const struct manifest *m = item->manifest;
    const struct pod_template *template = item->template;
    bool built_in = workload_is_built_in(m), is_cron = text_equal(m->kind, "CronJob");

    if (text_equal(m->kind, JOB_SET_KIND) && replicated_job_of(template))
        return expand_job_set(x, item, replicated_job_of(template));
    if (text_equal(m->kind, LEADER_WORKER_SET_KIND))
        return expand_leader_worker_set(x, item);
    struct submitted pods = take_pods(x, item, template->count, template->stem, template->staging);
    const json_t *owner = is_cron ? json_at(m->object, "spec.jobTemplate") : m->object;

    if (built_in && (is_cron || text_equal(m->kind, JOB_KIND)))
        return add_groups_of(x, &pods, FEED_JOBS, instance_of(x, item, owner, workload_name(m)));
    if (built_in && template->of_set)
        return add_groups_of(x, &pods, FEED_STATEFUL_SETS,
                             instance_of(x, item, owner, workload_name(m)));
    return add_groups_of(x, &pods, KIND_POD, NULL);
}

static bool expand(struct expansion *x, const struct submitted *item)
{
    struct decoder d;

    if (item->template) {
        struct metadata pods = metadata_of(x, item->object, &d);

        if (owner_asks_for_gang(&pods, x->arena) || template_link_is_meant(&pods, x->arena))
            return expand_pods(x, item) ||
                   error_wrap(x->err, "%s: %s", item->manifest->origin, item->manifest->kind);
        struct metadata workload = metadata_of(x, item->manifest->object, &d);
        const struct manifest *m = item->manifest;
        const char *misplaced = owner_misplacement(&workload, &pods, x->arena);
        struct volcano_task task;

        if (misplaced)
            snapshot_warn(x->submission->snapshot, "%s: %s", m->origin, misplaced);
        if (volcano_job_find_task(m->object, item->template->source, x->arena, &task) &&
            !text_map_get(pods.labels, GROUP_LABEL, x->arena))
            return expand_volcano_task(x, item, task);
        if (min_member_is_meant(&pods, x->arena) && !text_equal(m->kind, "Pod"))
            set_controller(item->object, json_text_at(m->object, "apiVersion"), m->kind,
                           workload_name(m));
    }
    json_incref(item->object);
    VEC_PUSH(&x->objects, *item);
    return true;
}

bool expansion_apply(struct submission *submission, struct error *err)
{
    struct expansion x = {submission, &submission->templates.arena, .groups = json_object(),
                          .err = err};
    bool ok = true;

    VEC_EACH (item, &submission->objects) {
        ok = ok && expand(&x, item);
        json_decref(item->object);
    }
    submission->objects.len = 0;
    VEC_EACH (item, &x.objects)
        VEC_PUSH(&submission->objects, *item);
    VEC_RELEASE(&x.objects);
    json_decref(x.groups);
    return ok;
}
