/* Preemption, in cases that need a virtual clock or a fault at an exact moment. */
#include "pkg/base/testing/test.h"
#include "scheduler/gang/gang.h"
#include "scheduler/testing/world.h"

static const struct traits low = {.gpu = 8, .grace_ms = SECONDS(30)},
                           high = {.gpu = 8, .priority = 10};

/* One member on each of `size` new nodes. */
static struct world_group *add_running(struct world *w, int size, int min,
                                       enum disruption_mode mode, struct traits traits)
{
    struct world_group *group = add_group(w, min, mode, false);

    for (int i = 0; i < size; i++) {
        add_nodes(w, 1, 8, 0);
        add_pod(w, group, traits, (int)w->n_nodes - 1);
    }
    world_run(w, SECONDS(2));
    return group;
}

static void run_until(struct world *w, const int *count, int reaches)
{
    for (int64_t limit = w->now + SECONDS(60); *count < reaches; world_step(w, limit))
        assert_true(w->now < limit);
}

static void an_urgent_gang_of_four_costs_one_gang_of_four(void **state)
{
    static const int sizes[] = {16, 4, 8, 4};
    struct world *w = *state;

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add_running(w, sizes[i], sizes[i], DISRUPTION_ALL, low);
    struct world_group *urgent = add_gang(w, 4, high);
    world_run(w, SECONDS(5));
    assert_int_equal(urgent->status.phase, PHASE_PREEMPTING);
    world_run(w, SECONDS(30));
    assert_int_equal(running_in(w, urgent), 4);
    assert_int_equal(w->evictions, 4);
    /* The younger of the two. */
    assert_int_equal(running_in(w, &w->groups[3]), 0);
    assert_string_equal(w->groups[3].disruption, "preempted by group ml/g4, of priority 10");
}

/* kube-scheduler ignores the resource, so it offers the node and never preempts. */
static void a_shortage_that_only_muster_sees_is_cured(void **state)
{
    struct world *w = *state;

    add_running(w, 1, 1, DISRUPTION_SINGLE, low);
    w->gpus_are_ignored = true;
    struct world_pod *urgent = add_pod(w, NULL, high, NOWHERE);
    world_run(w, SECONDS(35));
    assert_true(is_running(&urgent->now));
    assert_int_equal(w->evictions, 1);
}

static void a_slow_victim_causes_no_second_round_even_across_a_restart(void **state)
{
    struct world *w = *state;

    add_running(w, 4, 1, DISRUPTION_SINGLE,
                (struct traits){.gpu = 8, .grace_ms = SECONDS(3600), .recreated = true});
    struct world_group *urgent = add_gang(w, 1, high);
    for (int i = 0; i < 60; i++) {
        world_run(w, SECONDS(59));
        assert_int_equal(count_holds(w), 1);
        if (i % 10 == 0)
            restart_muster(w);
    }
    world_run(w, SECONDS(100));
    assert_int_equal(running_in(w, urgent), 1);
    assert_int_equal(w->evictions, 1);
}

static void room_is_let_go_when_a_victim_overstays_its_grace_period(void **state)
{
    struct world *w = *state;

    add_running(w, 1, 1, DISRUPTION_SINGLE, low);
    add_gang(w, 1, high);
    run_until(w, &w->evictions, 1);
    w->pods[0].gone_at = TIME_NEVER;
    world_run(w, SECONDS(58));
    assert_int_equal(count_holds(w), 1);
    world_run(w, SECONDS(4));
    assert_int_equal(count_holds(w), 0);
    assert_int_equal(w->notices[NOTICE_PREEMPTION_ENDED], 1);
}

static void an_all_group_is_finished_wherever_muster_is_killed(void **state)
{
    int recovered = 0;

    (void)state;
    for (int steps = 0; steps < 150; steps++) {
        struct world *w = world_new((uint64_t)steps);
        struct world_group *victim =
            add_running(w, 4, 4, DISRUPTION_ALL, (struct traits){.gpu = 8});
        struct world_pod *urgent = add_pod(w, NULL, high, NOWHERE);

        for (int i = 0; i < steps / 2; i++)
            world_step(w, w->now + 1);
        kill_muster(w);
        int evicted = w->evictions;
        delete_pod(w, urgent);
        world_run(w, SECONDS(5));
        start_muster(w);
        world_run(w, SECONDS(60));
        assert_int_equal(running_in(w, victim), evicted ? 0 : 4);
        check_no_group_is_half_evicted(w);
        recovered += w->notices[NOTICE_EVICTION_RECOVERED];
        world_free(w);
    }
    assert_in_range(recovered, 3, 150);
}

