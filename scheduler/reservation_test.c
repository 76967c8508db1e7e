/* Reservations, backfill, estimates and the age of a gang. */
#include "pkg/base/testing/test.h"
#include "scheduler/gang/age.h"
#include "scheduler/reserve/reservation.h"
#include "scheduler/testing/rig.h"

enum { SECOND = 1000, THRESHOLD = 60, TIMEOUT = 600, URGENT = 100 };

#define RESERVING_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, stage_tear_down)

static int set_up(void **state)
{
    stage_set_up(state);
    struct stage *t = *state;

    t->s->config.reservations =
        (struct reservation_config){THRESHOLD * SECOND, TIMEOUT * SECOND, 2};
    stage_add_nodes(t, 4);
    return 0;
}

static int64_t now(const struct stage *t)
{
    return t->now / SECOND;
}

static void run(struct stage *t, int64_t seconds)
{
    stage_run(t, seconds * SECOND);
}

static struct pod_info job(struct stage *t, int gpu, int64_t runtime)
{
    struct pod_info pod = stage_pod(t, gpu, NULL);

    pod.created_at = now(t);
    pod.max_runtime_seconds = runtime;
    return pod;
}

static struct pod *start_on(struct stage *t, size_t host, struct pod_info pod)
{
    pod.node = stage_host(t, host);
    pod.started_at = now(t);
    return stage_add_pod(t, pod);
}

/* Node i ends after (i + 1) * `step` seconds, or with 0 does not say. */
static void fill(struct stage *t, struct pod *pods[4], int64_t step)
{
    for (size_t i = 0; i < 4; i++)
        pods[i] = start_on(t, i, job(t, 8, step * (int64_t)(i + 1)));
}

static void end(struct stage *t, const struct pod *pod)
{
    scheduler_remove_pod(t->s, pod->uid);
    run(t, 1);
}

static const char *add_gang(struct stage *t, int size, struct pod_info pod)
{
    return stage_add_gang(t, (struct group_info){.shows_prospects = true}, size, pod);
}

static const char *add_old_gang(struct stage *t, int size, struct pod_info pod)
{
    pod.created_at -= THRESHOLD;
    const char *group = add_gang(t, size, pod);

    run(t, 1);
    return group;
}

/* Such as "n0 n1". */
static const char *booked(struct stage *t, const char *group)
{
    const char *names = "";

    VEC_EACH (booking, &stage_gang(t, group)->reservation.bookings)
        names = arena_printf(&t->arena, "%s%s%s", names, *names ? " " : "", booking->node->name);
    return names;
}

static void assert_says(struct stage *t, const char *group, const char *words)
{
    run(t, 1);
    if (!strstr(rig_status(t, group), words))
        fail_msg("\"%s\" lacks \"%s\"", rig_status(t, group), words);
}

/* As kube-scheduler would with a lone pod. NULL if it is refused. */
static struct pod *schedule(struct stage *t, size_t host, struct pod_info info)
{
    const char *node = stage_host(t, host);
    struct str offered = str_of(node);
    bool allowed = false;

    info = stage_describe(t, info);
    info.unschedulable = false;
    scheduler_put_pod(t->s, &info);
    if (scheduler_filter(t->s, &info, &offered, 1, &allowed)) {
        scheduler_remove_pod(t->s, info.uid);
        return NULL;
    }
    scheduler_bind(t->s, t->n_pods,
                   &(struct object_ref){info.namespace, info.name, .uid = info.uid}, node);
    run(t, 1);
    return cluster_find_pod(&t->s->cluster, info.uid);
}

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
        RESERVING_TEST(work_overtakes_only_until_the_threshold),
        RESERVING_TEST(it_books_what_ends_first_and_moves_to_better_room),
        RESERVING_TEST(with_no_end_known_it_books_the_nodes_with_fewest_pods),
        RESERVING_TEST(it_books_in_the_rack_that_has_most_room),
        RESERVING_TEST(a_gang_that_can_never_fit_reserves_nothing),
        RESERVING_TEST(it_does_not_wait_for_a_service),
        RESERVING_TEST(it_lapses_and_counts_on_the_same_pods_no_more),
        RESERVING_TEST(a_known_start_does_not_lapse),
        RESERVING_TEST(reservations_are_bounded_and_yield_to_priority),
        RESERVING_TEST(a_gang_that_may_use_reserved_room_takes_no_seniors_reservation),
        RESERVING_TEST(only_work_that_ends_in_time_backfills),
        RESERVING_TEST(an_overrun_is_evicted_only_when_that_starts_the_gang),
        RESERVING_TEST(an_overrun_that_outlasts_the_reservation_is_still_evicted),
        RESERVING_TEST(a_backfill_owes_nothing_to_a_gang_that_came_later),
        RESERVING_TEST(a_preemptor_leaves_reserved_nodes_alone),
        RESERVING_TEST(a_pod_that_stays_after_all_sends_no_one_into_reserved_room),
        RESERVING_TEST(a_displaced_hold_does_not_move_over_into_reserved_room),
        RESERVING_TEST(a_preemptor_does_not_take_reserved_room_for_cleared),
        RESERVING_TEST(estimates_follow_the_queue),
        RESERVING_TEST(a_preempted_gang_keeps_its_age),
        RESERVING_TEST(a_stored_age_is_no_older_than_the_object),
        RESERVING_TEST(a_kept_age_gives_no_claim_on_a_backfill),
        RESERVING_TEST(a_gang_that_could_not_be_evicted_does_not_backfill),
        RESERVING_TEST(an_overrun_is_judged_by_its_trusted_class),
        RESERVING_TEST(gangs_do_not_take_turns_waiting_for_the_same_pod),
        RESERVING_TEST(after_a_lapse_it_still_counts_on_pods_that_it_may_evict),
        RESERVING_TEST(new_nodes_end_the_claim_that_it_could_never_fit),
        RESERVING_TEST(a_gang_that_is_too_large_costs_no_walk_over_the_pods),
        RESERVING_TEST(searches_in_vain_take_turns),
        RESERVING_TEST(on_a_large_cluster_a_new_leader_makes_all_reservations_at_once),
        RESERVING_TEST(an_overrun_that_begins_after_a_lapse_is_noticed),
        RESERVING_TEST(room_that_others_victims_leave_gives_no_right_to_reserved_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
