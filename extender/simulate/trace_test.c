#include "extender/simulate/trace.h"

#include "pkg/base/testing/test.h"

#define HEADER "submission_time,duration,num_gpu"

static bool read_text(struct trace *trace, const char *text, struct error *err)
{
    FILE *file = fmemopen((void *)text, strlen(text), "r");
    bool ok = trace_read(trace, file, err);

    fclose(file);
    return ok;
}

static void jobs_are_sorted_and_timed_from_the_first(void **state)
{
    struct trace trace = {0};
    struct error err;

    (void)state;
    assert_true(read_text(&trace,
                          "id," HEADER ",priority,disruption_mode,max_runtime\n"
                          "late,1700000010.5,0.25,16.0,,ALL,60\n"
                          "low,1700000000,5,1,-1\n"
                          "cpu,5,5,0\n"
                          ",1700000000,5,2,7,elastic\n",
                          &err));
    const struct trace_job *jobs = trace.jobs.items;

    assert_int_equal(trace.jobs.len, 3);
    assert_null(jobs[0].id);
    assert_int_equal(jobs[0].submitted_ms, 0);
    assert_int_equal(jobs[0].declared_ms, 5000);
    assert_int_equal(jobs[0].mode, DISRUPTION_ELASTIC);
    assert_string_equal(jobs[1].id, "low");
    assert_int_equal(jobs[1].priority, -1);
    assert_int_equal(jobs[1].mode, DISRUPTION_UNSET);
    assert_int_equal(jobs[2].line, 2);
    assert_int_equal(jobs[2].submitted_ms, 10500);
    assert_int_equal(jobs[2].duration_ms, 250);
    assert_int_equal(jobs[2].declared_ms, 60000);
    assert_int_equal(jobs[2].gpus, 16);
    assert_int_equal(jobs[2].mode, DISRUPTION_ALL);
    assert_int_equal(trace.n_without_gpus, 1);
    assert_int_equal(trace.first_line_without_gpus, 4);
    trace_release(&trace);
}

static const struct refusal {
    const char *text, *want;
} refusals[] = {
    {HEADER "\n", "there are no jobs below the header"},
    {HEADER "\n0,1,0\n", "no job asks for a GPU"},
    {"duration,gpus\n1,1\n",
     "line 1: the header lacks submission_time, num_gpu; it has: duration, gpus"},
    {HEADER "\n0,1,1\n0,-1,1\n", "line 3: duration \"-1\" is negative"},
    {HEADER "\n0,1,-8\n", "line 2: num_gpu \"-8\" is negative"},
    {HEADER "\n0,1,0.5\n", "line 2: num_gpu \"0.5\" is not a whole number"},
    {HEADER "\n0,1,3e9\n", "line 2: num_gpu \"3e9\" is too large"},
    {HEADER "\n1700000000000,1,1\n",
     "line 2: submission_time \"1700000000000\" is too large; it must be in seconds"},
    {HEADER ",priority\n0,1,1,high\n", "line 2: priority \"high\" is not a number"},
    {HEADER ",disruption_mode\n0,1,1,none\n",
     "line 2: disruption_mode \"none\" is not single, elastic or all"},
    {"job_id," HEADER "\na,0,1,1\nTotal,0,1,1\n",
     "line 3: job_id \"Total\" looks like a row of totals; remove it or rename it"},
};

static void a_refusal_names_the_line_and_the_cause(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct trace trace = {0};
        struct error err;

        assert_false(read_text(&trace, refusals[i].text, &err));
        assert_string_equal(err.text, refusals[i].want);
        trace_release(&trace);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_are_sorted_and_timed_from_the_first),
        cmocka_unit_test(a_refusal_names_the_line_and_the_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
