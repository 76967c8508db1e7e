/* Marks and deletions that are no longer wanted by the time their turn comes. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

enum { SIZE = 4 };

static bool is_in_line(const struct world *w, enum action_kind kind)
{
    VEC_EACH (request, &w->requests)
        if (request->kind == kind && !request->served)
            return true;
    return false;
}

static void run_until_in_line(struct world *w, enum action_kind kind)
{
    for (int64_t limit = w->now + SECONDS(60); !is_in_line(w, kind); world_step(w, limit)) {
        assert_true(w->now < limit);
        /* If the watch showed the marks before their answers, the deletions would go singly. */
        w->stalled[KIND_POD] |= is_in_line(w, ACTION_MARK);
    }
    w->stalled[KIND_POD] = false;
}

/* Preempts a whole group, and stops the API server when actions of that kind have been issued. */
static struct world_group *begin_eviction(struct world *w, enum disruption_mode mode,
                                          enum action_kind kind)
{
    struct world_group *victim = add_group(w, 1, mode, false);

    w->with.eviction_line = true;
    add_nodes(w, 1, 2 * SIZE, 0);
    for (int i = 0; i < SIZE; i++)
        add_pod(w, victim, (struct traits){.gpu = 2}, 0);
    world_run(w, SECONDS(2));
    add_pod(w, NULL, (struct traits){.gpu = 2 * SIZE, .priority = 10}, NOWHERE);
    run_until_in_line(w, kind);
    w->api_hangs_until = w->now + SECONDS(5);
    return victim;
}

static void assert_spared(struct world *w, const struct world_group *victim)
{
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, victim), SIZE);
    EACH_POD (pod, w)
        assert_false(pod->now.disrupted || pod->now.mark.id);
}

static void a_pause_spares_single_pods_with_no_write(void **state)
{
    struct world *w = *state;
    struct world_group *victim = begin_eviction(w, DISRUPTION_SINGLE, ACTION_EVICT);

    set_eviction_mode(w, EVICTIONS_PAUSED);
    assert_spared(w, victim);
    assert_int_equal(w->coverage.results[ACTION_MARK][WRITE_DONE], 0);
}

static void a_pause_spares_a_group_the_marks(void **state)
{
    struct world *w = *state;
    struct world_group *victim = begin_eviction(w, DISRUPTION_ALL, ACTION_MARK);

    set_eviction_mode(w, EVICTIONS_PAUSED);
    assert_spared(w, victim);
    assert_int_equal(w->coverage.results[ACTION_MARK][WRITE_DONE], 0);
}

static void a_marked_group_is_spared_if_its_preemptor_is_deleted(void **state)
{
    struct world *w = *state;
    struct world_group *victim = begin_eviction(w, DISRUPTION_ALL, ACTION_DELETE);

    delete_pod(w, &w->pods[SIZE]);
    assert_spared(w, victim);
}

static void deletions_wait_for_contact(void **state)
{
    struct world *w = *state;
    struct world_group *victim = begin_eviction(w, DISRUPTION_SINGLE, ACTION_EVICT);

    set_contact(w, false);
    assert_spared(w, victim);
    set_contact(w, true);
    world_run(w, SECONDS(120));
    assert_int_equal(running_in(w, victim), 0);
}

/* The first deletion lands, and neither its answer nor the watch has told Muster. */
static struct world_group *cut_group(struct world *w, enum write_result answer)
{
    struct world_group *victim = begin_eviction(w, DISRUPTION_ALL, ACTION_DELETE);

    w->stalled[KIND_POD] = true;
    VEC_EACH (request, &w->requests) {
        if (request->kind == ACTION_DELETE && w->evictions == 0 && leave_line(w, request)) {
            serve_request(w, request);
            request->result = answer;
        }
    }
    return victim;
}

