/* Backfill and reserved room where kube-scheduler's timing matters. The rest is in
 * ../reservation_test.c. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

/* The seed decides whether the watch shows the allocation before the bind call comes. */
static void a_lone_pod_that_borrows_devices_gets_its_record(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct world *w = world_new(seed);

        w->by_claims = true;
        w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
        add_nodes(w, 2, 8, 16);
        restart_muster(w);
        add_pod(w, NULL, (struct traits){.gpu = 8, .runtime = 300}, NOWHERE);
        world_run(w, SECONDS(2));
        add_gang(w, 2, (struct traits){.gpu = 8});
        world_run(w, SECONDS(2));
        const struct world_pod *pod =
            add_pod(w, NULL, (struct traits){.gpu = 2, .runtime = 10}, NOWHERE);

        world_run(w, SECONDS(2));
        assert_true(is_running(&pod->now));
        assert_int_not_equal(pod->now.backfill.until, 0);
        world_free(w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_pod_that_borrows_devices_gets_its_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
