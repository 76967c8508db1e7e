#include "pkg/cel/cel.h"

#include "pkg/cel/testing/fuzzing.h"
#include "pkg/cel/testing/verdicts.h"

static uint64_t steps_on_a_card(const char *expression)
{
    struct error err;
    struct cel_program *program = compile_abbreviated(expression, &err);
    uint64_t steps = 0;

    cel_matches(program, &sample_card, &steps, &err);
    cel_free(program);
    return steps;
}

static void nvidias_forms_choose_devices(void **state)
{
    static const struct {
        const char *expression;
        enum cel_verdict card, slice, nic;
    } cases[] = {
        {"device.driver == 'gpu.nvidia.com' && @A.type == 'gpu'", CEL_YES, CEL_NO, CEL_NO},
        {"@A.profile == '1g.10gb'", CEL_FAILS, CEL_YES, CEL_FAILS},
        {"@A.architecture == 'Hopper'", CEL_NO, CEL_YES, CEL_FAILS},
        {"@A.productName.lowerAscii().matches('^.*a100.*$')", CEL_YES, CEL_NO, CEL_FAILS},
        {"@C.memory.isGreaterThan(quantity('40Gi'))", CEL_YES, CEL_NO, CEL_FAILS},
        {"@C.multiprocessors.isLessThan(quantity('15'))", CEL_FAILS, CEL_YES, CEL_FAILS},
        {"(@A.index == 0 || @A.index == 2)", CEL_YES, CEL_FAILS, CEL_FAILS},
        {"@A.driverVersion.isLessThan(semver('560.0.0'))", CEL_YES, CEL_YES, CEL_FAILS},
        {"device.attributes[device.driver].type < 0", CEL_FAILS, CEL_FAILS, CEL_YES},
        {"device.allowMultipleAllocations", CEL_NO, CEL_NO, CEL_YES},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_verdicts(&sample_card, &(struct verdict_case){cases[i].card, cases[i].expression}, 1);
        check_verdicts(&sample_slice, &(struct verdict_case){cases[i].slice, cases[i].expression},
                       1);
        check_verdicts(&sample_nic, &(struct verdict_case){cases[i].nic, cases[i].expression}, 1);
        assert_in_range(steps_on_a_card(cases[i].expression), 1, 99);
    }
}

/* The API server would not store this device. */
static void unknowns_are_absorbed_and_outrank_errors(void **state)
{
    static const struct verdict_case cases[] = {
        {CEL_UNKNOWN, "@A.lanes == 1"},
        {CEL_UNKNOWN, "@A.?lanes.orValue(1) == 1"},
        {CEL_UNKNOWN, "@A.index == 1"},
        {CEL_UNKNOWN, "@A.count == 1"},
        {CEL_UNKNOWN, "@A.driverVersion.major() == 550"},
        {CEL_UNKNOWN, "@C.memory.isLessThan(quantity('1'))"},
        {CEL_UNKNOWN, "@A == @A"},
        {CEL_YES, "@A.type == 'gpu' && size(@A) == 5"},
        {CEL_YES, "@A.lanes == 1 || true"},
        {CEL_NO, "@A.lanes == 1 && false"},
        {CEL_YES, "@A.exists(k, @A[k] == 'gpu')"},
        {CEL_UNKNOWN, "@A.nope == 1 || @A.lanes == 1"},
        {CEL_UNKNOWN, "@A.lanes == 1 && @A.nope == 1"},
        {CEL_UNKNOWN, "@A.nope == @A.lanes"},
        {CEL_UNKNOWN, "['nope', 'lanes'].all(k, @A[k] == 1)"},
    };

    (void)state;
    CHECK_VERDICTS(&sample_oddity, cases);
}

static void assert_mentions(const char *expression, const struct error *err, const char *words)
{
    if (!strstr(err->text, words))
        fail_msg("%.200s: want \"%s\" in \"%s\"", expression, words, err->text);
}

