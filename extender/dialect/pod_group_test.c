#include "extender/dialect/pod_group.h"

#include "extender/decode/testing/pods.h"
#include "extender/dialect/status.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/build.h"
#include "pkg/json/scan.h"
#include "pkg/json/testing/literal.h"

#define GANG "'schedulingPolicy':{'gang':{'minCount':8}}"
#define BASIC "'schedulingPolicy':{'basic':{}}"
#define OURS "'type':'PodGroupInitiallyScheduled'"
#define DISRUPTION "'type':'DisruptionTarget'"
#define EARLIER "'lastTransitionTime':'2024-01-01T00:00:00Z'"
#define NOW "'lastTransitionTime':'2024-01-01T00:01:00Z'"

enum { NOW_UNIX = 1704067260 };

static struct str group_json(struct arena *arena, const char *spec, const char *status)
{
    return literal_json(arena,
                        "{'metadata':{'name':'g','namespace':'ns','uid':'u','generation':3,"
                        "'resourceVersion':'41'},'spec':{%s},'status':{%s}}",
                        spec, status);
}

static struct group_info decoded(struct arena *arena, const char *spec, const char *status)
{
    struct group_info group = {0};
    struct error err;

    assert_true(pod_group_dialect.decode(group_json(arena, spec, status), arena, &group, &err));
    return group;
}

static void both_policies_are_read(void **state)
{
    struct group_info gang = decoded(*state, GANG ",'disruptionMode':{'all':{}}", "");
    struct group_info basic = decoded(
        *state, "'schedulingPolicy':{'basic':{},'gang':null},'disruptionMode':{'single':{}}", "");

    assert_string_equal(gang.namespace, "ns");
    assert_string_equal(gang.name, "g");
    assert_string_equal(gang.uid, "u");
    assert_int_equal(gang.generation, 3);
    assert_true(gang.min_count == 8 && gang.disruption_mode == DISRUPTION_ALL && !gang.problem);
    assert_true(basic.min_count == 0 && basic.disruption_mode == DISRUPTION_SINGLE);
    assert_null(basic.problem);
    assert_int_equal(decoded(*state, GANG, "").disruption_mode, DISRUPTION_UNSET);
}

static void what_cannot_be_honoured_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"", "exactly one of basic and gang"},
        {"'schedulingPolicy':{'basic':{},'gang':{'minCount':1}}", "exactly one of basic and gang"},
        {"'schedulingPolicy':{'gang':{}}", "minCount must be at least 1"},
        {"'schedulingPolicy':{'gang':{'minCount':'8'}}", "minCount has the wrong type"},
        {GANG ",'disruptionMode':{'single':{},'all':{}}", "only one of single and all"},
        {GANG ",'schedulingConstraints':{'topology':[{}]}", "needs the key of a node label"},
        {GANG ",'schedulingConstraints':{'topology':[{'key':'a,b'}]}",
         "needs the key of a node label"},
        {GANG ",'schedulingConstraints':{'topology':[{'key':'a'},{'key':'b'}]}", "only one entry"},
        {GANG ",'resourceClaims':[{'name':'c'}]", "one of resourceClaimName and"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = decoded(*state, cases[i][0], "").problem;

        if (!problem || !strstr(problem, cases[i][1]))
            assert_case(cases[i][0], problem, cases[i][1]);
    }
    assert_null(
        decoded(*state, GANG ",'schedulingConstraints':{},'resourceClaims':[]", "").problem);
}

static void the_stored_status_is_read_and_a_senseless_one_is_no_problem(void **state)
{
    struct group_status stored = decoded(*state, GANG,
                                         "'phase':'Degraded','message':'m','members':7,'bound':6,"
                                         "'conditions':[{" OURS ",'status':'True'}]")
                                     .status;
    struct group_info odd = decoded(*state, GANG,
                                    "'phase':'Asleep','members':-1,'bound':'many',"
                                    "'conditions':[{'type':'Other','status':'True'}]");

    assert_true(stored.phase == PHASE_DEGRADED && stored.ever_scheduled);
    assert_true(stored.members == 7 && stored.bound == 6);
    assert_string_equal(stored.message, "m");
    assert_true(odd.status.phase == PHASE_UNKNOWN && !odd.status.ever_scheduled);
    assert_true(odd.status.members == 0 && odd.status.bound == 0 && !odd.problem);
}

