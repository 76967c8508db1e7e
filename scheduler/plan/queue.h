/* queue: the order in which free room is offered to gangs that want it. A gang that does not fit
 * blocks nobody, until it has waited long enough to reserve room. */
#pragma once

#include "scheduler/gang/gang.h"

void queue_update(struct scheduler *s, struct gang *gang, bool wants_room);
/* Gives an attempt to each gang that may now fit, until `*budget` is spent or a plan has changed
 * some other gang's census. */
void queue_offer_room(struct scheduler *s, int64_t *budget);
/* When the queue next has work: now, later or TIME_NEVER. */
int64_t queue_due(const struct scheduler *s);
