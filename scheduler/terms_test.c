/* What the terms of a group change: roles, elastic disruption, declared resources and the rest. */
#include "pkg/base/testing/test.h"
#include "scheduler/plan/headroom.h"
#include "scheduler/testing/world.h"

static const struct traits whole = {.gpu = 8}, urgent = {.gpu = 8, .priority = 10};
static const struct role_minimum head = {"head", .min_count = 1};

static struct world_group *group_with(struct world *w, int min, struct terms_info terms)
{
    return add_group_like(w, (struct world_group){.min = min, .terms = terms});
}

static struct world_group *start_elastic(struct world *w, int min, int size)
{
    struct world_group *group =
        group_with(w, min, (struct terms_info){.fallback_mode = DISRUPTION_ELASTIC});

    add_members(w, group, size, whole);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), size);
    return group;
}

static struct world_group *start_urgent(struct world *w, int size)
{
    struct world_group *group = add_gang(w, size, urgent);

    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, group), size);
    return group;
}

static void an_elastic_gang_loses_its_surplus_singly_and_the_rest_together(void **state)
{
    struct world *w = *state;

    add_nodes(w, 5, 8, 16);
    struct world_group *elastic = start_elastic(w, 3, 5);

    start_urgent(w, 2);
    assert_int_equal(running_in(w, elastic), 3);
    start_urgent(w, 1);
    assert_int_equal(running_in(w, elastic), 0);
    assert_int_equal(w->evictions, 5);
}

static void an_elastic_gang_that_must_go_spares_other_victims(void **state)
{
    struct world *w = *state;

    add_nodes(w, 5, 8, 16);
    struct world_group *small = add_gang(w, 1, whole), *elastic = start_elastic(w, 3, 4);

    start_urgent(w, 3);
    assert_int_equal(running_in(w, elastic), 0);
    assert_int_equal(running_in(w, small), 1);
}

static void two_surpluses_are_cheaper_than_one_gang(void **state)
{
    struct world *w = *state;

    add_nodes(w, 6, 8, 16);
    struct world_group *a = start_elastic(w, 2, 3), *b = start_elastic(w, 2, 3);

    start_urgent(w, 2);
    assert_int_equal(running_in(w, a), 2);
    assert_int_equal(running_in(w, b), 2);
}

static void an_elastic_gang_that_cannot_go_whole_keeps_its_minimum(void **state)
{
    struct world *w = *state;
    struct world_group *elastic =
        group_with(w, 2, (struct terms_info){.fallback_mode = DISRUPTION_ELASTIC});

    add_nodes(w, 3, 8, 16);
    add_pod(w, elastic, (struct traits){.gpu = 8, .priority = 99}, 0);
    add_pod(w, elastic, whole, 1);
    add_pod(w, elastic, whole, 2);
    add_gang(w, 2, urgent);
    world_run(w, SECONDS(10));
    assert_int_equal(w->evictions, 0);
    start_urgent(w, 1);
    assert_int_equal(running_in(w, elastic), 2);
}

static void the_only_member_of_a_role_is_not_surplus(void **state)
{
    struct world *w = *state;
    struct world_group *group =
        group_with(w, 1, (struct terms_info){&head, 1, .fallback_mode = DISRUPTION_ELASTIC});

    add_nodes(w, 2, 8, 16);
    add_pod(w, group, whole, 0);
    world_run(w, SECONDS(100));
    /* It is the younger, and so would be the cheaper. */
    struct world_pod *driver = add_pod(w, group, (struct traits){.gpu = 8, .role = "head"}, 1);

    start_urgent(w, 1);
    assert_true(is_running(&driver->now));
    assert_int_equal(w->evictions, 1);
}

static void the_minimum_includes_each_role(void **state)
{
    struct world *w = *state;
    struct world_group *group = group_with(w, 2, (struct terms_info){&head, .n_roles = 1});

    add_nodes(w, 2, 8, 16);
    add_members(w, group, 3, whole);
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, group), 0);
    assert_string_equal(group->message, "3 of 2 members exist; role head has 0 of 1");

    struct world_pod *last = add_pod(w, group, (struct traits){.gpu = 8, .role = "head"}, NOWHERE);

    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, group), 2);
    assert_true(is_running(&last->now));
}

static void assert_passed_over(struct world *w, struct traits first_head, int full_nodes)
{
    struct world_group *group = group_with(w, 2, (struct terms_info){&head, .n_roles = 1});

    add_nodes(w, 2, 8, 16);
    for (int node = 0; node < full_nodes; node++)
        add_pod(w, NULL, whole, node);
    add_pod(w, group, first_head, NOWHERE);
    world_run(w, SECONDS(5));
    struct traits sound = {
        .gpu = 8, .priority = first_head.priority, .spreads = first_head.spreads};

    add_members(w, group, 1, sound);
    sound.role = "head";
    const struct world_pod *second = add_pod(w, group, sound, NOWHERE);

    world_run(w, SECONDS(300));
    assert_int_equal(running_in(w, group), 2);
    assert_true(is_running(&second->now));
}

