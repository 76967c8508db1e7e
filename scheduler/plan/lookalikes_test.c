#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"

enum { NODES = 4, SOON_MS = 3000 };

static void fill(struct stage *t, struct pod *pods[NODES], int64_t runtime)
{
    stage_add_nodes(t, NODES);
    for (size_t i = 0; i < NODES; i++) {
        struct pod_info pod = stage_pod(t, 8, NULL);

        pod.node = stage_host(t, i);
        pod.max_runtime_seconds = runtime;
        pods[i] = stage_add_pod(t, pod);
    }
}

static const char *add_gang(struct stage *t, int size, struct pod_info pod)
{
    const char *name = stage_add_gang(t, (struct group_info){0}, size, pod);

    stage_run(t, 1);
    return name;
}

static void end(struct stage *t, const struct pod *pod)
{
    scheduler_remove_pod(t->s, pod->uid);
    stage_run(t, 1);
}

static size_t count_contenders(const struct stage *t)
{
    size_t count = 0;

    LIST_EACH (gang, &t->s->queue.contenders, struct gang, contending)
        count++;
    return count;
}

static void a_backlog_contends_once_for_each_likeness_and_keeps_its_order(void **state)
{
    struct stage *t = *state;
    struct pod *pods[NODES];
    const char *gangs[100];

    fill(t, pods, 0);
    for (size_t i = 0; i < COUNT_OF(gangs); i++)
        gangs[i] = add_gang(t, 1, stage_pod(t, i % 2 ? 4 : 2, NULL));
    assert_int_equal(count_contenders(t), 2);

    /* 2 + 4 + 2 GPUs; the 4 that come next do not fit. */
    end(t, pods[0]);
    for (size_t i = 0; i < COUNT_OF(gangs); i++)
        assert_int_equal(stage_held(t, gangs[i]), i < 3);
    assert_int_equal(count_contenders(t), 2);
}

static void a_follower_outlives_its_leader(void **state)
{
    struct stage *t = *state;
    struct pod *pods[NODES];

    fill(t, pods, 0);
    const char *leader = add_gang(t, 1, stage_pod(t, 8, NULL));
    const char *follower = add_gang(t, 1, stage_pod(t, 8, NULL));

    end(t, stage_gang(t, leader)->census.eldest->pod);
    end(t, pods[0]);
    assert_int_equal(stage_held(t, follower), 1);
}

static void a_follower_is_told_how_many_fit_now(void **state)
{
    struct stage *t = *state;
    struct pod *pods[NODES];

    fill(t, pods, 0);
    add_gang(t, 3, stage_pod(t, 8, NULL));
    const struct gang *follower = stage_gang(t, add_gang(t, 3, stage_pod(t, 8, NULL)));

    stage_run(t, SOON_MS);
    end(t, pods[0]);
    stage_run(t, SOON_MS);
    assert_non_null(follower->wait.leader);
    assert_string_equal(follower->report.told.message, "1 of 3 fit: nvidia.com/gpu is short");
}

static void a_gang_that_is_repelled_speaks_for_no_other(void **state)
{
    struct stage *t = *state;
    struct pod *pods[NODES];
    struct pod_info guard = stage_pod(t, 0, NULL);

    fill(t, pods, 0);
    const char *repelled = add_gang(t, 1, stage_pod(t, 8, "noisy"));
    const char *other = add_gang(t, 1, stage_pod(t, 8, "quiet"));

    assert_non_null(stage_gang(t, other)->wait.leader);
    guard.node = stage_host(t, 0);
    guard.shape.anti_affinity = stage_term(t, "noisy", "host");
    guard.shape.n_anti_affinity = 1;
    stage_add_pod(t, guard);
    end(t, pods[0]);
    assert_int_equal(stage_held(t, repelled), 0);
    assert_int_equal(stage_held(t, other), 1);
}

static void shorter_work_backfills_behind_longer(void **state)
{
    struct stage *t = *state;
    struct pod *pods[NODES];
    struct pod_info pod = stage_pod(t, 8, NULL);

    t->s->config.reservations = (struct reservation_config){0, DEFAULT_RESERVATION_TIMEOUT_MS, 1};
    fill(t, pods, 1000);
    add_gang(t, NODES, pod);
    const char *endless = add_gang(t, 1, pod);

    pod.max_runtime_seconds = 2000;
    const char *slow = add_gang(t, 1, pod);

    pod.max_runtime_seconds = 500;
    const char *quick = add_gang(t, 1, pod);

    end(t, pods[0]);
    assert_int_equal(stage_held(t, endless) + stage_held(t, slow), 0);
    assert_int_equal(stage_held(t, quick), 1);
}

static void a_gang_with_a_gate_to_lift_follows_nobody(void **state)
{
    struct stage *t = *state;
    struct pod_info pod = stage_pod(t, 9, NULL);

    stage_add_nodes(t, NODES);
    add_gang(t, 2, pod);
    pod.group = stage_add_group(t, (struct group_info){.min_count = 2});
    stage_add_pod(t, pod);
    pod.behind_gate = true;
    const struct pod *gated = stage_add_pod(t, pod);

    stage_run(t, SOON_MS);
    assert_false(gated->member->behind_gate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_backlog_contends_once_for_each_likeness_and_keeps_its_order),
        STAGE_TEST(a_follower_outlives_its_leader),
        STAGE_TEST(a_follower_is_told_how_many_fit_now),
        STAGE_TEST(a_gang_that_is_repelled_speaks_for_no_other),
        STAGE_TEST(shorter_work_backfills_behind_longer),
        STAGE_TEST(a_gang_with_a_gate_to_lift_follows_nobody),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
