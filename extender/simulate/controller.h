/* controller: the replay's jobs. A job works only while all its pods are bound. If one is evicted
 * it is replaced, the others stay unless they are evicted too, and the work starts over. */
#pragma once

#include "extender/simulate/state.h"

/* `spec` and `result` are set, and the rest is zero. */
void controller_submit(struct replay *r, struct replay_job *job);
/* Gives jobs the pods that they lack, as far as the policy allows. */
void controller_create_pods(struct replay *r);
void controller_pod_bound(struct replay *r, const struct replay_pod *pod);
void controller_pod_evicted(struct replay *r, const struct replay_pod *pod);
/* Ends the jobs whose work is done. */
void controller_end_jobs(struct replay *r);
/* When the next one is, or TIME_NEVER. */
int64_t controller_next_end(struct replay *r);
