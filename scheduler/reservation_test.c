/* Which room a starving gang reserves, for how long, and what the search costs. */
#include "pkg/base/testing/test.h"
#include "scheduler/reserve/reservation.h"
#include "scheduler/testing/reserving.h"

static void work_overtakes_only_until_the_threshold(void **state)
{
    struct stage *t = *state;
    struct pod *pods[4];

    fill(t, pods, 0);
    const char *large = add_gang(t, 2, job(t, 8, 0));

    end(t, pods[0]);
    struct pod *early = schedule(t, 0, job(t, 8, 0));

    assert_non_null(early);
    assert_string_equal(booked(t, large), "");
    run(t, THRESHOLD);
    assert_says(t, large, "it has reserved the room");
    end(t, early);
    assert_null(schedule(t, 0, job(t, 1, 0)));
    assert_non_null(schedule(t, 0, job(t, 0, 0)));
    const char *small = add_gang(t, 1, job(t, 8, 0));

    run(t, 1);
    assert_says(t, small, "while room is reserved for a gang that is ahead");
    assert_int_equal(scheduler_idle_reserved_accelerators(t->s), 8);
    end(t, pods[3]);
    assert_int_equal(stage_usable(t, large), 2);
    assert_int_equal(stage_held(t, small), 0);
    assert_int_equal(t->s->reservations.in_use, 0);
}

static void it_books_what_ends_first_and_moves_to_better_room(void **state)
{
    struct stage *t = *state;
    struct pod *pods[4];

    fill(t, pods, 100);
    const char *gang = add_old_gang(t, 2, job(t, 8, 0));

    assert_string_equal(booked(t, gang), "n0 n1");
    end(t, pods[3]);
    assert_string_equal(booked(t, gang), "n0 n3");
    scheduler_remove_node(t->s, "n3");
    run(t, 1);
    assert_string_equal(booked(t, gang), "n0 n1");
}

static void it_moves_only_so_often(void **state)
{
    struct stage *t = *state;
    int moves = 0;

    for (size_t host = 0; host < 4; host++)
        start_on(t, host, job(t, 1, 0));
    const char *gang = add_old_gang(t, 1, job(t, 8, 0));

    for (int i = 0; i < 100; i++) {
        const char *before = booked(t, gang);
        const struct pod *intruder = start_on(t, (size_t)(before[1] - '0'), job(t, 1, 0));

        stage_run(t, 9);
        moves += !text_equal(booked(t, gang), before);
        scheduler_remove_pod(t->s, intruder->uid);
    }
    assert_in_range(moves, 2, 20);
}

static void with_no_end_known_it_books_the_nodes_with_fewest_pods(void **state)
{
    static const int crowds[] = {4, 2, 8, 1};
    struct stage *t = *state;

    for (size_t host = 0; host < COUNT_OF(crowds); host++)
        for (int i = 0; i < crowds[host]; i++)
            start_on(t, host, job(t, 1, 0));
    assert_string_equal(booked(t, add_old_gang(t, 2, job(t, 8, 0))), "n1 n3");
}

static void it_books_in_the_rack_that_has_most_room(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0);

    stage_add_nodes(t, 2 * HOSTS_PER_RACK - 4);
    for (size_t host = 0; host < 2 * HOSTS_PER_RACK - 1; host++)
        start_on(t, host, job(t, 8, 0));
    member.topology.required = "rack";
    assert_string_equal(booked(t, add_old_gang(t, 2, member)), "n16 n31");
    assert_says(t, add_gang(t, HOSTS_PER_RACK + 1, member), "even on an empty cluster");
}

static void a_gang_that_can_never_fit_reserves_nothing(void **state)
{
    struct stage *t = *state;
    struct pod_info daemon = job(t, 1, 0);

    assert_says(t, add_old_gang(t, 5, job(t, 8, 0)), "not fit even on an empty cluster");
    daemon.immune = true;
    start_on(t, 0, daemon);
    assert_says(t, add_old_gang(t, 4, job(t, 8, 0)), "not fit even on an empty cluster");
    assert_non_null(schedule(t, 1, job(t, 8, 0)));
}

static void it_does_not_wait_for_a_service(void **state)
{
    struct stage *t = *state;
    struct pod_info service = job(t, 1, 0);

    service.endless = true;
    start_on(t, 0, service);
    start_on(t, 1, job(t, 8, 0));
    assert_says(t, add_old_gang(t, 4, job(t, 8, 0)), "pods that may never end");
    assert_string_equal(booked(t, add_old_gang(t, 3, job(t, 8, 0))), "n1 n2 n3");
}

