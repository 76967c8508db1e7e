#include <math.h>

#include "extender/simulate/summary.h"
#include "pkg/base/rng.h"
#include "pkg/base/testing/test.h"

enum { MOST_JOBS = 5, HOUR_MS = 3600 * 1000 };

/* The scheduler's own delays are fractions of a second. */
#define CLOSE_HOURS 0.002

static struct replay_settings settings_for(int32_t nodes, bool runtimes_known)
{
    return (struct replay_settings){nodes,
                                    8,
                                    runtimes_known,
                                    {.placement_timeout_ms = DEFAULT_PLACEMENT_TIMEOUT_MS,
                                     .commit_timeout_ms = DEFAULT_COMMIT_TIMEOUT_MS,
                                     .recovery_timeout_ms = DEFAULT_RECOVERY_TIMEOUT_MS,
                                     .reservations = {HOUR_MS, 6 * HOUR_MS, 4}}};
}

/* Times are in hours. */
static const struct story {
    const char *name;
    enum replay_policy policy;
    int32_t nodes;
    struct {
        double at, lasts;
        int32_t gpus;
        double want_wait;
        int32_t priority;
        enum disruption_mode mode;
        double declares; /* if not its true run time */
    } jobs[MOST_JOBS];
    double want_lost, want_idle;
    bool runtimes_known;
} stories[] = {
    {"small jobs are packed, so a whole node stays free", REPLAY_GREEDY, 2,
     .jobs = {{0, 1, 4, .want_wait = 0}, {0, 1, 4, .want_wait = 0}, {0, 1, 8, .want_wait = 0}}},
    {"a gang takes whole nodes", REPLAY_GREEDY, 2,
     .jobs = {{0, 1, 9, .want_wait = 0}, {0, 1, 1, .want_wait = 1}}},
    {"freed room goes to the oldest, not to one that comes just then", REPLAY_GREEDY, 1,
     .jobs = {{0, 2, 8, .want_wait = 0},
              {0.5, 1, 8, .want_wait = 1.5},
              {1, 1, 8, .want_wait = 2},
              {2, 1, 8, .want_wait = 2}}},
    {"greedy lets a small job delay a gang", REPLAY_GREEDY, 2,
     .jobs = {{0, 2, 8, .want_wait = 0},
              {1, 1, 16, .want_wait = 3.5},
              {1.5, 3, 1, .want_wait = 0}}},
    {"fifo does not", REPLAY_FIFO, 2,
     .jobs = {{0, 2, 8, .want_wait = 0},
              {1, 1, 16, .want_wait = 1},
              {1.5, 3, 1, .want_wait = 1.5}}},
    {"under fifo a higher priority goes to the head", REPLAY_FIFO, 2,
     .jobs = {{0, 2, 8, .want_wait = 0},
              {1, 1, 16, .want_wait = 1},
              {1.5, 0.25, 1, .want_wait = 0, .priority = 1}}},
    {"a job that is too large blocks nobody", REPLAY_FIFO, 2,
     .jobs = {{0, 1, 17, .want_wait = 0}, {1, 1, 16, .want_wait = 0}}},
    {"an evicted pod starts over", REPLAY_GREEDY, 1,
     .jobs = {{0, 3, 8, .want_wait = 2}, {1, 2, 1, .want_wait = 0, .priority = 1}}, .want_lost = 8},
    {"a gang in mode all frees all its nodes", REPLAY_GREEDY, 2,
     .jobs = {{0, 3, 16, .want_wait = 2, .mode = DISRUPTION_ALL},
              {1, 2, 8, .want_wait = 0, .priority = 1},
              {1.5, 1, 8, .want_wait = 0}},
     .want_lost = 16},
    {"in mode single the rest keep theirs, in vain", REPLAY_GREEDY, 2,
     .jobs = {{0, 3, 16, .want_wait = 2, .mode = DISRUPTION_SINGLE},
              {1, 2, 8, .want_wait = 0, .priority = 1},
              {1.5, 1, 8, .want_wait = 4.5}},
     .want_lost = 16 + 16},
    {"under fifo an evicted job keeps its age", REPLAY_FIFO, 1,
     .jobs = {{0, 3, 8, .want_wait = 2},
              {0.5, 1, 8, .want_wait = 5.5},
              {1, 2, 8, .want_wait = 0, .priority = 1}},
     .want_lost = 8},
    {"a gang that has waited an hour keeps small jobs off its room", REPLAY_MUSTER, 2,
     .jobs = {{0, 4, 8, .want_wait = 0}, {0, 1, 16, .want_wait = 4}, {2, 1, 1, .want_wait = 3}},
     .want_idle = 24},
    {"unless they are known to end in time", REPLAY_MUSTER, 2,
     .jobs = {{0, 4, 8, .want_wait = 0},
              {0, 1, 16, .want_wait = 4},
              {2, 3, 1, .want_wait = 3},
              {2, 1, 1, .want_wait = 0}},
     .want_idle = 23, .runtimes_known = true},
    {"an evicted gang keeps its age", REPLAY_MUSTER, 2,
     .jobs = {{0, 1, 16, .want_wait = 0.25, .mode = DISRUPTION_ALL},
              {0.125, 1, 16, .want_wait = 1.375},
              {0.25, 0.25, 16, .want_wait = 0, .priority = 1}},
     .want_lost = 4, .want_idle = 0},
};

static void expect_hours(const struct story *story, const char *what, double got_ms, double want)
{
    if (fabs(got_ms / HOUR_MS - want) > CLOSE_HOURS * MAX(want, 1))
        fail_msg("%s: %s is %.4f hours, not %g", story->name, what, got_ms / HOUR_MS, want);
}

