/* runtime: how long pods have said that they will run. Times are in seconds, and 0 is unknown. */
#pragma once

#include "scheduler/gang/gang.h"

/* Call whenever the pod has been put, or bound. `info` is optional. */
void runtime_observe(struct scheduler *s, struct pod *pod, const struct pod_info *info);
/* The least that it, its group or a group above declares. */
int64_t runtime_of_pod(const struct pod *pod);
/* The longest of the pending members', if each has one. */
int64_t runtime_of_gang(const struct gang *gang);
