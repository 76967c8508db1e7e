/* A gang's place in the queue: its age, and its estimated start. */
#include "pkg/base/testing/test.h"
#include "scheduler/gang/age.h"
#include "scheduler/testing/reserving.h"

static void estimates_follow_the_queue(void **state)
{
    struct stage *t = *state;
    int64_t began = now(t);
    struct pod *pods[4];

    fill(t, pods, 100);
    const char *gangs[] = {add_gang(t, 2, job(t, 8, 1000)), add_gang(t, 3, job(t, 8, 0)),
                           add_gang(t, 2, job(t, 8, 0))};
    const int64_t starts[] = {began + 200, began + 1200, 0};

    run(t, 2);
    for (size_t i = 0; i < COUNT_OF(gangs); i++) {
        const struct queue_prospects *told = &stage_gang(t, gangs[i])->report.told.prospects;

        assert_int_equal(told->position, i + 1);
        assert_int_equal(told->start_at, starts[i]);
    }
    /* The first two pods overstay, and nobody knows for how long. */
    run(t, 260);
    assert_int_equal(stage_gang(t, gangs[0])->report.told.prospects.start_at, began + 400);
}

static void a_preempted_gang_keeps_its_age(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0), urgent = job(t, 8, 0);
    int64_t began = now(t);

    member.group = "victim";
    member.min_count = 1;
    start_on(t, 0, member);
    urgent.priority = URGENT;
    for (size_t host = 1; host < 4; host++)
        start_on(t, host, urgent);
    run(t, 10);
    add_gang(t, 1, urgent);
    run(t, 2);
    stage_remove_evicted(t);
    run(t, 5);
    member.created_at = now(t);
    stage_add_pod(t, member);
    run(t, 1);
    assert_int_equal(age_queued_at(stage_gang(t, "victim")), began);
}

static void a_stored_age_is_no_older_than_the_object(void **state)
{
    struct stage *t = *state;
    struct group_info stored = {.created_at = 500, .status = {.disruption = "x", .queued_at = 1}};
    const char *group = stage_add_gang(t, stored, 5, job(t, 8, 0));

    run(t, 1);
    assert_int_equal(age_queued_at(stage_gang(t, group)), 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RESERVING_TEST(estimates_follow_the_queue),
        RESERVING_TEST(a_preempted_gang_keeps_its_age),
        RESERVING_TEST(a_stored_age_is_no_older_than_the_object),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
