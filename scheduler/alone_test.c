/* Pods that bind alone: when they may evict, and when they are woken. */
#include "pkg/base/testing/test.h"
#include "scheduler/evict/block.h"
#include "scheduler/testing/stage.h"
#include "scheduler/testing/world.h"

static const struct traits whole_node = {.gpu = 8}, one_gpu = {.gpu = 1};

static void each_member_of_a_basic_group_gets_a_search_when_room_changes(void **state)
{
    (void)state;
    for (int small = 0; small < 3; small++) {
        struct world *w = world_new(1);
        struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);

        add_nodes(w, 1, 4, 0);
        struct world_pod *peer = add_pod(w, NULL, (struct traits){.gpu = 2, .priority = 10}, 0);

        add_pod(w, NULL, one_gpu, 0);
        for (int i = 0; i < 3; i++)
            add_pod(w, group, (struct traits){.gpu = i == small ? 4 : 8, .priority = 10}, NOWHERE);
        world_run(w, SECONDS(600));
        end_pod(w, peer, POD_SUCCEEDED);
        world_run(w, SECONDS(60));
        assert_int_equal(running_in(w, group), 1);
        world_free(w);
    }
}

static void so_does_each_once_a_strict_budget_shows_what_is_left(void **state)
{
    (void)state;
    for (int small = 1; small < 4; small++) {
        struct world *w = world_new(1);
        struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);

        w->config.strict_budgets = true;
        w->budget = 1;
        restart_muster(w);
        add_nodes(w, 2, 4, 0);
        for (int node = 0; node < 2; node++)
            add_pod(w, NULL, (struct traits){.gpu = 4, .guarded = true}, node);
        add_pod(w, group, (struct traits){.gpu = 4, .priority = 10}, NOWHERE);
        world_run(w, SECONDS(1));
        for (int i = 1; i < 4; i++)
            add_pod(w, group, (struct traits){.gpu = i == small ? 4 : 8, .priority = 10}, NOWHERE);
        world_run(w, SECONDS(1));
        w->budget = 1;
        world_run(w, SECONDS(600));
        assert_int_equal(running_in(w, group), 2);
        world_free(w);
    }
}

static void a_block_on_one_member_holds_for_its_whole_basic_group(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);
    struct traits stuck = {.gpu = 8, .priority = 10, .stuck = true};

    add_nodes(w, 2, 8, 0);
    add_pod(w, NULL, whole_node, 0);
    add_pod(w, NULL, whole_node, 1);
    add_pod(w, group, stuck, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(w->notices[NOTICE_PREEMPTION_BLOCKED], 1);
    add_pod(w, NULL, whole_node, room_on(w, 0, whole_node, false) ? 0 : 1);
    add_pod(w, group, stuck, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(w->evictions, 1);
}

static void and_keeps_its_other_members_from_stock_preemption(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);

    add_nodes(w, 2, 8, 0);
    add_pod(w, NULL, whole_node, 0);
    add_pod(w, NULL, whole_node, 1);
    add_pod(w, group, (struct traits){.gpu = 8, .priority = 10, .stuck = true}, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(w->notices[NOTICE_PREEMPTION_BLOCKED], 1);
    add_pod(w, NULL, whole_node, room_on(w, 0, whole_node, false) ? 0 : 1);
    add_pod(w, group, (struct traits){.gpu = 8, .priority = 10, .opaque = true}, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(w->coverage.sights[SAW_STOCK_PREEMPTION], 0);
}

/* The urgent pod misses free room, which then goes to another scheduler's pod. With devices, no
 * call for it comes after that. Returns how many pods it evicts. */
static int evictions_after_missing_room(struct world *w, bool scheduler_down, bool picky)
{
    w->by_claims = true;
    add_nodes(w, 2, 8, 16);
    add_pod(w, NULL, (struct traits){.gpu = 4, .priority = 10}, 1);
    w->nodes[0].repels_picky = true;
    restart_muster(w);
    w->kube_scheduler_down = scheduler_down;
    add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10, .picky = picky});
    world_run(w, SECONDS(60));
    add_pod(w, NULL, (struct traits){.gpu = 8, .foreign = true}, 0);
    world_run(w, SECONDS(60));
    assert_int_equal(w->evictions, 0);
    w->kube_scheduler_down = false;
    add_pod(w, NULL, one_gpu, NOWHERE);
    world_run(w, SECONDS(60));
    return w->evictions;
}

