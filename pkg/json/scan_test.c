#include "pkg/json/scan.h"

#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/rng.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/oracle.h"

static void syntax_is_checked(void **state)
{
    static const char *const valid[] = {
        "0", "-0.5e+10", " null ", "[]", "{ }", "[[],{},\"\"]", "{\"a\" : [1 , true]}", "1e999",
    };
    static const char *const invalid[] = {
        "",       "01",    "1.",      "-",          "1e",     "+1",        "nul",     "[1,]",
        "[,1]",   "[1 2]", "{\"a\"}", "{\"a\":1,}", "{1:2}",  "[}",        "[[]",     "[]]",
        "\"open", "\"\\",  "\"\\x\"", "\"\\u12\"",  "\"\n\"", "{\"a\":1]", "[[][ ]]", "{\"a\":}",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        if (!scan_is_valid(str_of(valid[i])))
            fail_msg("refused %s", valid[i]);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        if (scan_is_valid(str_of(invalid[i])))
            fail_msg("accepted %s", invalid[i]);
}

static void depth_is_bounded(void **state)
{
    (void)state;
    for (int depth = SCAN_MAX_DEPTH; depth <= SCAN_MAX_DEPTH + 1; depth++) {
        struct buf text = {0};

        for (int i = 0; i < 2 * depth; i++)
            buf_putc(&text, i < depth ? '[' : ']');
        assert_int_equal(scan_is_valid(buf_str(&text)), depth == SCAN_MAX_DEPTH);
        buf_release(&text);
    }
}

static void wrong_types_are_named_and_skipped(void **state)
{
    struct scan s = scan_begin(STR("{\"none\":null,\"list\":[1],\"huge\":9223372036854775808,"
                                   "\"least\":-9223372036854775808}"));
    int64_t values[4] = {1, 1, 1, 1};
    size_t n = 0;

    (void)state;
    for (struct scan_loop m = scan_object(&s); scan_next(&m);)
        values[n++] = scan_integer(&s);
    assert_true(scan_end(&s));
    assert_true(s.mistyped && str_is(s.mistyped_key, "list"));
    assert_memory_equal(values, ((int64_t[]){0, 0, 0, INT64_MIN}), sizeof values);
}

static void text_never_holds_nul_or_surrogates(void **state)
{
    char out[32];

    (void)state;
    scan_unescape(STR("a\\u0000b\\ud800\\u0041"), out);
    assert_string_equal(out, "a\uFFFDb\uFFFDA");
}

static void members_are_found_at_the_top_level_only(void **state)
{
    struct str text = STR("{\"in\":{\"name\":\"inner\"},\"name\":\"outer\"}");

    (void)state;
    assert_true(str_is(scan_find(text, "in"), "{\"name\":\"inner\"}"));
    assert_true(str_is(scan_find_string(text, "name"), "outer"));
    assert_int_equal(scan_find(text, "inner").len, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): down to `depth` */
static void generate(struct rng *rng, int depth, struct buf *out)
{
    static const char *const scalars[] = {
        "null", "true", "false", "0", "-17", "9223372036854775807", "2.5", "1E-3", "\"\"",
    };
    static const char *const pieces[] = {
        "a", "longer than a word", "\\\"", "\\\\", "\\/", "\\n", "\\u00e9", "\\ud83d\\ude00", "é",
    };
    int kind = rng_between(rng, 0, depth > 0 ? 3 : 1);

    buf_puts(out, rng_percent(rng, 10) ? " \n" : "");
    if (kind == 0) {
        buf_puts(out, scalars[rng_next(rng) % COUNT_OF(scalars)]);
        return;
    }
    buf_putc(out, " \"[{"[kind]);
    for (int i = 0, n = rng_between(rng, 0, 4); i < n; i++) {
        if (kind == 1) {
            buf_puts(out, pieces[rng_next(rng) % COUNT_OF(pieces)]);
            continue;
        }
        buf_puts(out, i > 0 ? "," : "");
        if (kind == 3)
            buf_printf(out, "\"k\\t%d\":", i);
        generate(rng, depth - 1, out);
    }
    buf_putc(out, " \"]}"[kind]);
}

static void damage(struct rng *rng, struct buf *text)
{
    static const char bytes[] = "{}[]\",:\\u0-.e \t\x01";
    size_t at = rng_next(rng) % text->len;

    if (rng_percent(rng, 20))
        text->len = at + 1;
    else
        text->data[at] = bytes[rng_next(rng) % (sizeof bytes - 1)];
}

static void agrees_with_jansson(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 30000; seed++) {
        struct rng rng = {seed};
        struct buf text = {0};

        generate(&rng, 4, &text);
        for (int n = rng_between(&rng, 0, 2); n > 0; n--)
            damage(&rng, &text);
        /* With no terminator after it, a read past the end trips the sanitizer. */
        char *bytes = memcpy(xmalloc(text.len), text.data, text.len);
        struct str exact = {bytes, text.len};

        if (!scan_agrees_with_jansson(exact, false))
            fail_msg("seed %u: %.*s", seed, STR_ARG(exact));
        free(bytes);
        buf_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_is_checked),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(wrong_types_are_named_and_skipped),
        cmocka_unit_test(text_never_holds_nul_or_surrogates),
        cmocka_unit_test(members_are_found_at_the_top_level_only),
        cmocka_unit_test(agrees_with_jansson),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
