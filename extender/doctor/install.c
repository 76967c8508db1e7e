#include "extender/doctor/install.h"

#include "extender/ask/daemon_pod.h"
#include "extender/defaults.h"
#include "extender/doctor/container.h"

#define DEPLOYMENTS "deployments?" MUSTER_LABEL_QUERY
#define STATIC_PODS "/api/v1/namespaces/" STATIC_POD_NAMESPACE "/pods?" MUSTER_LABEL_QUERY

static json_t *list_in(struct exam *exam, const char *namespace, struct error *err)
{
    return exam_list(
        exam, exam_text(exam, "/apis/apps/v1/namespaces/%s/%s", namespace, DEPLOYMENTS), err);
}

static json_t *list_deployments(struct exam *exam, struct error *err)
{
    struct error ignored;

    if (exam->options->ask.install_namespace)
        return list_in(exam, exam->options->ask.install_namespace, err);

    json_t *everywhere = exam_list(exam, "/apis/apps/v1/" DEPLOYMENTS, err);
    json_t *usual = everywhere ? NULL : list_in(exam, USUAL_NAMESPACE, &ignored);

    return json_array_size(usual) ? usual : everywhere;
}

static json_int_t replicas_wanted(const json_t *deployment)
{
    return json_integer_value(json_at(deployment, "spec.replicas"));
}

static void check_replicas(struct exam *exam, const struct install *install)
{
    json_int_t wanted = replicas_wanted(install->deployment);
    json_int_t up = json_integer_value(json_at(install->deployment, "status.availableReplicas"));

    if (up > 0 && up >= wanted)
        return;
    exam_find(
        exam, CHECK_INSTALL, up ? RESULT_WARNING : RESULT_PROBLEM,
        up ? "ReplicasMissing" : "NotRunning",
        exam_text(exam, "%lld of %lld replicas of %s are available.", up, wanted, install->name),
        wanted ? exam_text(exam,
                           "See why: kubectl -n %s describe pods -l "
                           "app.kubernetes.io/name=muster",
                           install->namespace)
               : "Scale the Deployment up. If Muster runs in kube-scheduler's static pod instead, "
                 "give that pod the label app.kubernetes.io/name=muster.");
}

/* Whether two Musters can act for this scheduler name at the same time. */
static bool compete(struct exam *exam, const struct install *a, const struct install *b,
                    const char *scheduler_name)
{
    const char *lease = install_flag(exam, a, "follow-lease", NULL);

    return (a->static_pod || replicas_wanted(a->deployment) > 0) &&
           (b->static_pod || replicas_wanted(b->deployment) > 0) &&
           json_holds(b->scheduler_names, scheduler_name) &&
           !(lease && text_equal(lease, install_flag(exam, b, "follow-lease", NULL)));
}

static void check_names(struct exam *exam, const struct install *install,
                        const struct installs *earlier)
{
    json_t *name = NULL;
    size_t i = 0;

    json_array_foreach (install->scheduler_names, i, name)
        VEC_EACH (other, earlier)
            if (compete(exam, install, other, json_string_value(name)))
                exam_find(exam, CHECK_INSTALL, RESULT_PROBLEM, "SchedulerNameShared",
                          exam_text(exam,
                                    "%s and %s both serve the scheduler %s, and share no Lease, "
                                    "so each may evict for the same gang.",
                                    other->name, install->name, json_string_value(name)),
                          "Give each release schedulerNames of its own, or remove one.");
}

/* `install` has its Deployment or its static pod, and its pod's spec. */
static void add_install(struct exam *exam, struct install install, struct installs *out)
{
    const json_t *object = install.deployment ? install.deployment : install.static_pod;

    install.namespace = json_text_at(object, "metadata.namespace");
    install.name = exam_name_of(exam, object);
    install.muster = container_named(install.pod_spec, "muster");
    install.scheduler = container_named(install.pod_spec, "kube-scheduler");
    if (!install.muster || !install.namespace)
        return;
    install.scheduler_names =
        exam_keep(exam, container_flags(install.muster, "scheduler-name", &exam->arena));
    if (json_array_size(install.scheduler_names) == 0)
        json_array_append_new(install.scheduler_names, json_string(DEFAULT_SCHEDULER_NAME));
    if (install.deployment)
        check_replicas(exam, &install);
    check_names(exam, &install, out);
    VEC_PUSH(out, install);
}

static void add_static_pods(struct exam *exam, struct installs *out)
{
    const char *only = exam->options->ask.install_namespace;
    struct error ignored;

    if (only && !text_equal(only, STATIC_POD_NAMESPACE))
        return;
    json_t *pods = exam_list(exam, STATIC_PODS, &ignored);
    json_t *pod = NULL;
    size_t i = 0;

    json_array_foreach (pods, i, pod)
        if (json_pod_is_running(pod) &&
            json_object_get(json_at(pod, "metadata.annotations"), "kubernetes.io/config.mirror"))
            add_install(exam, (struct install){.static_pod = pod, .pod_spec = json_at(pod, "spec")},
                        out);
}

void installs_find(struct exam *exam, struct installs *out)
{
    struct error err;
    json_t *deployments = list_deployments(exam, &err);
    json_t *deployment = NULL;
    size_t i = 0;

    add_static_pods(exam, out);
    bool runs_in_static_pods = out->len > 0;

    /* Beside static pods, a release without replicas is there only for its roles. */
    json_array_foreach (deployments, i, deployment)
        if (!runs_in_static_pods || replicas_wanted(deployment) > 0)
            add_install(exam,
                        (struct install){.deployment = deployment,
                                         .pod_spec = json_at(deployment, "spec.template.spec")},
                        out);
    if (out->len > 0)
        return;
    if (deployments)
        exam_find(exam, CHECK_INSTALL, RESULT_WARNING, "NotInstalled",
                  "No Deployment of Muster was found, so its RBAC, versions and kube-scheduler "
                  "cannot be checked.",
                  "Install the chart. If Muster runs some other way, check it with "
                  "--scheduler-config FILE and --probe.");
    else
        exam_cannot_read(exam, CHECK_INSTALL, "Muster's Deployment", &err);
    exam->results[CHECK_RBAC] = RESULT_UNKNOWN;
    exam->results[CHECK_VERSION_SKEW] = RESULT_UNKNOWN;
    exam->results[CHECK_SCHEDULER_SETTINGS] = RESULT_UNKNOWN;
}

const char *install_flag(struct exam *exam, const struct install *install, const char *name,
                         const char *fallback)
{
    const char *value = container_flag(install->muster, name, &exam->arena);

    return value ? value : fallback;
}

bool install_disables(struct exam *exam, const struct install *install, const char *family)
{
    json_t *names =
        exam_keep(exam, container_flags(install->muster, "disable-dialect", &exam->arena));

    return json_holds(names, family);
}
