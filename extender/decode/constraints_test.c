#include "extender/decode/testing/pods.h"
#include "extender/decode/testing/selectors.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define REQUIRED "'requiredDuringSchedulingIgnoredDuringExecution':"
#define PREFERRED "'preferredDuringSchedulingIgnoredDuringExecution':"

static struct shape_info shape_of(struct arena *arena, const char *spec)
{
    struct pod_info pod = decoded_pod(arena, "", spec, "");

    assert_case(spec, pod.problem, NULL);
    return pod.shape;
}

static struct shape_info shape_with_terms(struct arena *arena, const char *terms)
{
    return shape_of(arena, arena_printf(arena,
                                        "'affinity':{'nodeAffinity':{" REQUIRED
                                        "{'nodeSelectorTerms':[%s]}}}",
                                        terms));
}

static void the_selector_and_the_terms_are_kept_in_order(void **state)
{
    struct shape_info selected = shape_of(*state, "'nodeSelector':{'pool':'gpu','spot':''}");
    struct shape_info shape = shape_with_terms(
        *state, "{'matchExpressions':[{'key':'zone','operator':'In','values':['a','b']}],"
                " 'matchFields':[{'key':'metadata.name','operator':'NotIn','values':['n1']}]},"
                "{'matchExpressions':[{'key':'big','operator':'Exists'}]}");
    const struct requirement *first = shape.terms[0].requirements;

    assert_int_equal(selected.n_node_selector, 2);
    assert_string_equal(selected.node_selector[0].value, "gpu");
    assert_string_equal(selected.node_selector[1].key, "spot");
    assert_true(shape.has_node_affinity);
    assert_int_equal(shape.n_terms, 2);
    assert_int_equal(shape.terms[0].n_requirements, 2);
    assert_true(first[0].op == MATCH_IN && first[0].n_values == 2 && !first[0].on_node_name);
    assert_string_equal(first[0].key, "zone");
    assert_string_equal(first[0].values[1], "b");
    assert_true(first[1].op == MATCH_NOT_IN && first[1].on_node_name);
    assert_int_equal(shape.terms[1].requirements[0].op, MATCH_EXISTS);
}

