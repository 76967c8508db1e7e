#include "extender/decode/pod.h"

#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/rng.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/scan.h"
#include "pkg/json/testing/literal.h"

static void a_running_member_is_read_whole(void **state)
{
    struct pod_info pod = decoded_pod(
        *state,
        "'creationTimestamp':'2024-01-01T00:00:00Z', 'labels':{'muster.dev/pod-group':'train'},"
        "'managedFields':[{'fieldsV1':{'f:spec':{'f:nodeName':{}}}}]",
        "'nodeName':'n1', 'schedulerName':'muster', 'priority':-7",
        "'phase':'Running', 'conditions':[{'type':'PodScheduled','status':'True'}]");

    assert_string_equal(pod.namespace, "ns");
    assert_string_equal(pod.name, "p");
    assert_string_equal(pod.uid, "u");
    assert_string_equal(pod.node, "n1");
    assert_string_equal(pod.scheduler_name, "muster");
    assert_string_equal(pod.group, "train");
    assert_int_equal(pod.priority, -7);
    assert_int_equal(pod.created_at, 1704067200);
    assert_int_equal(pod.phase, POD_ACTIVE);
    assert_false(pod.terminating || pod.gated || pod.unschedulable);
    assert_null(pod.problem);
}

static void null_is_the_same_as_absent(void **state)
{
    struct pod_info pod =
        decoded_pod(*state, "'creationTimestamp':null, 'deletionTimestamp':null, 'labels':null",
                    "'containers':null, 'affinity':null, 'priority':null, 'schedulingGates':null",
                    "'conditions':null, 'resources':null");

    assert_string_equal(pod.scheduler_name, "default-scheduler");
    assert_false(pod.terminating || pod.gated || pod.shape.has_node_affinity);
    assert_null(pod.group);
    assert_null(pod.problem);
}

static void a_gate_is_not_a_failed_attempt(void **state)
{
    struct pod_info gated = decoded_pod(
        *state, "", "'schedulingGates':[{'name':'quota'}]",
        "'conditions':[{'type':'PodScheduled','status':'False','reason':'SchedulingGated'}]");
    struct pod_info tried = decoded_pod(
        *state, "", "'schedulingGates':[]",
        "'conditions':[{'type':'PodScheduled','status':'False','reason':'Unschedulable'}]");

    assert_true(gated.gated && !gated.unschedulable);
    assert_true(!tried.gated && tried.unschedulable);
}

static void a_pod_ends_with_its_last_container(void **state)
{
    struct pod_info pod =
        decoded_pod(*state, "'deletionTimestamp':'2024-01-01T00:01:00Z'", "",
                    "'phase':'Succeeded', 'containerStatuses':["
                    "{'state':{'terminated':{'finishedAt':'2024-01-01T00:00:09Z'}}},"
                    "{'state':{'terminated':{'finishedAt':'2024-01-01T00:00:05Z'}},"
                    " 'lastState':{'terminated':{'finishedAt':'2024-01-01T00:00:30Z'}}}]");

    assert_int_equal(pod.phase, POD_SUCCEEDED);
    assert_int_equal(pod.finished_at, 1704067209);
    assert_true(pod.terminating);
    assert_int_equal(pod.grace_ends_at, 1704067260);
    assert_int_equal(decoded_pod(*state, "", "", "'phase':'Failed'").phase, POD_FAILED);
    assert_int_equal(decoded_pod(*state, "", "", "'phase':'Unknown'").phase, POD_ACTIVE);
}

