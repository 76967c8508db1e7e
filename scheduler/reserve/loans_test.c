/* Who may backfill into reserved room, and what an overrun costs. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/reserving.h"

static void only_work_that_ends_in_time_backfills(void **state)
{
    struct stage *t = *state;
    struct pod *pods[4];

    fill(t, pods, 100);
    add_old_gang(t, 4, job(t, 8, 0));
    end(t, pods[0]);
    end(t, pods[1]);
    assert_null(schedule(t, 0, job(t, 8, 0)));
    assert_null(schedule(t, 0, job(t, 8, 400)));
    assert_non_null(schedule(t, 0, job(t, 8, 390))->loan);

    const char *slow = add_gang(t, 2, job(t, 4, 400)), *quick = add_gang(t, 2, job(t, 4, 60));

    run(t, 1);
    assert_int_equal(stage_held(t, slow), 0);
    assert_int_equal(stage_usable(t, quick), 2);
    EACH_HOLD (hold, stage_gang(t, quick))
        assert_int_equal(hold->borrowed, 60);
}

static void an_overrun_is_evicted_only_when_that_starts_the_gang(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0);
    const struct pod *last = start_on(t, 3, job(t, 8, 100));

    member.never_preempts = true;
    const char *gang = add_old_gang(t, 4, member);
    struct pod *liar = schedule(t, 0, job(t, 8, 20));

    /* The pod on n3 overruns too, but it borrowed nothing. */
    run(t, 200);
    assert_int_equal(t->evicted.len, 0);
    end(t, last);
    run(t, 10);
    assert_int_equal(t->evicted.len, 1);
    assert_ptr_equal(t->evicted.items[0], liar);
    assert_int_equal(liar->member->cause, CAUSE_OVERRUN);
    stage_remove_evicted(t);
    run(t, 1);
    assert_int_equal(stage_usable(t, gang), 4);
}

static void an_overrun_that_outlasts_the_reservation_is_still_evicted(void **state)
{
    struct stage *t = *state;
    const struct pod *last = start_on(t, 3, job(t, 8, 100));
    const char *gang = add_old_gang(t, 4, job(t, 8, 0));
    struct pod *liar = schedule(t, 0, job(t, 8, 20));

    run(t, 4 * TIMEOUT);
    assert_says(t, gang, "pods that may never end");
    end(t, last);
    run(t, 30);
    assert_int_equal(t->evicted.len, 1);
    assert_ptr_equal(t->evicted.items[0], liar);
}

static void a_backfill_owes_nothing_to_a_gang_that_came_later(void **state)
{
    struct stage *t = *state;
    struct pod_info liar = job(t, 8, 0);

    liar.backfill = (struct backfill_record){now(t) - 2 * THRESHOLD, now(t) - THRESHOLD};
    start_on(t, 0, liar);
    add_old_gang(t, 4, job(t, 8, 0));
    run(t, 60);
    assert_int_equal(t->evicted.len, 0);
}

/* Whoever can write the group's status can claim such an age. */
static void a_kept_age_gives_no_claim_on_a_backfill(void **state)
{
    struct stage *t = *state;
    struct group_info stored = {.created_at = 1, .status = {.disruption = "x", .queued_at = 1}};
    struct pod_info liar = job(t, 8, 0);

    liar.backfill = (struct backfill_record){now(t) - 2 * THRESHOLD, now(t) - THRESHOLD};
    start_on(t, 0, liar);
    assert_says(t, stage_add_gang(t, stored, 4, job(t, 8, 0)), "it has reserved the room");
    run(t, 60);
    assert_int_equal(t->evicted.len, 0);
}

static void a_gang_that_could_not_be_evicted_does_not_backfill(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 4, 20);

    for (size_t host = 1; host < 4; host++)
        start_on(t, host, job(t, 8, 100));
    add_old_gang(t, 4, job(t, 8, 0));
    member.group = stage_add_group(t, (struct group_info){.min_count = 2});
    stage_add_pod(t, member);
    member.priority = URGENT;
    stage_add_pod(t, member);
    const char *lookalike = add_gang(t, 2, job(t, 4, 20));

    run(t, 1);
    assert_int_equal(stage_held(t, member.group), 0);
    assert_int_equal(stage_usable(t, lookalike), 2);
}

static void an_overrun_is_judged_by_its_trusted_class(void **state)
{
    struct stage *t = *state;
    struct pod_info liar = job(t, 8, 0);

    t->s->config.trust_group_priority = true;
    scheduler_put_priority_class(t->s, &(struct priority_class_info){.name = "plain"});
    liar.group = stage_add_group(t, (struct group_info){.min_count = 1, .priority_class = "plain"});
    liar.priority = URGENT;
    liar.backfill = (struct backfill_record){now(t), now(t) + 20};
    start_on(t, 0, liar);
    add_old_gang(t, 4, job(t, 8, 0));
    run(t, 60);
    assert_int_equal(t->evicted.len, 1);
}

static void an_overrun_that_begins_after_a_lapse_is_noticed(void **state)
{
    struct stage *t = *state;
    struct pod_info liar = job(t, 8, 0);
    const struct pod *stubborn = start_on(t, 1, job(t, 8, 0));

    liar.backfill = (struct backfill_record){now(t), now(t) + 5 * (int64_t)TIMEOUT};
    start_on(t, 0, liar);
    const char *gang = add_old_gang(t, 4, job(t, 8, 0));

    run(t, 3 * TIMEOUT);
    end(t, stubborn);
    assert_says(t, gang, "pods that may never end");
    run(t, 2 * TIMEOUT + 30);
    assert_int_equal(t->evicted.len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RESERVING_TEST(only_work_that_ends_in_time_backfills),
        RESERVING_TEST(an_overrun_is_evicted_only_when_that_starts_the_gang),
        RESERVING_TEST(an_overrun_that_outlasts_the_reservation_is_still_evicted),
        RESERVING_TEST(a_backfill_owes_nothing_to_a_gang_that_came_later),
        RESERVING_TEST(a_kept_age_gives_no_claim_on_a_backfill),
        RESERVING_TEST(a_gang_that_could_not_be_evicted_does_not_backfill),
        RESERVING_TEST(an_overrun_is_judged_by_its_trusted_class),
        RESERVING_TEST(an_overrun_that_begins_after_a_lapse_is_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
