/* round: one choice of victims for a preemptor, and the holds on the room that they will leave. */
#pragma once

#include "scheduler/gang/ledger.h"

/* A hold of the latest round that is still being cleared, or NULL. */
struct hold *round_first_hold(const struct gang *gang);
void round_let_go(struct scheduler *s, struct gang *gang);
void round_forget_victims(struct scheduler *s, struct gang *gang);
/* Delays the next search, the longer the more have come to nothing, and the more `work` the last
 * one was. */
void round_put_off(struct scheduler *s, struct preemption *p, uint64_t work);
