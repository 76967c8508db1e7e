#include "pkg/base/log.h"

#include <jansson.h>

#include "pkg/base/testing/sandbox.h"

static void text_values_cannot_forge_a_field_or_a_record(void **state)
{
    (void)state;
    LOG_WARN("bound", LOG_TEXT("pod", "a b=c\nlevel=error"), LOG_INT("n", -2), LOG_TEXT("e", ""));
    assert_string_equal(strchr(sandbox_log(), ' '),
                        " level=warn msg=bound pod=\"a b=c\\u000alevel=error\" n=-2 e=\"\"\n");
}

static void json_records_parse_whatever_the_values_hold(void **state)
{
    (void)state;
    FILE *stream = fopen("json", "we");
    const char *stamp = NULL;
    const char *pod = NULL;
    int n = 0;

    log_configure(LOG_LEVEL_DEBUG, LOG_FORMAT_JSON, stream);
    LOG_DEBUG("bound", LOG_TEXT("pod", "\"\n\xFF"), LOG_INT("n", 7));
    fclose(stream);
    json_t *record = json_loads(sandbox_read("json"), 0, NULL);

    assert_int_equal(json_unpack(record, "{ss ss si}", "time", &stamp, "pod", &pod, "n", &n), 0);
    assert_string_equal(pod, "\"\n\xEF\xBF\xBD");
    assert_int_equal(n, 7);
    assert_int_equal(str_of(stamp).len, strlen("2025-01-01T00:00:00.000Z"));
    json_decref(record);
}

static void values_neither_drive_a_terminal_nor_flood_the_log(void **state)
{
    static char flood[100 * 1000];

    (void)state;
    memset(flood, 'x', sizeof flood - 1);
    LOG_WARN("bound", LOG_TEXT("pod", "\x1B\x7F\xC2\x9B\xE2\x80\xA8"), LOG_TEXT("long", flood),
             LOG_INT("n", 1));
    assert_contains(sandbox_log(), " pod=\"\\u001b\\u007f\\u009b\\u2028\" long=\"xxx");
    assert_contains(sandbox_log(), "xxx...\" n=1\n");
    assert_in_range(strlen(sandbox_log()), 8 * 1024, 9 * 1024);
}

static void a_level_that_is_off_evaluates_nothing(void **state)
{
    int evaluated = 0;

    (void)state;
    LOG_DEBUG("quiet", LOG_INT("n", ++evaluated));
    assert_int_equal(evaluated, 0);
    assert_string_equal(sandbox_log(), "");
}

static void unknown_names_get_the_choices(void **state)
{
    enum log_level level = LOG_LEVEL_INFO;
    enum log_format format = LOG_FORMAT_TEXT;
    struct error err;

    (void)state;
    assert_true(log_parse_level("warn", &level, &err) && level == LOG_LEVEL_WARN);
    assert_true(log_parse_format("json", &format, &err) && format == LOG_FORMAT_JSON);
    assert_false(log_parse_level("loud", &level, &err));
    assert_contains(err.text, "\"loud\": use debug, info, warn or error");
    assert_false(log_parse_format("xml", &format, &err));
    assert_contains(err.text, "\"xml\": use text or json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(text_values_cannot_forge_a_field_or_a_record),
        SANDBOX_TEST(json_records_parse_whatever_the_values_hold),
        SANDBOX_TEST(values_neither_drive_a_terminal_nor_flood_the_log),
        SANDBOX_TEST(a_level_that_is_off_evaluates_nothing),
        SANDBOX_TEST(unknown_names_get_the_choices),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
