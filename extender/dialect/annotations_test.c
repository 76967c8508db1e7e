#include "extender/decode/testing/pods.h"
#include "extender/dialect/pod_group.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

static struct group_info group_with(struct arena *arena, const char *annotations, const char *spec)
{
    struct str json =
        literal_json(arena,
                     "{'metadata':{'name':'g','namespace':'ns','uid':'u',"
                     "'annotations':{%s}},'spec':{%s'schedulingPolicy':{'basic':{}}}}",
                     annotations, spec);
    struct group_info group;
    struct error err;

    assert_true(pod_group_dialect.decode(json, arena, &group, &err));
    return group;
}

static struct pod_info pod_with(struct arena *arena, const char *annotations)
{
    const char *metadata = arena_printf(
        arena, "'labels':{'muster.dev/pod-group':'g'},'annotations':{%s}", annotations);

    return decoded_pod(arena, metadata, "", "");
}

static void pods_and_objects_take_the_same_annotations(void **state)
{
    const char *all = "'muster.dev/disruption-mode':'elastic','muster.dev/placement-timeout':'3m',"
                      "'muster.dev/recovery-timeout':'1h1s','muster.dev/required-topology':'rack'";
    struct group_info group = group_with(*state, all, "'disruptionMode':{'single':{}},");
    struct pod_info pod = pod_with(*state, all);

    assert_null(group.problem);
    assert_null(pod.problem);
    assert_int_equal(group.disruption_mode, DISRUPTION_ELASTIC);
    assert_int_equal(pod.disruption_mode, DISRUPTION_ELASTIC);
    assert_int_equal(group.terms.placement_timeout_ms, 180000);
    assert_int_equal(pod.terms.placement_timeout_ms, 180000);
    assert_int_equal(group.terms.recovery_timeout_ms, 3601000);
    assert_int_equal(pod.terms.recovery_timeout_ms, 3601000);
    assert_string_equal(group.topology.required, "rack");
}

static void a_bad_timeout_is_a_problem(void **state)
{
    static const char *const cases[][3] = {
        {"placement", "", "3m"},        {"placement", "30", "3m"},    {"placement", "181s", "3m"},
        {"recovery", "999ms", "1440m"}, {"recovery", "-1s", "1440m"}, {"recovery", "25h", "1440m"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *c = cases[i];
        const char *annotation = arena_printf(*state, "'muster.dev/%s-timeout':'%s'", c[0], c[1]);
        const char *want = arena_printf(*state,
                                        "the annotation muster.dev/%s-timeout must be a duration "
                                        "such as 1m30s, from 1s to %s, not \"%s\"",
                                        c[0], c[2], c[1]);

        assert_case(annotation, pod_with(*state, annotation).problem, want);
        assert_case(annotation, group_with(*state, annotation, "").problem, want);
    }
}

static void an_annotation_does_not_undo_what_the_spec_asks(void **state)
{
    struct group_info whole =
        group_with(*state, "'muster.dev/disruption-mode':'single'", "'disruptionMode':{'all':{}},");
    struct group_info torn = group_with(*state, "'muster.dev/required-topology':'rack'",
                                        "'schedulingConstraints':{'topology':[{'key':'zone'}]},");

    assert_int_equal(whole.disruption_mode, DISRUPTION_ALL);
    assert_string_equal(
        whole.terms.caveat,
        "the annotation muster.dev/disruption-mode is ignored, since the spec says all");
    assert_string_equal(
        torn.problem,
        "the annotation muster.dev/required-topology names rack, but the spec names zone");
}

static void a_misspelt_annotation_is_reported(void **state)
{
    const char *slip = "'muster.dev/disruption-mod':'all','muster.dev/wake':'1','other/x':'y'";
    const char *told = "Muster ignores the unknown annotation muster.dev/disruption-mod";

    assert_string_equal(pod_with(*state, slip).terms.caveat, told);
    assert_string_equal(group_with(*state, slip, "").terms.caveat, told);
}

static const char *runtime_of(struct arena *arena, const char *text)
{
    return arena_printf(arena, "'muster.dev/max-runtime':'%s'", text);
}

static void a_run_time_is_a_duration_or_seconds(void **state)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"3600", 3600}, {"90m", 5400}, {"1h30m", 5400},    {"2d", 172800},
        {"1ms", 1},     {"007", 7},    {"365d", 31536000},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod_info pod = pod_with(*state, runtime_of(*state, cases[i].text));
        struct group_info group = group_with(*state, runtime_of(*state, cases[i].text), "");

        assert_true(!pod.problem && !group.problem && !pod.terms.caveat && !group.terms.caveat);
        assert_int_equal(pod.max_runtime_seconds, cases[i].seconds);
        assert_int_equal(group.terms.max_runtime_seconds, cases[i].seconds);
    }
    assert_int_equal(pod_with(*state, "").max_runtime_seconds, 0);
}

static void a_bad_run_time_is_a_problem(void **state)
{
    static const char *const texts[] = {
        "",
        "0",
        "0s",
        "-5",
        "-5m",
        "1.5h",
        " 1h",
        "1H",
        "1h30",
        "soon",
        "366d",
        "31536001",
        "99999999999999999999",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct pod_info pod = pod_with(*state, runtime_of(*state, texts[i]));
        const char *want = arena_printf(*state,
                                        "the annotation muster.dev/max-runtime must be a duration "
                                        "such as 90m, 2d or 3600, up to 365d, not \"%s\"",
                                        texts[i]);

        assert_case(texts[i], pod.problem, want);
        assert_case(texts[i], group_with(*state, runtime_of(*state, texts[i]), "").problem, want);
        assert_int_equal(pod.max_runtime_seconds, 0);
    }
}

static void the_lesser_of_deadline_and_run_time_holds(void **state)
{
    static const struct {
        const char *deadline, *runtime;
        int64_t seconds;
    } cases[] = {
        {"100", NULL, 100}, {"100", "1m", 60}, {"100", "1h", 100},   {"null", "1h", 3600},
        {"0", "1h", 3600},  {"-1", NULL, 0},   {"100", "soon", 100},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *annotation = cases[i].runtime ? runtime_of(*state, cases[i].runtime) : "";
        struct pod_info pod =
            decoded_pod(*state, arena_printf(*state, "'annotations':{%s}", annotation),
                        arena_printf(*state, "'activeDeadlineSeconds':%s", cases[i].deadline), "");

        assert_int_equal(pod.max_runtime_seconds, cases[i].seconds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_and_objects_take_the_same_annotations),
        cmocka_unit_test(a_misspelt_annotation_is_reported),
        cmocka_unit_test(a_bad_timeout_is_a_problem),
        cmocka_unit_test(an_annotation_does_not_undo_what_the_spec_asks),
        cmocka_unit_test(a_run_time_is_a_duration_or_seconds),
        cmocka_unit_test(a_bad_run_time_is_a_problem),
        cmocka_unit_test(the_lesser_of_deadline_and_run_time_holds),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
