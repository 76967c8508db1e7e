/* Controllers agree on how to nest a pod template and count its copies, so one walk serves the
 * built-in kinds and most operators'. */
#include "extender/forecast/workload.h"

#include <ctype.h>

#include "extender/commands/command.h"
#include "extender/dialect/owner.h"
#include "extender/dialect/volcano_job.h"
#include "pkg/base/alloc.h"
#include "pkg/json/build.h"

enum { LONGEST_STEM = 56 };

struct walk {
    const struct manifest *workload;
    struct pod_templates *out;
    struct error *err;
};

static void warn(struct walk *w, const char *what)
{
    VEC_PUSH(&w->out->warnings, arena_printf(&w->out->arena, "%s: %s", w->workload->origin, what));
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !text_equal(*words, word))
        words++;
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

bool workload_is_built_in(const struct manifest *m)
{
    const char *version = json_text_at(m->object, "apiVersion");

    return !strchr(version, '.') || strstr(version, ".k8s.io/");
}

const char *workload_name(const struct manifest *workload)
{
    const char *name = json_text_at(workload->object, "metadata.name");

    name = text_is_empty(name) ? json_text_at(workload->object, "metadata.generateName") : name;
    return text_is_empty(name) ? NULL : name;
}

static bool is_whole(const json_t *value)
{
    double number = json_number_value(value);

    return json_is_number(value) && number >= 0 && number <= INT32_MAX && number == (int32_t)number;
}

const char *workload_pod_name(const struct pod_template *template, uint32_t index,
                              struct arena *arena)
{
    const struct manifest *workload = template->workload;
    json_int_t first = json_integer_value(json_at(workload->object, "spec.ordinals.start"));

    if (text_equal(workload->kind, "Pod"))
        return workload_name(workload);
    if (!template->of_set)
        return arena_printf(arena, "%s-%u", template->stem, index);
    return arena_printf(arena, "%s-%u", workload_name(workload), (uint32_t)first + index);
}

/* Returns a new reference. */
static json_t *as_text(struct walk *w, const char *key, json_t *value)
{
    if (!json_is_number(value) && !json_is_boolean(value))
        return json_incref(value);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_t *quoted = build_text(text);

    warn(w, arena_printf(&w->out->arena,
                         "%s is read as \"%s\"; kubectl refuses it without the quotes", key, text));
    free(text);
    return quoted;
}

/* Of the values named `values`, those of a requirement are text, and exit codes are not. */
static bool has_only_text(const json_t *parent, const char *key)
{
    return IS_AMONG(key, "labels", "annotations", "nodeSelector", "matchLabels", "args",
                    "command") ||
           (text_equal(key, "values") && json_at(parent, "key"));
}

/* The API has strings where people tend to write bare numbers, as in `min-count: 4`. */
static void quote_scalars(struct walk *w, const char *name, json_t *value, bool only_text)
{
    const char *key = NULL;
    json_t *child = NULL;
    size_t i = 0;

    json_array_foreach (value, i, child) {
        quote_scalars(w, name, child, false);
        if (only_text)
            json_array_set_new(value, i, as_text(w, name, child));
    }
    json_object_foreach (value, key, child) {
        quote_scalars(w, key, child, has_only_text(value, key));
        if (only_text || text_equal(key, "value"))
            json_object_set_new(value, key, as_text(w, key, child));
        else if (json_is_real(child) && is_whole(child)) /* kubectl, too, sends 3.0 as 3 */
            json_object_set_new(value, key, json_integer((json_int_t)json_real_value(child)));
    }
}

json_t *workload_as_applied(const struct manifest *manifest, struct pod_templates *out)
{
    static const char *const kept[] = {"name", "generateName", "labels", "annotations"};
    struct walk w = {manifest, out, NULL};
    json_t *object = json_deep_copy(manifest->object), *metadata = json_object();

    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(metadata, kept[i], json_at(json_at(object, "metadata"), kept[i]));
    json_object_set_new(object, "metadata", metadata);
    json_object_del(object, "status");
    quote_scalars(&w, "", metadata, false);
    quote_scalars(&w, "", json_at(object, "spec"), false);
    return object;
}

static bool check_name(struct walk *w)
{
    const char *name = workload_name(w->workload);

    if (!name)
        return error_set(w->err, "metadata.name is missing, or is not a string");
    if (text_is_empty(json_text_at(w->workload->object, "metadata.name")))
        name = arena_printf(&w->out->arena, "%sxxxxx", name);
    return check_dns_subdomain(name, w->err) || error_wrap(w->err, "metadata.name");
}

static void remove_volume(json_t *volumes, const char *name)
{
    for (size_t i = json_array_size(volumes); i-- > 0;)
        if (text_equal(json_text_at(json_array_get(volumes, i), "name"), name))
            json_array_remove(volumes, i);
}

