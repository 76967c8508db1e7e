#include "extender/forecast/admission.h"

#include <ctype.h>

#include "extender/collections.h"
#include "pkg/json/build.h"

/* Only its words tell the authorizer's 403 from one of admission. */
#define NO_PERMISSION "cannot create resource"

static void default_requests(json_t *resources)
{
    json_t *limits = json_at(resources, "limits");

    if (!json_is_object(limits))
        return;
    if (!json_at(resources, "requests"))
        json_object_set_new(resources, "requests", json_object());
    json_object_update_missing(json_at(resources, "requests"), limits);
}

static void default_containers(const json_t *spec, const char *key)
{
    json_t *container = NULL, *port = NULL;
    size_t c = 0, p = 0;

    json_array_foreach (json_at(spec, key), c, container) {
        default_requests(json_at(container, "resources"));
        json_array_foreach (json_at(container, "ports"), p, port)
            if (json_is_true(json_at(spec, "hostNetwork")) && !json_at(port, "hostPort"))
                json_object_set(port, "hostPort", json_at(port, "containerPort"));
    }
}

/* With no name, the cluster's default. */
static const json_t *find_class(const struct admission *a, const char *name)
{
    const json_t *found = manifests_find(a->applied, "PriorityClass", name);
    json_t *class = NULL;
    size_t i = 0;

    json_array_foreach (a->classes, i, class)
        if (!found &&
            (text_is_empty(name) ? json_is_true(json_at(class, "globalDefault"))
                                 : text_equal(json_text_at(class, "metadata.name"), name)))
            found = class;
    return found;
}

static bool default_priority(struct admission *a, json_t *spec, const char **refusal,
                             struct error *err)
{
    const struct collection *classes = collection_of(KIND_PRIORITY_CLASS);
    struct arena *arena = &a->snapshot->arena;
    const char *path = arena_printf(arena, "%s/%s", classes->api_path, classes->resource);
    const char *name = json_text_at(spec, "priorityClassName");

    if (!a->classes && !session_ok(session_list_json(a->snapshot->session, path, &a->classes, err)))
        return error_wrap(err, "cannot list %s", classes->resource);
    const json_t *class = find_class(a, name);

    if (!class && !text_is_empty(name) && !*refusal)
        *refusal = arena_printf(arena, "no PriorityClass with name %s was found", name);
    json_object_del(spec, "priority");
    json_object_set(spec, "priority", json_at(class, "value"));
    json_object_set(spec, "preemptionPolicy", json_at(class, "preemptionPolicy"));
    return true;
}

static bool admit_locally(struct admission *a, size_t feed, json_t *object, const char **refusal,
                          struct error *err)
{
    json_t *spec = json_at(object, "spec");

    if (feed != KIND_POD)
        return true;
    default_containers(spec, "containers");
    default_containers(spec, "initContainers");
    return default_priority(a, spec, refusal, err);
}

/* The server misses something that the same files would create first. */
static bool awaits_applied(const struct admission *a, const json_t *object, const char *message)
{
    static const char *const references[][2] = {
        {"Namespace", "metadata.namespace"},
        {"ServiceAccount", "spec.serviceAccountName"},
        {"PriorityClass", "spec.priorityClassName"},
        {"RuntimeClass", "spec.runtimeClassName"},
    };

    for (size_t i = 0; i < COUNT_OF(references); i++) {
        const char *name = json_text_at(object, references[i][1]);

        if (manifests_find(a->applied, references[i][0], name) && strstr(message, name) &&
            (strstr(message, "not found") || strstr(message, "was found")))
            return true;
    }
    return false;
}

/* Replaces `*object` if the server accepts it. */
static int dry_run(struct snapshot *snapshot, const struct collection *collection, json_t **object,
                   struct error *err)
{
    const char *objects =
        session_path(&snapshot->arena, collection->api_path,
                     json_text_at(*object, "metadata.namespace"), collection->resource, NULL);
    const char *path =
        arena_printf(&snapshot->arena, "%s?dryRun=All&fieldValidation=Strict", objects);
    struct buf body = {0}, reply = {0};

    build_finish(json_incref(*object), &body);
    struct kube_request request = {.method = "POST", .path = path, .body = buf_str(&body)};
    int status = session_send(snapshot->session, &request, &reply, err);
    json_t *stored = session_ok(status) ? json_loadb(buf_text(&reply), reply.len, 0, NULL) : NULL;

    if (json_is_object(json_at(stored, "metadata"))) {
        json_decref(*object);
        *object = json_incref(stored);
    } else if (session_ok(status)) {
        error_set(err, "the reply to a dry run is not a %s", collection->kind);
        status = 0;
    }
    json_decref(stored);
    buf_release(&body);
    buf_release(&reply);
    return status;
}

bool admission_admit(struct admission *a, size_t feed, json_t **object, const char **refusal,
                     struct error *err)
{
    if (a->local)
        return admit_locally(a, feed, *object, refusal, err);
    const struct collection *stated =
        collection_in_version(feed, json_text_at(*object, "apiVersion"));
    int status = dry_run(a->snapshot, stated ? stated : collection_of(feed), object, err);

    /* A group that exists would be updated, and the server has found the new one valid. */
    if (session_ok(status) || (status == 409 && feed != KIND_POD))
        return true;
    if (status != 403 && status != 404)
        return false;
    if (strstr(err->text, NO_PERMISSION) || awaits_applied(a, *object, err->text) ||
        (status == 404 && feed != KIND_POD)) {
        if (feed == KIND_POD)
            snapshot_warn(a->snapshot,
                          "LimitRanges, RuntimeClasses and webhooks are not applied, because a dry "
                          "run is not possible: %s",
                          err->text);
    } else if (status == 403) {
        *refusal = arena_text(&a->snapshot->arena, err->text);
    } else {
        return false;
    }
    return admit_locally(a, feed, *object, refusal, err);
}

bool admission_check_workload(struct admission *a, json_t *workload, struct error *err)
{
    struct arena *arena = &a->snapshot->arena;
    const char *version = json_text_at(workload, "apiVersion"),
               *kind = json_text_at(workload, "kind");
    char *resource = arena_printf(arena, "%ss", kind);

    if (a->local)
        return true;
    for (char *c = resource; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    const char *api_path =
        arena_printf(arena, "/api%s/%s", strchr(version, '/') ? "s" : "", version);
    json_t *stored = json_incref(workload);
    int status =
        dry_run(a->snapshot, &(struct collection){api_path, version, kind, .resource = resource},
                &stored, err);

    json_decref(stored);
    if (status == 409)
        snapshot_warn(a->snapshot, "%s; the answer is for one more like it", err->text);
    else if ((status == 403 || status == 404) && !strstr(err->text, NO_PERMISSION) &&
             !awaits_applied(a, workload, err->text))
        return false;
    return session_ok(status) || status == 403 || status == 404 || status == 409;
}

void admission_release(struct admission *a)
{
    json_decref(a->classes);
}
