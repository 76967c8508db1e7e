#include "extender/verbs/wire.h"

#include "extender/decode/testing/pods.h"
#include "extender/verbs/verb.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define NOT_JSON "the body is not valid JSON of at most 512 levels"
#define POD "{'metadata':{'name':'p','namespace':'ns','uid':'u'}}"
#define NODE(name) "{'metadata':{'name':'" name "'},'spec':{'podCIDR':'x'}}"

static const struct pod_decode_options defaults;

static struct offer offer_of(struct arena *arena, const char *body)
{
    struct offer offer = {0};
    struct error err;

    if (!wire_read_offer(literal_json(arena, "%s", body), &defaults, arena, &offer, &err))
        fail_msg("%s: %s", body, err.text);
    return offer;
}

static void assert_reply(struct buf *reply, const char *want)
{
    assert_json_equal(buf_str(reply), want);
    buf_release(reply);
}

static void names_are_answered_with_names_in_either_case(void **state)
{
    static const char *const bodies[] = {
        "{'Pod':" POD ",'Nodes':null,'NodeNames':['a','b','\\u0063']}",
        "{'nodenames':['a','b','c'],'nodes':null,'pod':" POD ",'later':{}}",
    };

    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct offer offer = offer_of(*state, bodies[i]);
        struct buf reply = {0};

        assert_string_equal(offer.pod.uid, "u");
        wire_write_filter(&reply, &offer, (bool[]){true, false, true}, NULL);
        assert_reply(&reply, "{'NodeNames':['a','c']}");
    }
}

static void whole_nodes_are_answered_with_whole_nodes(void **state)
{
    struct offer offer = offer_of(*state, "{'Pod':" POD ",'NodeNames':null,'Nodes':{'metadata':{},"
                                          "'items':[" NODE("a") "," NODE("b") "]}}");
    struct buf reply = {0};

    wire_write_filter(&reply, &offer, (bool[]){false, true}, NULL);
    assert_reply(&reply, "{'Nodes':{'items':[" NODE("b") "]}}");
    wire_write_scores(&reply, offer.names, (uint8_t[]){10, 3}, 2);
    assert_reply(&reply, "[{'Host':'a','Score':10},{'Host':'b','Score':3}]");
}

static void a_refusal_is_one_entry_and_no_error(void **state)
{
    struct offer offer = offer_of(*state, "{'Pod':" POD ",'NodeNames':['a','b']}");
    struct offer none = offer_of(*state, "{'Pod':" POD ",'NodeNames':[]}");
    struct buf reply = {0};

    wire_write_filter(&reply, &offer, (bool[]){false, false}, "not \"now\"");
    assert_reply(&reply, "{'NodeNames':[],'FailedAndUnresolvableNodes':{'a':'not \\'now\\''}}");
    wire_write_filter(&reply, &none, NULL, "no node");
    assert_reply(&reply, "{'NodeNames':[]}");
}

static void names_are_not_copied_however_many(void **state)
{
    enum { N_NODES = 5000 };
    struct buf body = {0};
    struct offer offer;
    struct error err;

    buf_puts(&body, literal_json(*state, "{'Pod':" POD ",'NodeNames':[").ptr);
    for (int i = 0; i < N_NODES; i++)
        buf_printf(&body, "\"node-%04d\"%s", i, i + 1 < N_NODES ? "," : "]}");
    assert_true(wire_read_offer(buf_str(&body), &defaults, *state, &offer, &err));
    assert_int_equal(offer.n_nodes, N_NODES);

    const char *first = strstr(body.data, "node-0000");
    for (size_t i = 0; i < N_NODES; i++) {
        assert_ptr_equal(offer.names[i].ptr, first + i * strlen("\"node-0000\","));
        assert_int_equal(offer.names[i].len, strlen("node-0000"));
    }
    buf_release(&body);
}

static void victims_come_in_two_forms_and_go_back_in_one(void **state)
{
    static const char *const victims[] = {
        "'NodeNameToVictims':null,'NodeNameToMetaVictims':{'empty':{'Pods':[]},'a':{'Pods':["
        "{'UID':'x'}]},'b':{'Pods':[{'UID':'y'},{'UID':'z'}],'NumPDBViolations':1}}",
        "'nodeNameToMetaVictims':{'a':{'pods':[{'uid':'x'}]},"
        "'b':{'pods':[{'uid':'y'},{'uid':'z'}],'numPDBViolations':1}}",
        "'NodeNameToMetaVictims':null,'NodeNameToVictims':{'a':{'Pods':[" POD "]},'b':{'Pods':["
        "{'metadata':{'ownerReferences':[{'uid':'job'}],'uid':'y'}},{'metadata':{'uid':'z'}}],"
        "'NumPDBViolations':1}}",
    };

    for (size_t i = 0; i < COUNT_OF(victims); i++) {
        struct str body = literal_json(*state, "{'Pod':" POD ",%s}", victims[i]);
        struct preempt_args args;
        struct buf reply = {0};
        struct error err;

        assert_true(wire_read_preempt(body, &defaults, *state, &args, &err));
        assert_int_equal(args.n_candidates, 2);
        wire_write_preempt(&reply, &args, (bool[]){false, true});
        assert_reply(&reply, "{'NodeNameToMetaVictims':{'b':{'Pods':[{'UID':'y'},{'UID':'z'}],"
                             "'NumPDBViolations':1}}}");
        wire_write_preempt(&reply, &args, (bool[]){false, false});
        assert_reply(&reply, "{'NodeNameToMetaVictims':{}}");
    }
}

