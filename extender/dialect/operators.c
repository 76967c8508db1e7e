#include "extender/dialect/operators.h"

#include "extender/dialect/volcano_job.h"
#include "pkg/base/alloc.h"

#define SPARK_ROLE "spark-role"
#define KUBEFLOW "training.kubeflow.org/"
#define JOB_SET "jobset.sigs.k8s.io/"
#define LWS "leaderworkerset.sigs.k8s.io/"

static const struct label leaders[] = {
    {SPARK_ROLE, "driver"},
    {"ray.io/node-type", "head"},
    {KUBEFLOW "job-role", "launcher"},
    {KUBEFLOW "job-role", "master"},
    {LWS "worker-index", "0"},
};

/* The first that matches counts. */
static const struct staged_start {
    const char *key, *value; /* of a label or an annotation; no value means any */
    const char *hint;
} staged_starts[] = {
    {SPARK_ROLE, "driver",
     "a Spark driver creates its executors only once it runs, so set the group's minimum to 1, and "
     "state the whole application in minResources"},
    {KUBEFLOW "operator-name", "mpi-operator",
     "if the MPIJob has launcherCreationPolicy: WaitForWorkersReady, set it to AtStartup, or set "
     "runPolicy.schedulingPolicy.minAvailable to the number of workers"},
    {"alpha." JOB_SET "exclusive-topology", NULL,
     "with the annotation alpha." JOB_SET "exclusive-topology, a Job's other pods are created only "
     "once its first is bound, so replace it with muster.dev/required-topology"},
    {JOB_SET "jobset-name", NULL,
     "if steps have dependsOn or start InOrder, the minimum counts pods that come later, so remove "
     "that setting, or replace the runtime's podGroupPolicy with the annotation muster.dev/gang"},
    {LWS "exclusive-topology", NULL,
     "with the annotation " LWS "exclusive-topology, workers are created only once their leader is "
     "bound, so set startupPolicy: LeaderReady, or replace it with muster.dev/required-topology"},
    {LWS "name", NULL,
     "if the LeaderWorkerSet has startupPolicy: LeaderReady, set it to LeaderCreated"},
    {"volcano.sh/job-name", NULL, VOLCANO_JOB_STAGING},
    {"statefulset.kubernetes.io/pod-name", NULL,
     "a StatefulSet creates its pods together only with podManagementPolicy: Parallel"},
};

static bool has_pair(struct decoder *d, struct text_map map, const char *key, const char *value)
{
    const char *found = text_map_get(map, key, d->arena);

    return found && (!value || text_equal(found, value));
}

bool has_spark_role(struct decoder *d, const struct metadata *meta, const char *role)
{
    return has_pair(d, meta->labels, SPARK_ROLE, role);
}

static void protect_leader(struct decoder *d, const struct metadata *meta, struct pod_info *pod)
{
    for (size_t i = 0; i < COUNT_OF(leaders) && pod->terms.n_roles == 0; i++) {
        if (!has_pair(d, meta->labels, leaders[i].key, leaders[i].value))
            continue;
        if (text_is_empty(pod->role))
            pod->role = "leader";
        struct role_minimum role = {pod->role, .min_count = 1};

        DECODER_APPEND(d, pod->terms.roles, pod->terms.n_roles, role);
    }
}

void operators_read(struct decoder *d, const struct metadata *meta, struct pod_info *pod)
{
    protect_leader(d, meta, pod);
    for (size_t i = 0; i < COUNT_OF(staged_starts) && !pod->terms.hint; i++) {
        const struct staged_start *start = &staged_starts[i];

        if (has_pair(d, meta->labels, start->key, start->value) ||
            has_pair(d, meta->annotations, start->key, start->value))
            pod->terms.hint = start->hint;
    }
}
