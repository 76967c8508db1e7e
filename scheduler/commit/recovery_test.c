/* What a restart makes of a commit whose witness still says that it is broken. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_an_incomplete_commit_is_undone)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
