/* Preemption and displacement keep out of reserved room. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/reserving.h"

static void a_preemptor_leaves_reserved_nodes_alone(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0), younger = job(t, 8, 0);
    struct pod *pods[4];

    fill(t, pods, 100);
    member.priority = younger.priority = URGENT;
    member.never_preempts = true;
    add_old_gang(t, 3, member);
    add_gang(t, 1, younger);
    run(t, 2);
    assert_int_equal(t->evicted.len, 1);
    assert_ptr_equal(t->evicted.items[0], pods[3]);
}

static void a_pod_that_stays_after_all_sends_no_one_into_reserved_room(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 5, 0), leaving = job(t, 1, 0);

    for (size_t host = 1; host < 4; host++)
        start_on(t, host, job(t, 8, 100));
    leaving.terminating = true;
    leaving.priority = -1;
    leaving.grace_ends_at = now(t) + 10;
    start_on(t, 0, leaving);
    member.never_preempts = true;
    assert_string_equal(booked(t, add_old_gang(t, 2, member)), "n0 n1");
    const char *junior = add_gang(t, 1, job(t, 3, 0));

    run(t, 2);
    assert_int_equal(stage_held(t, junior), 1);
    run(t, 45);
    assert_int_equal(stage_held(t, junior), 0);
}

static void a_displaced_hold_does_not_move_over_into_reserved_room(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 5, 0), urgent = job(t, 3, 0), resident = job(t, 8, 100);

    member.priority = urgent.priority = resident.priority = URGENT;
    for (size_t host = 1; host < 4; host++)
        start_on(t, host, resident);
    assert_string_equal(booked(t, add_old_gang(t, 2, member)), "n0 n1");
    const char *low = add_gang(t, 1, job(t, 3, 0));

    run(t, 1);
    assert_int_equal(stage_held(t, low), 1);
    const char *high = add_gang(t, 1, urgent);

    run(t, 1);
    assert_int_equal(stage_held(t, high), 1);
    assert_int_equal(stage_held(t, low), 0);
}

static void a_preemptor_does_not_take_reserved_room_for_cleared(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 4, 0), younger = job(t, 4, 0), resident = job(t, 8, 100);
    struct pod_info large = job(t, 4, 0), small = job(t, 1, 0);

    /* The cheapest victim is found on n3, and frees room on n0. */
    large.group = small.group =
        stage_add_group(t, (struct group_info){.min_count = 2, .disruption_mode = DISRUPTION_ALL});
    start_on(t, 0, large);
    start_on(t, 3, small);
    start_on(t, 3, job(t, 7, 0));
    member.priority = younger.priority = resident.priority = URGENT;
    member.never_preempts = true;
    start_on(t, 1, resident);
    start_on(t, 2, resident);
    const char *senior = add_old_gang(t, 3, member);

    assert_string_equal(booked(t, senior), "n0 n1 n1");
    const char *junior = add_gang(t, 1, younger);

    run(t, 2);
    assert_int_equal(t->evicted.len, 2);
    assert_int_equal(stage_usable(t, junior), 0);
    stage_remove_evicted(t);
    run(t, 1);
    assert_int_equal(stage_usable(t, junior), 1);
}

static void room_that_others_victims_leave_gives_no_right_to_reserved_room(void **state)
{
    struct stage *t = *state;
    struct pod_info leaving = job(t, 8, 0), resident = job(t, 8, 0), junior = job(t, 8, 0);

    resident.priority = URGENT;
    junior.priority = 1;
    leaving.terminating = leaving.preempted = leaving.disrupted = true;
    leaving.grace_ends_at = now(t) + 30;
    const struct pod *victim = start_on(t, 0, leaving), *first = start_on(t, 1, resident);

    start_on(t, 2, resident);
    start_on(t, 3, resident);
    const char *gang = add_gang(t, 1, junior);

    run(t, 1);
    assert_int_equal(stage_held(t, gang), 1);
    resident.never_preempts = true;
    assert_string_equal(booked(t, add_old_gang(t, 4, resident)), "n0 n1 n2 n3");
    scheduler_remove_pod(t->s, victim->uid);
    start_on(t, 0, resident);
    end(t, first);
    assert_int_equal(stage_held(t, gang), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RESERVING_TEST(a_preemptor_leaves_reserved_nodes_alone),
        RESERVING_TEST(a_pod_that_stays_after_all_sends_no_one_into_reserved_room),
        RESERVING_TEST(a_displaced_hold_does_not_move_over_into_reserved_room),
        RESERVING_TEST(a_preemptor_does_not_take_reserved_room_for_cleared),
        RESERVING_TEST(room_that_others_victims_leave_gives_no_right_to_reserved_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
