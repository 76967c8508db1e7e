/* What a commit that lacks members may take from other gangs. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

static const struct traits whole_node = {.gpu = 8};

static struct world_group *add_child(struct world *w, struct world_group *parent, int size,
                                     struct traits traits)
{
    struct world_group *child =
        add_group_like(w, (struct world_group){.min = size, .parent = parent});

    add_members(w, child, size, traits);
    return child;
}

static void reserve_at(struct world *w, int priority)
{
    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 4, 8, 16);
    restart_muster(w);
    add_pod(w, NULL, (struct traits){.gpu = 8, .priority = priority}, 0);
    add_gang(w, 4, (struct traits){.gpu = 8, .priority = priority});
    world_run(w, SECONDS(2));
    assert_int_equal(w->notices[NOTICE_RESERVED], 1);
}

static void an_open_commit_outranks_nobody_for_a_larger_child(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_nodes(w, 2, 8, 0);
    add_nodes(w, 1, 4, 0);
    add_pod(w, NULL, (struct traits){.gpu = 2, .grace_ms = SECONDS(20)}, 2);
    add_child(w, root, 1, whole_node);
    add_child(w, root, 1, whole_node);
    struct world_pod *lacking = &w->pods[2];

    lacking->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    int lost = 1 - w->pods[1].now.node;

    delete_pod(w, &w->pods[0]);
    w->nodes[lost].cordoned = true;
    node_changed(w, lost);
    struct world_pod *urgent = add_pod(w, NULL, (struct traits){.gpu = 4, .priority = 10}, NOWHERE);

    world_run(w, SECONDS(2));
    add_child(w, root, 2, (struct traits){.gpu = 1});
    world_run(w, SECONDS(30));
    assert_int_equal(urgent->now.node, 2);
    assert_int_equal(w->evictions, 0);
}

static void its_surplus_gives_way_before_a_running_pod_does(void **state)
{
    struct world *w = *state;
    struct world_group *committing = add_group(w, 2, DISRUPTION_SINGLE, true);

    add_nodes(w, 4, 8, 0);
    add_pod(w, NULL, whole_node, 0);
    world_run(w, SECONDS(1));
    add_members(w, committing, 3, whole_node);
    for (int64_t limit = w->now + SECONDS(5); count_holds(w) < 3; world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(5);
    world_run(w, SECONDS(1));
    struct world_group *urgent = add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10});

    world_run(w, SECONDS(30));
    assert_int_equal(running_in(w, urgent), 1);
    assert_int_equal(running_in(w, committing), 2);
    assert_int_equal(w->evictions, 0);
}

static void the_child_that_a_tree_has_turned_to_is_no_surplus(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 1, .composite = true});

    add_nodes(w, 1, 8, 0);
    add_nodes(w, 1, 4, 0);
    struct world_pod *resident = add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 20}, 0);

    add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10});
    add_pod(w, NULL, (struct traits){.gpu = 1}, 1);
    world_run(w, SECONDS(2));
    struct world_group *first = add_child(w, root, 3, (struct traits){.gpu = 1});

    for (int64_t limit = w->now + SECONDS(5); w->bindings < 3; world_step(w, limit))
        assert_true(w->now < limit);
    VEC_EACH (request, &w->requests) {
        if (request->kind == ACTION_BIND && request->pod != &w->pods[3]) {
            request->served = true;
            request->result = request->pod == &w->pods[4] ? WRITE_UNSURE : WRITE_REFUSED;
        }
    }
    kill_kube_scheduler(w);
    first->min = 5;
    group_changed(w, first);
    add_child(w, root, 1, whole_node);
    end_pod(w, resident, POD_SUCCEEDED);
    world_run(w, SECONDS(5));
    assert_int_equal(w->notices[NOTICE_PLAN_DISPLACED], 1);
}

static void a_recovered_commit_that_is_about_to_end_keeps_its_room(void **state)
{
    struct world *w = *state;
    const struct traits mid = {.gpu = 8, .priority = 5};
    struct world_group *recovered = add_group(w, 4, DISRUPTION_ALL, false);

    add_nodes(w, 5, 8, 0);
    add_pod(w, NULL, whole_node, 4);
    for (int node = 0; node < 3; node++) {
        struct world_pod *landed = add_pod(w, recovered, mid, node);

        landed->served_at = w->now;
        landed->now.commit = (struct commit_record){.id = 1, .run = 1, .size = 4, .broken = true};
    }
    restart_muster(w);
    world_run(w, SECONDS(2));
    const struct world_pod *last = add_pod(w, recovered, mid, NOWHERE);

    for (int64_t limit = w->now + SECONDS(5); !last->call; world_step(w, limit))
        assert_true(w->now < limit);
    w->api_hangs_until = w->now + SECONDS(3);
    world_run(w, SECONDS(1));
    struct world_group *urgent = add_gang(w, 1, (struct traits){.gpu = 8, .priority = 10});

    world_run(w, SECONDS(300));
    assert_int_equal(running_in(w, recovered) + running_in(w, urgent), 5);
    assert_int_equal(w->evictions, 1);
}

/* A junior gang loses members, and the last replacement is slow to be bound. */
static void assert_surplus_stays_behind_a_repair(struct world *w, int lost)
{
    reserve_at(w, 0);
    struct world_group *junior = add_group(w, 3, DISRUPTION_ALL, false);

    add_members(w, junior, 3, (struct traits){.cpu = 1});
    world_run(w, SECONDS(3));
    for (int i = 1; i <= lost; i++)
        end_pod(w, &w->pods[w->n_pods - (size_t)i], POD_FAILED);
    add_members(w, junior, lost - 1, (struct traits){.cpu = 1});
    struct world_pod *slow =
        add_pod(w, junior, (struct traits){.cpu = 1, .unbindable = true}, NOWHERE);

    world_run(w, SECONDS(2));
    add_members(w, junior, 3, whole_node);
    world_run(w, SECONDS(1));
    slow->now.traits.unbindable = false;
    world_run(w, SECONDS(30));
    assert_true(is_running(&slow->now));
    assert_int_equal(running_in(w, junior), 3);
}

