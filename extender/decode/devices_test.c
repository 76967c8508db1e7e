#include "extender/decode/devices.h"

#include "extender/decode/device_claim.h"
#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define POOL "'driver':'d','pool':{'name':'n1','generation':3,'resourceSliceCount':2}"
#define GRANT(device) "{'driver':'d','pool':'n1','device':'" device "'"

static struct slice_info slice_of(struct arena *arena, const char *spec)
{
    struct slice_info slice;
    struct error err;

    assert_true(decode_slice(pod_json(arena, "", arena_printf(arena, POOL ",%s", spec), ""), arena,
                             &slice, &err));
    return slice;
}

static struct device_claim_info claim_of(struct arena *arena, const char *metadata,
                                         const char *devices, const char *status)
{
    struct device_claim_info claim;
    struct error err;

    assert_true(decode_device_claim(
        pod_json(arena, metadata, arena_printf(arena, "'devices':{%s}", devices), status), arena,
        &claim, &err));
    return claim;
}

static void a_device_shows_its_fields_and_what_it_hands_out(void **state)
{
    struct slice_info slice = slice_of(
        *state, "'nodeName':'n1','sharedCounters':[{'counters':{'m':{'value':'8'}},'name':'s'}],"
                "'devices':[{'name':'g','allowMultipleAllocations':true,'attributes':{"
                "'i':{'int':4},'v':{'version':'1.2.3'},'l':{'ints':[1]}},'capacity':{'mem':{"
                "'value':'2','requestPolicy':{'default':'500m','validRange':{'min':'0'}}}},"
                "'taints':[{'key':'a','effect':'None'},{'key':'b','effect':'NoExecute'}],"
                "'consumesCounters':[{'counters':{'m':{'value':1}},'counterSet':'s'}]}]");
    const struct device_info *device = slice.devices;
    const struct cel_field *fields = device->fields;

    assert_true(slice.generation == 3 && slice.slice_count == 2 && slice.n_devices == 1);
    assert_string_equal(slice.reach.node, "n1");
    assert_true(slice.counters->value == 8000 && text_equal(slice.counters->set, "s"));
    assert_true(device->consumes->value == 1000 && text_equal(device->consumes->set, "s"));
    assert_true(fields[0].kind == CEL_INT && text_equal(fields[0].text, "4"));
    assert_true(fields[1].kind == CEL_VERSION && fields[2].kind == CEL_OTHER);
    assert_true(fields[3].kind == CEL_QUANTITY && text_equal(fields[3].text, "2"));
    assert_true(device->capacities->has_range && device->capacities->by_default == 500);
    assert_true(device->n_taints == 1 && text_equal(device->taints->key, "b"));
    assert_true(device->shareable && !device->unmodelled);
}