static void a_pause_does_not_leave_a_group_half_evicted(void **state)
{
    struct world *w = *state;
    struct world_group *victim = cut_group(w, WRITE_UNSURE);

    set_eviction_mode(w, EVICTIONS_PAUSED);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_dry_run_puts_off_the_rest_of_a_group(void **state)
{
    struct world *w = *state;
    struct world_group *victim = cut_group(w, WRITE_DONE);

    set_eviction_mode(w, EVICTIONS_DRY_RUN);
    world_run(w, SECONDS(600));
    assert_int_equal(running_in(w, victim), SIZE - 1);
    set_eviction_mode(w, EVICTIONS_PAUSED);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_clean_stop_still_finishes_a_group(void **state)
{
    struct world *w = *state;
    struct world_group *victim = cut_group(w, WRITE_UNSURE);

    scheduler_wind_down(enter_muster(w));
    w->active = false;
    world_run(w, SECONDS(10));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_retry_that_is_never_sent_does_not_hide_the_first_deletion(void **state)
{
    struct world *w = *state;
    struct world_group *victim = cut_group(w, WRITE_UNSURE);

    VEC_EACH (request, &w->requests) {
        if (request->served && request->kind == ACTION_DELETE) {
            scheduler_write_done(enter_muster(w), ACTION_DELETE, request->pod->now.name,
                                 WRITE_UNSURE, NULL);
            *request = w->requests.items[--w->requests.len];
            break;
        }
    }
    world_run(w, SECONDS(3));
    set_eviction_mode(w, EVICTIONS_DRY_RUN);
    world_run(w, SECONDS(3));
    assert_int_equal(w->coverage.sights[SAW_EVICTION_WITHDRAWN], SIZE);
    w->stalled[KIND_POD] = false;
    world_run(w, SECONDS(1));
    set_eviction_mode(w, EVICTIONS_PAUSED);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), 0);
}

/* Muster died between the marks and the deletions, and the next is about to take the marks back. */
static struct world_group *leave_stale_marks(struct world *w)
{
    struct world_group *victim = begin_eviction(w, DISRUPTION_ALL, ACTION_DELETE);

    w->requests.len = 0;
    w->api_hangs_until = 0;
    set_eviction_mode(w, EVICTIONS_PAUSED);
    restart_muster(w);
    run_until_in_line(w, ACTION_MARK);
    w->api_hangs_until = w->now + SECONDS(5);
    return victim;
}

static void a_late_deletion_among_stale_marks_is_a_half_eviction(void **state)
{
    struct world *w = *state;
    struct world_group *victim = leave_stale_marks(w);

    delete_pod(w, &w->pods[0]);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), 0);
}

static void a_failure_while_stale_marks_are_taken_back_is_no_half_eviction(void **state)
{
    struct world *w = *state;
    struct world_group *victim = leave_stale_marks(w);

    VEC_EACH (request, &w->requests)
        if (request->kind == ACTION_MARK && request->pod == &w->pods[0])
            serve_request(w, request);
    end_pod(w, &w->pods[0], POD_FAILED);
    world_run(w, SECONDS(60));
    assert_int_equal(running_in(w, victim), SIZE - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_pause_spares_single_pods_with_no_write),
        WORLD_TEST(a_pause_spares_a_group_the_marks),
        WORLD_TEST(a_marked_group_is_spared_if_its_preemptor_is_deleted),
        WORLD_TEST(deletions_wait_for_contact),
        WORLD_TEST(a_pause_does_not_leave_a_group_half_evicted),
        WORLD_TEST(a_dry_run_puts_off_the_rest_of_a_group),
        WORLD_TEST(a_clean_stop_still_finishes_a_group),
        WORLD_TEST(a_retry_that_is_never_sent_does_not_hide_the_first_deletion),
        WORLD_TEST(a_late_deletion_among_stale_marks_is_a_half_eviction),
        WORLD_TEST(a_failure_while_stale_marks_are_taken_back_is_no_half_eviction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