static void surplus_does_not_ride_on_a_repair(void **state)
{
    assert_surplus_stays_behind_a_repair(*state, 1);
}

static void nor_on_the_open_commit_of_a_repair(void **state)
{
    assert_surplus_stays_behind_a_repair(*state, 2);
}

static void a_larger_child_displaces_lower_priority_whoever_else_holds_room(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});
    const struct traits mid = {.gpu = 8, .priority = 5};

    add_nodes(w, 2, 8, 0);
    struct world_group *first = add_child(w, root, 1, mid);

    add_child(w, root, 1, mid);
    w->pods[1].now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    int lost = 1 - w->pods[0].now.node;

    w->nodes[lost].cordoned = true;
    node_changed(w, lost);
    /* Node 2 is held for lower priority; node 3, which has no GPU, for a gang of the same. */
    add_nodes(w, 1, 4, 0);
    add_nodes(w, 1, 0, 64);
    struct world_pod *leaving =
        add_pod(w, NULL, (struct traits){.cpu = 64, .grace_ms = SECONDS(120)}, 3);
    struct world_pod *half =
        add_pod(w, NULL, (struct traits){.gpu = 2, .grace_ms = SECONDS(120)}, 2);

    add_pod(w, NULL, (struct traits){0}, 0);
    delete_pod(w, leaving);
    delete_pod(w, half);
    add_gang(w, 1, (struct traits){.gpu = 4, .priority = 1});
    add_gang(w, 1, (struct traits){.cpu = 64, .priority = 5});
    world_run(w, SECONDS(3));
    assert_int_equal(count_holds(w), 2);
    struct world_group *third = add_child(w, root, 2, (struct traits){.gpu = 1, .priority = 5});

    world_run(w, SECONDS(90));
    assert_int_equal(w->evictions, 0);
    assert_int_equal(running_in(w, first) + running_in(w, third), 3);
}