static void a_role_passes_over_a_member_that_has_no_room(void **state)
{
    assert_passed_over(*state, (struct traits){.gpu = 16, .role = "head"}, 0);
}

static void a_role_preempts_for_a_member_that_could_fit(void **state)
{
    assert_passed_over(*state, (struct traits){.gpu = 16, .priority = 10, .role = "head"}, 2);
}

static void a_role_passes_over_a_member_that_kube_scheduler_never_takes(void **state)
{
    assert_passed_over(
        *state, (struct traits){.gpu = 8, .role = "head", .stuck = true, .spreads = true}, 0);
}

static struct world_group *submit_driver(struct world *w, int priority)
{
    static const struct amount declared[] = {{"cpu", 9000}, {"nvidia.com/gpu", 8}};
    struct world_group *group = group_with(
        w, 1,
        (struct terms_info){.min_resources = declared, .n_min_resources = COUNT_OF(declared)});

    add_pod(w, group, (struct traits){.cpu = 1, .priority = priority}, NOWHERE);
    world_run(w, SECONDS(5));
    return group;
}

static void drivers_leave_room_for_their_executors(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 16);
    struct world_group *first = submit_driver(w, 0), *second = submit_driver(w, 0);
    struct world_pod *stranger = add_pod(w, NULL, (struct traits){.gpu = 1}, NOWHERE);

    restart_muster(w);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, second), 0);
    assert_string_equal(second->message, "no room for the rest of its minResources: nvidia.com/gpu "
                                         "is short while room is held for other pods");
    for (int executors = 1; executors <= 4; executors++) {
        add_pod(w, first, (struct traits){.gpu = 2, .cpu = 2}, NOWHERE);
        world_run(w, SECONDS(2));
        assert_int_equal(running_in(w, first), 1 + executors);
    }
    assert_true(is_pending(&stranger->now));
    assert_int_equal(count_holds(w), 0);
}

static void a_reserve_ends_though_muster_restarts(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 16);
    submit_driver(w, 0);
    struct world_group *next = add_gang(w, 1, whole);

    world_run(w, HEADROOM_MS - SECONDS(20));
    restart_muster(w);
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, next), 0);
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, next), 1);
}

static void declared_resources_evict_nothing(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 16);
    add_pod(w, NULL, whole, 0);
    struct world_group *group = submit_driver(w, 10);

    assert_int_equal(w->evictions + running_in(w, group), 0);
    assert_non_null(strstr(group->message, "it cannot preempt, because its minResources"));
}

/* Displacing the preemptor would spare its victims, and then neither would have the room. */
static void a_gang_that_cannot_evict_lets_another_finish_evicting(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_group(w, 2, DISRUPTION_ALL, false);

    add_nodes(w, 1, 8, 16);
    add_members(w, victim, 2, (struct traits){.gpu = 4, .grace_ms = SECONDS(5)});
    world_run(w, SECONDS(5));
    struct world_group *driver = submit_driver(w, 20);

    w->deletes_fail_until = w->now + SECONDS(3);
    add_gang(w, 1, urgent);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), 0);
    assert_int_equal(running_in(w, driver), 1);
    assert_int_equal(w->notices[NOTICE_PREEMPTING], 1);
}

static void a_scale_down_and_a_smaller_scale_up_release_nothing(void **state)
{
    struct world *w = *state;

    add_nodes(w, 4, 8, 16);
    struct world_group *group = start_elastic(w, 4, 4);

    delete_pod(w, &w->pods[0]);
    delete_pod(w, &w->pods[1]);
    world_run(w, SECONDS(5));
    add_pod(w, group, whole, NOWHERE);
    world_run(w, 2 * DEFAULT_RECOVERY_TIMEOUT_MS);
    assert_int_equal(running_in(w, group), 2);
}

static void higher_priority_takes_a_reserve(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 16);
    submit_driver(w, 0);
    start_urgent(w, 1);
    assert_int_equal(w->evictions, 0);
}

static void gangs_that_name_one_parent_start_together(void **state)
{
    struct world *w = *state;
    struct world_group like = {
        .min = 1,
        .by_annotation = true,
        .terms = {.parent = "g99", .parent_kind = "Bundle", .parent_min_count = 2}};
    struct world_group *a = add_group_like(w, like), *b = add_group_like(w, like);

    add_nodes(w, 1, 8, 16);
    add_pod(w, a, whole, NOWHERE);
    world_run(w, SECONDS(10));
    add_pod(w, b, whole, NOWHERE);
    world_run(w, SECONDS(10));
    assert_int_equal(w->bindings + count_holds(w), 0);
    add_nodes(w, 1, 8, 16);
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, a) + running_in(w, b), 2);
    EACH_POD (pod, w)
        delete_pod(w, pod);
    world_run(w, SECONDS(10));
    assert_int_equal(w->scheduler->named_gangs.len, 0);
}

static void successes_that_lower_the_minimum_do_not_count_twice(void **state)
{
    struct world *w = *state;
    struct world_group *job = group_with(
        w, 3,
        (struct terms_info){.fallback_mode = DISRUPTION_ELASTIC, .min_omits_successes = true});

    add_nodes(w, 3, 8, 16);
    add_members(w, job, 3, whole);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_SUCCEEDED);
    job->min = 2;
    group_changed(w, job);
    start_urgent(w, 2);
    assert_int_equal(w->evictions, 2);
}

