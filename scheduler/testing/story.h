/* story: the random work and the random faults of the simulation. */
#pragma once

#include "scheduler/testing/world.h"

/* See story_work.c. */
struct traits random_traits(struct world *w);
/* `parent` is optional. */
void submit_gang(struct world *w, struct world_group *parent, struct traits traits);
void submit_tree(struct world *w, struct world_group *parent, struct traits traits);
void finish_group(struct world *w, const struct world_group *group);

/* See story_faults.c. */
void disturb_pod(struct world *w, struct world_pod *pod);
/* One that runs, in the tree that the request is about. */
void fail_a_member_beside(struct world *w, const struct api_request *request);
void disturb_group(struct world *w, struct world_group *group);
void disturb_node(struct world *w, int node);
void cause_fault(struct world *w);
void end_faults(struct world *w);