static void an_open_commit_takes_reserved_room_only_for_the_members_that_it_lacks(void **state)
{
    static const struct traits small = {.gpu = 1};
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 2, 8, 16);
    add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 10}, 0);
    add_gang(w, 2, (struct traits){.gpu = 8, .priority = 10, .never_preempts = true});
    struct world_group *junior = add_group(w, 2, DISRUPTION_ALL, true);
    struct world_pod *landed = add_pod(w, junior, (struct traits){.cpu = 1}, 0);

    landed->served_at = w->now;
    landed->now.commit = (struct commit_record){.id = 1, .run = 1, .size = 2, .broken = true};
    restart_muster(w);
    world_run(w, SECONDS(2));
    assert_int_equal(w->notices[NOTICE_RESERVED], 1);
    w->api_hangs_until = w->now + SECONDS(5);
    const struct world_pod *needed = add_pod(w, junior, small, NOWHERE);

    world_run(w, SECONDS(1));
    assert_int_equal(w->bindings, 1);
    const struct world_pod *surplus = add_pod(w, junior, small, NOWHERE);

    world_run(w, SECONDS(30));
    assert_true(is_running(&needed->now));
    assert_true(is_pending(&surplus->now));
}

static void an_open_commit_takes_no_reserved_room_for_a_larger_child(void **state)
{
    static const struct traits small = {.cpu = 1};
    struct world *w = *state;

    reserve_at(w, 0);
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_child(w, root, 1, small);
    add_child(w, root, 1, small);
    struct world_pod *lacking = &w->pods[w->n_pods - 1];

    lacking->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    delete_pod(w, lacking);
    struct world_group *large = add_child(w, root, 3, whole_node);

    world_run(w, SECONDS(30));
    assert_int_equal(running_in(w, large), 0);
}

static void an_open_commit_takes_no_reserved_room_for_a_raised_minimum(void **state)
{
    static const struct traits small = {.cpu = 1};
    struct world *w = *state;

    reserve_at(w, 10);
    struct world_group *junior = add_gang(w, 2, small);
    struct world_pod *lacking = &w->pods[w->n_pods - 1];

    lacking->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    junior->min = 4;
    group_changed(w, junior);
    world_run(w, SECONDS(1));
    delete_pod(w, lacking);
    add_members(w, junior, 3, whole_node);
    world_run(w, SECONDS(2));
    restart_muster(w);
    world_run(w, SECONDS(30));
    assert_int_equal(running_in(w, junior), 1);
}

static void surplus_members_of_an_open_commit_take_no_reserved_room(void **state)
{
    struct world *w = *state;

    reserve_at(w, 0);
    struct world_group *junior = add_gang(w, 2, (struct traits){.cpu = 1});
    struct world_pod *slow = &w->pods[w->n_pods - 1];

    slow->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    add_members(w, junior, 3, whole_node);
    world_run(w, SECONDS(1));
    slow->now.traits.unbindable = false;
    world_run(w, SECONDS(30));
    assert_in_range(running_in(w, junior), 2, 3);
}

static void a_tree_finishes_in_reserved_room_beside_a_larger_child_that_cannot_fit(void **state)
{
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 2, 8, 0);
    add_nodes(w, 1, 4, 0);
    add_nodes(w, 1, 0, 16);
    restart_muster(w);
    add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 10}, 0);
    add_gang(w, 2, (struct traits){.gpu = 8, .priority = 10});
    world_run(w, SECONDS(2));
    assert_int_equal(w->notices[NOTICE_RESERVED], 1);
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_child(w, root, 1, (struct traits){.cpu = 1});
    add_child(w, root, 3, whole_node);
    struct world_group *small =
        add_child(w, root, 1, (struct traits){.gpu = 4, .unbindable = true});
    struct world_pod *lacking = &w->pods[w->n_pods - 1];

    world_run(w, SECONDS(2));
    assert_true(lacking->last_commit);
    w->nodes[2].cordoned = true;
    node_changed(w, 2);
    world_run(w, SECONDS(1));
    lacking->now.traits.unbindable = false;
    world_run(w, SECONDS(150));
    assert_int_equal(w->notices[NOTICE_COMMIT_UNDONE], 0);
    assert_int_equal(running_in(w, small), 1);
}