static void nothing_is_evicted_on_the_word_of_a_stale_watch(void **state)
{
    struct world *w = *state;
    struct world_group *victim =
        add_running(w, 1, 1, DISRUPTION_SINGLE, (struct traits){.gpu = 8, .guarded = true});

    w->config.strict_budgets = true;
    w->budget = 1;
    restart_muster(w);
    w->budget = 0;
    struct world_group *urgent = add_gang(w, 1, high);
    world_run(w, SECONDS(10));
    assert_non_null(
        strstr(urgent->message, "preempting would violate PodDisruptionBudget ml/guard"));

    w->budget = 1;
    restart_muster(w);
    w->stalled[KIND_POD] = true;
    delete_pod(w, &w->pods[1]);
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, victim), 1);
}

static void two_preemptors_do_not_spend_the_same_budget(void **state)
{
    struct world *w = *state;

    add_running(w, 2, 0, DISRUPTION_SINGLE, (struct traits){.gpu = 8, .guarded = true});
    w->config.strict_budgets = true;
    w->budget = 1;
    restart_muster(w);
    add_gang(w, 1, high);
    add_gang(w, 1, high);
    world_run(w, SECONDS(10));
    assert_int_equal(w->evictions, 1);
}

static void refused_room_blocks_evictions_until_the_block_is_removed(void **state)
{
    struct world *w = *state;

    add_running(w, 2, 0, DISRUPTION_SINGLE,
                (struct traits){.gpu = 8, .grace_ms = SECONDS(30), .recreated = true});
    add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10, .stuck = true});
    struct world_pod *urgent = &w->pods[2];
    run_until(w, &w->evictions, 1);
    restart_muster(w);
    world_run(w, SECONDS(600));
    restart_muster(w);
    world_run(w, SECONDS(600));
    assert_int_equal(w->evictions, 1);
    assert_non_null(strstr(urgent->now.group->message, "muster.dev/preemption-blocked-"));

    urgent->now.traits.stuck = false;
    urgent->now.blocked_spec = 0;
    pod_changed(w, urgent);
    world_run(w, SECONDS(35));
    assert_true(is_running(&urgent->now));
}

static void a_group_class_counts_only_when_it_is_trusted(void **state)
{
    (void)state;
    for (int trusted = 0; trusted <= 1; trusted++) {
        struct world *w = world_new(1);
        struct world_group *classy = add_running(w, 1, 1, DISRUPTION_SINGLE, low);

        add_running(w, 1, 1, DISRUPTION_SINGLE, (struct traits){.gpu = 8, .priority = 5});
        classy->priority_class = "high";
        w->config.trust_group_priority = trusted;
        restart_muster(w);
        world_run(w, SECONDS(5));
        assert_int_equal(strstr(classy->message, "differs") == NULL, trusted);
        add_gang(w, 1, high);
        world_run(w, SECONDS(5));
        assert_int_equal(running_in(w, classy), trusted);
        assert_int_equal(w->evictions, 1);
        world_free(w);
    }
}

static void a_forged_mark_evicts_only_the_pod_that_carries_it(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_running(w, 3, 3, DISRUPTION_SINGLE, low);

    w->pods[0].now.mark = (struct eviction_record){.id = 1, .size = 9, .at = INT64_MAX};
    w->pods[0].now.disrupted = true;
    pod_changed(w, &w->pods[0]);
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 3);
    w->pods[0].now.mark = (struct eviction_record){.id = 2, .size = 9};
    pod_changed(w, &w->pods[0]);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, group), 2);
}

static void add_four_groups(struct world *w, struct traits traits)
{
    for (int i = 0; i < 4; i++)
        add_running(w, 4, 4, DISRUPTION_ALL, traits);
}

static void deletions_that_fail_for_long_cost_no_further_group(void **state)
{
    struct world *w = *state;

    add_four_groups(w, low);
    w->deletes_fail_until = w->now + SECONDS(100);
    struct world_group *urgent = add_gang(w, 4, high);
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, urgent), 4);
    assert_int_equal(w->evictions, 4);
}

