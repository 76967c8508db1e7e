/* Running gangs that lose members. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

static const struct traits whole_node = {.gpu = 8};

static struct world_group *start_gang(struct world *w, enum disruption_mode mode)
{
    struct world_group *group = add_group(w, 3, mode, false);

    add_nodes(w, 3, 8, 0);
    add_members(w, group, 3, whole_node);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 3);
    return group;
}

static void lose_node_of(struct world *w, struct world_pod *pod)
{
    w->nodes[pod->now.node].exists = false;
    node_changed(w, pod->now.node);
    pod->now.disrupted = pod->now.drained = true;
    delete_pod(w, pod);
}

static void the_room_of_a_failed_member_waits_for_its_replacement(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);
    struct world_pod *newcomer = add_pod(w, NULL, whole_node, NOWHERE);

    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(300));
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 3);
    assert_true(is_pending(&newcomer->now));
    assert_int_equal(w->notices[NOTICE_REPAIRED], 1);
}

/* Returns the preemptor, once it has chosen its victims and before any write has landed. */
static struct world_pod *begin_to_preempt(struct world *w)
{
    struct world_pod *urgent = add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 10}, NOWHERE);

    for (int64_t limit = w->now + SECONDS(5); !w->notices[NOTICE_PREEMPTING]; world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(3);
    return urgent;
}

static void refuse_requests_about(struct world *w, const struct world_pod *pod)
{
    VEC_EACH (request, &w->requests) {
        if (request->pod == pod) {
            request->served = true;
            request->result = WRITE_REFUSED;
        }
    }
}

static void assert_is_released(struct world *w, const struct world_group *group)
{
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, group), 2);
    world_run(w, SECONDS(900));
    assert_int_equal(w->notices[NOTICE_RELEASED], 1);
    assert_int_equal(running_in(w, group), 0);
}

static void a_loss_counts_when_the_eviction_that_hid_it_is_called_off(void **state)
{
    struct world *w = *state;
    const struct world_group *group = start_gang(w, DISRUPTION_ALL);
    struct world_pod *urgent = begin_to_preempt(w);

    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(1));
    delete_pod(w, urgent);
    assert_is_released(w, group);
}

static void also_if_it_is_called_off_for_want_of_contact(void **state)
{
    struct world *w = *state;
    const struct world_group *group = start_gang(w, DISRUPTION_ALL);
    struct world_pod *urgent = begin_to_preempt(w);

    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(1));
    set_contact(w, false);
    delete_pod(w, urgent);
    world_run(w, SECONDS(5));
    set_contact(w, true);
    assert_is_released(w, group);
}

static void a_scale_down_is_no_loss_even_beside_marks(void **state)
{
    struct world *w = *state;
    const struct world_group *group = start_gang(w, DISRUPTION_ALL);
    struct world_pod *urgent = begin_to_preempt(w);

    w->pods[0].now.disrupted = true; /* as by its mark */
    w->pods[0].now.traits.grace_ms = SECONDS(300);
    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(1));
    delete_pod(w, urgent);
    world_run(w, SECONDS(20));
    restart_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 2);
}

static void a_failure_beside_a_victim_that_is_spared_is_a_loss(void **state)
{
    struct world *w = *state;

    start_gang(w, DISRUPTION_SINGLE);
    struct world_pod *urgent = begin_to_preempt(w);
    size_t victim = 0;

    while (!w->pods[victim].condemned_at)
        victim++;
    refuse_requests_about(w, &w->pods[victim]);
    w->deletes_fail_until = w->now + SECONDS(20);
    end_pod(w, &w->pods[(victim + 1) % 3], POD_FAILED);
    delete_pod(w, urgent);
    world_run(w, SECONDS(30));
    assert_true(is_running(&w->pods[victim].now));
    assert_int_equal(w->notices[NOTICE_BROKEN], 1);
}

static void a_node_that_is_lost_beside_marks_is_a_loss(void **state)
{
    struct world *w = *state;
    const struct world_group *group = start_gang(w, DISRUPTION_ALL);
    struct world_pod *urgent = begin_to_preempt(w);

    lose_node_of(w, &w->pods[0]);
    world_run(w, SECONDS(1));
    delete_pod(w, urgent);
    assert_is_released(w, group);
}

/* One child is scaled down below its minimum, and long after, the other's surplus fails. */
static void fail_surplus_of_a_short_tree(struct world *w, bool unseen)
{
    struct world_group *root = add_group_like(
        w, (struct world_group){.min = 2, .composite = true, .mode = DISRUPTION_ALL});

    add_nodes(w, 5, 8, 0);
    for (int size = 2; size <= 3; size++)
        add_members(w, add_group_like(w, (struct world_group){.min = 2, .parent = root}), size,
                    whole_node);
    world_run(w, SECONDS(5));
    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(600));
    if (unseen)
        kill_muster(w);
    end_pod(w, &w->pods[4], POD_FAILED);
    if (unseen)
        start_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(w->bindings, 5);
    assert_int_equal(w->evictions, 0);
}