static void a_member_that_missed_its_room_in_an_outage_still_preempts(void **state)
{
    assert_int_equal(evictions_after_missing_room(*state, true, false), 1);
}

static void a_member_that_was_refused_free_room_evicts_nothing(void **state)
{
    assert_int_equal(evictions_after_missing_room(*state, false, true), 0);
}

/* Returns a member that is slow to come, and whose planned node a sibling's arrival has closed. */
static struct world_pod *spoil_planned_room(struct world *w, bool scheduler_down)
{
    struct traits spread = {.gpu = 1, .priority = 10, .spreads = true};

    w->by_claims = true;
    add_nodes(w, 2, 8, 16);
    add_pod(w, NULL, whole_node, 1);
    restart_muster(w);
    struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);
    struct world_pod *late = add_pod(w, group, spread, NOWHERE);

    late->now.traits.stuck = true;
    world_run(w, SECONDS(1));
    assert_int_equal(late->now.nominated, 0);
    if (scheduler_down)
        kill_kube_scheduler(w);
    add_pod(w, group, spread, 0);
    late->now.traits.stuck = false;
    return late;
}

static void a_member_whose_room_a_sibling_has_spoilt_still_preempts(void **state)
{
    struct world *w = *state;
    const struct world_pod *late = spoil_planned_room(w, false);

    world_run(w, SECONDS(180));
    assert_int_equal(late->now.node, 1);
}

static void but_not_while_kube_scheduler_is_down(void **state)
{
    struct world *w = *state;
    const struct world_pod *late = spoil_planned_room(w, true);

    world_run(w, SECONDS(600));
    assert_int_equal(w->evictions, 0);
    w->kube_scheduler_down = false;
    add_pod(w, NULL, one_gpu, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(late->now.node, 1);
}

static void a_short_timeout_does_not_make_an_outage_of_a_backoff(void **state)
{
    struct world *w = *state;

    w->by_claims = true;
    add_nodes(w, 2, 8, 16);
    add_pod(w, NULL, (struct traits){.gpu = 4, .priority = 10}, 1);
    w->nodes[0].repels_picky = true;
    restart_muster(w);
    struct world_group *group = add_group_like(
        w, (struct world_group){.min = 1, .terms.placement_timeout_ms = SECONDS(10)});
    struct world_pod *refused =
        add_pod(w, group, (struct traits){.gpu = 8, .priority = 10, .picky = true}, NOWHERE);

    world_run(w, SECONDS(1));
    /* kube-scheduler has refused the planned node, and is at its longest backoff. */
    for (int64_t until = w->now + SECONDS(10); w->now < until; world_run(w, 1))
        refused->try_at = until;
    add_pod(w, NULL, (struct traits){.gpu = 8, .foreign = true}, 0);
    add_pod(w, NULL, one_gpu, NOWHERE);
    world_run(w, SECONDS(60));
    assert_int_equal(w->evictions, 0);
}

static void a_pod_with_an_unknown_rule_that_the_last_process_refused_is_woken_once(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 0);
    add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10, .stuck = true});
    world_run(w, SECONDS(1));
    struct world_pod *refused =
        add_pod(w, NULL, (struct traits){.gpu = 8, .opaque = true}, NOWHERE);

    add_pod(w, NULL, (struct traits){.gpu = 1, .opaque = true, .stuck = true}, NOWHERE);
    world_run(w, SECONDS(1));
    kill_muster(w);
    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(1));
    refused->try_at = TIME_NEVER;
    w->wakes = 0;
    start_muster(w);
    world_run(w, SECONDS(600));
    assert_true(is_running(&refused->now));
    assert_int_equal(w->wakes, 2);
}

static void so_is_one_that_was_refused_and_forgotten_while_the_watch_stalled(void **state)
{
    struct world *w = *state;

    add_nodes(w, 1, 8, 0);
    add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10, .stuck = true});
    world_run(w, SECONDS(1));
    w->stalled[KIND_POD] = true;
    struct world_pod *refused =
        add_pod(w, NULL, (struct traits){.gpu = 8, .opaque = true}, NOWHERE);

    world_run(w, SECONDS(15));
    w->stalled[KIND_POD] = false;
    world_run(w, SECONDS(600));
    assert_true(is_running(&refused->now));
}

