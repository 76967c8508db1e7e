#include "extender/decode/node.h"

#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

static void a_node_is_its_labels_taints_and_allocatable(void **state)
{
    struct str json = literal_json(
        *state, "{'metadata':{'name':'n1','labels':{'zone':'a','note':'\\u003c'}},"
                "'spec':{'unschedulable':true,'taints':[{'key':'new','effect':'Soon'},"
                "{'key':'gpu','value':'yes','effect':'NoSchedule'}]},"
                "'status':{'capacity':{'cpu':'64'},'allocatable':{'cpu':'63500m','memory':'1Gi',"
                "'pods':'110','nvidia.com/gpu':'8','hugepages-1Gi':'0','a.io/b':'0'}}}");
    struct node_info node;
    struct error err;

    assert_true(decode_node(json, *state, &node, &err));
    assert_string_equal(node.name, "n1");
    assert_true(node.unschedulable);
    assert_int_equal(node.n_labels, 2);
    assert_string_equal(node.labels[1].key, "note");
    assert_string_equal(node.labels[1].value, "<");
    assert_int_equal(node.n_taints, 1);
    assert_string_equal(node.taints[0].key, "gpu");
    assert_string_equal(node.taints[0].value, "yes");
    assert_int_equal(node.taints[0].effect, EFFECT_NO_SCHEDULE);
    assert_string_equal(amounts_text(*state, node.allocatable, node.n_allocatable),
                        "a.io/b=0 cpu=63500 memory=1073741824 nvidia.com/gpu=8 pods=110");
}

static void an_unreadable_node_keeps_only_its_name(void **state)
{
    struct str json = literal_json(*state, "{'metadata':{'name':'n1'},"
                                           "'status':{'allocatable':{'pods':'9','cpu':'many'}}}");
    struct node_info node;
    struct error err;

    assert_false(decode_node(json, *state, &node, &err));
    assert_string_equal(err.text, "the quantity of cpu is not valid");
    assert_string_equal(node.name, "n1");
    assert_int_equal(node.n_allocatable, 0);

    assert_false(decode_node(STR("{}"), *state, &node, &err));
    assert_string_equal(err.text, "metadata.name is missing");
    assert_null(node.name);
}

static void a_node_is_unreachable_by_its_condition_or_its_taint(void **state)
{
    static const struct {
        const char *taint, *condition;
        bool want;
    } cases[] = {
        {"", "", false},
        {"", "'type':'Ready','status':'True'", false},
        {"", "'type':'DiskPressure','status':'False'", false},
        {"'key':'node.kubernetes.io/unschedulable','effect':'NoSchedule'", "", false},
        {"", "'type':'Ready','status':'False'", true},
        {"", "'type':'Ready','status':'Unknown'", true},
        {"'key':'node.kubernetes.io/not-ready','effect':'NoSchedule'", "", true},
        {"'key':'node.kubernetes.io/unreachable','effect':'NoExecute'",
         "'type':'Ready','status':'True'", true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str json = literal_json(*state,
                                       "{'metadata':{'name':'n1'},'spec':{'taints':[{%s},{}]},"
                                       "'status':{'conditions':[{%s},{}]}}",
                                       cases[i].taint, cases[i].condition);
        struct node_info node;
        struct error err;

        assert_true(decode_node(json, *state, &node, &err));
        if (node.unreachable != cases[i].want)
            fail_msg("misjudged %s", json.ptr);
    }
}

static void a_true_condition_reports_maintenance(void **state)
{
    static const struct {
        const char *type, *status;
        bool want;
    } cases[] = {
        {"DrainInProgress", "True", true},
        {"Drained", "True", true},
        {"MaintenancePlanned", "True", true},
        {"MaintenanceInProgress", "True", true},
        {"GracefulNodeShutdownInProgress", "True", true},
        {"Drained", "False", false},
        {"MaintenancePlanned", "Unknown", false},
        {"Ready", "True", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str json = literal_json(
            *state,
            "{'metadata':{'name':'n1'},'status':{'conditions':[{'type':'%s','status':'%s'},{}]}}",
            cases[i].type, cases[i].status);
        struct node_info node;
        struct error err;

        assert_true(decode_node(json, *state, &node, &err));
        if (node.in_maintenance != cases[i].want || node.unreachable)
            fail_msg("misjudged %s", json.ptr);
    }
}

static void declared_features_are_read(void **state)
{
    struct str json =
        literal_json(*state, "{'metadata':{'name':'n1'},'status':{'declaredFeatures':['A','B']}}");
    struct node_info node;
    struct error err;

    assert_true(decode_node(json, *state, &node, &err));
    assert_int_equal(node.n_features, 2);
    assert_string_equal(node.features[1], "B");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_is_its_labels_taints_and_allocatable),
        cmocka_unit_test(an_unreadable_node_keeps_only_its_name),
        cmocka_unit_test(a_node_is_unreachable_by_its_condition_or_its_taint),
        cmocka_unit_test(a_true_condition_reports_maintenance),
        cmocka_unit_test(declared_features_are_read),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