static void it_lapses_and_counts_on_the_same_pods_no_more(void **state)
{
    struct stage *t = *state;
    const struct pod *stubborn = start_on(t, 0, job(t, 8, 0));
    const char *gang = add_old_gang(t, 4, job(t, 8, 0));

    run(t, TIMEOUT - 5);
    assert_null(schedule(t, 1, job(t, 8, 0)));
    run(t, 10);
    assert_non_null(schedule(t, 1, job(t, 8, 0)));
    run(t, 10 * TIMEOUT);
    assert_says(t, gang, "pods that may never end");

    end(t, stubborn);
    run(t, 30);
    assert_string_equal(booked(t, gang), "n0 n1 n2 n3");
}

static void a_known_start_does_not_lapse(void **state)
{
    struct stage *t = *state;

    start_on(t, 0, job(t, 8, 5 * TIMEOUT));
    const char *gang = add_old_gang(t, 4, job(t, 8, 0));

    run(t, 5 * TIMEOUT + TIMEOUT / 2);
    assert_string_equal(booked(t, gang), "n0 n1 n2 n3");
    run(t, TIMEOUT);
    assert_string_equal(booked(t, gang), "");
}

static void reservations_are_bounded_and_yield_to_priority(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0), urgent = job(t, 8, 0);
    struct pod *pods[4];

    fill(t, pods, 100);
    const char *first = add_old_gang(t, 1, member), *wide = add_old_gang(t, 2, member);
    const char *second = add_old_gang(t, 1, member), *third = add_old_gang(t, 1, member);

    assert_string_equal(booked(t, first), "n0");
    assert_string_equal(booked(t, wide), "");
    assert_string_equal(booked(t, second), "n1");
    assert_string_equal(booked(t, third), "");

    urgent.priority = URGENT;
    urgent.never_preempts = true;
    const char *above = add_old_gang(t, 2, urgent);

    assert_string_equal(booked(t, above), "n0 n1");
    assert_string_equal(booked(t, first), "");
    end(t, pods[0]);
    urgent.priority++;
    assert_non_null(schedule(t, 0, urgent));
}

/* The two would take the last reservation from each other without end. */
static void a_gang_that_may_use_reserved_room_takes_no_seniors_reservation(void **state)
{
    struct stage *t = *state;
    struct pod *pods[4];

    t->s->config.reservations.most = 1;
    fill(t, pods, 100);
    const char *senior = add_old_gang(t, 1, job(t, 8, 0));
    const char *junior = add_old_gang(t, 1, job(t, 8, 0));

    stage_gang(t, junior)->preemption.claims = true;
    reservation_attempt(t->s, stage_gang(t, junior), 0);
    assert_string_equal(booked(t, senior), "n0");
    assert_string_equal(booked(t, junior), "");
}

static void gangs_do_not_take_turns_waiting_for_the_same_pod(void **state)
{
    struct stage *t = *state;
    const struct pod *stubborn = start_on(t, 0, job(t, 8, 0));

    add_old_gang(t, 4, job(t, 8, 0));
    const char *next = add_old_gang(t, 4, job(t, 8, 0));

    run(t, TIMEOUT + 5);
    assert_says(t, next, "pods that may never end");
    assert_non_null(schedule(t, 1, job(t, 8, 0)));
    end(t, stubborn);
    run(t, 30);
    assert_string_equal(booked(t, next), "n0 n1 n2 n3");
}

static void after_a_lapse_it_still_counts_on_pods_that_it_may_evict(void **state)
{
    struct stage *t = *state;
    struct pod_info urgent = job(t, 8, 0);

    start_on(t, 0, urgent);
    urgent.priority = URGENT;
    const struct pod *stubborn = start_on(t, 1, urgent);
    const char *gang = add_old_gang(t, 4, urgent);

    run(t, 3 * TIMEOUT);
    assert_says(t, gang, "pods that may never end");
    start_on(t, 2, urgent);
    end(t, stubborn);
    run(t, 30);
    assert_string_equal(booked(t, gang), "n0 n1 n2 n3");
}