static void a_bad_field_is_named_and_the_rest_is_kept(void **state)
{
    static const char *const cases[][2] = {
        {"'priority':'high'", "the field priority has the wrong type"},
        {"'priority':2147483648", "the field priority is out of range"},
        {"'containers':{}", "the field containers has the wrong type"},
        {"'overhead':{'cpu':'1K'}", "the quantity of cpu is not valid"},
        {"'overhead':{'memory':'-1'}", "the quantity of memory is not valid"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *spec = arena_printf(*state, "%s, 'nodeName':'n1'", cases[i][0]);
        struct pod_info pod = decoded_pod(*state, "", spec, "");

        assert_string_equal(pod.problem, cases[i][1]);
        assert_string_equal(pod.node, "n1");
    }
}

static void a_pod_without_an_identity_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"{}", "metadata.name is missing"},
        {"{'metadata':{'name':'p','uid':'u'}}", "metadata.namespace is missing"},
        {"{'metadata':{'name':'p','namespace':'ns','uid':''}}", "metadata.uid is missing"},
        {"{'metadata':{'name':7}}", "the field name has the wrong type"},
        {"{'metadata':", "the object is not valid JSON"},
        {"[]", "the value is not a JSON object"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod_info pod = {0};
        struct error err;

        assert_false(decode_pod(literal_json(*state, "%s", cases[i][0]),
                                &(struct pod_decode_options){0}, *state, &pod, &err));
        assert_string_equal(err.text, cases[i][1]);
        assert_null(pod.name);
    }
}

static void reading_stops_after_a_million_items(void **state)
{
    struct buf spec = {0};

    buf_puts(&spec, "'tolerations':[{}");
    for (int i = 0; i < 1000 * 1000; i++)
        buf_puts(&spec, ",{}");
    buf_puts(&spec, "]");
    assert_string_equal(decoded_pod(*state, "", buf_text(&spec), "").problem,
                        "its lists exceed the limit of 1000000 items");
    buf_release(&spec);
}

static void damaged_text_is_never_taken_for_a_sound_pod(void **state)
{
    static const char damage[] = "{}[]\",:\\u0-n";
    struct str sound = literal_json(
        *state, "{'metadata':{'name':'p','namespace':'ns','uid':'u','labels':{'a':'\\u00e9'},"
                "'annotations':{'muster.dev/commit':'{\\'v\\':1}'}},'spec':{'containers':[{'ports':"
                "[{'hostPort':80}],'resources':{'requests':{'cpu':'1'}}}],'tolerations':[{}],"
                "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{"
                "'nodeSelectorTerms':[{'matchFields':[{'values':['n']}]}]}}}},'status':{}}");
    struct rng rng = {1};
    struct arena arena = {0};

    for (int round = 0; round < 20000; round++) {
        size_t len = round % 4 ? sound.len : (size_t)rng_between(&rng, 1, (int)sound.len);
        /* On the heap and unterminated, so that the sanitizer sees a read past the end. */
        char *bytes = memcpy(xmalloc(len), sound.ptr, len);
        struct str text = {bytes, len};
        struct pod_info pod;
        struct error err;

        for (int n = rng_between(&rng, 1, 3); n > 0; n--)
            bytes[rng_next(&rng) % len] = damage[rng_next(&rng) % sizeof damage];
        if (decode_pod(text, &(struct pod_decode_options){0}, &arena, &pod, &err) && !pod.problem &&
            !scan_is_valid(text))
            fail_msg("accepted %.*s", STR_ARG(text));
        arena_reset(&arena);
        free(bytes);
    }
    arena_release(&arena);
}

static void what_a_victim_costs_is_read(void **state)
{
    struct pod_info pod =
        decoded_pod(*state,
                    "'labels':{'app':'web','tier':''},"
                    "'annotations':{'muster.dev/last-checkpoint':'2024-01-01T02:00:30.5+02:00'}",
                    "", "'startTime':'2024-01-01T00:00:10Z'");

    assert_int_equal(pod.n_labels, 2);
    assert_string_equal(pod.labels[0].key, "app");
    assert_string_equal(pod.labels[0].value, "web");
    assert_string_equal(pod.labels[1].value, "");
    assert_int_equal(pod.started_at, 1704067210);
    assert_int_equal(pod.checkpoint_at, 1704067230);
}

