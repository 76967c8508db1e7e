/* release: evicts what is left of a broken gang that was not repaired in time, after a fresh read
 * of its group. repair.h decides that it is broken. */
#pragma once

#include "scheduler/gang/gang.h"

/* How long the gang has for a repair. */
int64_t release_timeout_ms(const struct scheduler *s, const struct gang *gang);
/* Nothing is released until the cluster shows the loss. */
void release_advance(struct scheduler *s, struct gang *gang, bool loss_is_recorded);