static void a_marked_group_is_spared_if_no_deletion_has_gone_through(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 4, 4, DISRUPTION_ALL, low);
    struct world_pod *urgent = add_pod(w, NULL, high, NOWHERE);

    w->deletes_fail_until = w->now + SECONDS(20);
    world_run(w, SECONDS(10));
    assert_true(w->pods[0].now.mark.id);
    set_eviction_mode(w, EVICTIONS_DRY_RUN);
    delete_pod(w, urgent);
    world_run(w, SECONDS(60));
    check_no_group_is_half_evicted(w);
    set_eviction_mode(w, EVICTIONS_ON);
    world_run(w, SECONDS(3600));
    assert_int_equal(running_in(w, victim), 4);
}

static void a_stalled_watch_costs_no_further_group(void **state)
{
    struct world *w = *state;

    add_four_groups(w, low);
    add_gang(w, 4, high);
    run_until(w, &w->evictions, 1);
    w->stalled[KIND_POD] = true;
    world_run(w, SECONDS(300));
    assert_int_equal(w->evictions, 4);
}

static void a_straggler_costs_no_further_group(void **state)
{
    struct world *w = *state;
    struct traits recreated = low;

    recreated.recreated = true;
    add_four_groups(w, recreated);
    struct world_group *urgent = add_gang(w, 4, high);
    run_until(w, &w->evictions, 4);
    w->pods[15].gone_at += SECONDS(35);
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, urgent), 4);
    assert_int_equal(w->evictions, 4);
}

static void a_pod_whose_room_never_comes_free_gets_three_rounds(void **state)
{
    struct world *w = *state;

    add_running(w, 10, 0, DISRUPTION_SINGLE, low);
    struct world_pod *urgent = add_pod(w, NULL, high, NOWHERE);
    for (int i = 0; i < 3600; i++) {
        world_run(w, SECONDS(1));
        EACH_POD (pod, w)
            pod->gone_at = TIME_NEVER;
    }
    assert_int_equal(w->evictions, 3);
    assert_true(urgent->now.blocked_spec);
}

static void fail_requests_for(struct world *w, enum action_kind kind, int64_t duration_ms)
{
    for (int64_t end = w->now + duration_ms; w->now < end; world_step(w, end)) {
        VEC_EACH (request, &w->requests) {
            if (request->kind == kind && !request->served) {
                request->served = true;
                request->result = WRITE_UNSURE;
            }
        }
    }
}

static void room_is_lost_to_failing(struct world *w, enum action_kind kind, enum notice outcome)
{
    struct traits recreated = {.gpu = 8, .grace_ms = SECONDS(1), .recreated = true};

    add_running(w, 2, 0, DISRUPTION_SINGLE, recreated);
    struct world_group *urgent = add_gang(w, 2, high);
    run_until(w, &w->evictions, 2);
    while (w->notices[outcome] == 0)
        fail_requests_for(w, kind, SECONDS(1));
    world_run(w, SECONDS(600));
    assert_int_equal(w->notices[NOTICE_PREEMPTION_BLOCKED], 0);
    assert_int_equal(running_in(w, urgent), 2);
}

static void bindings_that_go_unanswered_do_not_block_a_preemptor(void **state)
{
    room_is_lost_to_failing(*state, ACTION_BIND, NOTICE_COMMIT_UNDONE);
}

static void reads_that_go_unanswered_do_not_block_a_preemptor(void **state)
{
    room_is_lost_to_failing(*state, ACTION_READ_GROUP, NOTICE_PLAN_STALLED);
}

static void a_displaced_preemptor_keeps_the_rest_of_its_room(void **state)
{
    struct world *w = *state;
    struct traits recreated = low;

    recreated.recreated = true;
    add_running(w, 8, 0, DISRUPTION_SINGLE, recreated);
    struct world_group *urgent = add_gang(w, 4, high);
    for (int i = 0; i < 2; i++) {
        world_run(w, SECONDS(5 + 15 * i));
        add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 20}, NOWHERE);
    }
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, urgent), 4);
    assert_int_equal(w->evictions, 6);
}

static void nothing_is_evicted_while_kube_scheduler_is_down(void **state)
{
    struct world *w = *state;

    add_four_groups(w, low);
    w->kube_scheduler_down = true;
    struct world_group *urgent = add_gang(w, 4, high);
    world_run(w, SECONDS(600));
    assert_int_equal(w->evictions, 0);
    w->kube_scheduler_down = false;
    world_run(w, SECONDS(40));
    assert_int_equal(running_in(w, urgent), 4);
}