static void an_unreadable_checkpoint_is_absent_and_no_problem(void **state)
{
    static const char *const values[] = {"", "yesterday", "1704067200", "0001-01-01T00:00:00Z"};

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *metadata =
            arena_printf(*state, "'annotations':{'muster.dev/last-checkpoint':'%s'}", values[i]);
        struct pod_info pod = decoded_pod(*state, metadata, "", "");

        assert_int_equal(pod.checkpoint_at, 0);
        assert_null(pod.problem);
    }
}

static void only_never_forbids_preempting(void **state)
{
    assert_true(decoded_pod(*state, "", "'preemptionPolicy':'Never'", "").never_preempts);
    assert_false(
        decoded_pod(*state, "", "'preemptionPolicy':'PreemptLowerPriority'", "").never_preempts);
    assert_false(decoded_pod(*state, "", "", "").never_preempts);
}

static void mirror_and_daemon_pods_are_immune(void **state)
{
    static const struct {
        const char *metadata;
        bool want;
    } cases[] = {
        {"", false},
        {"'annotations':{'kubernetes.io/config.mirror':''}", true},
        {"'ownerReferences':[{'kind':'Node','controller':true}]", true},
        {"'ownerReferences':[{'controller':true,'kind':'DaemonSet'},{'kind':'Job'}]", true},
        {"'ownerReferences':[{'kind':'DaemonSet'},{'kind':'Job','controller':true}]", false},
        {"'ownerReferences':[{'kind':'Node','controller':false}]", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (decoded_pod(*state, cases[i].metadata, "", "").immune != cases[i].want)
            fail_msg("misjudged %s", cases[i].metadata);
}

static void a_disruption_counts_only_while_it_is_true(void **state)
{
    static const struct {
        const char *status, *reason;
        bool disrupted, preempted;
    } cases[] = {
        {"True", "PreemptionByScheduler", true, true},
        {"True", "EvictionByEvictionAPI", true, false},
        {"False", "PreemptionByScheduler", false, false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *status = arena_printf(
            *state, "'conditions':[{'type':'DisruptionTarget','status':'%s','reason':'%s'}]",
            cases[i].status, cases[i].reason);
        struct pod_info pod = decoded_pod(*state, "", "", status);

        assert_int_equal(pod.disrupted, cases[i].disrupted);
        assert_int_equal(pod.preempted, cases[i].preempted);
    }
}

static void a_pod_may_have_1024_claims_and_no_more(void **state)
{
    for (int count = 1024; count <= 1025; count++) {
        struct buf spec = {0};

        buf_puts(&spec, "'resourceClaims':[");
        for (int i = 0; i < count; i++)
            buf_printf(&spec, "%s{'name':'c%d','resourceClaimName':'x'}", i ? "," : "", i);
        buf_putc(&spec, ']');
        assert_case("the problem", decoded_pod(*state, "", buf_text(&spec), "").problem,
                    count > 1024 ? "it has more than 1024 resourceClaims" : NULL);
        buf_release(&spec);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_member_is_read_whole),
        cmocka_unit_test(null_is_the_same_as_absent),
        cmocka_unit_test(a_gate_is_not_a_failed_attempt),
        cmocka_unit_test(a_pod_ends_with_its_last_container),
        cmocka_unit_test(a_bad_field_is_named_and_the_rest_is_kept),
        cmocka_unit_test(a_pod_without_an_identity_is_refused),
        cmocka_unit_test(reading_stops_after_a_million_items),
        cmocka_unit_test(a_pod_may_have_1024_claims_and_no_more),
        cmocka_unit_test(damaged_text_is_never_taken_for_a_sound_pod),
        cmocka_unit_test(what_a_victim_costs_is_read),
        cmocka_unit_test(an_unreadable_checkpoint_is_absent_and_no_problem),
        cmocka_unit_test(only_never_forbids_preempting),
        cmocka_unit_test(mirror_and_daemon_pods_are_immune),
        cmocka_unit_test(a_disruption_counts_only_while_it_is_true),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