static void new_nodes_end_the_claim_that_it_could_never_fit(void **state)
{
    struct stage *t = *state;
    struct pod *pods[4];

    fill(t, pods, 0);
    add_old_gang(t, 5, job(t, 8, 0));
    const char *behind = add_old_gang(t, 5, job(t, 8, 0));

    assert_says(t, behind, "even on an empty cluster");
    stage_add_nodes(t, 1);
    run(t, 60);
    assert_null(strstr(rig_status(t, behind), "even on an empty cluster"));
}

/* Two racks with 100 pods on each node, which take all its CPU. */
static void crowd(struct stage *t, bool endless)
{
    struct pod_info pod = job(t, 0, 0);

    stage_add_nodes(t, 2 * HOSTS_PER_RACK - 4);
    pod.endless = endless;
    for (size_t i = 0; i < 100 * t->n_nodes; i++)
        start_on(t, i % t->n_nodes, pod);
}

static void a_gang_that_is_too_large_costs_no_walk_over_the_pods(void **state)
{
    struct stage *t = *state;
    struct pod_info member = job(t, 8, 0);

    crowd(t, false);
    member.topology.required = "rack";
    assert_says(t, add_old_gang(t, HOSTS_PER_RACK + 1, member), "even on an empty cluster");
    assert_true(t->s->cluster.survey_visits < t->s->cluster.pods.len);
}

static size_t count_searches_since(const struct stage *t, uint64_t changes)
{
    size_t count = 0;

    LIST_EACH (gang, &t->s->queue.gangs, struct gang, queued)
        count += gang->reservation.changes > changes;
    return count;
}

static void searches_in_vain_take_turns(void **state)
{
    enum { GANGS = 400 };
    struct stage *t = *state;

    crowd(t, true);
    for (int i = 0; i < GANGS; i++)
        add_gang(t, 1, job(t, 8, 0));
    run(t, THRESHOLD + 1);
    uint64_t changes = cluster_changes(&t->s->cluster);

    start_on(t, 0, job(t, 0, 0));
    run(t, 10);
    assert_in_range(count_searches_since(t, changes), 1, GANGS - 1);
    run(t, 60);
    assert_int_equal(count_searches_since(t, changes), GANGS);
}

static void on_a_large_cluster_a_new_leader_makes_all_reservations_at_once(void **state)
{
    enum { NODES = 1000, PODS_PER_NODE = 60 };
    struct stage *t = *state;
    struct pod_info small = job(t, 0, 0), large = job(t, 8, 0);

    scheduler_set_active(t->s, false);
    stage_add_nodes(t, NODES - 4);
    for (size_t host = 0; host < NODES; host++)
        for (int i = 0; i < PODS_PER_NODE; i++)
            start_on(t, host, i == 0 && host > 1 ? large : small);
    add_old_gang(t, 3, large);
    add_old_gang(t, 4, large);
    scheduler_set_active(t->s, true);
    stage_run(t, 10);
    assert_int_equal(__builtin_popcount(t->s->reservations.in_use), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RESERVING_TEST(work_overtakes_only_until_the_threshold),
        RESERVING_TEST(it_books_what_ends_first_and_moves_to_better_room),
        RESERVING_TEST(it_moves_only_so_often),
        RESERVING_TEST(with_no_end_known_it_books_the_nodes_with_fewest_pods),
        RESERVING_TEST(it_books_in_the_rack_that_has_most_room),
        RESERVING_TEST(a_gang_that_can_never_fit_reserves_nothing),
        RESERVING_TEST(it_does_not_wait_for_a_service),
        RESERVING_TEST(it_lapses_and_counts_on_the_same_pods_no_more),
        RESERVING_TEST(a_known_start_does_not_lapse),
        RESERVING_TEST(reservations_are_bounded_and_yield_to_priority),
        RESERVING_TEST(a_gang_that_may_use_reserved_room_takes_no_seniors_reservation),
        RESERVING_TEST(gangs_do_not_take_turns_waiting_for_the_same_pod),
        RESERVING_TEST(after_a_lapse_it_still_counts_on_pods_that_it_may_evict),
        RESERVING_TEST(new_nodes_end_the_claim_that_it_could_never_fit),
        RESERVING_TEST(a_gang_that_is_too_large_costs_no_walk_over_the_pods),
        RESERVING_TEST(searches_in_vain_take_turns),
        RESERVING_TEST(on_a_large_cluster_a_new_leader_makes_all_reservations_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