static struct str patch_in(const struct dialect *dialect, struct arena *arena, const char *stored,
                           struct group_status status)
{
    struct status_basis basis = status_basis_of(group_json(arena, GANG, stored));
    struct buf text = {0};

    build_finish(dialect->status_patch(basis, &status, NOW_UNIX), &text);

    struct str copy = str_of(arena_str(arena, buf_str(&text)));
    buf_release(&text);
    return copy;
}

static struct str patch_text(struct arena *arena, const char *stored, struct group_status status)
{
    return patch_in(&pod_group_dialect, arena, stored, status);
}

static void a_patch_names_its_version_and_keeps_what_others_wrote(void **state)
{
    const char *stored =
        "'conditions':[{'type':'Other','x':1},{" OURS ",'status':'False'," EARLIER "}]";
    struct group_status waiting = {.phase = PHASE_WAITING, .members = 8, .message = "full"};
    struct group_status running = {
        .phase = PHASE_RUNNING, .ever_scheduled = true, .members = 8, .bound = 8};

    assert_json_equal(
        patch_text(*state, stored, waiting),
        "{'metadata':{'resourceVersion':'41'},'status':{'phase':'Waiting',"
        "'message':'full','members':8,'bound':0,'lastRunSucceeded':null,'conditions':[{" OURS ","
        "'status':'False','reason':'Unschedulable','message':'full'," EARLIER "},"
        "{'type':'Other','x':1}]}}");
    assert_json_equal(
        patch_text(*state, stored, running),
        "{'metadata':{'resourceVersion':'41'},'status':{'phase':'Running',"
        "'message':'','members':8,'bound':8,'lastRunSucceeded':null,'conditions':[{" OURS ","
        "'status':'True','reason':'Scheduled','message':''," NOW "},"
        "{'type':'Other','x':1}]}}");
}

static void an_invalid_group_is_a_scheduler_error(void **state)
{
    struct group_status invalid = {.phase = PHASE_INVALID, .message = "m"};

    assert_json_equal(
        patch_text(*state, "", invalid),
        "{'metadata':{'resourceVersion':'41'},'status':{'phase':'Invalid',"
        "'message':'m','members':0,'bound':0,'lastRunSucceeded':null,'conditions':[{" OURS ","
        "'status':'False','reason':'SchedulerError','message':'m'," NOW "}]}}");
}

static void the_class_the_policy_and_a_true_disruption_are_read(void **state)
{
    struct group_info victim =
        decoded(*state, GANG ",'priorityClassName':'high','preemptionPolicy':'Never'",
                "'conditions':[{" DISRUPTION ",'status':'True','message':'a \\u003e b'}]");
    struct group_info plain = decoded(*state, GANG,
                                      "'phase':'Preempting','conditions':[{" DISRUPTION
                                      ",'status':'False','message':'m'}]");

    assert_string_equal(victim.priority_class, "high");
    assert_true(victim.never_preempts);
    assert_string_equal(victim.status.disruption, "a > b");
    assert_true(!plain.priority_class && !plain.never_preempts && !plain.status.disruption);
    assert_int_equal(plain.status.phase, PHASE_PREEMPTING);
}

static void the_disruption_condition_follows_the_status(void **state)
{
    static const struct {
        const char *stored, *disruption, *want;
    } cases[] = {
        {"'status':'False'," EARLIER, "m",
         "'status':'True','reason':'PreemptionByScheduler','message':'m'," NOW},
        {"'status':'True'," EARLIER, "m",
         "'status':'True','reason':'PreemptionByScheduler','message':'m'," EARLIER},
        {"'status':'True'," EARLIER, NULL,
         "'status':'False','reason':'Rescheduled','message':''," NOW},
        {"'status':'False'," EARLIER, NULL, "'status':'False'," EARLIER},
        {NULL, "m", "'status':'True','reason':'PreemptionByScheduler','message':'m'," NOW},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct group_status status = {.ever_scheduled = true, .disruption = cases[i].disruption};
        const char *stored =
            cases[i].stored
                ? arena_printf(*state, "'conditions':[{" DISRUPTION ",%s}]", cases[i].stored)
                : "";
        const char *want =
            arena_printf(*state,
                         "[{" OURS ",'status':'True','reason':'Scheduled','message':''," NOW
                         "},{" DISRUPTION ",%s}]",
                         cases[i].want);

        assert_json_equal(
            scan_find(scan_find(patch_text(*state, stored, status), "status"), "conditions"), want);
    }
}

