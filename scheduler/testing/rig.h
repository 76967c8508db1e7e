/* rig: devices and claims in few words, for tests on a stage. All are of one driver and class. */
#pragma once

#include "scheduler/testing/stage.h"

#define RIG_DRIVER "gpu.example.com"
#define RIG_LARGE "device.attributes['" RIG_DRIVER "'].gb >= 80"

/* Devices are served, and the class exists. */
int rig_set_up(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, stage_tear_down)

/* For the caller to change and put: a complete pool named like the node, with a device "d<index>"
 * for each character of `sizes`. Its attribute gb is 80 for an 'L' and 40 for an 's'. */
struct slice_info rig_slice(struct stage *t, size_t node, const char *sizes);
/* Adds a node for each string, with such a slice. The list ends with NULL. */
void rig_add_nodes(struct stage *t, const char *const *sizes);
#define RIG_NODES(t, ...) rig_add_nodes(t, (const char *const[]){__VA_ARGS__, NULL})

/* One request, "gpu". `selector` is optional. */
struct claim_spec rig_spec(struct stage *t, int count, const char *selector);
/* For the caller to change and put. With no name, it gets a new one. */
struct device_claim_info rig_claim(struct stage *t, const char *name, struct claim_spec spec);
/* Allocates the devices `first` to `first + count - 1` of the pool. `node` is optional. */
void rig_allocate(struct stage *t, struct device_claim_info *claim, const char *pool,
                  const char *node, int first, int count);
void rig_reserve(struct stage *t, struct device_claim_info *claim, const struct pod *pod);
/* Adds `like` as a pod that names the claim. */
struct pod *rig_add_pod(struct stage *t, struct pod_info like, const char *claim);
/* A gang of pending pods, each with a claim of its own. */
const char *rig_add_gang(struct stage *t, int size, int priority, struct claim_spec spec);
/* A running pod with devices of its node. Returns its claim. */
struct device_claim_info rig_add_runner(struct stage *t, struct pod_info like, size_t node,
                                        int first, int count);
/* What the group's status would say. */
const char *rig_status(struct stage *t, const char *name);
void rig_assert_says(struct stage *t, const char *name, const char *words);
