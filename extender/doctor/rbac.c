/* Asks the API server what Muster's service account may do. An end-to-end test holds this table
 * equal to the chart's roles. */
#include "extender/collections.h"
#include "extender/defaults.h"
#include "extender/doctor/catalog.h"
#include "extender/doctor/checks.h"
#include "pkg/json/build.h"

enum scope {
    SCOPE_CLUSTER,
    SCOPE_CONTROL, /* the ConfigMap of --control-configmap */
    SCOPE_LEASE,   /* the Lease of --follow-lease, if there is one */
};

static const struct permission {
    const char *group, *resource, *verbs;
    enum scope scope;
    bool for_scheduler; /* needed only if the pod has a kube-scheduler */
} permissions[] = {
    {"", "nodes", "list watch", SCOPE_CLUSTER, false},
    {"", "pods", "get list watch delete", SCOPE_CLUSTER, false},
    {"", "pods/binding", "create", SCOPE_CLUSTER, false},
    {"", "pods/status", "patch", SCOPE_CLUSTER, false},
    {"muster.dev", "podgroups", "get list watch create delete", SCOPE_CLUSTER, false},
    {"muster.dev", "podgroups/status", "patch", SCOPE_CLUSTER, false},
    {"muster.dev", "compositepodgroups", "get list watch create delete", SCOPE_CLUSTER, false},
    {"muster.dev", "compositepodgroups/status", "patch", SCOPE_CLUSTER, false},
    {"muster.dev", "workloads", "get", SCOPE_CLUSTER, false},
    {"batch", "jobs", "get list watch", SCOPE_CLUSTER, false},
    {"apps", "statefulsets", "get list watch", SCOPE_CLUSTER, false},
    {"jobset.x-k8s.io", "jobsets", "get list watch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "podgroups", "get list watch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "podgroups/status", "patch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "compositepodgroups", "get list watch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "compositepodgroups/status", "patch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "workloads", "get list watch", SCOPE_CLUSTER, false},
    {"scheduling.x-k8s.io", "podgroups", "get list watch", SCOPE_CLUSTER, false},
    {"scheduling.x-k8s.io", "podgroups/status", "patch", SCOPE_CLUSTER, false},
    {"scheduling.sigs.k8s.io", "podgroups", "get list watch patch", SCOPE_CLUSTER, false},
    {"scheduling.volcano.sh", "podgroups", "get list watch patch", SCOPE_CLUSTER, false},
    {"", "events", "create", SCOPE_CLUSTER, false},
    {"policy", "poddisruptionbudgets", "list watch", SCOPE_CLUSTER, false},
    {"scheduling.k8s.io", "priorityclasses", "list watch", SCOPE_CLUSTER, false},
    {"", "namespaces", "list watch", SCOPE_CLUSTER, false},
    {"", "persistentvolumeclaims", "list watch", SCOPE_CLUSTER, false},
    {"", "persistentvolumes", "list watch", SCOPE_CLUSTER, false},
    {"storage.k8s.io", "storageclasses", "list watch", SCOPE_CLUSTER, false},
    {"storage.k8s.io", "csidrivers", "list watch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "deviceclasses", "list watch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "resourceslices", "list watch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "devicetaintrules", "list watch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "resourceclaims", "list watch create patch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "resourceclaims/status", "patch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "resourceclaims/binding", "patch", SCOPE_CLUSTER, false},
    {DEVICE_GROUP, "resourceclaimtemplates", "get", SCOPE_CLUSTER, false},
    {"", "configmaps", "list watch", SCOPE_CONTROL, false},
    {"coordination.k8s.io", "leases", "get", SCOPE_LEASE, false},
    {"coordination.k8s.io", "leases", "update", SCOPE_LEASE, true},
    /* One right each stands for the roles system:kube-scheduler and system:volume-scheduler. */
    {"apps", "replicasets", "watch", SCOPE_CLUSTER, true},
    {"", "persistentvolumes", "update", SCOPE_CLUSTER, true},
};

static bool is_switched_off(struct exam *exam, const struct install *install,
                            const struct permission *permission)
{
    const char *name = exam_text(exam, "%.*s.%s", (int)strcspn(permission->resource, "/"),
                                 permission->resource, permission->group);

    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        if (collection_of(feed)->family && text_equal(collection_of(feed)->full_name, name))
            return install_disables(exam, install, collection_of(feed)->family);
    return false;
}

/* NAMESPACE/NAME, "" for the whole cluster, or NULL if the install does without. */
static const char *target_of(struct exam *exam, const struct install *install,
                             const struct permission *permission)
{
    if (permission->for_scheduler ? !install->scheduler
                                  : is_switched_off(exam, install, permission))
        return NULL;
    if (permission->scope == SCOPE_CONTROL)
        return install_flag(exam, install, "control-configmap", DEFAULT_CONTROL_CONFIGMAP);
    return permission->scope == SCOPE_LEASE ? install_flag(exam, install, "follow-lease", NULL)
                                            : "";
}

static json_t *before_slash(const char *text)
{
    return build_str((struct str){text, strcspn(text, "/")});
}

static json_t *after_slash(const char *text)
{
    return build_text(strchr(text, '/') ? strchr(text, '/') + 1 : "");
}

static json_t *review_of(const struct install *install, const char *user,
                         const struct permission *permission, struct str verb, const char *target)
{
    json_t *attributes = build_json("{s:s, s:o, s:o, s:o, s:o, s:o}", "group", permission->group,
                                    "resource", before_slash(permission->resource), "subresource",
                                    after_slash(permission->resource), "verb", build_str(verb),
                                    "namespace", before_slash(target), "name", after_slash(target));

    return build_json("{s:s, s:s, s:{s:o, s:[s, s, o], s:o}}", "apiVersion",
                      "authorization.k8s.io/v1", "kind", "SubjectAccessReview", "spec", "user",
                      build_text(user), "groups", "system:authenticated", "system:serviceaccounts",
                      json_sprintf("system:serviceaccounts:%s", install->namespace),
                      "resourceAttributes", attributes);
}

static bool check_permission(struct exam *exam, const struct install *install, const char *user,
                             const struct permission *permission, struct error *err)
{
    const char *target = target_of(exam, install, permission);
    struct finding missing = {
        CHECK_RBAC, RESULT_PROBLEM, "PermissionMissing",
        exam_text(exam, "%s lacks permissions that %s needs.", user,
                  permission->for_scheduler ? "its kube-scheduler" : "Muster"),
        .fix = FIX_REINSTALL};

    for (const char *at = permission->verbs; target && *at; at += strspn(at, " ")) {
        struct str verb = {at, strcspn(at, " ")};
        json_t *reply = NULL;

        if (!session_ok(exam_post(exam, "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                  review_of(install, user, permission, verb, target), &reply, err)))
            return false;
        if (!json_is_true(json_at(reply, "status.allowed")))
            exam_find_in(exam,
                         exam_text(exam, "%.*s %s%s%s%s%s", STR_ARG(verb), permission->group,
                                   *permission->group ? "/" : "", permission->resource,
                                   *target ? " " : "", target),
                         &missing);
        at += verb.len;
    }
    return true;
}

void check_rbac(struct exam *exam, const struct install *install)
{
    const char *account = json_text_at(install->pod_spec, "serviceAccountName");
    const char *user = exam_text(exam, "system:serviceaccount:%s:%s", install->namespace,
                                 account ? account : "default");
    struct error err;

    if (install->static_pod) {
        exam_find(exam, CHECK_RBAC, RESULT_UNKNOWN, "IdentityUnknown",
                  exam_text(exam, "The identity of %s is in a file on its node.", install->name),
                  "Bind the chart's roles to it, as "
                  "deploy/examples/default-scheduler/permissions.yaml does.");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(permissions); i++) {
        if (!check_permission(exam, install, user, &permissions[i], &err)) {
            exam_cannot_read(exam, CHECK_RBAC, exam_text(exam, "the permissions of %s", user),
                             &err);
            return;
        }
    }
}
