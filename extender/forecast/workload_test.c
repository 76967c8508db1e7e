#include "extender/forecast/workload.h"

#include "pkg/base/buf.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/yaml.h"

#define POD "{spec: {containers: [{name: c}]}}"
#define OF_KIND(version, kind)                                                                     \
    "{apiVersion: " version ", kind: " kind ", metadata: {name: w}, spec: "
#define JOB OF_KIND("batch/v1", "Job")

static const struct {
    const char *manifest;
    const char *want; /* each template's stem and count, then the warnings; or the error */
} cases[] = {
    {OF_KIND("v1", "Pod") "{containers: [{name: c}]}}", "w=1 "},
    {JOB "{template: " POD "}}", "w=1 "},
    {JOB "{parallelism: 8, template: " POD "}}", "w=8 "},
    {JOB "{parallelism: 8.0, completions: 3, template: " POD "}}", "w=3 "},
    {JOB "{completions: 3, template: " POD "}}", "w=1 "},
    {JOB "{suspend: true, template: " POD "}}",
     "w=1 f: it is suspended, so the answer is for when it is resumed"},
    {OF_KIND("batch/v1", "CronJob") "{jobTemplate: {spec: {parallelism: 2, template: " POD "}}}}",
     "w=2 "},
    {OF_KIND("apps/v1", "Deployment") "{replicas: 0, template: " POD "}}", "f: w has no pods"},
    {OF_KIND("apps/v1", "DaemonSet") "{template: " POD "}}",
     "f: the DaemonSet is left out, since its pods are tied to their nodes"},
    {OF_KIND("v1", "Service") "{}}", ""},
    {OF_KIND("jobset.x-k8s.io/v1alpha2",
             "JobSet") "{replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 3, "
                       "template: " POD "}}}]}}",
     "w-a=6 "},
    {OF_KIND("kubeflow.org/v1", "PyTorchJob") "{pytorchReplicaSpecs: {Master: {template: " POD
                                              "}, Worker: {replicas: 3, template: " POD "}}}}",
     "w-master=1 w-worker=3 "},
    {OF_KIND("ray.io/v1", "RayCluster") "{headGroupSpec: {template: " POD
                                        "}, workerGroupSpecs: [{groupName: gpu, replicas: 2, "
                                        "numOfHosts: 4, template: " POD "}]}}",
     "w-head=1 w-gpu=8 "},
    {OF_KIND("leaderworkerset.x-k8s.io/v1",
             "LeaderWorkerSet") "{replicas: 2, leaderWorkerTemplate: {size: 4, leaderTemplate: " POD
                                ", workerTemplate: " POD "}}}",
     "w-leader=2 w-worker=6 "},
    {OF_KIND("trainer.kubeflow.org/v1alpha1", "TrainJob") "{trainer: {numNodes: 2}}}",
     "f: the TrainJob has no pod template, so it is left out"},
    {JOB "{template: {metadata: {annotations: {n-pods: 4}}, spec: {containers: [{name: c}]}}}}",
     "w=1 f: n-pods is read as \"4\"; kubectl refuses it without the quotes"},
    {JOB "{template: {spec: {containers: [{restartPolicyRules: [{exitCodes: {values: [42]}}]}]}}}}",
     "w=1 "},
    {"{apiVersion: batch/v1, kind: Job, metadata: {generateName: w-}, spec: {template: " POD "}}",
     "w=1 "},
    {"{apiVersion: batch/v1, kind: Job, metadata: {name: A b}, spec: {template: " POD "}}",
     "f: Job: metadata.name: \"A b\" is not a DNS name of lower-case letters, digits, - and ."},
    {OF_KIND("batch/v1beta1", "CronJob") "{}}",
     "f: CronJob: batch/v1beta1 is not served by any supported Kubernetes"},
    {JOB "{}}", "f: Job: it has no pod template with spec.containers"},
    {JOB "{template: {spec: {containers: []}}}}", "f: Job: its pods have no containers"},
    {JOB "{parallelism: '4', template: " POD "}}",
     "f: Job: parallelism must be a whole number from 0 up, without quotes"},
    {JOB "{parallelism: 2147483647, replicas: 2147483647, template: " POD "}}",
     "f: Job: it has more than 150000 pods"},
    {"{apiVersion: batch/v1, kind: Job, spec: {template: " POD "}}",
     "f: Job: metadata.name is missing, or is not a string"},
};

static void pods_are_counted_as_their_controllers_count_them(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod_templates templates = {0};
        struct buf got = {0};
        struct error err;
        json_t *documents =
            yaml_read_documents(str_of(cases[i].manifest), YAML_SCALARS_TYPED, &err);
        json_t *object = json_array_get(documents, 0);
        struct manifest manifest = {object, json_text_at(object, "kind"), "f"};

        assert_non_null(object);
        if (!workload_read(&manifest, &templates, &err))
            buf_puts(&got, err.text);
        VEC_EACH (template, &templates)
            buf_printf(&got, "%s=%u ", template->stem, template->count);
        VEC_EACH (warning, &templates.warnings)
            buf_puts(&got, *warning);
        assert_string_equal(buf_text(&got), cases[i].want);
        buf_release(&got);
        pod_templates_release(&templates);
        json_decref(documents);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_are_counted_as_their_controllers_count_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
