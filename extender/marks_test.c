#include "extender/marks.h"

#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define ID "'id':'00000000000000ab'"

/* Pods keep these texts across an upgrade, so they are spelled out. */
static void the_stored_form_is_fixed(void **state)
{
    static const struct {
        struct commit_record record;
        const char *text;
    } cases[] = {
        {{.id = 0xAB, .size = 8}, "{'v':1," ID ",'size':8,'run':'0000000000000000'}"},
        {{.id = UINT64_MAX, .run = 1, .size = 2, .awaits = "u-2", .broken = true, .collected = 3},
         "{'v':1,'id':'ffffffffffffffff','size':2,'run':'0000000000000001','awaits':'u-2',"
         "'broken':true,'collected':3}"},
        {{.id = 0xAB, .size = 8, .group_size = 3},
         "{'v':1," ID ",'size':8,'run':'0000000000000000','groupSize':3}"},
        {{.id = 0xAB, .size = 8, .lost_at = 4102444800, .whole = 7, .mends = 1704067200},
         "{'v':1," ID ",'size':8,'run':'0000000000000000','lostAt':4102444800,'whole':7,"
         "'mends':1704067200}"},
        {{.id = 0xAB, .size = 1, .mends = 1704067200, .last_failure = 1704067190},
         "{'v':1," ID ",'size':1,'run':'0000000000000000','mends':1704067200,"
         "'lastFailure':1704067190}"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *want = literal_json(*state, "%s", cases[i].text).ptr;
        struct commit_record parsed = commit_record_parse(want, *state);
        char *written = commit_record_format(&cases[i].record);
        char *rewritten = commit_record_format(&parsed);

        assert_string_equal(written, want);
        assert_string_equal(rewritten, want);
        free(written);
        free(rewritten);
    }
}

static void a_record_that_makes_no_sense_is_absent(void **state)
{
    static const char *const texts[] = {
        "",
        "[]",
        "{" ID ",'size':2}",
        "{'v':2," ID ",'size':2}",
        "{'v':1,'size':2}",
        "{'v':1,'id':'0000000000000000','size':2}",
        "{'v':1,'id':'ab','size':2}",
        "{'v':1,'id':'-0000000000000ab','size':2}",
        "{'v':1," ID ",'size':-2}",
        "{'v':1," ID ",'size':4294967298}",
        "{'v':1," ID ",'size':2,'broken':'yes'}",
        "{'v':1," ID ",'size':2,'lostAt':-1}",
        "{'v':1," ID ",'size':2,'mends':9223372036854775807}",
        "{'v':1," ID ",'size':2,'whole':-1}",
        "{'v':1," ID ",'size':2} and more",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct commit_record record =
            commit_record_parse(literal_json(*state, "%s", texts[i]).ptr, *state);

        if (record.id || record.size)
            fail_msg("accepted %s", texts[i]);
    }
}

static void a_record_is_read_from_the_pod_and_may_have_newer_fields(void **state)
{
    struct pod_info pod =
        decoded_pod(*state,
                    "'annotations':{'" MARK_COMMIT "':'{\\'v\\':1,\\'later\\':[1],"
                    "\\'id\\':\\'00000000000000ab\\',\\'size\\':8}'}",
                    "", "");
    struct pod_info scribbled =
        decoded_pod(*state, "'annotations':{'" MARK_COMMIT "':'{'}", "", "");

    assert_true(pod.commit.id == 0xAB && pod.commit.size == 8);
    assert_true(scribbled.commit.id == 0 && !scribbled.problem);
}

static void a_nomination_is_ours_only_while_both_halves_agree(void **state)
{
    const char *mark = "'annotations':{'" MARK_NOMINATED_NODE "':'n1'}";

    assert_true(decoded_pod(*state, mark, "", "'nominatedNodeName':'n1'").nomination_is_ours);
    assert_false(decoded_pod(*state, mark, "", "'nominatedNodeName':'n2'").nomination_is_ours);
    assert_false(decoded_pod(*state, "", "", "'nominatedNodeName':'n1'").nomination_is_ours);
    assert_false(decoded_pod(*state, mark, "", "").nomination_is_ours);
    assert_false(decoded_pod(*state, "", "", "").nomination_is_ours);
}

static void eviction_and_blocked_records_have_a_fixed_form(void **state)
{
    char *eviction = eviction_record_format(&(struct eviction_record){0xAB, 4, 1704067200}, "u");
    char *blocked = blocked_record_format(0xCD);
    struct eviction_record parsed = eviction_record_parse(eviction, "u", *state);

    assert_string_equal(
        eviction, literal_json(*state, "{'v':1," ID ",'size':4,'at':1704067200,'pod':'u'}").ptr);
    assert_string_equal(blocked, literal_json(*state, "{'v':1,'spec':'00000000000000cd'}").ptr);
    assert_true(parsed.id == 0xAB && parsed.size == 4 && parsed.at == 1704067200);
    assert_int_equal(blocked_record_parse(blocked, *state), 0xCD);
    free(eviction);
    free(blocked);
}

static void an_eviction_record_counts_only_if_complete_and_on_its_own_pod(void **state)
{
    static const char *const texts[] = {
        "{'v':1," ID ",'size':4,'at':9,'pod':'another'}",
        "{'v':1," ID ",'size':4,'at':9}",
        "{'v':1," ID ",'size':4,'pod':'u'}",
        "{'v':1," ID ",'at':9,'pod':'u'}",
        "{'v':1,'size':4,'at':9,'pod':'u'}",
        "{'v':2," ID ",'size':4,'at':9,'pod':'u'}",
        "{'v':1," ID ",'size':4,'at':-9,'pod':'u'}",
        "{'v':1," ID ",'size':4,'at':9223372036854775807,'pod':'u'}",
        "{'v':1," ID ",'size':4,'at':9,'pod':'u'",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct eviction_record record =
            eviction_record_parse(literal_json(*state, "%s", texts[i]).ptr, "u", *state);

        if (record.id || record.size || record.at)
            fail_msg("accepted %s", texts[i]);
    }
}

static void a_blocked_record_that_makes_no_sense_is_absent(void **state)
{
    static const char *const texts[] = {
        "", "true", "{'v':1}", "{'v':1,'spec':'cd'}", "{'v':2,'spec':'00000000000000cd'}",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (blocked_record_parse(literal_json(*state, "%s", texts[i]).ptr, *state))
            fail_msg("accepted %s", texts[i]);
}

static void eviction_and_blocked_records_are_read_from_the_pod(void **state)
{
    struct pod_info pod = decoded_pod(
        *state,
        "'annotations':{'muster.dev/eviction':'{\\'v\\':1,\\'id\\':\\'00000000000000ab\\',"
        "\\'size\\':4,\\'at\\':9,\\'pod\\':\\'u\\'}',"
        "'muster.dev/preemption-blocked':'{\\'v\\':1,\\'spec\\':\\'00000000000000cd\\'}'}",
        "", "");

    assert_int_equal(pod.eviction.id, 0xAB);
    assert_int_equal(pod.blocked_spec, 0xCD);
}

static void a_backfill_record_has_a_fixed_form_and_is_read_from_the_pod(void **state)
{
    char *text = backfill_record_format((struct backfill_record){1767225600, 4102444800}, "u");
    struct backfill_record parsed = backfill_record_parse(text, "u", *state);
    struct pod_info pod =
        decoded_pod(*state,
                    "'annotations':{'muster.dev/backfill':'{\\'v\\':1,\\'later\\':[1],"
                    "\\'at\\':9,\\'until\\':10,\\'pod\\':\\'u\\'}'}",
                    "", "");

    assert_string_equal(
        text, literal_json(*state, "{'v':1,'at':1767225600,'until':4102444800,'pod':'u'}").ptr);
    assert_true(parsed.at == 1767225600 && parsed.until == 4102444800);
    assert_true(pod.backfill.at == 9 && pod.backfill.until == 10);
    assert_null(decoded_pod(*state, "'annotations':{'" MARK_BACKFILL "':'{'}", "", "").problem);
    free(text);
}

static void a_backfill_record_counts_only_if_sound_and_on_its_own_pod(void **state)
{
    static const char *const texts[] = {
        "",
        "[]",
        "{'at':9,'until':10,'pod':'u'}",
        "{'v':2,'at':9,'until':10,'pod':'u'}",
        "{'v':1,'at':9,'until':10,'pod':'another'}",
        "{'v':1,'at':9,'until':10}",
        "{'v':1,'at':9,'pod':'u'}",
        "{'v':1,'until':10,'pod':'u'}",
        "{'v':1,'at':9,'until':9,'pod':'u'}",
        "{'v':1,'at':-9,'until':10,'pod':'u'}",
        "{'v':1,'at':9,'until':'10','pod':'u'}",
        "{'v':1,'at':9,'until':9223372036854775807,'pod':'u'}",
        "{'v':1,'at':9,'until':10,'pod':'u'",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct backfill_record record =
            backfill_record_parse(literal_json(*state, "%s", texts[i]).ptr, "u", *state);

        if (record.at || record.until)
            fail_msg("accepted %s", texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_is_fixed),
        cmocka_unit_test(a_record_that_makes_no_sense_is_absent),
        cmocka_unit_test(a_record_is_read_from_the_pod_and_may_have_newer_fields),
        cmocka_unit_test(a_nomination_is_ours_only_while_both_halves_agree),
        cmocka_unit_test(eviction_and_blocked_records_have_a_fixed_form),
        cmocka_unit_test(an_eviction_record_counts_only_if_complete_and_on_its_own_pod),
        cmocka_unit_test(a_blocked_record_that_makes_no_sense_is_absent),
        cmocka_unit_test(eviction_and_blocked_records_are_read_from_the_pod),
        cmocka_unit_test(a_backfill_record_has_a_fixed_form_and_is_read_from_the_pod),
        cmocka_unit_test(a_backfill_record_counts_only_if_sound_and_on_its_own_pod),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
