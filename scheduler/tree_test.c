/* Trees that change, and commits of trees that break. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"
#include "scheduler/testing/world.h"

static const struct traits whole_node = {.gpu = 8};

static struct world_group *add_child(struct world *w, struct world_group *parent, int size)
{
    struct world_group *child =
        add_group_like(w, (struct world_group){.min = size, .parent = parent});

    add_members(w, child, size, whole_node);
    return child;
}

static void a_child_that_a_commit_leaves_behind_is_undone(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_nodes(w, 6, 8, 0);
    struct world_group *first = add_child(w, root, 2), *second = add_child(w, root, 2);

    w->pods[3].now.traits.unbindable = true;
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, second), 1);

    struct world_group *third = add_child(w, root, 2);

    delete_pod(w, &w->pods[3]);
    world_run(w, SECONDS(120));
    assert_int_equal(running_in(w, first), 2);
    assert_int_equal(running_in(w, third), 2);
    assert_int_equal(running_in(w, second), 0);
}

static void a_finished_commit_is_not_undone_for_a_later_loss_in_a_short_tree(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_nodes(w, 2, 8, 0);
    struct world_group *child = add_group_like(w, (struct world_group){.min = 2, .parent = root});

    /* The last Binding landed just before a restart, and the sibling has gone since. */
    kill_muster(w);
    for (int node = 0; node < 2; node++)
        add_pod(w, child, whole_node, node)->now.commit =
            (struct commit_record){.id = 1, .run = 1, .size = 2, .broken = node == 0};
    start_muster(w);
    world_run(w, SECONDS(5));
    end_pod(w, &w->pods[1], POD_FAILED);
    world_run(w, SECONDS(120));
    assert_int_equal(running_in(w, child), 1);
    assert_int_equal(w->notices[NOTICE_COMMIT_RECOVERED], 0);
}

static void a_child_that_leaves_its_tree_leaves_no_hold_behind(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_nodes(w, 4, 8, 0);
    add_child(w, root, 2);
    struct world_group *second = add_child(w, root, 2);

    w->pods[2].now.traits.unbindable = w->pods[3].now.traits.unbindable = true;
    world_run(w, SECONDS(5));
    delete_pod(w, &w->pods[2]);
    delete_pod(w, &w->pods[3]);
    world_run(w, SECONDS(5));
    assert_int_equal(count_holds(w), 2);
    /* As after a search for parked members, which counts them off there. */
    gang_find(w->scheduler, &(struct object_ref){"ml", .name = second->name})->tree.tally = 2;
    second->exists = false;
    group_changed(w, second);
    world_run(w, SECONDS(1));
    assert_int_equal(count_holds(w), 0);
}

/* No member names the claim, so its arrival changes no pod. */
static void a_tree_is_planned_as_soon_as_a_child_has_its_claim(void **state)
{
    struct world *w = *state;

    w->by_claims = true;
    add_nodes(w, 1, 8, 0);
    restart_muster(w);
    struct world_group *root = add_group_like(w, (struct world_group){.min = 1, .composite = true});

    add_child(w, root, 2);
    struct world_group *small =
        add_group_like(w, (struct world_group){.min = 1, .parent = root, .wants_claim = true});

    add_members(w, small, 1, whole_node);
    world_run(w, SECONDS(6));
    assert_int_equal(running_in(w, small), 1);
}

static void a_sibling_reports_while_an_unconfirmed_pod_expires(void **state)
{
    struct stage *t = *state;
    struct pod_info pod = stage_pod(t, 8, NULL);
    struct str node = STR("n0");
    bool allowed = false;

    stage_add_nodes(t, 1);
    stage_add_group(t, (struct group_info){.name = "root", .composite = true, .min_count = 2});
    pod.group = stage_add_group(t, (struct group_info){.parent = "root", .min_count = 1});
    const char *sibling =
        stage_add_gang(t, (struct group_info){.parent = "root"}, 1, stage_pod(t, 8, NULL));

    pod = stage_describe(t, pod);
    assert_non_null(scheduler_filter(t->s, &pod, &node, 1, &allowed));
    stage_run(t, SECONDS(10));
    gang_touch(t->s, stage_gang(t, pod.group));
    gang_touch(t->s, stage_gang(t, sibling));
    stage_gang(t, sibling)->report.due_at = t->now;
    stage_run(t, SECONDS(5));
    assert_int_equal(stage_gang(t, "root")->report.told.phase, PHASE_GATHERING);
}

