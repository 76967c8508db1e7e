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

static void a_commit_that_began_as_backfill_ends_as_backfill(void **state)
{
    static const struct traits brief = {.gpu = 2, .runtime = 60};
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 2, 8, 16);
    restart_muster(w);
    add_pod(w, NULL, (struct traits){.gpu = 8, .runtime = 300}, NOWHERE);
    world_run(w, SECONDS(2));
    add_gang(w, 2, (struct traits){.gpu = 8});
    world_run(w, SECONDS(2));
    struct world_group *borrower = add_group(w, 3, DISRUPTION_SINGLE, false);
    struct world_pod *first = add_pod(w, borrower, brief, NOWHERE);
    struct world_pod *refused = add_pod(w, borrower, brief, NOWHERE);

    add_pod(w, borrower, brief, NOWHERE);
    refused->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    assert_int_not_equal(first->now.backfill.until, 0);
    end_pod(w, first, POD_FAILED);
    const struct world_pod *replacement = add_pod(w, borrower, brief, NOWHERE);

    refused->now.traits.unbindable = false;
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, borrower), 3);
    assert_int_not_equal(refused->now.backfill.until, 0);
    assert_int_not_equal(replacement->now.backfill.until, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_pod_that_borrows_devices_gets_its_record),
        WORLD_TEST(an_open_commit_takes_reserved_room_only_for_the_members_that_it_lacks),
        WORLD_TEST(a_commit_that_began_as_backfill_ends_as_backfill),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