static void faults_name_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {"@A.nope == 1", "no such key: nope"},
        {"@A.index.lowerAscii() == ''", "no such overload: lowerAscii"},
        {"quantity('80GB') == @C.memory", "not a quantity: 80GB"},
        {"@A.type", "the result is not a bool"},
        {"device.name == 'gpu-0'", "unknown member of device: name"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err = {0};

        verdict_on(&sample_card, cases[i][0], &err);
        assert_string_equal(err.text, cases[i][1]);
    }
}

static void assert_refused(const char *expression, const char *words)
{
    struct error err = {0};

    if (compile_abbreviated(expression, &err))
        fail_msg("%.200s compiles", expression);
    assert_mentions(expression, &err, words);
}

static void refusals_name_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "expected a value but found the end"},
        {"true true", "expected the end but found true"},
        {"(true", "expected ) but found the end"},
        {"1 = 1", "found ="},
        {"'a", "no closing quote"},
        {"'a\nb'", "no closing quote"},
        {"'''a\r\nb'''", "carriage return"},
        {"'\\d'", "bad escape"},
        {"'\\ud800'", "bad escape"},
        {"'\\x4'", "bad escape"},
        {"'\xC0\x80'", "not UTF-8"},
        {"b'a' == b'a'", "bytes"},
        {"9223372036854775808 > 0", "bad number 9223372036854775808"},
        {"-1u > 0u", "bad number -1u"},
        {"1e999 > 0.0", "bad number"},
        {"node.name == 'a'", "the name node"},
        {"[1].all(x, true) && x == 1", "the name x"},
        {"cel.bind(x, x, true)", "the name x"},
        {"[1].all(device, true)", "a variable named device"},
        {"has(device)", "field selection"},
        {"[?@A.?type] == []", "found ?"},
        {"url('https://example.com').getHost() == ''", "function url is not supported"},
        {"sets.contains([1], [1])", "function sets.contains is not supported"},
        {"@A.type.includes('a')", "function includes is not supported"},
        {"@A.?type.optMap(t, t).hasValue()", "function optMap is not supported"},
        {"'a'.contains('a', 1, 2, 3, 4)", "function contains is not supported in this form"},
        {"lowerAscii('a') == 'a'", "in this form"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void patterns_that_may_differ_are_refused(void **state)
{
    static const char *const patterns[] = {
        "(a)\\1", "a(?=b)",       "(?<!a)b",         "(?>a)",      "a*+",
        "a**",    "(?m)^a",       "a(?i)b",          "\\pL",       "\\Qa\\E",
        "\\v",    "a\\Z",         "\\xe9",           "é",          "a{,2}",
        "a{01}",  "a{1001}",      "(a{50}){50}",     "(a*)*",      "(|a)+",
        "^*",     "[[:^alpha:]]", "(?i)[[:upper:]]", "[\\b]",      "[a--z]",
        "[z-a]",  "[:digit:]",    "(*UTF)a",         "(a",         "a)",
        "[a",     "a\\",          "A.|[Aa]",         "A.|(?:A|a)",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        char *expression = xasprintf("'a'.matches(r'%s')", patterns[i]);

        assert_refused(expression, "a pattern is not supported");
        free(expression);
    }
}

struct nesting {
    const char *head, *before, *middle, *after, *tail;
    int times;
};

static char *nest(struct nesting n)
{
    struct buf text = {0};

    buf_puts(&text, n.head);
    for (int i = 0; i < n.times; i++)
        buf_puts(&text, n.before);
    buf_puts(&text, n.middle);
    for (int i = 0; i < n.times; i++)
        buf_puts(&text, n.after);
    buf_puts(&text, n.tail);
    return buf_take(&text);
}

static void size_and_depth_are_bounded(void **state)
{
    static const struct {
        struct nesting text;
        const char *refusal;
    } cases[] = {
        {{"", " ", "true", "", "", CEL_MAX_BYTES - 4}, NULL},
        {{"", " ", "true", "", "", CEL_MAX_BYTES - 3}, "longer than 10240 bytes"},
        {{"", "(", "true", ")", "", CEL_MAX_DEPTH - 1}, NULL},
        {{"", "1 == 2 || ", "true", "", "", 1000}, NULL},
        {{"'a' in [", "'b', ", "'a'", "", "]", 2000}, NULL},
        {{"", "!", "true", "", "", 10000}, NULL},
        {{"", "(", "true", ")", "", 5000}, "nests deeper"},
        {{"", "[", "", "", "", 10000}, "nests deeper"},
        {{"", "true?true:", "true", "", "", 1000}, "nests deeper"},
        {{"", "", "1", "+1", "", 5000}, "nests deeper"},
        {{"", "", "device", ".a", "", 5000}, "nests deeper"},
        {{"'a'.matches('", "(", "a", ")", "')", 5000}, "nested too deeply"},
        {{"", "'a'.matches('(ab){999}') || ", "true", "", "", 300}, "too many large patterns"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *expression = nest(cases[i].text);

        if (cases[i].refusal)
            assert_refused(expression, cases[i].refusal);
        else
            check_verdicts(&sample_card, &(struct verdict_case){CEL_YES, expression}, 1);
        free(expression);
    }
}

static void cost_is_bounded_and_nothing_absorbs_it(void **state)
{
    static const struct nesting cases[] = {
        {"", "[1, 2, 3, 4].all(x, ", "true", ")", " || true", 40},
        {"cel.bind(s, 'ab', ", "cel.bind(s, s + s, ", "s == ''", ")", ") || true", 60},
        {"cel.bind(l, [1], ", "cel.bind(l, l + l, ", "l == []", ")", ") || true", 60},
        {"cel.bind(l, [1], ", "cel.bind(l, [l, l], ", "l == l", ")", ") || true", 60},
        {"'abc'", "", "", ".replace('', 'abc')", " == '' || true", 60},
        {"'", "a", "!'.matches('^(a+)+$')", "", " || true", 60},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *expression = nest(cases[i]);
        struct error err = {0};

        assert_int_equal(verdict_on(&sample_card, expression, &err), CEL_UNKNOWN);
        assert_mentions(expression, &err, "costs too much");
        free(expression);
    }
}

static void damage(struct rng *rng, struct buf *text)
{
    static const char bytes[] = "()[]{}'\"\\.,:?!-0eux \n\xC3";
    size_t at = rng_next(rng) % text->len;

    if (rng_percent(rng, 20))
        text->len = at + 1;
    else
        text->data[at] = bytes[rng_next(rng) % (sizeof bytes - 1)];
}

static void random_expressions_keep_the_properties(void **state)
{
    size_t tally[CEL_UNKNOWN + 1] = {0};

    (void)state;
    for (unsigned seed = 1; seed <= 10000; seed++) {
        struct rng rng = {seed};
        struct buf text = {0};

        generate_expression(&rng, &text);
        for (int n = rng_between(&rng, -1, 2); n > 0; n--)
            damage(&rng, &text);
        /* With no terminator after it, a read past the end trips the sanitizer. */
        char *bytes = memcpy(xmalloc(text.len), text.data, text.len);
        struct str exact = {bytes, text.len};
        const char *broken = broken_property(exact, tally);

        if (broken)
            fail_msg("seed %u: it does not hold that %s: %.*s", seed, broken, STR_ARG(exact));
        free(bytes);
        buf_release(&text);
    }
    for (size_t i = 0; i < COUNT_OF(tally); i++)
        assert_true(tally[i] > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvidias_forms_choose_devices),
        cmocka_unit_test(unknowns_are_absorbed_and_outrank_errors),
        cmocka_unit_test(faults_name_their_cause),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(patterns_that_may_differ_are_refused),
        cmocka_unit_test(size_and_depth_are_bounded),
        cmocka_unit_test(cost_is_bounded_and_nothing_absorbs_it),
        cmocka_unit_test(random_expressions_keep_the_properties),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
