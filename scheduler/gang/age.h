/* age: a gang is as old as its oldest pending member. One that is preempted keeps the age that it
 * had, though its pods are made anew. */
#pragma once

#include "scheduler/gang/gang.h"

/* In Unix seconds. */
int64_t age_queued_at(const struct gang *gang);
/* Call when a member that ran is being deleted. */
void age_observe(struct scheduler *s, struct member *m);
/* Takes over what an earlier process stored. */
void age_adopt(const struct scheduler *s, struct gang *gang, const struct group_info *stored);
void age_review(struct scheduler *s, struct gang *gang);
