#include "pkg/base/printable.h"

#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"

static void controls_are_masked_or_escaped_and_other_text_is_kept(void **state)
{
    static const struct {
        const char *text, *masked, *in_json;
    } cases[] = {
        {"", "", ""},
        {"café 日本 — \xF0\x9F\x99\x82", "café 日本 — \xF0\x9F\x99\x82",
         "café 日本 — \xF0\x9F\x99\x82"},
        {"a\nz", "a?z", "a\nz"},
        {"a\x7Fz", "a?z", "a\\u007fz"},
        {"a\xC2\x9Bz\xC2\xA0", "a??z\xC2\xA0", "a\\u009bz\xC2\xA0"},
        {"\xE2\x80\xA8\xE2\x80\xAC", "??????", "\\u2028\\u202c"},
        {"\xE2\x81\xA9z\xEF\xBF\xBF", "???z???", "\\u2069z\\uffff"},
        {"cut \xE2\x80", "cut \xE2\x80", "cut \xE2\x80"},
        {"\xE2\x7Fz", "\xE2?z", "\xE2\\u007fz"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf masked = {0}, json = {0};

        buf_puts(&masked, cases[i].text);
        printable_mask(&masked);
        printable_put_json(&json, str_of(cases[i].text));
        assert_string_equal(buf_text(&masked), cases[i].masked);
        assert_string_equal(buf_text(&json), cases[i].in_json);
        buf_release(&masked);
        buf_release(&json);
    }
}

static void a_prefix_ends_between_characters(void **state)
{
    (void)state;
    assert_true(str_is(printable_prefix(STR("a日本"), 7), "a日本"));
    assert_true(str_is(printable_prefix(STR("a日本"), 6), "a日"));
    assert_true(str_is(printable_prefix(STR("日本"), 2), ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_are_masked_or_escaped_and_other_text_is_kept),
        cmocka_unit_test(a_prefix_ends_between_characters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