static void a_short_tree_is_not_released_for_another_childs_surplus(void **state)
{
    fail_surplus_of_a_short_tree(*state, false);
}

static void nor_is_it_after_a_restart(void **state)
{
    fail_surplus_of_a_short_tree(*state, true);
}

static void the_record_of_a_loss_outlives_the_member_that_carries_it(void **state)
{
    struct world *w = *state;
    const struct world_group *group = start_gang(w, DISRUPTION_ALL);

    lose_node_of(w, &w->pods[0]);
    world_run(w, SECONDS(60));
    kill_muster(w);
    end_pod(w, &w->pods[w->pods[1].now.commit.lost_at ? 1 : 2], POD_FAILED);
    start_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 0);
}

static void a_failure_while_the_group_is_missing_is_a_loss(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    set_group_exists(w, group, false);
    world_run(w, SECONDS(2));
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(2));
    set_group_exists(w, group, true);
    assert_is_released(w, group);
}

static void room_for_two_replacements_is_gathered_one_node_at_a_time(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    add_pod(w, NULL, whole_node, NOWHERE);
    lose_node_of(w, &w->pods[0]);
    lose_node_of(w, &w->pods[1]);
    add_members(w, group, 2, whole_node);
    for (int i = 0; i < 2; i++) {
        world_run(w, SECONDS(60));
        add_nodes(w, 1, 8, 0);
    }
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 3);
}

static void an_all_gang_is_released_at_the_timeout_even_across_a_restart(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    lose_node_of(w, &w->pods[0]);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS / 2);
    restart_muster(w);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS / 2 - 100);
    assert_int_equal(running_in(w, group), 2);
    world_run(w, SECONDS(3));
    assert_int_equal(running_in(w, group), 0);
}

static void a_failure_while_muster_is_down_is_a_loss(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    kill_muster(w);
    end_pod(w, &w->pods[0], POD_FAILED);
    start_muster(w);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS + SECONDS(3));
    assert_int_equal(running_in(w, group), 0);
}

static void so_is_one_that_comes_just_after_a_repair(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    end_pod(w, &w->pods[0], POD_FAILED);
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 3);
    kill_muster(w);
    end_pod(w, &w->pods[1], POD_FAILED);
    start_muster(w);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS + SECONDS(3));
    assert_int_equal(running_in(w, group), 0);
}

/* Muster dies before it can excuse the failed pod, and the gang is scaled down meanwhile. */
static void scale_down_after_a_repair(struct world *w, bool by_older_release)
{
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    end_pod(w, &w->pods[0], POD_FAILED);
    w->pods[0].now.finished_at += 30;
    pod_changed(w, &w->pods[0]);
    struct world_pod *replacement = add_pod(w, group, whole_node, NOWHERE);

    while (!is_running(&replacement->now))
        world_step(w, w->now + 1);
    kill_muster(w);
    assert_false(w->pods[0].now.commit.excused);
    if (by_older_release)
        replacement->now.commit.last_failure = 0;
    delete_pod(w, &w->pods[2]);
    start_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 2);
}

static void a_mended_failure_on_a_fast_clock_is_no_new_loss(void **state)
{
    scale_down_after_a_repair(*state, false);
}

static void nor_is_it_if_the_record_dates_no_failure(void **state)
{
    scale_down_after_a_repair(*state, true);
}

static void a_release_waits_for_the_end_of_a_pause(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    set_eviction_mode(w, EVICTIONS_PAUSED);
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 2);
    assert_int_equal(count_holds(w), 0);
    set_eviction_mode(w, EVICTIONS_ON);
    world_run(w, SECONDS(1));
    assert_int_equal(running_in(w, group), 0);
}

static void the_claim_of_a_single_gang_expires_and_nothing_is_evicted(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_SINGLE);
    struct world_pod *newcomer = add_pod(w, NULL, whole_node, NOWHERE);

    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS - 100);
    assert_true(is_pending(&newcomer->now));
    world_run(w, SECONDS(3600));
    assert_true(is_running(&newcomer->now));
    assert_int_equal(running_in(w, group), 2);
    assert_int_equal(group->status.phase, PHASE_DEGRADED);
}

static void a_scale_down_is_no_loss_even_beside_an_old_failure(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    end_pod(w, &w->pods[0], POD_FAILED);
    struct world_pod *replacement = add_pod(w, group, whole_node, NOWHERE);
    world_run(w, SECONDS(600));
    delete_pod(w, replacement);
    world_run(w, SECONDS(3600));
    restart_muster(w);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 2);
    assert_int_equal(count_holds(w), 0);
}

static void a_deleted_member_that_is_replaced_is_a_loss(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    w->nodes[w->pods[0].now.node].cordoned = true;
    node_changed(w, w->pods[0].now.node);
    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(10));
    add_members(w, group, 1, whole_node);
    world_run(w, DEFAULT_RECOVERY_TIMEOUT_MS + SECONDS(3));
    assert_int_equal(running_in(w, group), 0);
}