static int pod_checks(const struct world *w)
{
    int n = 0;

    VEC_EACH (request, &w->requests)
        n += request->kind == ACTION_CHECK_POD;
    return n;
}

static void an_abandoned_check_of_victims_is_followed_by_a_pause(void **state)
{
    struct world *w = *state;

    add_running(w, 1, 0, DISRUPTION_SINGLE, low);
    w->api_hangs_until = w->now + SECONDS(5);
    add_pod(w, NULL, high, NOWHERE);
    world_run(w, SECONDS(1));
    assert_int_equal(pod_checks(w), 1);
    for (int cordoned = 1; cordoned >= 0; cordoned--) {
        w->nodes[0].cordoned = cordoned;
        node_changed(w, 0);
        assert_true(deliver_event(w));
    }
    world_run(w, 50);
    assert_int_equal(pod_checks(w), 1);
    world_run(w, SECONDS(1));
    assert_int_equal(pod_checks(w), 2);
}

/* Without its running member, the victim's gang lacks the urgent one, and outranks the preemptor.
 */
static void a_victim_and_its_preemptor_do_not_take_turns(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 1, 1, DISRUPTION_SINGLE, low);

    add_members(w, victim, 1, (struct traits){.gpu = 8, .priority = 20});
    world_run(w, SECONDS(1));
    add_gang(w, 1, high);
    world_run(w, SECONDS(60));
    assert_int_equal(w->notices[NOTICE_PREEMPTING], 1);
    assert_int_equal(w->evictions, 1);
}

static void a_half_evicted_group_takes_no_new_member_during_a_dry_run(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 1, 2, DISRUPTION_ALL, low);

    /* The other member has been deleted, and replaced within the second. */
    kill_muster(w);
    w->pods[0].now.mark = (struct eviction_record){.id = 1, .size = 2, .at = w->now / 1000};
    w->pods[0].now.disrupted = true;
    add_nodes(w, 1, 8, 0);
    add_members(w, victim, 1, low);
    set_eviction_mode(w, EVICTIONS_DRY_RUN);
    start_muster(w);
    world_run(w, SECONDS(600));
    assert_true(is_running(&w->pods[0].now));
    set_eviction_mode(w, EVICTIONS_ON);
    world_run(w, SECONDS(60));
    assert_false(is_running(&w->pods[0].now));
}

static void a_victim_that_a_relist_shows_gone_counts_as_deleted(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 2, 2, DISRUPTION_ALL, low);
    struct world_pod *preemptor =
        add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 10}, NOWHERE);

    w->deletes_fail_until = w->now + SECONDS(20);
    for (int64_t limit = w->now + SECONDS(5);
         !cluster_find_pod(&w->scheduler->cluster, "p0")->member->deleting; world_step(w, limit))
        assert_true(w->now < limit);
    /* Its deletion has landed, and the answer is late. */
    w->api_hangs_until = w->now + SECONDS(5);
    w->stalled[KIND_POD] = true;
    w->pods[0].now.traits.grace_ms = 0;
    delete_pod(w, &w->pods[0]);
    delete_pod(w, preemptor);
    world_run(w, SECONDS(1));
    break_watch(w, KIND_POD);
    w->stalled[KIND_POD] = false;
    world_run(w, SECONDS(120));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_parked_quorum_gives_way_before_a_running_pod_does(void **state)
{
    struct world *w = *state;
    struct world_group *running = add_running(w, 1, 1, DISRUPTION_ALL, low);

    add_nodes(w, 2, 8, 0);
    struct world_group *parked = add_gang(w, 2, low);

    /* Its group cannot be read, so its Bindings wait. */
    for (int64_t limit = w->now + SECONDS(5); !w->pods[1].call || !w->pods[2].call;
         world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(5);
    world_run(w, SECONDS(1));
    struct world_group *urgent = add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10});

    world_run(w, SECONDS(30));
    assert_int_equal(running_in(w, urgent) + running_in(w, running), 2);
    assert_int_equal(running_in(w, parked), 0);
    assert_int_equal(w->evictions, 0);
}

static void a_binding_on_its_way_may_make_up_the_minimum(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 1, DISRUPTION_SINGLE, true);

    add_nodes(w, 2, 8, 0);
    struct world_pod *first =
        add_pod(w, group, (struct traits){.gpu = 8, .priority = 10, .grace_ms = SECONDS(30)}, 0);

    add_running(w, 1, 0, DISRUPTION_SINGLE, low);
    w->api_hangs_until = w->now + SECONDS(5);
    add_members(w, group, 2, high);
    world_run(w, SECONDS(1));
    assert_int_equal(w->bindings, 1);
    delete_pod(w, first);
    world_run(w, SECONDS(2));
    assert_int_equal(w->notices[NOTICE_PREEMPTION_ENDED], 0);
    assert_int_equal(w->evictions, 0);
}