static void a_replacement_of_a_landed_member_finishes_the_commit(void **state)
{
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 3, 8, 16);
    restart_muster(w);
    struct world_group *group = add_gang(w, 3, whole_node);

    w->pods[2].now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    add_gang(w, 3, (struct traits){.gpu = 8, .priority = 10, .never_preempts = true});
    world_run(w, SECONDS(2));
    assert_int_equal(w->notices[NOTICE_RESERVED], 1);
    end_pod(w, &w->pods[0], POD_FAILED);
    add_pod(w, group, whole_node, NOWHERE);
    world_run(w, SECONDS(1));
    w->pods[2].now.traits.unbindable = false;
    world_run(w, SECONDS(150));
    assert_int_equal(w->notices[NOTICE_COMMIT_UNDONE], 0);
    assert_int_equal(running_in(w, group), 3);
}

static void a_repair_commit_survives_a_further_loss(void **state)
{
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 4, 8, 16);
    restart_muster(w);
    struct world_group *group = add_group(w, 4, DISRUPTION_ALL, false);

    add_members(w, group, 4, whole_node);
    world_run(w, SECONDS(3));
    add_gang(w, 4, (struct traits){.gpu = 8, .never_preempts = true});
    world_run(w, SECONDS(3));
    end_pod(w, &w->pods[0], POD_FAILED);
    end_pod(w, &w->pods[1], POD_FAILED);
    add_pod(w, group, whole_node, NOWHERE);
    struct world_pod *slow = add_pod(w, group, whole_node, NOWHERE);

    slow->now.traits.unbindable = true;
    world_run(w, SECONDS(3));
    end_pod(w, &w->pods[2], POD_FAILED);
    add_pod(w, group, whole_node, NOWHERE);
    world_run(w, SECONDS(1));
    slow->now.traits.unbindable = false;
    world_run(w, SECONDS(400));
    assert_int_equal(w->evictions, 0);
    assert_int_equal(running_in(w, group), 4);
}

static void a_recovered_commit_knows_its_latest_size(void **state)
{
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 4, 8, 16);
    restart_muster(w);
    struct world_group *group = add_gang(w, 2, whole_node);

    w->pods[1].now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    group->min = 3;
    group_changed(w, group);
    add_pod(w, group, whole_node, NOWHERE);
    world_run(w, SECONDS(6));
    add_gang(w, 4, (struct traits){.gpu = 8, .priority = 10, .never_preempts = true});
    world_run(w, SECONDS(2));
    kill_muster(w);
    w->kube_scheduler_down = true;
    start_muster(w);
    world_run(w, SECONDS(2));
    w->kube_scheduler_down = false;
    delete_pod(w, &w->pods[1]);
    world_run(w, SECONDS(3));
    add_pod(w, group, (struct traits){.gpu = 7}, NOWHERE);
    world_run(w, SECONDS(200));
    assert_int_equal(running_in(w, group), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_open_commit_outranks_nobody_for_a_larger_child),
        WORLD_TEST(the_child_that_a_tree_has_turned_to_is_no_surplus),
        WORLD_TEST(its_surplus_gives_way_before_a_running_pod_does),
        WORLD_TEST(a_recovered_commit_that_is_about_to_end_keeps_its_room),
        WORLD_TEST(surplus_does_not_ride_on_a_repair),
        WORLD_TEST(nor_on_the_open_commit_of_a_repair),
        WORLD_TEST(a_larger_child_displaces_lower_priority_whoever_else_holds_room),
        WORLD_TEST(an_open_commit_takes_reserved_room_only_for_the_members_that_it_lacks),
        WORLD_TEST(an_open_commit_takes_no_reserved_room_for_a_larger_child),
        WORLD_TEST(an_open_commit_takes_no_reserved_room_for_a_raised_minimum),
        WORLD_TEST(surplus_members_of_an_open_commit_take_no_reserved_room),
        WORLD_TEST(a_tree_finishes_in_reserved_room_beside_a_larger_child_that_cannot_fit),
        WORLD_TEST(a_replacement_of_a_landed_member_finishes_the_commit),
        WORLD_TEST(a_repair_commit_survives_a_further_loss),
        WORLD_TEST(a_recovered_commit_knows_its_latest_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
