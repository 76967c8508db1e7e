/* Backfill and reserved room where kube-scheduler's timing matters. The rest is in loans_test.c. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

static void lend_a_node(struct world *w)
{
    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 2, 8, 16);
    restart_muster(w);
    add_pod(w, NULL, (struct traits){.gpu = 8, .runtime = 300}, NOWHERE);
    world_run(w, SECONDS(2));
    add_gang(w, 2, (struct traits){.gpu = 8});
    world_run(w, SECONDS(2));
}

/* The seed decides whether the watch shows the allocation before the bind call comes. */
static void a_lone_pod_that_borrows_devices_gets_its_record(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct world *w = world_new(seed);

        w->by_claims = true;
        lend_a_node(w);
        const struct world_pod *pod =
            add_pod(w, NULL, (struct traits){.gpu = 2, .runtime = 10}, NOWHERE);

        world_run(w, SECONDS(2));
        assert_true(is_running(&pod->now));
        assert_int_not_equal(pod->now.backfill.until, 0);
        world_free(w);
    }
}

/* A borrower's commit is open when a member fails. Returns that member's replacement. */
static const struct world_pod *replace_a_borrower(struct world *w, int runtime)
{
    static const struct traits brief = {.gpu = 2, .runtime = 60};

    lend_a_node(w);
    struct world_group *borrower = add_group(w, 3, DISRUPTION_SINGLE, false);
    struct world_pod *first = add_pod(w, borrower, brief, NOWHERE);
    struct world_pod *refused = add_pod(w, borrower, brief, NOWHERE);

    add_pod(w, borrower, brief, NOWHERE);
    refused->now.traits.unbindable = true;
    world_run(w, SECONDS(2));
    assert_int_not_equal(first->now.backfill.until, 0);
    end_pod(w, first, POD_FAILED);
    const struct world_pod *replacement =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = runtime}, NOWHERE);

    refused->now.traits.unbindable = false;
    world_run(w, SECONDS(10));
    return replacement;
}

static void a_commit_that_began_as_backfill_ends_as_backfill(void **state)
{
    struct world *w = *state;
    const struct world_group *borrower = replace_a_borrower(w, 60)->now.group;

    assert_int_equal(running_in(w, borrower), 3);
    EACH_POD (pod, w)
        assert_int_equal(pod->now.backfill.until != 0, pod->now.group == borrower);
}

static void a_replacement_with_no_run_time_borrows_nothing(void **state)
{
    assert_true(is_pending(&replace_a_borrower(*state, 0)->now));
}

static void nor_does_one_that_would_run_longer(void **state)
{
    assert_true(is_pending(&replace_a_borrower(*state, 86400)->now));
}

static void nor_does_one_that_finds_the_room_of_its_predecessor_held(void **state)
{
    struct world *w = *state;

    lend_a_node(w);
    struct world_group *borrower = add_group(w, 2, DISRUPTION_SINGLE, false);
    const struct world_pod *first =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = 60}, NOWHERE);
    struct world_pod *refused =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = 60, .unbindable = true}, NOWHERE);

    world_run(w, SECONDS(2));
    assert_int_not_equal(first->now.backfill.until, 0);
    delete_pod(w, refused);
    world_run(w, SECONDS(1));
    assert_int_equal(count_holds(w), 1 + 2); /* the spare, and the bookings */
    const struct world_pod *replacement = add_pod(w, borrower, (struct traits){.gpu = 2}, NOWHERE);

    world_run(w, SECONDS(10));
    assert_true(is_pending(&replacement->now));
}

static void an_identical_replacement_finishes_a_backfilled_commit(void **state)
{
    struct world *w = *state;

    w->config.reservations = (struct reservation_config){0, SECONDS(600), 1};
    add_nodes(w, 2, 8, 0);
    add_nodes(w, 1, 0, 16);
    restart_muster(w);
    add_pod(w, NULL, (struct traits){.gpu = 8, .runtime = 300}, NOWHERE);
    world_run(w, SECONDS(2));
    add_gang(w, 2, (struct traits){.gpu = 8});
    world_run(w, SECONDS(2));
    const struct traits worker = {.gpu = 2, .runtime = 60};
    struct world_group *group = add_group(w, 3, DISRUPTION_ALL, false);
    struct world_pod *a = add_pod(w, group, worker, NOWHERE);

    add_pod(w, group, worker, NOWHERE);
    struct world_pod *leader =
        add_pod(w, group, (struct traits){.cpu = 1, .runtime = 70, .unbindable = true}, NOWHERE);

    world_run(w, SECONDS(2));
    assert_true(is_running(&a->now) && a->now.backfill.until);
    end_pod(w, a, POD_FAILED);
    add_pod(w, group, worker, NOWHERE);
    world_run(w, SECONDS(1));
    leader->now.traits.unbindable = false;
    world_run(w, SECONDS(150));
    assert_int_equal(w->notices[NOTICE_COMMIT_UNDONE], 0);
    assert_int_equal(running_in(w, group), 3);
}

static void a_backfilled_commit_with_mixed_run_times_is_finished_after_a_restart(void **state)
{
    struct world *w = *state;

    lend_a_node(w);
    struct world_group *borrower = add_group(w, 2, DISRUPTION_ALL, false);
    const struct world_pod *first =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = 60}, NOWHERE);
    struct world_pod *refused =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = 70, .unbindable = true}, NOWHERE);

    world_run(w, SECONDS(2));
    assert_int_not_equal(first->now.backfill.until, 0);
    delete_pod(w, refused);
    restart_muster(w);
    world_run(w, SECONDS(2));
    const struct world_pod *replacement =
        add_pod(w, borrower, (struct traits){.gpu = 2, .runtime = 70}, NOWHERE);

    world_run(w, SECONDS(10));
    assert_int_not_equal(replacement->now.backfill.until, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_pod_that_borrows_devices_gets_its_record),
        WORLD_TEST(a_commit_that_began_as_backfill_ends_as_backfill),
        WORLD_TEST(a_replacement_with_no_run_time_borrows_nothing),
        WORLD_TEST(nor_does_one_that_would_run_longer),
        WORLD_TEST(nor_does_one_that_finds_the_room_of_its_predecessor_held),
        WORLD_TEST(an_identical_replacement_finishes_a_backfilled_commit),
        WORLD_TEST(a_backfilled_commit_with_mixed_run_times_is_finished_after_a_restart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
