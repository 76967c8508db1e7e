/* Plans for pods that need a volume which exists on one node. */
#include "pkg/base/testing/test.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/testing/world.h"

static const struct traits local = {.gpu = 1, .priority = 10, .disk = DISK_LOCAL};

static void add_nodes_with_volumes(struct world *w, int count)
{
    w->with.disks = true;
    add_nodes(w, count, 8, 16);
    for (int node = 0; node < count; node++)
        w->nodes[node].has_disk = true;
    restart_muster(w);
}

/* No call comes for a pod that only devices keep from another node. */
static void a_gang_that_loses_its_volume_to_another_may_still_preempt(void **state)
{
    struct world *w = *state;

    w->by_claims = true;
    add_nodes_with_volumes(w, 2);
    add_pod(w, NULL, (struct traits){.gpu = 8}, 1);
    world_run(w, SECONDS(1));
    const struct world_group *first = add_gang(w, 1, local);

    w->stalled[WATCH_OF_VOLUMES] = true;
    world_run(w, SECONDS(5));
    assert_int_equal(running_in(w, first), 1);
    const struct world_group *second = add_gang(w, 1, local);

    world_run(w, SECONDS(1));
    assert_int_equal(count_holds(w), 1);
    w->stalled[WATCH_OF_VOLUMES] = false;
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, second), 1);
}

static void a_replacement_is_not_tied_to_the_volume_of_its_predecessor(void **state)
{
    struct world *w = *state;

    add_nodes_with_volumes(w, 3);
    struct world_group *group = add_gang(w, 2, local);
    struct world_pod *refused = &w->pods[1];

    refused->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    delete_pod(w, refused);
    /* It lingers, and keeps its volume. */
    refused->gone_at = w->now + SECONDS(60);
    world_run(w, SECONDS(1));
    w->kube_scheduler_down = true;
    const char *name = add_pod(w, group, local, NOWHERE)->now.name;

    world_run(w, SECONDS(1));
    const struct pod *replacement = cluster_find_pod(&w->scheduler->cluster, name);

    assert_ptr_equal(replacement->member->hold->shape, replacement->shape);
    w->kube_scheduler_down = false;
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, group), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_gang_that_loses_its_volume_to_another_may_still_preempt),
        WORLD_TEST(a_replacement_is_not_tied_to_the_volume_of_its_predecessor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
