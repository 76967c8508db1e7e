#include "extender/forecast/submission.h"

#include "extender/collections.h"
#include "extender/commands/command.h"
#include "extender/forecast/admission.h"
#include "extender/forecast/expansion.h"
#include "pkg/json/build.h"

static bool is_of(const struct manifest *manifest, size_t feed)
{
    return text_equal(manifest->kind, collection_of(feed)->kind) &&
           collection_in_version(feed, json_text_at(manifest->object, "apiVersion"));
}

/* What pods depend on, and has no namespace. */
static bool is_global(size_t feed)
{
    return feed == KIND_PRIORITY_CLASS || feed == KIND_NAMESPACE || feed == KIND_VOLUME ||
           feed == KIND_STORAGE_CLASS || feed == KIND_STORAGE_DRIVER ||
           (feed_is_of_devices(feed) && feed != KIND_DEVICE_CLAIM);
}

static bool is_plain_group(size_t feed)
{
    return collection_of(feed)->dialect && !collection_of(feed)->dialect->makes_pods;
}

static bool add_object(struct submission *submission, const struct manifest *m, size_t feed,
                       struct error *err)
{
    const char *name = json_text_at(m->object, "metadata.name");

    if (text_is_empty(name))
        return error_set(err, "%s: %s: metadata.name is missing, or is not a string", m->origin,
                         m->kind);
    /* No dry run checks a group whose CRD is missing, or that the user may not create. */
    if (is_plain_group(feed) && !check_dns_subdomain(name, err))
        return error_wrap(err, "%s: %s: metadata.name", m->origin, m->kind);
    json_t *object = workload_as_applied(m, &submission->templates);

    VEC_PUSH(&submission->objects, (struct submitted){feed, m, .object = object});
    return true;
}

static bool read_manifest(struct submission *submission, const struct manifest *m,
                          struct error *err)
{
    if (expansion_reads(m))
        return true;
    for (size_t feed = 0; feed < FEED_CONTROL; feed++)
        if ((is_plain_group(feed) || feed == KIND_CLAIM || feed == KIND_DEVICE_CLAIM ||
             is_global(feed)) &&
            is_of(m, feed))
            return add_object(submission, m, feed, err);
    if (text_equal(m->kind, POD_GROUP_KIND) || text_equal(m->kind, COMPOSITE_KIND))
        return error_set(err, "%s: Muster reads no %ss of %s; its own are " POD_GROUP_API_VERSION,
                         m->origin, m->kind, json_text_at(m->object, "apiVersion"));
    return workload_read(m, &submission->templates, err);
}

/* Applied twice, it would exist once. */
static bool check_unique(const struct manifests *all, const struct manifest *m, struct error *err)
{
    static const char *const keys[] = {"metadata.name", "metadata.namespace", "kind", "apiVersion"};

    for (const struct manifest *earlier = all->items; earlier < m; earlier++) {
        bool same = json_text_at(m->object, keys[0]) != NULL;

        for (size_t i = 0; same && i < COUNT_OF(keys); i++)
            same = text_equal(json_text_at(m->object, keys[i]),
                              json_text_at(earlier->object, keys[i]));
        if (same)
            return error_set(err, "%s: %s %s is also at %s", m->origin, m->kind, workload_name(m),
                             earlier->origin);
    }
    return true;
}

static void pass_on_warnings(struct submission *submission)
{
    VEC_EACH (warning, &submission->templates.warnings)
        snapshot_warn(submission->snapshot, "%s", *warning);
    submission->templates.warnings.len = 0;
}

bool submission_read(struct submission *submission, struct error *err)
{
    bool any = false;

    VEC_EACH (manifest, &submission->manifests) {
        size_t before = submission->templates.len + submission->objects.len;

        if (!read_manifest(submission, manifest, err) ||
            (submission->templates.len + submission->objects.len > before &&
             !check_unique(&submission->manifests, manifest, err)))
            return false;
    }
    pass_on_warnings(submission);
    VEC_EACH (template, &submission->templates)
        VEC_PUSH(&submission->objects, (struct submitted){KIND_POD, template->workload, template,
                                                          .object = json_incref(template->pod)});
    VEC_EACH (item, &submission->objects)
        any |= item->feed == KIND_POD || collection_of(item->feed)->dialect;
    return any || error_set(err, "the manifests have no Pod, PodGroup or workload with pods");
}

static bool set_namespace(const struct snapshot *snapshot, const struct manifest *from,
                          json_t *object, struct error *err)
{
    const json_t *stated = json_at(from->object, "metadata.namespace");
    const char *own = json_string_value(stated), *asked = snapshot->options.namespace;

    if (stated && !own)
        return error_set(err, "metadata.namespace must be a string");
    if (asked && !text_is_empty(own) && !text_equal(own, asked))
        return error_set(err, "its namespace is %s, but -n says %s", own, asked);
    json_object_set_new(json_at(object, "metadata"), "namespace",
                        build_text(text_is_empty(own) ? snapshot->session->namespace : own));
    return true;
}

/* A slip such as `paralelism` is outside the pod, and would change the answer. */
static bool check_workload(struct submission *submission, struct admission *admission,
                           const struct manifest *m, struct error *err)
{
    if (!workload_is_built_in(m) || is_of(m, KIND_POD))
        return true;
    json_t *object = workload_as_applied(m, &submission->templates);
    bool ok = set_namespace(submission->snapshot, m, object, err) &&
              admission_check_workload(admission, object, err);

    json_decref(object);
    return ok;
}

static bool admit(struct submission *submission, struct admission *admission,
                  struct submitted *item, struct error *err)
{
    if (is_global(item->feed))
        return true;
    return (check_workload(submission, admission, item->manifest, err) &&
            set_namespace(submission->snapshot, item->manifest, item->object, err) &&
            admission_admit(admission, item->feed, &item->object, &item->refusal, err)) ||
           error_wrap(err, "%s: %s", item->manifest->origin, item->manifest->kind);
}

bool submission_admit(struct submission *submission, struct error *err)
{
    struct admission admission = {submission->snapshot, &submission->manifests,
                                  submission->admit_locally, NULL};
    bool ok = true;

    VEC_EACH (item, &submission->objects)
        ok = ok && admit(submission, &admission, item, err);
    pass_on_warnings(submission);
    admission_release(&admission);
    return ok && expansion_apply(submission, err);
}

const char *submission_scheduler_name(const struct submission *submission)
{
    VEC_EACH (item, &submission->objects) {
        const char *name = json_text_at(item->object, "spec.schedulerName");

        if (!text_is_empty(name) && !text_equal(name, "default-scheduler"))
            return name;
    }
    return NULL;
}

void submission_release(struct submission *submission)
{
    VEC_EACH (item, &submission->objects)
        json_decref(item->object);
    VEC_RELEASE(&submission->objects);
    pod_templates_release(&submission->templates);
    manifests_release(&submission->manifests);
}
