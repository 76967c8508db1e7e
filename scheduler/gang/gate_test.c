/* Gates that are lifted without room, so that autoscalers see the pods. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

static const struct traits worker = {.gpu = 8, .gated = true},
                           head = {.gpu = 8, .cpu = 1, .gated = true};

static struct world_group *add_group_on_full_nodes(struct world *w, int nodes, int min)
{
    add_nodes(w, nodes, 8, 16);
    for (int node = 0; node < nodes; node++)
        add_pod(w, NULL, (struct traits){.gpu = 8}, node);
    return add_group(w, min, DISRUPTION_ALL, false);
}

static int gated_after_a_while(struct world *w)
{
    int gated = 0;

    world_run(w, SECONDS(5));
    EACH_POD (pod, w)
        gated += is_pending(&pod->now) && pod->now.behind_gate;
    return gated;
}

static void a_head_and_workers_that_only_fit_apart_are_shown(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group_on_full_nodes(w, 3, 4);

    add_members(w, group, 1, head);
    add_members(w, group, 3, worker);
    assert_int_equal(gated_after_a_while(w), 0);
}

static void a_head_and_workers_that_only_have_to_wait_stay_gated(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group_on_full_nodes(w, 2, 3);

    add_members(w, group, 1, head);
    add_members(w, group, 2, (struct traits){.gpu = 4, .gated = true});
    assert_int_equal(gated_after_a_while(w), 3);
}

static void a_minimum_that_outgrows_the_cluster_is_shown(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group_on_full_nodes(w, 2, 2);

    add_members(w, group, 3, worker);
    assert_int_equal(gated_after_a_while(w), 3);
    group->min = 3;
    group_changed(w, group);
    assert_int_equal(gated_after_a_while(w), 0);
}

static void the_replacement_of_a_shown_member_is_shown(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group_on_full_nodes(w, 2, 3);

    add_members(w, group, 3, worker);
    assert_int_equal(gated_after_a_while(w), 0);
    delete_pod(w, &w->pods[w->n_pods - 1]);
    add_members(w, group, 1, worker);
    assert_int_equal(gated_after_a_while(w), 0);
}

static void so_is_that_of_a_member_whose_siblings_kube_scheduler_refuses(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 2, DISRUPTION_ALL, false);

    add_nodes(w, 2, 8, 16);
    add_members(w, group, 2, (struct traits){.gpu = 8, .gated = true, .stuck = true});
    world_run(w, SECONDS(60));
    delete_pod(w, &w->pods[1]);
    add_members(w, group, 1, worker);
    assert_int_equal(gated_after_a_while(w), 0);
}

static void a_gated_replacement_in_a_repair_is_shown(void **state)
{
    struct world *w = *state;
    struct world_group *group = add_group(w, 3, DISRUPTION_ALL, false);

    add_nodes(w, 3, 8, 16);
    add_members(w, group, 3, (struct traits){.gpu = 8, .gated = true});
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, group), 3);
    end_pod(w, &w->pods[0], POD_FAILED);
    add_pod(w, group, (struct traits){.gpu = 8, .gated = true, .stuck = true}, NOWHERE);
    world_run(w, SECONDS(60));
    int lost = w->pods[1].now.node;

    w->nodes[lost].exists = false;
    node_changed(w, lost);
    end_pod(w, &w->pods[1], POD_FAILED);
    const struct world_pod *second =
        add_pod(w, group, (struct traits){.gpu = 8, .gated = true}, NOWHERE);
    int other = w->pods[0].now.node;

    w->nodes[other].exists = false;
    node_changed(w, other);
    world_run(w, SECONDS(400));
    assert_false(second->now.behind_gate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_head_and_workers_that_only_fit_apart_are_shown),
        WORLD_TEST(a_head_and_workers_that_only_have_to_wait_stay_gated),
        WORLD_TEST(a_minimum_that_outgrows_the_cluster_is_shown),
        WORLD_TEST(the_replacement_of_a_shown_member_is_shown),
        WORLD_TEST(so_is_that_of_a_member_whose_siblings_kube_scheduler_refuses),
        WORLD_TEST(a_gated_replacement_in_a_repair_is_shown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
