/* reserving: a stage of four nodes with reservations on, and jobs whose times are in seconds. */
#pragma once

#include "pkg/base/testing/test.h"
#include "scheduler/testing/rig.h"

enum { SECOND = 1000, THRESHOLD = 60, TIMEOUT = 600, URGENT = 100 };

#define RESERVING_TEST(test)                                                                       \
    cmocka_unit_test_setup_teardown(test, reserving_set_up, stage_tear_down)

static inline int reserving_set_up(void **state)
{
    stage_set_up(state);
    struct stage *t = *state;

    t->s->config.reservations =
        (struct reservation_config){THRESHOLD * SECOND, TIMEOUT * SECOND, 2};
    stage_add_nodes(t, 4);
    return 0;
}

static inline int64_t now(const struct stage *t)
{
    return t->now / SECOND;
}

static inline void run(struct stage *t, int64_t seconds)
{
    stage_run(t, seconds * SECOND);
}

static inline struct pod_info job(struct stage *t, int gpu, int64_t runtime)
{
    struct pod_info pod = stage_pod(t, gpu, NULL);

    pod.created_at = now(t);
    pod.max_runtime_seconds = runtime;
    return pod;
}

static inline struct pod *start_on(struct stage *t, size_t host, struct pod_info pod)
{
    pod.node = stage_host(t, host);
    pod.started_at = now(t);
    return stage_add_pod(t, pod);
}

/* Node i ends after (i + 1) * `step` seconds, or with 0 does not say. */
static inline void fill(struct stage *t, struct pod *pods[4], int64_t step)
{
    for (size_t i = 0; i < 4; i++)
        pods[i] = start_on(t, i, job(t, 8, step * (int64_t)(i + 1)));
}

static inline void end(struct stage *t, const struct pod *pod)
{
    scheduler_remove_pod(t->s, pod->uid);
    run(t, 1);
}

static inline const char *add_gang(struct stage *t, int size, struct pod_info pod)
{
    return stage_add_gang(t, (struct group_info){.shows_prospects = true}, size, pod);
}

static inline const char *add_old_gang(struct stage *t, int size, struct pod_info pod)
{
    pod.created_at -= THRESHOLD;
    const char *group = add_gang(t, size, pod);

    run(t, 1);
    return group;
}

/* Such as "n0 n1". */
static inline const char *booked(struct stage *t, const char *group)
{
    const char *names = "";

    VEC_EACH (booking, &stage_gang(t, group)->reservation.bookings)
        names = arena_printf(&t->arena, "%s%s%s", names, *names ? " " : "", booking->node->name);
    return names;
}

static inline void assert_says(struct stage *t, const char *group, const char *words)
{
    run(t, 1);
    rig_assert_says(t, group, words);
}

/* As kube-scheduler would with a lone pod. NULL if it is refused. */
static inline struct pod *schedule(struct stage *t, size_t host, struct pod_info info)
{
    const char *node = stage_host(t, host);
    struct str offered = str_of(node);
    bool allowed = false;

    info = stage_describe(t, info);
    info.unschedulable = false;
    scheduler_put_pod(t->s, &info);
    if (scheduler_filter(t->s, &info, &offered, 1, &allowed)) {
        scheduler_remove_pod(t->s, info.uid);
        return NULL;
    }
    scheduler_bind(t->s, t->n_pods,
                   &(struct object_ref){info.namespace, info.name, .uid = info.uid}, node);
    run(t, 1);
    return cluster_find_pod(&t->s->cluster, info.uid);
}
