#include "extender/dialect/owner.h"

#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define ASKS "'annotations':{'muster.dev/gang':'true'}"
#define TEMPLATE "'template':{'metadata':{" ASKS "}}"
#define GANG_JOBS "'template':{'spec':{" TEMPLATE "}}"
#define OWNED_BY(api, kind)                                                                        \
    ",'ownerReferences':[{'apiVersion':'" api "','kind':'" kind                                    \
    "','name':'o','uid':'u','controller':true}]"

static struct str object(struct arena *arena, const char *metadata, const char *spec,
                         const char *status)
{
    return literal_json(
        arena, "{'metadata':{'name':'o','namespace':'ns','uid':'u'%s},'spec':{%s},'status':{%s}}",
        metadata, spec, status);
}

static struct group_info decoded(const struct dialect *dialect, struct arena *arena,
                                 const char *spec, const char *status)
{
    struct str json = object(arena, "", spec, status);
    struct group_info group;
    struct error err;

    assert_false(dialect->declines(json));
    assert_true(dialect->decode(json, arena, &group, &err));
    return group;
}

static void a_job_is_as_large_as_its_controller_wants(void **state)
{
    static const char *const cases[][3] = {
        {"", "", "1"},
        {"'parallelism':0,", "", "1"},
        {"'parallelism':4,'completions':3,", "", "3"},
        {"'parallelism':4,'completions':10,", "'succeeded':6", "4"},
        {"'parallelism':4,'completions':10,",
         "'succeeded':6,'uncountedTerminatedPods':{'succeeded':['a'],'failed':['b']}", "3"},
        {"'parallelism':4,'completions':10,", "'succeeded':4,'failedIndexes':'1,5-7'", "2"},
        {"'parallelism':4,'completions':10,", "'failedIndexes':'x-,9-1,'", "4"},
        {"'parallelism':4,'completions':4,", "'succeeded':4", "1"},
        {"'parallelism':4,", "'active':1", "4"},
        {"'parallelism':4,", "'succeeded':1,'active':2", "2"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *spec = arena_printf(*state, "%s" TEMPLATE, cases[i][0]);
        struct group_info job = decoded(&job_dialect, *state, spec, cases[i][1]);

        assert_null(job.problem);
        assert_case(cases[i][1], arena_printf(*state, "%d", job.min_count), cases[i][2]);
    }
    assert_string_equal(decoded(&job_dialect, *state, "'parallelism':'4'," TEMPLATE, "").problem,
                        "the field parallelism must be a whole number from 0 up");
}

static void a_workload_whose_pods_have_another_group_or_none_is_declined(void **state)
{
    static const char *const templates[] = {
        "",
        "'annotations':{'muster.dev/gang':'false'}",
        ASKS ",'labels':{'muster.dev/pod-group':'g'}",
        ASKS ",'labels':{'muster.dev/workload':'w'}",
        ASKS ",'labels':{'leaderworkerset.sigs.k8s.io/name':'l'}",
    };

    for (size_t i = 0; i < COUNT_OF(templates); i++)
        assert_true(owner_declines(object(
            *state, "", arena_printf(*state, "'template':{'metadata':{%s}}", templates[i]), "")));
    assert_true(owner_declines(
        object(*state, ",'deletionTimestamp':'2026-01-01T00:00:00Z'", TEMPLATE, "")));
    assert_true(
        job_set_dialect.declines(object(*state, "", "'replicatedJobs':[{'name':'a'}]", "")));
}

static void a_job_set_is_staged_only_if_a_gang_waits_for_a_gang(void **state)
{
    static const char *const cases[][2] = {
        {"{'name':'a'," GANG_JOBS "},{'name':'b','replicas':3," GANG_JOBS "},{'name':'c'}", "4"},
        {"{'name':'a'},{'name':'b','replicas':3,'dependsOn':[{'name':'a'}]," GANG_JOBS "}", "3"},
        {"{'name':'a'," GANG_JOBS "},{'name':'b','dependsOn':[{'name':'a'}]},"
         "{'name':'c','dependsOn':[{'name':'b'}]," GANG_JOBS "}",
         "0"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct group_info set =
            decoded(&job_set_dialect, *state,
                    arena_printf(*state, "'replicatedJobs':[%s]", cases[i][0]), "");

        assert_case(cases[i][0], arena_printf(*state, "%d", set.min_count), cases[i][1]);
        assert_int_equal(set.terms.caveat != NULL, set.min_count == 0);
    }
}

static void a_pod_counts_only_with_its_owner(void **state)
{
    struct pod_info pod =
        decoded_pod(*state,
                    "'annotations':{'muster.dev/gang':'true','muster.dev/min-count':'2'}" OWNED_BY(
                        "batch/v1", "Job"),
                    "", "");

    assert_string_equal(pod.group, "o");
    assert_int_equal(pod.min_count, 0);
    assert_string_equal(pod.role, decoded(&job_dialect, *state, TEMPLATE, "").terms.roles[0].name);
}

static void a_slip_does_not_make_a_lone_pod(void **state)
{
    static const char *const cases[][2] = {
        {ASKS OWNED_BY("apps/v1", "ReplicaSet"), "is for the pods of a Job"},
        {ASKS OWNED_BY("batch.volcano.sh/v1alpha1", "Job"), "is for the pods of a Job"},
        {"'annotations':{'muster.dev/gang':'yes'}", "must be true or false"},
        {"'labels':{'muster.dev/gang':'true'}", "must be an annotation"},
        {ASKS ",'labels':{'leaderworkerset.sigs.k8s.io/name':'l'}", "group-index is missing"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = decoded_pod(*state, cases[i][0], "", "").problem;

        assert_true(problem && strstr(problem, cases[i][1]));
    }
}

static void a_running_orphan_is_not_a_lone_pod(void **state)
{
    struct pod_info pod = decoded_pod(*state, ASKS, "'nodeName':'n'", "");

    assert_non_null(pod.group);
    assert_int_equal(pod.min_count, 0);
}

static void a_jobs_deadline_limits_its_run_time(void **state)
{
    static const struct {
        const char *metadata, *spec;
        int64_t seconds;
    } cases[] = {
        {"", TEMPLATE, 0},
        {"", "'activeDeadlineSeconds':400," TEMPLATE, 400},
        {"", "'activeDeadlineSeconds':'400'," TEMPLATE, 0},
        {",'annotations':{'muster.dev/max-runtime':'1m'}", "'activeDeadlineSeconds':400," TEMPLATE,
         60},
        {",'annotations':{'muster.dev/max-runtime':'1h'}", "'activeDeadlineSeconds':400," TEMPLATE,
         400},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str json = object(*state, cases[i].metadata, cases[i].spec, "");
        struct group_info job;
        struct error err;

        assert_true(job_dialect.decode(json, *state, &job, &err));
        assert_int_equal(job.terms.max_runtime_seconds, cases[i].seconds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_as_large_as_its_controller_wants),
        cmocka_unit_test(a_workload_whose_pods_have_another_group_or_none_is_declined),
        cmocka_unit_test(a_job_set_is_staged_only_if_a_gang_waits_for_a_gang),
        cmocka_unit_test(a_pod_counts_only_with_its_owner),
        cmocka_unit_test(a_slip_does_not_make_a_lone_pod),
        cmocka_unit_test(a_running_orphan_is_not_a_lone_pod),
        cmocka_unit_test(a_jobs_deadline_limits_its_run_time),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