static void accept_all(struct stage *t, const char *group)
{
    uint64_t call = 0;

    EACH_MEMBER (m, stage_gang(t, group)) {
        struct object_ref ref = pod_ref(m->pod);

        if (m->hold)
            scheduler_bind(t->s, ++call, &ref, m->hold->node->name);
    }
    stage_run(t, 100);
}

static void a_node_that_changes_its_domain_loses_its_hold(void **state)
{
    struct stage *t = *state;
    struct node_info moved = stage_node(t, 1);

    stage_add_nodes(t, 2);
    const char *gang = stage_add_gang(t, (struct group_info){.topology = {"rack", NULL}}, 2,
                                      stage_pod(t, 8, NULL));

    stage_run(t, 100);
    assert_int_equal(stage_held(t, gang), 2);
    moved.labels = stage_node(t, HOSTS_PER_RACK).labels;
    scheduler_put_node(t->s, &moved);
    accept_all(t, gang);
    assert_int_equal(t->bindings, 0);
    assert_int_equal(stage_held(t, gang), 0);
}

static void cycles_and_chains_come_and_go_and_harm_nobody(void **state)
{
    enum { GROUPS = 12 };
    struct stage *t = *state;
    struct rng rng = {1};

    stage_add_nodes(t, 40);
    for (int i = 0; i < GROUPS; i++)
        stage_add_gang(t, (struct group_info){.parent = arena_printf(&t->arena, "c%d", i)}, 2,
                       stage_pod(t, 8, NULL));
    for (int step = 0; step < 3000; step++) {
        char *name = arena_printf(&t->arena, "c%d", rng_between(&rng, 0, GROUPS - 1));
        char *parent = arena_printf(&t->arena, "c%d", rng_between(&rng, 0, GROUPS - 1));

        if (rng_percent(&rng, 20))
            scheduler_remove_group(t->s, &(struct object_ref){"ml", name, .uid = name});
        else
            stage_add_group(t, (struct group_info){.name = name,
                                                   .composite = true,
                                                   .parent = rng_percent(&rng, 70) ? parent : NULL,
                                                   .min_count = rng_between(&rng, 0, 2)});
        if (rng_percent(&rng, 50))
            continue;
        stage_run(t, 3);
        LIST_EACH (gang, &t->s->gangs, struct gang, in_all)
            EACH_HOLD (hold, gang)
                assert_ptr_equal(hold->group->tree.lead, gang);
    }
    const char *bystander = stage_add_gang(t, (struct group_info){0}, 16, stage_pod(t, 8, NULL));

    stage_run(t, 10);
    assert_int_equal(stage_held(t, bystander), 16);
    assert_int_equal(t->s->unstable_reviews, 0);
}

static void a_finished_commit_is_not_undone_when_the_minimum_of_a_child_rises(void **state)
{
    struct world *w = *state;
    struct world_group *root = add_group_like(w, (struct world_group){.min = 2, .composite = true});

    add_nodes(w, 3, 8, 0);
    struct world_group *first = add_child(w, root, 1), *second = add_child(w, root, 2);

    world_run(w, SECONDS(5));
    kill_muster(w);
    /* As if Muster had died before it could retire this witness. */
    w->pods[0].now.commit.broken = true;
    first->min = 2;
    group_changed(w, first);
    start_muster(w);
    world_run(w, SECONDS(300));
    assert_int_equal(running_in(w, first) + running_in(w, second), 3);
    assert_false(w->pods[0].now.commit.broken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_child_that_a_commit_leaves_behind_is_undone),
        WORLD_TEST(a_finished_commit_is_not_undone_for_a_later_loss_in_a_short_tree),
        WORLD_TEST(a_child_that_leaves_its_tree_leaves_no_hold_behind),
        WORLD_TEST(a_tree_is_planned_as_soon_as_a_child_has_its_claim),
        STAGE_TEST(a_node_that_changes_its_domain_loses_its_hold),
        STAGE_TEST(cycles_and_chains_come_and_go_and_harm_nobody),
        STAGE_TEST(a_sibling_reports_while_an_unconfirmed_pod_expires),
        WORLD_TEST(a_finished_commit_is_not_undone_when_the_minimum_of_a_child_rises),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