static struct group_info annotated(const struct dialect *dialect, struct arena *arena,
                                   const char *annotations, const char *spec)
{
    struct str json =
        pod_json(arena, arena_printf(arena, "'annotations':{%s}", annotations), spec, "");
    struct group_info group = {0};
    struct error err;

    assert_true(dialect->decode(json, arena, &group, &err));
    return group;
}

static void both_kinds_have_a_parent_and_a_topology(void **state)
{
    const struct dialect *const dialects[] = {&pod_group_dialect, &composite_dialect};

    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        struct group_info group =
            annotated(dialects[i], *state, "'muster.dev/preferred-topology':'host, rack'",
                      BASIC ",'parentCompositePodGroupName':'top','schedulingConstraints':{'"
                            "topology':[{'key':'zone'}]}");

        assert_null(group.problem);
        assert_case("kind", group.kind, dialects[i]->group_kind);
        assert_int_equal(group.composite, dialects[i] == &composite_dialect);
        assert_string_equal(group.parent, "top");
        assert_string_equal(group.parent_kind, "CompositePodGroup");
        assert_string_equal(group.topology.required, "zone");
        assert_string_equal(group.topology.preferred, "host,rack");
        assert_null(annotated(dialects[i], *state, "", BASIC).parent_kind);
        assert_string_equal(
            annotated(dialects[i], *state, "'muster.dev/preferred-topology':'a,a'", BASIC).problem,
            "the annotation muster.dev/preferred-topology names a twice");
        assert_string_equal(
            annotated(dialects[i], *state, "'muster.dev/required-topology':'a'", BASIC)
                .topology.required,
            "a");
    }
}

static void a_composite_counts_groups(void **state)
{
    assert_int_equal(
        annotated(&composite_dialect, *state, "", "'schedulingPolicy':{'gang':{'minGroupCount':2}}")
            .min_count,
        2);
    assert_string_equal(annotated(&composite_dialect, *state, "", GANG).problem,
                        "spec.schedulingPolicy.gang.minGroupCount must be at least 1");
}

static void a_composite_has_a_condition_of_its_own(void **state)
{
    struct group_status invalid = {.phase = PHASE_INVALID, .message = "m"};
    struct str status = scan_find(patch_in(&composite_dialect, *state, "", invalid), "status");

    assert_json_equal(scan_find(status, "conditions"),
                      "[{'type':'CompositePodGroupInitiallyScheduled','status':'False','reason':'"
                      "Invalid','message':'m'," NOW "}]");
}

static void both_kinds_read_back_what_they_wrote(void **state)
{
    const struct dialect *const dialects[] = {&pod_group_dialect, &composite_dialect};

    for (size_t i = 0; i < 2 * COUNT_OF(dialects); i++) {
        const struct dialect *dialect = dialects[i / 2];
        struct group_status status = {PHASE_FINISHED, true, 3, 2, "m", "d", .succeeded = i % 2};
        struct str stored = scan_find(patch_in(dialect, *state, "", status), "status");
        struct str json = literal_json(
            *state, "{'metadata':{'name':'g','namespace':'ns','uid':'u'},'status':%.*s}",
            STR_ARG(stored));
        struct group_info group;
        struct error err;

        assert_true(dialect->decode(json, *state, &group, &err));
        assert_true(group.status.phase == PHASE_FINISHED && group.status.ever_scheduled);
        assert_true(group.status.members == 3 && group.status.bound == 2);
        assert_string_equal(group.status.disruption, "d");
        assert_int_equal(group.status.succeeded, status.succeeded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_policies_are_read),
        cmocka_unit_test(what_cannot_be_honoured_is_named),
        cmocka_unit_test(the_stored_status_is_read_and_a_senseless_one_is_no_problem),
        cmocka_unit_test(a_patch_names_its_version_and_keeps_what_others_wrote),
        cmocka_unit_test(an_invalid_group_is_a_scheduler_error),
        cmocka_unit_test(the_class_the_policy_and_a_true_disruption_are_read),
        cmocka_unit_test(the_disruption_condition_follows_the_status),
        cmocka_unit_test(both_kinds_have_a_parent_and_a_topology),
        cmocka_unit_test(a_composite_counts_groups),
        cmocka_unit_test(a_composite_has_a_condition_of_its_own),
        cmocka_unit_test(both_kinds_read_back_what_they_wrote),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