/* A StatefulSet's pod gets a volume for each of the set's claim templates. */
static void add_claims(json_t *spec, const json_t *claims)
{
    if (json_array_size(claims) > 0 && !json_at(spec, "volumes"))
        json_object_set_new(spec, "volumes", json_array());
    for (size_t i = 0; i < json_array_size(claims); i++) {
        const char *name = json_text_at(json_array_get(claims, i), "metadata.name");

        remove_volume(json_at(spec, "volumes"), name);
        json_array_append_new(json_at(spec, "volumes"),
                              build_json("{so s{so}}", "name", build_text(name),
                                         "persistentVolumeClaim", "claimName", build_text(name)));
    }
}

/* Affinity and spread often select by these. `unique` stands in for a UID or a hash. */
static void add_controllers_labels(const struct manifest *workload, json_t *metadata,
                                   const char *unique)
{
    static const struct {
        const char *kind, *key;
        bool is_name;
    } added[] = {
        {"Job", "job-name", true},
        {"Job", "batch.kubernetes.io/job-name", true},
        {"Job", "controller-uid", false},
        {"Job", "batch.kubernetes.io/controller-uid", false},
        {"Deployment", "pod-template-hash", false},
        {"StatefulSet", "controller-revision-hash", false},
    };
    bool is_cron = text_equal(workload->kind, "CronJob");
    const char *name = is_cron ? NULL : json_text_at(workload->object, "metadata.name");
    json_t *labels = json_object();

    for (size_t i = 0; i < COUNT_OF(added); i++)
        if (text_equal(added[i].kind, is_cron ? "Job" : workload->kind))
            json_object_set_new(labels, added[i].key,
                                build_text(added[i].is_name && name ? name : unique));
    if (!json_at(metadata, "labels"))
        json_object_set_new(metadata, "labels", json_object());
    json_object_update_missing_new(json_at(metadata, "labels"), labels);
}

/* Fit to start a pod's name, whatever the keys of a custom resource look like. */
static const char *stem_of(struct walk *w, const char *role)
{
    char *stem = arena_printf(&w->out->arena, "%s%s%s", workload_name(w->workload), role ? "-" : "",
                              role ? role : "");
    size_t len = MIN(strlen(stem), (size_t)LONGEST_STEM);

    for (size_t i = 0; i < len; i++)
        stem[i] = isalnum((unsigned char)stem[i]) ? (char)tolower((unsigned char)stem[i]) : '-';
    while (len > 1 && stem[len - 1] == '-')
        len--;
    stem[len] = '\0';
    return stem;
}

static bool add_template(struct walk *w, const json_t *template, const char *role, int64_t count)
{
    const json_t *object = w->workload->object;
    const char *name = template == object ? json_text_at(object, "metadata.name") : NULL;

    if (!check_name(w))
        return false;
    if (json_array_size(json_at(template, "spec.containers")) == 0)
        return error_set(w->err, "its pods have no containers");
    if (!text_is_empty(json_text_at(template, "spec.nodeName")))
        return error_set(w->err, "spec.nodeName is set, so no scheduler would be asked");
    if (count == 0) {
        warn(w, arena_printf(&w->out->arena, "%s has no pods", stem_of(w, role)));
        return true;
    }
    const char *stem = stem_of(w, role);
    json_t *pod =
        build_json("{ss ss s{so so* so*} so}", "apiVersion", "v1", "kind", "Pod", "metadata",
                   name ? "name" : "generateName",
                   build_text(name ? name : arena_printf(&w->out->arena, "%s-", stem)), "labels",
                   json_deep_copy(json_at(template, "metadata.labels")), "annotations",
                   json_deep_copy(json_at(template, "metadata.annotations")), "spec",
                   json_deep_copy(json_at(template, "spec")));
    bool stateful = text_equal(w->workload->kind, "StatefulSet");

    volcano_job_inherit(object, json_at(pod, "spec"));
    quote_scalars(w, "", pod, false);
    if (workload_is_built_in(w->workload) && !json_is_true(json_at(object, "spec.manualSelector")))
        add_controllers_labels(w->workload, json_at(pod, "metadata"),
                               arena_printf(&w->out->arena, "%s-new", stem));
    if (stateful)
        add_claims(json_at(pod, "spec"), json_at(object, "spec.volumeClaimTemplates"));
    bool ordered =
        stateful && !text_equal(json_text_at(object, "spec.podManagementPolicy"), "Parallel");
    struct staging staging = {ordered ? ORDERED_READY_STAGING : NULL, 1};

    VEC_PUSH(w->out, (struct pod_template){w->workload, pod, stem, (uint32_t)count, stateful,
                                           staging, template});
    return true;
}

/* Leaves `*count` alone if the key is absent. */
static bool read_count(struct walk *w, const json_t *object, const char *key, int64_t *count)
{
    const json_t *value = json_at(object, key);

    if (!value)
        return true;
    if (!is_whole(value))
        return error_set(w->err, "%s must be a whole number from 0 up, without quotes", key);
    *count = (int64_t)json_number_value(value);
    return true;
}