static void play_story(const struct story *story)
{
    struct replay_settings settings = settings_for(story->nodes, story->runtimes_known);
    struct trace trace = {0};
    struct replay_result result;
    struct error err;

    for (size_t i = 0; i < MOST_JOBS && story->jobs[i].gpus; i++) {
        __typeof__(story->jobs[0]) job = story->jobs[i];

        VEC_PUSH(&trace.jobs,
                 (struct trace_job){NULL, i + 2, llround(job.at * HOUR_MS),
                                    llround(job.lasts * HOUR_MS),
                                    llround((job.declares ? job.declares : job.lasts) * HOUR_MS),
                                    job.gpus, job.priority, job.mode});
    }
    assert_true(replay_run(&trace, &settings, story->policy, NULL, &result, &err));
    for (size_t i = 0; i < trace.jobs.len; i++)
        expect_hours(story, "a wait", (double)result.jobs[i].wait_ms, story->jobs[i].want_wait);
    expect_hours(story, "the GPU time lost", result.lost, story->want_lost);
    expect_hours(story, "the GPU time held idle", result.held_idle, story->want_idle);
    replay_result_release(&result);
    trace_release(&trace);
}

static void jobs_wait_as_long_as_the_policy_says(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        play_story(&stories[i]);
}

static struct trace random_trace(struct rng *rng)
{
    struct trace trace = {0};
    int top_priority = rng_between(rng, 0, 2);

    for (int64_t at = 0; trace.jobs.len < 120; at += rng_between(rng, 0, 3) * (HOUR_MS / 8)) {
        int64_t lasts = rng_between(rng, 0, 16) * (HOUR_MS / 4);
        struct trace_job job = {NULL, trace.jobs.len + 2, at, lasts, .declared_ms = lasts};

        job.declared_ms /= rng_percent(rng, 20) ? 4 : 1;
        job.gpus = rng_percent(rng, 70) ? rng_between(rng, 1, 8) : rng_between(rng, 9, 56);
        job.priority = rng_between(rng, 0, top_priority);
        job.mode = (enum disruption_mode)rng_between(rng, DISRUPTION_UNSET, DISRUPTION_ALL);
        VEC_PUSH(&trace.jobs, job);
    }
    return trace;
}

static double area(const struct timeline *t, enum level level)
{
    double sum = 0;

    for (size_t i = 0; i < timeline_steps(t); i++)
        sum += t->areas[i][level];
    return sum;
}

/* The totals are kept by job and the timeline by the clock, so each checks the other. */
static bool adds_up(const struct trace *trace, const struct replay_settings *settings,
                    const struct replay_result *result)
{
    double work = 0, waited = 0, span = (double)result->span_ms;

    for (size_t i = 0; i < trace->jobs.len; i++) {
        const struct trace_job *job = &trace->jobs.items[i];

        if (!replay_is_too_large(settings, job))
            work += (double)(job->duration_ms * MIN(job->gpus, 8) * replay_nodes_of(settings, job));
        waited += (double)result->jobs[i].wait_ms;
    }
    return result->useful == work && area(&result->timeline, LEVEL_WAITING_JOBS) == waited &&
           area(&result->timeline, LEVEL_BUSY_GPUS) == work + result->lost &&
           work + result->lost + result->held_idle <= settings->nodes * 8 * span;
}

static void every_job_of_a_random_trace_does_its_work_once(void **state)
{
    double lost = 0;

    (void)state;
    for (int seed = 1; seed <= 60; seed++) {
        struct rng rng = {(uint64_t)seed};
        struct trace trace = random_trace(&rng);
        struct replay_settings settings = settings_for(rng_between(&rng, 3, 12), seed % 2);
        struct replay_result result;
        struct error err = {"the totals do not add up"};

        if (!replay_run(&trace, &settings, seed % REPLAY_POLICY_COUNT, NULL, &result, &err) ||
            !adds_up(&trace, &settings, &result))
            fail_msg("seed %d: %s", seed, err.text);
        lost += result.lost;
        replay_result_release(&result);
        trace_release(&trace);
    }
    assert_true(lost > 0);
}

static void a_summary_ranks_waits_and_leaves_out_what_is_too_large(void **state)
{
    struct job_result jobs[201] = {0};
    struct replay_settings settings = settings_for(2, false);
    struct trace trace = {0};
    struct summary s;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        int32_t gpus = i == 0 ? 24 : i <= 100 ? 1 : i % 2 ? 12 : 16;

        VEC_PUSH(&trace.jobs, (struct trace_job){.line = i + 2, .gpus = gpus});
        jobs[i].wait_ms = (int64_t)i * HOUR_MS;
    }
    summary_make(&s, &trace, &settings, REPLAY_FIFO,
                 &(struct replay_result){jobs, HOUR_MS, .useful = 4 * HOUR_MS});
    assert_int_equal(s.too_large, 1);
    assert_int_equal(s.all.jobs, 200);
    assert_true(s.all.mean == 100.5 && s.all.p50 == 100 && s.all.p99 == 198 && s.all.max == 200);
    assert_true(s.multi_node.mean == 150.5 && s.multi_node.p99 == 199);
    assert_true(s.utilisation == 0.25);
    assert_int_equal(s.sizes.len, 2);
    assert_string_equal(s.sizes.items[1].label, "12-16");
    assert_int_equal(s.longest.len, LONGEST_WAITS_KEPT);
    assert_true(s.longest.items[0].hours == 200 && s.longest.items[9].hours == 191);
    summary_release(&s);
    trace_release(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_wait_as_long_as_the_policy_says),
        cmocka_unit_test(every_job_of_a_random_trace_does_its_work_once),
        cmocka_unit_test(a_summary_ranks_waits_and_leaves_out_what_is_too_large),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
