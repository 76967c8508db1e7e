/* stage: the real scheduler, with objects that a test writes out itself, in any number. The API
 * server answers at once, and there is no kube-scheduler: what counts is the room that gets held.
 */
#pragma once

#include "scheduler/gang/ledger.h"

enum { HOSTS_PER_RACK = 16, ZONES = 3 };

struct stage {
    struct scheduler *s;
    struct arena arena;
    int64_t now;
    size_t n_nodes, n_pods;
    VEC(struct group_info) groups;
    VEC(struct pod *) evicted; /* and still leaving */
    size_t bindings, releases;
    double cpu_ms, longest_run_ms;
};

/* cmocka fixtures. The state is a `struct stage *`. */
int stage_set_up(void **state);
int stage_tear_down(void **state);
#define STAGE_TEST(test) cmocka_unit_test_setup_teardown(test, stage_set_up, stage_tear_down)

/* Node "n<index>" with 8 GPUs and the labels host, rack ("r0") and zone ("z0"), for the caller to
 * change and put. Racks go to the zones in turn. */
struct node_info stage_node(struct stage *t, size_t index);
void stage_add_nodes(struct stage *t, size_t count);
/* These fill in what is missing. A pending pod is one that kube-scheduler has put by. */
const char *stage_add_group(struct stage *t, struct group_info info);
struct pod_info stage_describe(struct stage *t, struct pod_info info);
struct pod *stage_add_pod(struct stage *t, struct pod_info info);
/* A group with `size` such pods as its minimum. */
const char *stage_add_gang(struct stage *t, struct group_info info, int size, struct pod_info pod);
const char *stage_host(struct stage *t, size_t index);
/* A pod with that many GPUs, and the label app if that is not NULL. */
struct pod_info stage_pod(struct stage *t, int gpu, const char *app);
const struct pod_term *stage_term(struct stage *t, const char *app, const char *topology_key);

void stage_run(struct stage *t, int64_t duration_ms);
void stage_remove_evicted(struct stage *t);
struct gang *stage_gang(struct stage *t, const char *name);
/* How many of the group's members have room held, and how many of those may use it. */
size_t stage_held(struct stage *t, const char *name);
size_t stage_usable(struct stage *t, const char *name);