static void what_is_not_known_is_named(void **state)
{
    static const struct {
        const char *devices, *want;
        size_t n_requests;
    } cases[] = {
        {"'requests':[{'name':'r','exactly':{'deviceClassName':'c'}}],'config':[{}]", NULL, 1},
        {"'requests':[{'name':'r','someday':{}}]", "the field someday of a device request", 0},
        {"'requests':[{'name':'r'}]", "a device request of an unknown type", 0},
        {"'requests':[{'exactly':{'allocationMode':'Most'}}]",
         "the allocationMode of a device request", 1},
        {"'requests':[{'exactly':{'selectors':[{'sql':''}]}}]",
         "the field sql of a device selector", 1},
        {"'constraints':[{'requests':['r']}]", "a device constraint of an unknown type", 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct claim_spec spec = claim_of(*state, "", cases[i].devices, "").spec;

        assert_case(cases[i].devices, spec.unmodelled, cases[i].want);
        assert_int_equal(spec.n_requests, cases[i].n_requests);
    }
    assert_string_equal(slice_of(*state, "'devices':[{'name':'g','twin':'h'}]").devices->unmodelled,
                        "the field twin of a device");
}

static void a_request_has_options_in_order(void **state)
{
    struct claim_spec spec =
        claim_of(
            *state, "",
            "'requests':[{'name':'r','firstAvailable':[{'name':'a','allocationMode':'All'},"
            "{'name':'b','count':3,'capacity':{'requests':{'mem':'2'}},'tolerations':[{"
            "'operator':'Exists'}],'selectors':[{'cel':{'expression':'true'}}]},{'name':'c'}]}],"
            "'constraints':[{'distinctAttribute':'d/x','requests':['r/b']}]",
            "")
            .spec;
    const struct device_option *options = spec.requests->options;

    assert_true(options[0].count == 0 && options[1].count == 3 && options[2].count == 1);
    assert_true(options[1].capacities->value == 2000 && options[1].n_tolerations == 1);
    assert_string_equal(options[1].selectors[0], "true");
    assert_true(spec.constraints->distinct && text_equal(spec.constraints->requests[0], "r/b"));
}

static void an_allocation_leaves_out_admin_access(void **state)
{
    struct device_claim_info claim =
        claim_of(*state, "", "",
                 "'allocation':{'devices':{'results':[" GRANT("a") ",'adminAccess':true}," GRANT(
                     "b") ",'shareID':'x','consumedCapacity':{'mem':'1'}}]}},'reservedFor':[{"
                          "'resource':'pods','uid':'p'},{'apiGroup':'x','resource':'pods'}]");

    assert_true(claim.allocated && claim.n_grants == 1 && claim.grants->shared);
    assert_true(claim.n_consumers == 1 && claim.has_other_consumer);
    assert_false(claim_of(*state, "", "", "'allocation':null").allocated);
}

static void only_the_writer_of_the_allocation_counts(void **state)
{
    static const struct {
        const char *manager, *field;
        bool want;
    } cases[] = {
        {"kube-scheduler", "f:allocation", true},
        {"kube-scheduler", "f:reservedFor", false},
        {"kubectl", "f:allocation", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *metadata = arena_printf(
            *state, "'managedFields':[{'manager':'%s','fieldsV1':{'f:status':{'%s':{}}}}]",
            cases[i].manager, cases[i].field);

        assert_int_equal(claim_of(*state, metadata, "", "'allocation':{}").by_scheduler,
                         cases[i].want);
    }
}

static void only_one_finalizer_protects_a_claim(void **state)
{
    assert_true(claim_of(*state, "'finalizers':['a/b']", "", "").unprotected);
    assert_false(
        claim_of(*state, "'finalizers':['a/b','" CLAIM_FINALIZER "']", "", "").unprotected);
}

static void an_unreadable_claim_keeps_its_devices(void **state)
{
    struct device_claim_info claim;
    struct error err;

    assert_false(
        decode_device_claim(pod_json(*state, "", "'devices':7",
                                     "'allocation':{'devices':{'results':[" GRANT("a") "}]}}"),
                            *state, &claim, &err));
    assert_string_equal(err.text, "the field devices has the wrong type");
    assert_true(claim.name && claim.n_grants == 1 && claim.has_other_consumer);
    assert_non_null(claim.spec.unmodelled);
}

static void a_taint_rule_has_an_effect_and_perhaps_a_selector(void **state)
{
    static const struct {
        const char *spec;
        bool applies, lacks_selector;
        const char *device_class;
        size_t n_selectors;
    } cases[] = {
        {"'deviceSelector':{},'taint':{'effect':'NoSchedule'}", .applies = true},
        {"'deviceSelector':{},'taint':{'effect':'None'}", .applies = false},
        {"'taint':{'effect':'NoSchedule'}", true, .lacks_selector = true},
        {"'deviceSelector':{'deviceClassName':'a','selectors':[{'cel':{'expression':'true'}}]}",
         .device_class = "a", 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct taint_rule_info rule;
        struct error err;

        assert_true(
            decode_taint_rule(pod_json(*state, "", cases[i].spec, ""), *state, &rule, &err));
        assert_int_equal(rule.applies, cases[i].applies);
        assert_int_equal(rule.lacks_selector, cases[i].lacks_selector);
        assert_true(text_equal(rule.device_class, cases[i].device_class));
        assert_int_equal(rule.n_selectors, cases[i].n_selectors);
    }
}

static void a_pod_names_the_claims_that_were_made_for_it(void **state)
{
    struct pod_info pod = decoded_pod(
        *state, "",
        "'resourceClaims':[{'name':'a','resourceClaimName':'x'},"
        "{'name':'b','resourceClaimTemplateName':'t'},{'name':'c','resourceClaimTemplateName':'t'},"
        "{'name':'d','resourceClaimTemplateName':'t'}]",
        "'resourceClaimStatuses':[{'name':'b','resourceClaimName':'y'},{'name':'c'}],"
        "'extendedResourceClaimStatus':{'resourceClaimName':'z'}");
    const struct device_claim_ref *refs = pod.device_claims;

    assert_int_equal(pod.n_device_claims, 4);
    assert_true(text_equal(refs[0].name, "x") && !refs[0].generated);
    assert_true(text_equal(refs[1].name, "y") && refs[1].generated);
    assert_true(!refs[2].name && refs[2].generated);
    assert_true(text_equal(refs[3].name, "z") && refs[3].extended);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_shows_its_fields_and_what_it_hands_out),
        cmocka_unit_test(what_is_not_known_is_named),
        cmocka_unit_test(a_request_has_options_in_order),
        cmocka_unit_test(an_allocation_leaves_out_admin_access),
        cmocka_unit_test(only_the_writer_of_the_allocation_counts),
        cmocka_unit_test(only_one_finalizer_protects_a_claim),
        cmocka_unit_test(an_unreadable_claim_keeps_its_devices),
        cmocka_unit_test(a_taint_rule_has_an_effect_and_perhaps_a_selector),
        cmocka_unit_test(a_pod_names_the_claims_that_were_made_for_it),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