static void a_gang_may_put_off_its_release_but_not_its_claim(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group_like(
        w, (struct world_group){.min = 2,
                                .mode = DISRUPTION_ALL,
                                .terms.recovery_timeout_ms = 2 * DEFAULT_RECOVERY_TIMEOUT_MS});

    add_nodes(w, 2, 8, 16);
    add_members(w, group, 2, whole);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS + SECONDS(5));
    assert_int_equal(count_holds(w), 0);
    assert_int_equal(running_in(w, group), 1);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS);
    assert_int_equal(running_in(w, group), 0);
}

static void hints_and_caveats_reach_the_user(void **state)
{
    struct world *w = *state;
    struct world_group *group =
        group_with(w, 2, (struct terms_info){.caveat = "the queue is ignored", .hint = "see X"});

    add_nodes(w, 2, 8, 16);
    world_run(w, SECONDS(10));
    add_pod(w, group, whole, NOWHERE);
    world_run(w, SECONDS(10));
    assert_string_equal(group->message, "1 of 2 members exist; see X; the queue is ignored");
    add_pod(w, group, whole, NOWHERE);
    world_run(w, SECONDS(10));
    assert_string_equal(group->message, "2 of 2 members are bound; the queue is ignored");
    assert_int_equal(w->notices[NOTICE_CAVEAT], 1);
}

static void a_large_member_that_is_left_out_covers_no_declared_resources(void **state)
{
    static const struct amount declared = {"nvidia.com/gpu", 10};
    struct world *w = *state;
    struct world_group *group =
        group_with(w, 1, (struct terms_info){.min_resources = &declared, .n_min_resources = 1});

    add_nodes(w, 1, 4, 16);
    add_pod(w, group, whole, NOWHERE);
    add_pod(w, group, (struct traits){.gpu = 2}, NOWHERE);
    restart_muster(w);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 0);
    add_nodes(w, 2, 4, 16);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 1);
}

static void a_preemption_elsewhere_does_not_cost_a_driver_its_room(void **state)
{
    static const struct amount declared[] = {{"nvidia.com/gpu", 16}};
    struct world *w = *state;

    add_nodes(w, 2, 8, 16);
    add_nodes(w, 1, 0, 64);
    add_pod(w, NULL, (struct traits){.cpu = 64}, 2);
    struct world_pod *a = add_pod(w, NULL, (struct traits){.gpu = 8, .grace_ms = SECONDS(10)}, 0);
    struct world_pod *b = add_pod(w, NULL, (struct traits){.gpu = 8, .grace_ms = SECONDS(20)}, 1);

    w->deletes_fail_until = w->now + SECONDS(15);
    add_gang(w, 1, (struct traits){.cpu = 64, .priority = 10});
    world_run(w, SECONDS(1));
    delete_pod(w, a);
    delete_pod(w, b);
    struct world_group *driver =
        group_with(w, 1, (struct terms_info){.min_resources = declared, .n_min_resources = 1});

    add_pod(w, driver, (struct traits){.gpu = 1, .priority = 20}, NOWHERE);
    world_run(w, SECONDS(2));
    add_pod(w, NULL, (struct traits){.gpu = 8}, NOWHERE);
    world_run(w, SECONDS(120));
    assert_int_equal(running_in(w, driver), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_elastic_gang_loses_its_surplus_singly_and_the_rest_together),
        WORLD_TEST(an_elastic_gang_that_must_go_spares_other_victims),
        WORLD_TEST(two_surpluses_are_cheaper_than_one_gang),
        WORLD_TEST(an_elastic_gang_that_cannot_go_whole_keeps_its_minimum),
        WORLD_TEST(the_only_member_of_a_role_is_not_surplus),
        WORLD_TEST(the_minimum_includes_each_role),
        WORLD_TEST(a_role_passes_over_a_member_that_has_no_room),
        WORLD_TEST(a_role_preempts_for_a_member_that_could_fit),
        WORLD_TEST(a_role_passes_over_a_member_that_kube_scheduler_never_takes),
        WORLD_TEST(drivers_leave_room_for_their_executors),
        WORLD_TEST(a_reserve_ends_though_muster_restarts),
        WORLD_TEST(declared_resources_evict_nothing),
        WORLD_TEST(a_gang_that_cannot_evict_lets_another_finish_evicting),
        WORLD_TEST(a_scale_down_and_a_smaller_scale_up_release_nothing),
        WORLD_TEST(higher_priority_takes_a_reserve),
        WORLD_TEST(gangs_that_name_one_parent_start_together),
        WORLD_TEST(successes_that_lower_the_minimum_do_not_count_twice),
        WORLD_TEST(a_gang_may_put_off_its_release_but_not_its_claim),
        WORLD_TEST(hints_and_caveats_reach_the_user),
        WORLD_TEST(a_large_member_that_is_left_out_covers_no_declared_resources),
        WORLD_TEST(a_preemption_elsewhere_does_not_cost_a_driver_its_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