static void a_gang_that_muster_did_not_commit_is_never_released(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 2, DISRUPTION_ALL, false);

    add_nodes(w, 2, 8, 0);
    add_pod(w, group, whole_node, 0);
    add_pod(w, group, whole_node, 1);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 1);
}

static void a_gang_that_was_short_before_its_loss_is_not_released(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(600));
    end_pod(w, &w->pods[1], POD_FAILED);
    add_members(w, group, 1, whole_node);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 1);
}

static void strict_budgets_hold_back_a_release(void **state)
{
    struct world *w = *state;

    w->config.strict_budgets = true;
    restart_muster(w);
    add_nodes(w, 2, 8, 0);
    struct world_group *group = add_gang(w, 2, (struct traits){.gpu = 8, .guarded = true});
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 1);
}

static void a_loss_that_is_not_recorded_yet_outlasts_a_loss_of_contact(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    end_pod(w, &w->pods[0], POD_FAILED);
    assert_true(deliver_event(w));
    run_muster(w);
    VEC_EACH (request, &w->requests) {
        request->served = true;
        request->result = WRITE_REFUSED;
    }
    set_contact(w, false);
    world_run(w, SECONDS(5));
    set_contact(w, true);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 0);
}

static void a_member_that_fails_before_the_others_have_landed_is_a_loss(void **state)
{
    struct world *w = *state;

    add_nodes(w, 3, 8, 0);
    struct world_group *group = add_gang(w, 3, whole_node);

    for (int64_t limit = w->now + SECONDS(5); running_in(w, group) == 0; world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(1);
    EACH_POD (pod, w)
        if (is_running(&pod->now))
            end_pod(w, pod, POD_FAILED);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 2);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 0);
}

static void a_replacement_that_lands_after_the_survivors_have_ended_is_released(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(5));
    const struct world_pod *replacement = add_pod(w, group, whole_node, NOWHERE);

    for (int64_t limit = w->now + SECONDS(5); !replacement->last_commit; world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(1);
    end_pod(w, &w->pods[1], POD_FAILED);
    end_pod(w, &w->pods[2], POD_SUCCEEDED);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 1);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 0);
}

/* The Binding of a Muster that was killed has landed among those of the next. */
static void a_gang_that_two_commits_started_is_released(void **state)
{
    struct world *w = *state;
    struct world_group *group = start_gang(w, DISRUPTION_ALL);

    w->pods[0].now.commit = (struct commit_record){.id = 1, .run = 1, .size = 3};
    restart_muster(w);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[1], POD_FAILED);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(the_room_of_a_failed_member_waits_for_its_replacement),
        WORLD_TEST(a_loss_counts_when_the_eviction_that_hid_it_is_called_off),
        WORLD_TEST(also_if_it_is_called_off_for_want_of_contact),
        WORLD_TEST(a_scale_down_is_no_loss_even_beside_marks),
        WORLD_TEST(a_failure_beside_a_victim_that_is_spared_is_a_loss),
        WORLD_TEST(a_node_that_is_lost_beside_marks_is_a_loss),
        WORLD_TEST(a_short_tree_is_not_released_for_another_childs_surplus),
        WORLD_TEST(nor_is_it_after_a_restart),
        WORLD_TEST(the_record_of_a_loss_outlives_the_member_that_carries_it),
        WORLD_TEST(a_failure_while_the_group_is_missing_is_a_loss),
        WORLD_TEST(room_for_two_replacements_is_gathered_one_node_at_a_time),
        WORLD_TEST(an_all_gang_is_released_at_the_timeout_even_across_a_restart),
        WORLD_TEST(a_failure_while_muster_is_down_is_a_loss),
        WORLD_TEST(so_is_one_that_comes_just_after_a_repair),
        WORLD_TEST(a_mended_failure_on_a_fast_clock_is_no_new_loss),
        WORLD_TEST(nor_is_it_if_the_record_dates_no_failure),
        WORLD_TEST(a_release_waits_for_the_end_of_a_pause),
        WORLD_TEST(the_claim_of_a_single_gang_expires_and_nothing_is_evicted),
        WORLD_TEST(a_scale_down_is_no_loss_even_beside_an_old_failure),
        WORLD_TEST(a_deleted_member_that_is_replaced_is_a_loss),
        WORLD_TEST(a_gang_that_was_short_before_its_loss_is_not_released),
        WORLD_TEST(a_loss_that_is_not_recorded_yet_outlasts_a_loss_of_contact),
        WORLD_TEST(a_member_that_fails_before_the_others_have_landed_is_a_loss),
        WORLD_TEST(a_replacement_that_lands_after_the_survivors_have_ended_is_released),
        WORLD_TEST(a_gang_that_two_commits_started_is_released),
        WORLD_TEST(strict_budgets_hold_back_a_release),
        WORLD_TEST(a_gang_that_muster_did_not_commit_is_never_released),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