static void a_member_with_an_unknown_rule_does_not_keep_its_siblings_from_preempting(void **state)
{
    (void)state;
    for (int opaque = 0; opaque < 2; opaque++) {
        struct world *w = world_new(1);
        struct world_group *group = add_group(w, 0, DISRUPTION_SINGLE, false);

        group->in_one_rack = true;
        group_changed(w, group);
        add_nodes(w, 1, 8, 0);
        add_pod(w, NULL, whole_node, 0);
        for (int i = 0; i < 2; i++)
            add_pod(w, group, (struct traits){.gpu = 8, .priority = 10, .opaque = i == opaque},
                    NOWHERE);
        world_run(w, SECONDS(60));
        assert_int_equal(running_in(w, group), 1);
        world_free(w);
    }
}

static void a_block_that_comes_during_the_check_of_victims_holds_too(void **state)
{
    struct stage *t = *state;
    struct pod_info victim = stage_pod(t, 8, NULL), urgent = stage_pod(t, 8, NULL);

    stage_add_nodes(t, 1);
    victim.node = stage_host(t, 0);
    stage_add_pod(t, victim);
    urgent.priority = 10;
    urgent.group = stage_add_group(t, (struct group_info){0});
    struct member *first = stage_add_pod(t, urgent)->member;
    struct member *second = stage_add_pod(t, urgent)->member;

    scheduler_run(t->s);
    assert_non_null(t->s->check.gang);
    struct member *sibling = first->hold ? second : first;

    sibling->cleared_for = true;
    block_member(t->s, sibling);
    stage_run(t, SECONDS(5));
    assert_int_equal(t->evicted.len, 0);
}

static void a_backlog_of_such_pods_is_woken_a_few_at_a_time(void **state)
{
    struct stage *t = *state;
    struct pod_info opaque = stage_pod(t, 16, NULL);
    size_t wakes = 0;

    opaque.shape.unmodelled = "a rule";
    stage_add_nodes(t, 1);
    scheduler_set_active(t->s, false);
    for (int i = 0; i < 150; i++)
        stage_add_pod(t, opaque);
    scheduler_set_active(t->s, true);
    for (size_t second = 1; second <= 4; second++) {
        scheduler_run(t->s);
        for (const struct action *action; (action = scheduler_next_action(t->s));)
            wakes += action->kind == ACTION_WAKE;
        assert_int_equal(wakes, MIN(second, 3) * 50);
        /* A new term takes up the rest at the same pace. */
        scheduler_set_active(t->s, second != 1);
        t->now += SECONDS(1);
        scheduler_set_time(t->s, t->now, t->now / 1000);
        scheduler_set_active(t->s, true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(each_member_of_a_basic_group_gets_a_search_when_room_changes),
        cmocka_unit_test(so_does_each_once_a_strict_budget_shows_what_is_left),
        WORLD_TEST(a_block_on_one_member_holds_for_its_whole_basic_group),
        WORLD_TEST(and_keeps_its_other_members_from_stock_preemption),
        WORLD_TEST(a_member_that_missed_its_room_in_an_outage_still_preempts),
        WORLD_TEST(a_member_that_was_refused_free_room_evicts_nothing),
        WORLD_TEST(a_member_whose_room_a_sibling_has_spoilt_still_preempts),
        WORLD_TEST(but_not_while_kube_scheduler_is_down),
        WORLD_TEST(a_short_timeout_does_not_make_an_outage_of_a_backoff),
        WORLD_TEST(a_pod_with_an_unknown_rule_that_the_last_process_refused_is_woken_once),
        WORLD_TEST(so_is_one_that_was_refused_and_forgotten_while_the_watch_stalled),
        cmocka_unit_test(a_member_with_an_unknown_rule_does_not_keep_its_siblings_from_preempting),
        STAGE_TEST(a_block_that_comes_during_the_check_of_victims_holds_too),
        STAGE_TEST(a_backlog_of_such_pods_is_woken_a_few_at_a_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
