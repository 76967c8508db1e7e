/* Cases that need a virtual clock, or an exact count of writes. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

#define TOO_LARGE "; it would not fit even on an empty cluster, so it reserves nothing"

static const struct traits whole_node = {.gpu = 8}, one_gpu = {.gpu = 1};

static void prompt_gangs_on_a_sampled_cluster_cost_no_refusal_and_one_status_write(void **state)
{
    struct world *w = *state;

    add_nodes(w, MOST_NODES, 8, 0);
    world_run(w, SECONDS(1));
    for (int i = 0; i < MOST_NODES / 8; i++) {
        struct world_group *group = add_group(w, 8, DISRUPTION_ALL, false);

        world_run(w, 10);
        for (int m = 0; m < 8; m++) {
            add_members(w, group, 1, whole_node);
            world_run(w, 5);
        }
    }
    world_run(w, SECONDS(60));
    assert_int_equal(w->bindings, MOST_NODES);
    assert_int_equal(w->refusals + w->wakes, 0);
    for (size_t i = 0; i < w->n_groups; i++)
        assert_int_equal(w->groups[i].status_writes, 1);
}

static void a_backlog_that_was_planned_ahead_is_steered_without_refusals(void **state)
{
    struct world *w = *state;

    add_nodes(w, MOST_NODES, 8, 0);
    w->kube_scheduler_down = true;
    for (int i = 0; i < MOST_NODES / 8; i++)
        add_gang(w, 8, whole_node);
    world_run(w, SECONDS(5));
    assert_int_equal(count_holds(w), MOST_NODES);
    w->sample_start = 50;
    w->kube_scheduler_down = false;
    world_run(w, SECONDS(5));
    assert_int_equal(w->bindings, MOST_NODES);
    assert_int_equal(w->refusals, 0);
}

static void small_members_stay_on_one_node_whatever_the_sample(void **state)
{
    struct world *w = *state;

    add_nodes(w, MOST_NODES, 8, 0);
    for (int i = 0; i < 10; i++)
        add_gang(w, 8, one_gpu);
    world_run(w, SECONDS(10));
    assert_int_equal(w->bindings, 80);
    for (size_t i = 0; i < w->n_pods; i++)
        assert_int_equal(w->pods[i].now.node, w->pods[i / 8 * 8].now.node);
}

static void a_provisional_plan_is_made_once_and_ends_in_two_seconds(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 4, DISRUPTION_ALL, false);

    add_nodes(w, 4, 8, 0);
    world_run(w, SECONDS(1));
    add_members(w, group, 1, whole_node);
    world_run(w, 100);
    assert_int_equal(count_holds(w), 4);
    world_run(w, SECONDS(2));
    add_members(w, group, 1, whole_node);
    world_run(w, 100);
    assert_int_equal(count_holds(w), 0);
}

static void a_hopeless_gang_writes_nothing_however_often_it_is_refused(void **state)
{
    struct world *w = *state;

    add_nodes(w, 4, 8, 0);
    struct world_group *group = add_gang(w, 100, one_gpu);
    world_run(w, SECONDS(5));
    for (int i = 0; i < 50; i++) {
        node_changed(w, 0);
        world_run(w, SECONDS(10));
    }
    assert_string_equal(group->message, "32 of 100 fit: nvidia.com/gpu is short" TOO_LARGE);
    assert_in_range(w->refusals, 5000, INT32_MAX);
    assert_int_equal(group->status_writes, 1);
    assert_int_equal(w->wakes, 0);
}

static void the_reason_follows_room_that_shrinks(void **state)
{
    struct world *w = *state;

    add_nodes(w, 3, 8, 0);
    struct world_group *group = add_gang(w, 4, whole_node);
    world_run(w, SECONDS(5));
    add_pod(w, NULL, whole_node, NOWHERE);
    world_run(w, SECONDS(15));
    assert_string_equal(group->message, "2 of 4 fit: nvidia.com/gpu is short" TOO_LARGE);
}

static void higher_priority_takes_room_from_a_plan_that_is_still_gathering(void **state)
{
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    w->kube_scheduler_down = true;
    struct world_group *low = add_gang(w, 2, whole_node);
    world_run(w, SECONDS(1));
    struct world_group *high = add_gang(w, 2, (struct traits){.gpu = 8, .priority = 1});
    world_run(w, SECONDS(1));
    w->kube_scheduler_down = false;
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, high), 2);
    assert_int_equal(running_in(w, low), 0);
    assert_int_equal(w->notices[NOTICE_PLAN_DISPLACED], 1);
}

static void a_gang_that_keeps_stalling_holds_room_ever_more_rarely(void **state)
{
    struct world *w = *state;
    int held_seconds = 0;

    add_nodes(w, 2, 8, 0);
    w->nodes[1].repels_picky = true;
    add_gang(w, 2, (struct traits){.gpu = 8, .picky = true});
    world_run(w, SECONDS(1200));
    for (int i = 0; i < 1200; i++) {
        world_run(w, SECONDS(1));
        held_seconds += count_holds(w) > 0;
    }
    assert_in_range(held_seconds, 1, 1200 / 5);
    assert_int_equal(w->bindings, 0);
}

static void successes_still_count_after_collection_and_a_restart(void **state)
{
    struct world *w = *state;

    add_nodes(w, 3, 8, 0);
    struct world_group *group = add_gang(w, 3, whole_node);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_SUCCEEDED);
    world_run(w, SECONDS(5));
    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(5));
    kill_muster(w);
    start_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(group->status.phase, PHASE_RUNNING);
    assert_int_equal(w->evictions, 0);

    end_pod(w, &w->pods[2], POD_FAILED);
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 2);
}

static void a_commit_whose_missing_member_is_deleted_is_undone_even_after_a_restart(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 3, DISRUPTION_ALL, false);

    add_nodes(w, 3, 8, 0);
    add_members(w, group, 2, whole_node);
    struct world_pod *missing =
        add_pod(w, group, (struct traits){.gpu = 8, .unbindable = true}, NOWHERE);
    world_run(w, SECONDS(5));
    kill_muster(w);
    delete_pod(w, missing);
    world_run(w, SECONDS(5));
    start_muster(w);
    world_run(w, DEFAULT_COMMIT_TIMEOUT_MS - 100);
    assert_int_equal(running_in(w, group), 2);
    world_run(w, SECONDS(1));
    assert_int_equal(w->evictions, 2);
}

static void gangs_that_kube_scheduler_never_asks_about_hold_room_only_once(void **state)
{
    enum { STUCK = 16 };
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    for (int i = 0; i < STUCK; i++)
        add_gang(w, 2, (struct traits){.gpu = 8, .priority = 1, .stuck = true});
    world_run(w, SECONDS(1));
    struct world_group *healthy = add_gang(w, 2, whole_node);
    world_run(w, SECONDS(5));
    assert_string_equal(healthy->message,
                        "0 of 2 fit: nvidia.com/gpu is short while room is held for other pods");
    world_run(w, STUCK * DEFAULT_PLACEMENT_TIMEOUT_MS);
    assert_int_equal(running_in(w, healthy), 2);
    assert_string_equal(w->groups[0].message,
                        "kube-scheduler accepted 0 of 2 members in time; see the events of pod p0");

    add_nodes(w, 2, 8, 0);
    w->pods[6].now.traits.stuck = w->pods[7].now.traits.stuck = false;
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, &w->groups[3]), 2);
    assert_int_equal(w->notices[NOTICE_PLAN_STALLED], STUCK);
}

static void a_straggler_that_exits_late_does_not_revive_its_run(void **state)
{
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    struct world_group *group = add_gang(w, 2, (struct traits){.gpu = 8, .grace_ms = SECONDS(30)});
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_SUCCEEDED);
    delete_pod(w, &w->pods[1]);
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(10));
    end_pod(w, &w->pods[1], POD_FAILED);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, group), 0);
}

static void a_fast_node_clock_does_not_revive_a_run(void **state)
{
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    struct world_group *group = add_gang(w, 2, whole_node);
    world_run(w, SECONDS(5));
    for (size_t i = 0; i < 2; i++) {
        end_pod(w, &w->pods[i], POD_SUCCEEDED);
        w->pods[i].now.finished_at += 60;
        pod_changed(w, &w->pods[i]);
    }
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, group), 0);
}

static void a_replacement_that_outwaits_its_siblings_still_starts(void **state)
{
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    struct world_group *group = add_gang(w, 2, whole_node);
    world_run(w, SECONDS(5));
    w->nodes[w->pods[1].now.node].cordoned = true;
    node_changed(w, w->pods[1].now.node);
    end_pod(w, &w->pods[1], POD_FAILED);
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(30));
    end_pod(w, &w->pods[0], POD_SUCCEEDED);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 1);
}

static void a_forged_commit_record_outranks_no_priority(void **state)
{
    struct world *w = *state;
    struct world_group *forger = add_group(w, 3, DISRUPTION_ALL, true);
    struct world_pod *witness = add_pod(w, forger, (struct traits){0}, 0);

    add_nodes(w, 1, 0, 1);
    witness->now.commit = (struct commit_record){.id = 7, .size = 3, .broken = true};
    pod_changed(w, witness);
    add_members(w, forger, 2, whole_node);
    struct world_group *urgent = add_gang(w, 2, (struct traits){.gpu = 8, .priority = 1});
    world_run(w, SECONDS(5));
    add_nodes(w, 1, 16, 0);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, urgent), 2);
}

static void flapping_contact_does_not_put_off_an_undo(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 2, DISRUPTION_ALL, false);

    add_nodes(w, 2, 8, 0);
    add_members(w, group, 1, whole_node);
    add_members(w, group, 1, (struct traits){.gpu = 8, .unbindable = true});
    for (int i = 0; i < 3; i++) {
        world_run(w, DEFAULT_COMMIT_TIMEOUT_MS / 2);
        set_contact(w, false);
        world_run(w, SECONDS(100));
        set_contact(w, true);
        assert_int_equal(w->evictions, i == 2);
    }
}

static void winding_down_leaves_no_nomination_and_binds_nothing(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_gang(w, 2, whole_node);

    world_run(w, SECONDS(1));
    w->kube_scheduler_down = true;
    add_nodes(w, 2, 8, 0);
    world_run(w, SECONDS(1));
    assert_int_not_equal(w->pods[0].now.nominated, NOWHERE);
    scheduler_wind_down(enter_muster(w));
    world_run(w, 100);
    EACH_POD (pod, w)
        assert_int_equal(pod->now.nominated, NOWHERE);
    w->kube_scheduler_down = false;
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 0);
}

static void a_woken_member_whose_twin_takes_its_room_is_woken_again_for_the_next(void **state)
{
    struct world *w = *state;
    struct str node = STR("n0");
    bool allowed = false;

    add_nodes(w, 1, 8, 0);
    struct world_pod *resident = add_pod(w, NULL, whole_node, 0);

    add_members(w, add_group(w, 1, DISRUPTION_ALL, false), 2, whole_node);
    struct world_pod *woken = &w->pods[1], *twin = &w->pods[2];

    world_run(w, SECONDS(1));
    w->kube_scheduler_down = true;
    delete_pod(w, resident);
    world_run(w, SECONDS(1));
    assert_int_equal(woken->now.nominated, 0);
    assert_null(call_filter(w, twin, &node, 1, &allowed));
    world_run(w, SECONDS(1));
    assert_int_equal(woken->now.nominated, NOWHERE);
    delete_pod(w, twin);
    world_run(w, SECONDS(1));
    assert_int_equal(woken->now.nominated, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_woken_member_whose_twin_takes_its_room_is_woken_again_for_the_next),
        WORLD_TEST(prompt_gangs_on_a_sampled_cluster_cost_no_refusal_and_one_status_write),
        WORLD_TEST(a_backlog_that_was_planned_ahead_is_steered_without_refusals),
        WORLD_TEST(small_members_stay_on_one_node_whatever_the_sample),
        WORLD_TEST(a_provisional_plan_is_made_once_and_ends_in_two_seconds),
        WORLD_TEST(a_hopeless_gang_writes_nothing_however_often_it_is_refused),
        WORLD_TEST(the_reason_follows_room_that_shrinks),
        WORLD_TEST(higher_priority_takes_room_from_a_plan_that_is_still_gathering),
        WORLD_TEST(a_gang_that_keeps_stalling_holds_room_ever_more_rarely),
        WORLD_TEST(gangs_that_kube_scheduler_never_asks_about_hold_room_only_once),
        WORLD_TEST(a_straggler_that_exits_late_does_not_revive_its_run),
        WORLD_TEST(a_fast_node_clock_does_not_revive_a_run),
        WORLD_TEST(a_replacement_that_outwaits_its_siblings_still_starts),
        WORLD_TEST(a_forged_commit_record_outranks_no_priority),
        WORLD_TEST(flapping_contact_does_not_put_off_an_undo),
        WORLD_TEST(winding_down_leaves_no_nomination_and_binds_nothing),
        WORLD_TEST(successes_still_count_after_collection_and_a_restart),
        WORLD_TEST(a_commit_whose_missing_member_is_deleted_is_undone_even_after_a_restart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
