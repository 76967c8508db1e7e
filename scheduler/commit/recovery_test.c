/* Commits that break halfway. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"
#include "scheduler/testing/world.h"

enum { COMMIT = 7, SIZE = 4 };

static void add_landed(struct stage *t, struct group_info group, int count, bool has_witness)
{
    struct pod_info pod = stage_pod(t, 1, NULL);

    pod.group = stage_add_group(t, group);
    pod.node = stage_host(t, 0);
    for (int i = 0; i < count; i++) {
        pod.commit = (struct commit_record){COMMIT, COMMIT, SIZE, .broken = has_witness && i == 0};
        stage_add_pod(t, pod);
    }
}

/* In each, a minimum has risen since the commit of four began. */
static const struct recovery_case {
    const char *name;
    bool in_tree;
    int landed;
    size_t undone;
} recovery_cases[] = {
    {"a gang whose Bindings have all landed", false, SIZE, 0},
    {"a gang that lacks one", false, SIZE - 1, SIZE - 1},
    {"a tree whose Bindings have all landed", true, SIZE, 0},
    {"a tree that lacks one", true, SIZE - 1, SIZE - 1},
};

static void only_an_incomplete_commit_is_undone(void **state)
{
    for (const struct recovery_case *c = recovery_cases;
         c < recovery_cases + COUNT_OF(recovery_cases); c++) {
        stage_set_up(state);
        struct stage *t = *state;

        stage_add_nodes(t, 1);
        if (c->in_tree) {
            stage_add_group(t,
                            (struct group_info){.name = "root", .composite = true, .min_count = 2});
            add_landed(t, (struct group_info){.parent = "root", .min_count = 2}, 2, true);
            add_landed(t, (struct group_info){.parent = "root", .min_count = 5}, c->landed - 2,
                       false);
        } else {
            add_landed(t, (struct group_info){.min_count = 5}, c->landed, true);
        }
        stage_run(t, 2 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
        if (t->evicted.len != c->undone)
            fail_msg("%s: %zu pods are evicted", c->name, t->evicted.len);
        stage_tear_down(state);
    }
}

static void a_member_that_has_ended_does_not_make_its_commit_incomplete(void **state)
{
    for (enum pod_phase phase = POD_SUCCEEDED; phase <= POD_FAILED; phase++) {
        stage_set_up(state);
        struct stage *t = *state;
        struct group_info group = {.name = "job", .min_count = SIZE + 1};
        struct pod_info ended = stage_pod(t, 1, NULL);

        stage_add_nodes(t, 1);
        add_landed(t, group, SIZE - 1, true);
        ended.group = group.name;
        ended.node = stage_host(t, 0);
        ended.phase = phase;
        ended.commit = (struct commit_record){.id = COMMIT, .run = COMMIT, .size = SIZE};
        stage_add_pod(t, ended);
        stage_run(t, 2 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
        assert_int_equal(t->evicted.len, 0);
        stage_tear_down(state);
    }
}

/* The commit began with two children, and a third completed it. The tree has since lost a fourth.
 */
static void only_the_children_that_were_passed_over_are_undone(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, 1);
    stage_add_group(t, (struct group_info){.name = "root", .composite = true, .min_count = 2});
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE}, 1, true);
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE}, 1, false);
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE - 2}, SIZE - 2, true);
    stage_run(t, 3 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
    assert_int_equal(t->evicted.len, 2);
}

static void a_branch_that_was_passed_over_is_undone_whole(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, 1);
    stage_add_group(t, (struct group_info){.name = "root", .composite = true, .min_count = 1});
    stage_add_group(t, (struct group_info){
                           .name = "branch", .parent = "root", .composite = true, .min_count = 2});
    add_landed(t, (struct group_info){.parent = "branch", .min_count = SIZE}, 1, true);
    add_landed(t, (struct group_info){.parent = "branch", .min_count = 1}, 1, false);
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE - 2}, SIZE - 2, false);
    stage_run(t, 3 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
    assert_int_equal(t->evicted.len, 2);
}

static void so_is_one_that_has_only_a_witness_to_show_for_it(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, 1);
    stage_add_group(t, (struct group_info){.name = "root", .composite = true, .min_count = 2});
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE}, 1, true);
    stage_add_group(t, (struct group_info){
                           .name = "branch", .parent = "root", .composite = true, .min_count = 2});
    add_landed(t, (struct group_info){.parent = "branch", .min_count = 1}, 1, true);
    add_landed(t, (struct group_info){.parent = "root", .min_count = SIZE - 2}, SIZE - 2, false);
    stage_run(t, 3 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
    assert_int_equal(t->evicted.len, 2);
}

static void a_late_binding_completes_a_recovered_commit_whose_member_has_failed(void **state)
{
    struct stage *t = *state;
    struct group_info group = {.name = "job", .min_count = SIZE};
    struct pod_info pod = stage_pod(t, 1, NULL);

    stage_add_nodes(t, 1);
    add_landed(t, group, SIZE - 2, true);
    pod.group = group.name;
    pod.node = stage_host(t, 0);
    pod.commit = (struct commit_record){.id = COMMIT, .run = COMMIT, .size = SIZE};
    pod.phase = POD_FAILED;
    stage_add_pod(t, pod);
    stage_run(t, SECONDS(1));
    pod.phase = POD_ACTIVE;
    stage_add_pod(t, pod);
    stage_run(t, 2 * (int64_t)DEFAULT_COMMIT_TIMEOUT_MS);
    assert_int_equal(t->evicted.len, 0);
}

static void an_open_commit_keeps_no_room_that_has_become_useless(void **state)
{
    struct world *w = *state;

    add_nodes(w, 2, 8, 0);
    add_gang(w, 2, (struct traits){.gpu = 8});
    while (w->bindings < 2)
        world_step(w, w->now + 1);
    struct api_request *lost = &w->requests.items[w->requests.len - 1];
    struct world_pod *pod = lost->pod;

    assert_int_equal(lost->kind, ACTION_BIND);
    lost->served = true;
    lost->result = WRITE_UNSURE;
    w->nodes[lost->node].cordoned = true;
    node_changed(w, lost->node);
    world_run(w, 50);
    assert_int_equal(count_holds(w), 1);
    delete_pod(w, pod);
    world_run(w, 50);
    assert_int_equal(count_holds(w), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_an_incomplete_commit_is_undone),
        cmocka_unit_test(a_member_that_has_ended_does_not_make_its_commit_incomplete),
        STAGE_TEST(only_the_children_that_were_passed_over_are_undone),
        STAGE_TEST(a_branch_that_was_passed_over_is_undone_whole),
        STAGE_TEST(so_is_one_that_has_only_a_witness_to_show_for_it),
        STAGE_TEST(a_late_binding_completes_a_recovered_commit_whose_member_has_failed),
        WORLD_TEST(an_open_commit_keeps_no_room_that_has_become_useless),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