static void malformed_and_empty_terms_match_nothing(void **state)
{
    static const struct {
        const char *term;
        enum match_operator want;
    } cases[] = {
        {"{'matchExpressions':[{'key':'k','operator':'Gt','values':['1']}]}", MATCH_GREATER},
        {"{'matchExpressions':[{'key':'k','operator':'Lt','values':['1']}]}", MATCH_LESS},
        {"{'matchExpressions':[{'key':'k','operator':'DoesNotExist'}]}", MATCH_DOES_NOT_EXIST},
        {"{}", MATCH_NOTHING},
        {"{'matchExpressions':[{'key':'k','operator':'Near'}]}", MATCH_NOTHING},
        {"{'matchExpressions':[{'key':'k','operator':'NotIn','values':[]}]}", MATCH_NOTHING},
        {"{'matchExpressions':[{'key':'k','operator':'Exists','values':['a']}]}", MATCH_NOTHING},
        {"{'matchExpressions':[{'key':'k','operator':'Gt','values':['1','2']}]}", MATCH_NOTHING},
        {"{'matchFields':[{'key':'spec.id','operator':'In','values':['a']}]}", MATCH_NOTHING},
        {"{'matchFields':[{'key':'metadata.name','operator':'In','values':['a','b']}]}",
         MATCH_NOTHING},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (shape_with_terms(*state, cases[i].term).terms[0].requirements[0].op != cases[i].want)
            fail_msg("%s", cases[i].term);
}

static void no_terms_is_not_the_same_as_no_affinity(void **state)
{
    struct shape_info empty = shape_with_terms(*state, "");
    struct shape_info soft =
        shape_of(*state, "'affinity':{'nodeAffinity':{" REQUIRED "null," PREFERRED "[{}]}}");

    assert_true(empty.has_node_affinity && empty.n_terms == 0);
    assert_false(soft.has_node_affinity);
}

static void a_toleration_that_is_not_understood_tolerates_nothing(void **state)
{
    struct shape_info shape = shape_of(
        *state, "'tolerations':[{'key':'k','value':'v'},{'operator':'Near'},{'effect':'Soon'},"
                "{'operator':'Exists','effect':'NoExecute','tolerationSeconds':300}]");
    const struct toleration *t = shape.tolerations;

    assert_int_equal(shape.n_tolerations, 2);
    assert_true(t[0].op == MATCH_IN && t[0].effect == EFFECT_ANY);
    assert_string_equal(t[0].key, "k");
    assert_string_equal(t[0].value, "v");
    assert_true(t[1].op == MATCH_EXISTS && t[1].effect == EFFECT_NO_EXECUTE && !t[1].key);
}

static void host_ports_are_those_of_containers_and_sidecars(void **state)
{
    struct shape_info shape = shape_of(
        *state,
        "'initContainers':[{'ports':[{'hostPort':1,'protocol':'SCTP'}],'restartPolicy':'Always'},"
        "{'ports':[{'hostPort':90},{'hostPort':91},{'hostPort':92},{'hostPort':93}]}],"
        "'containers':[{'ports':[{'containerPort':80},{'hostPort':2},"
        "{'hostPort':3,'protocol':'UDP','hostIP':'10.0.0.1'}]}]");
    const struct host_port *ports = shape.ports;

    assert_int_equal(shape.n_ports, 3);
    assert_true(ports[0].port == 1 && ports[0].protocol == PROTOCOL_SCTP);
    assert_true(ports[1].port == 2 && ports[1].protocol == PROTOCOL_TCP && !ports[1].ip);
    assert_true(ports[2].port == 3 && ports[2].protocol == PROTOCOL_UDP);
    assert_string_equal(ports[2].ip, "10.0.0.1");
}

static void claims_come_from_two_kinds_of_volume(void **state)
{
    struct pod_info pod =
        decoded_pod(*state, "",
                    "'volumes':[{'name':'a','persistentVolumeClaim':{'claimName':'data'}},{'name':'"
                    "b','emptyDir':{},'ephemeral':null,'persistentVolumeClaim':null},"
                    "{'ephemeral':{'volumeClaimTemplate':{}},'name':'scratch'}]",
                    "");

    assert_true(pod.n_claims == 2 && !pod.claims[0].ephemeral && pod.claims[1].ephemeral &&
                !pod.problem);
    assert_string_equal(pod.claims[0].name, "data");
    assert_string_equal(pod.claims[1].name, "p-scratch");
    assert_string_equal(
        decoded_pod(*state, "", "'volumes':[{'name':'a','persistentVolumeClaim':{}}]", "").problem,
        "a volume has no claimName");
}

static void the_spec_implies_node_features(void **state)
{
    static const char *const cases[][2] = {
        {"'hostNetwork':true,'hostUsers':false", "UserNamespacesHostNetworkSupport"},
        {"'hostNetwork':true,'hostUsers':null", ""},
        {"'hostNetwork':true,'hostUsers':true", ""},
        {"'hostUsers':false", ""},
        {"'containers':[{'restartPolicyRules':[{'action':'Restart'}],'volumeMounts':[{'"
         "bindMountOptions':[]}]}]",
         ""},
        {"'initContainers':[{'restartPolicy':'Never','restartPolicyRules':[{'action':'"
         "RestartAllContainers'}]}]",
         "RestartAllContainersOnContainerExits"},
        {"'containers':[{'volumeMounts':[{'bindMountOptions':['noexec']},{}]},{'restartPolicyRules'"
         ":[{'action':'RestartAllContainers'},{'action':'Restart'}]}]",
         "RestartAllContainersOnContainerExits,VolumeBindMountOptions"},
        {"'volumes':[{'projected':{'sources':[{'podCertificate':{'keyType':'MLDSA65'}},{}]}}]",
         "PodCertificateMLDSA"},
        {"'volumes':[{'projected':{'sources':[{'podCertificate':{'keyType':'ED25519'}}]}}]", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shape_info shape = shape_of(*state, cases[i][0]);

        assert_case(cases[i][0], texts_text(*state, shape.features, shape.n_features), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_selector_and_the_terms_are_kept_in_order),
        cmocka_unit_test(malformed_and_empty_terms_match_nothing),
        cmocka_unit_test(no_terms_is_not_the_same_as_no_affinity),
        cmocka_unit_test(a_toleration_that_is_not_understood_tolerates_nothing),
        cmocka_unit_test(host_ports_are_those_of_containers_and_sidecars),
        cmocka_unit_test(claims_come_from_two_kinds_of_volume),
        cmocka_unit_test(the_spec_implies_node_features),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