/* Its Binding is served, and the answer is lost. */
static void bind_unbeknown(struct world *w, struct world_pod *pod, bool lands)
{
    run_until(w, &w->bindings, w->bindings + 1);
    w->stalled[KIND_POD] = lands;
    VEC_EACH (request, &w->requests) {
        if (request->kind != ACTION_BIND || request->pod != pod)
            continue;
        if (lands)
            serve_request(w, request);
        request->served = true;
        request->result = WRITE_UNSURE;
    }
}

static void a_member_that_runs_unseen_is_not_left_behind(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 2, 2, DISRUPTION_ALL, low);

    set_eviction_mode(w, EVICTIONS_PAUSED);
    add_nodes(w, 1, 1, 0);
    add_gang(w, 1, high);
    world_run(w, SECONDS(5));
    bind_unbeknown(w, add_pod(w, victim, (struct traits){.gpu = 1}, NOWHERE), true);
    fail_requests_for(w, ACTION_BIND, SECONDS(30));
    set_eviction_mode(w, EVICTIONS_ON);
    fail_requests_for(w, ACTION_BIND, SECONDS(30));
    assert_int_equal(running_in(w, victim), 3);
    w->stalled[KIND_POD] = false;
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_binding_that_was_lost_protects_no_group(void **state)
{
    struct world *w = *state;
    struct world_group *victim = add_running(w, 2, 2, DISRUPTION_ALL, low);

    add_nodes(w, 1, 1, 0);
    bind_unbeknown(w, add_pod(w, victim, (struct traits){.gpu = 1}, NOWHERE), false);
    w->nodes[2].cordoned = true;
    node_changed(w, 2);
    add_gang(w, 1, high);
    world_run(w, SECONDS(25));
    assert_int_equal(w->evictions, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_urgent_gang_of_four_costs_one_gang_of_four),
        WORLD_TEST(a_shortage_that_only_muster_sees_is_cured),
        WORLD_TEST(a_slow_victim_causes_no_second_round_even_across_a_restart),
        WORLD_TEST(room_is_let_go_when_a_victim_overstays_its_grace_period),
        cmocka_unit_test(an_all_group_is_finished_wherever_muster_is_killed),
        WORLD_TEST(nothing_is_evicted_on_the_word_of_a_stale_watch),
        WORLD_TEST(two_preemptors_do_not_spend_the_same_budget),
        WORLD_TEST(refused_room_blocks_evictions_until_the_block_is_removed),
        cmocka_unit_test(a_group_class_counts_only_when_it_is_trusted),
        WORLD_TEST(deletions_that_fail_for_long_cost_no_further_group),
        WORLD_TEST(a_marked_group_is_spared_if_no_deletion_has_gone_through),
        WORLD_TEST(a_stalled_watch_costs_no_further_group),
        WORLD_TEST(a_straggler_costs_no_further_group),
        WORLD_TEST(a_pod_whose_room_never_comes_free_gets_three_rounds),
        WORLD_TEST(bindings_that_go_unanswered_do_not_block_a_preemptor),
        WORLD_TEST(reads_that_go_unanswered_do_not_block_a_preemptor),
        WORLD_TEST(a_displaced_preemptor_keeps_the_rest_of_its_room),
        WORLD_TEST(nothing_is_evicted_while_kube_scheduler_is_down),
        WORLD_TEST(an_abandoned_check_of_victims_is_followed_by_a_pause),
        WORLD_TEST(a_victim_and_its_preemptor_do_not_take_turns),
        WORLD_TEST(a_half_evicted_group_takes_no_new_member_during_a_dry_run),
        WORLD_TEST(a_victim_that_a_relist_shows_gone_counts_as_deleted),
        WORLD_TEST(a_parked_quorum_gives_way_before_a_running_pod_does),
        WORLD_TEST(a_binding_on_its_way_may_make_up_the_minimum),
        WORLD_TEST(a_member_that_runs_unseen_is_not_left_behind),
        WORLD_TEST(a_binding_that_was_lost_protects_no_group),
        WORLD_TEST(a_forged_mark_evicts_only_the_pod_that_carries_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
