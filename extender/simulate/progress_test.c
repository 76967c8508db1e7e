#include "extender/simulate/progress.h"

#include <stdlib.h>

#include "pkg/base/testing/test.h"

static void expect_story(bool on_terminal, const char *want)
{
    char *text = NULL;
    size_t len = 0;
    FILE *out = open_memstream(&text, &len);
    struct progress p = progress_start(out, 0);

    p.label = "fifo";
    p.on_terminal = on_terminal;
    progress_show(&p, 999, 1, 8);
    progress_show(&p, 1000, 2, 8);
    progress_show(&p, 1500, 4, 8);
    progress_end(&p);
    fclose(out);
    assert_string_equal(text, want);
    free(text);
}

static void a_log_gets_few_lines(void **state)
{
    (void)state;
    expect_story(false, "fifo: 2 of 8 jobs have ended (25%)\n");
}

static void a_terminal_gets_one_line_that_is_cleared(void **state)
{
    (void)state;
    expect_story(true, "\r\033[Kfifo: 2 of 8 jobs have ended (25%)"
                       "\r\033[Kfifo: 4 of 8 jobs have ended (50%)\r\033[K");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_gets_few_lines),
        cmocka_unit_test(a_terminal_gets_one_line_that_is_cleared),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