/* How many copies there are of what is inside `object`. */
static bool read_copies(struct walk *w, const json_t *object, int64_t *copies)
{
    int64_t replicas = 1, hosts = 1, parallelism = 1, completions = INT32_MAX;

    if (!read_count(w, object, "replicas", &replicas) ||
        !read_count(w, object, "numOfHosts", &hosts) ||
        !read_count(w, object, "parallelism", &parallelism) ||
        !read_count(w, object, "completions", &completions))
        return false;
    *copies = MIN(replicas * hosts, INT32_MAX) * MIN(parallelism, completions);
    *copies = MIN(*copies, INT32_MAX);
    return true;
}

/* A LeaderWorkerSet's size includes the leader. */
static bool read_workers(struct walk *w, const json_t *parent, int64_t *workers)
{
    if (!read_count(w, parent, "size", workers))
        return false;
    *workers -= json_at(parent, "leaderTemplate") && *workers > 0;
    return true;
}

static bool is_template(const json_t *value)
{
    return json_at(value, "spec.containers") != NULL;
}

static bool holds_template(json_t *value)
{
    const char *key = NULL;
    json_t *child = NULL;
    size_t i = 0;
    bool found = is_template(value);

    json_array_foreach (value, i, child)
        found = found || holds_template(child);
    json_object_foreach (value, key, child)
        found = found || holds_template(child);
    return found;
}

/* "Worker" of a PyTorchJob, "head" of headGroupSpec; NULL for a key that is only structure. */
static const char *role_in(struct walk *w, const char *key)
{
    size_t len = 1;

    if (!*key || IS_AMONG(key, "spec", "template", "jobTemplate"))
        return NULL;
    while (islower((unsigned char)key[len]))
        len++;
    return arena_str(&w->out->arena, (struct str){key, len});
}

static bool walk(struct walk *w, json_t *value, const char *role, int64_t count)
{
    const char *key = NULL;
    json_t *child = NULL;
    int64_t copies = 1;
    size_t i = 0;

    if (!holds_template(value))
        return true;
    if (count > MOST_PODS_OF_A_WORKLOAD)
        return error_set(w->err, "it has more than %d pods", MOST_PODS_OF_A_WORKLOAD);
    if (is_template(value))
        return add_template(w, value, role, count);
    json_array_foreach (value, i, child) {
        const char *name = json_text_at(child, json_at(child, "name") ? "name" : "groupName");

        if (!walk(w, child, name ? name : role, count))
            return false;
    }
    if (!read_copies(w, value, &copies))
        return false;
    if (json_is_true(json_at(value, "suspend")))
        warn(w, "it is suspended, so the answer is for when it is resumed");
    json_object_foreach (value, key, child) {
        const char *inner = role_in(w, key);
        int64_t workers = 1;

        if ((text_equal(key, "workerTemplate") && !read_workers(w, value, &workers)) ||
            !walk(w, child, inner ? inner : role, MIN(count * copies, INT32_MAX) * workers))
            return false;
    }
    return true;
}

static bool read_templates(struct walk *w)
{
    const struct manifest *m = w->workload;
    json_t *spec = json_at(m->object, "spec");
    struct arena *arena = &w->out->arena;

    if (!workload_is_built_in(m)) {
        if (!holds_template(spec))
            warn(w, arena_printf(arena, "the %s has no pod template, so it is left out", m->kind));
        return walk(w, spec, NULL, 1);
    }
    if (text_equal(m->kind, "DaemonSet")) {
        warn(w, "the DaemonSet is left out, since its pods are tied to their nodes");
        return true;
    }
    if (!IS_AMONG(m->kind, "Pod", "Job", "CronJob", "Deployment", "StatefulSet", "ReplicaSet",
                  "ReplicationController"))
        return !(holds_template(spec) || is_template(m->object)) ||
               error_set(w->err, "Kubernetes has no such kind; check its spelling and capitals");
    /* The version also goes into the URL of a dry run. */
    if (!IS_AMONG(json_text_at(m->object, "apiVersion"), "v1", "apps/v1", "batch/v1"))
        return error_set(w->err, "%s is not served by any supported Kubernetes",
                         json_text_at(m->object, "apiVersion"));
    if (text_equal(m->kind, "Pod"))
        return add_template(w, m->object, NULL, 1);
    if (!holds_template(spec))
        return error_set(w->err, "it has no pod template with spec.containers");
    return walk(w, spec, NULL, 1);
}

bool workload_read(const struct manifest *workload, struct pod_templates *out, struct error *err)
{
    return read_templates(&(struct walk){workload, out, err}) ||
           error_wrap(err, "%s: %s", workload->origin, workload->kind);
}

void pod_templates_release(struct pod_templates *templates)
{
    VEC_EACH (template, templates)
        json_decref(template->pod);
    VEC_RELEASE(templates);
    VEC_RELEASE(&templates->warnings);
    arena_release(&templates->arena);
}