static void bind_is_read_in_either_case(void **state)
{
    static const char *const bodies[] = {
        "{'PodName':'p','PodNamespace':'ns','PodUID':'u','Node':'n1'}",
        "{'node':'n1','podUID':'u','podNamespace':'ns','podName':'p'}",
    };
    struct buf reply = {0};

    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct bind_args args;
        struct error err;

        assert_true(wire_read_bind(literal_json(*state, "%s", bodies[i]), *state, &args, &err));
        assert_string_equal(args.pod.name, "p");
        assert_string_equal(args.pod.namespace, "ns");
        assert_string_equal(args.pod.uid, "u");
        assert_string_equal(args.node, "n1");
    }
    wire_write_error(&reply, NULL);
    assert_reply(&reply, "{'Error':''}");
    wire_write_error(&reply, "bad \xff\n");
    assert_reply(&reply, "{'Error':'bad \\ufffd\\n'}");
}

/* NULL if the request is accepted. */
static const char *complaint_about(struct arena *arena, enum verb verb, struct str body)
{
    struct error err;
    bool accepted = verb == VERB_BIND ? wire_read_bind(body, arena, &(struct bind_args){0}, &err)
                    : verb == VERB_PREEMPT
                        ? wire_read_preempt(body, &defaults, arena, &(struct preempt_args){0}, &err)
                        : wire_read_offer(body, &defaults, arena, &(struct offer){0}, &err);

    return accepted ? NULL : arena_text(arena, err.text);
}

static void malformed_requests_are_refused_with_the_cause(void **state)
{
    static const struct {
        enum verb verb;
        const char *body, *cause;
    } cases[] = {
        {VERB_FILTER, "", NOT_JSON},
        {VERB_FILTER, "{'Pod':" POD ",'NodeNames':[]}{}", NOT_JSON},
        {VERB_FILTER, "[]", "the value is not a JSON object"},
        {VERB_FILTER, "{'Pod':null,'NodeNames':[]}", "Pod is missing"},
        {VERB_FILTER, "{'Pod':7,'NodeNames':[]}", "Pod: the value is not a JSON object"},
        {VERB_FILTER, "{'Pod':{},'NodeNames':[]}", "Pod: metadata.name is missing"},
        {VERB_FILTER, "{'Pod':" POD ",'Nodes':null}", "both Nodes and NodeNames are missing"},
        {VERB_FILTER, "{'Pod':" POD ",'NodeNames':[1]}", "the field NodeNames has the wrong type"},
        {VERB_FILTER, "{'Pod':" POD ",'NodeNames':['']}", "a node has no name"},
        {VERB_FILTER, "{'Pod':" POD ",'Nodes':{'items':[{}]}}", "a node has no name"},
        {VERB_PREEMPT, "{'NodeNameToMetaVictims':{}}", "Pod is missing"},
        {VERB_PREEMPT, "{'Pod':" POD ",'NodeNameToMetaVictims':{'a':{'Pods':[{}]}}}",
         "a victim on the node a has no UID"},
        {VERB_BIND, "{'PodName':'p','PodNamespace':'ns','Node':'n1'}", "PodUID is missing"},
        {VERB_BIND, "{'PodName':['p']}", "the field PodName has the wrong type"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str body = literal_json(*state, "%s", cases[i].body);

        assert_case(cases[i].body, complaint_about(*state, cases[i].verb, body), cases[i].cause);
    }
}

static void a_request_cut_anywhere_is_refused(void **state)
{
    struct str whole =
        literal_json(*state, "{'Pod':" POD ",'NodeNames':['\\u0061'],'Nodes':{'items':[" NODE(
                                 "a") "]},"
                                      "'NodeNameToMetaVictims':{'a':{'Pods':[{'UID':'x'}]}},"
                                      "'PodName':'p','PodNamespace':'ns','PodUID':'u','Node':'a'}");

    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        assert_null(complaint_about(*state, verb, whole));
        for (size_t len = 0; len < whole.len; len++)
            assert_case(verb_name(verb),
                        complaint_about(*state, verb, (struct str){whole.ptr, len}), NOT_JSON);
    }
}

static void huge_requests_get_short_answers(void **state)
{
    enum { SIZE = 4 * 1024 * 1024 };
    char *filler = memset(arena_array(*state, SIZE + 1, 1), '[', SIZE);
    struct str deep = literal_json(*state, "{'Pod':%s", filler);
    struct str long_name = literal_json(
        *state, "{'Pod':" POD ",'NodeNameToMetaVictims':{'%s':{'Pods':[{}]}}}", filler);

    assert_string_equal(complaint_about(*state, VERB_FILTER, deep), NOT_JSON);
    assert_non_null(strstr(complaint_about(*state, VERB_PREEMPT, long_name), "has no UID"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_answered_with_names_in_either_case),
        cmocka_unit_test(whole_nodes_are_answered_with_whole_nodes),
        cmocka_unit_test(a_refusal_is_one_entry_and_no_error),
        cmocka_unit_test(names_are_not_copied_however_many),
        cmocka_unit_test(victims_come_in_two_forms_and_go_back_in_one),
        cmocka_unit_test(bind_is_read_in_either_case),
        cmocka_unit_test(malformed_requests_are_refused_with_the_cause),
        cmocka_unit_test(a_request_cut_anywhere_is_refused),
        cmocka_unit_test(huge_requests_get_short_answers),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
