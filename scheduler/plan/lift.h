/* lift: takes holds off their nodes for the length of one attempt, to see what would fit without
 * them. */
#pragma once

#include "scheduler/gang/ledger.h"
#include "scheduler/plan/request.h"

void lift_hold(struct scheduler *s, struct hold *hold);
/* Those of its own holds that a gang may rearrange. Returns how many. */
size_t lift_own(struct scheduler *s, struct gang *gang);
/* If the order of its members matters, all that are not pinned: a plan that has lost one of them
 * cannot be mended piecemeal. */
void lift_dependants(struct scheduler *s, struct gang *gang);
/* The holds of plans that must yield to `gang`. */
size_t lift_lower(struct scheduler *s, const struct gang *gang);
/* Whether the placement counts on the rank of an open commit for more pods than that lacks. A tree
 * that chose a larger child would lose the rank, then the room, and begin again. */
bool lift_overreaches(const struct scheduler *s, const struct request *r,
                      const struct placement *placement);
/* All that others hold, but for those that it is `asked_with`. */
void lift_others(struct scheduler *s, const struct gang *gang);
/* Puts every lifted hold back. If `gang` has `taken` room meanwhile, those that have lost theirs
 * are released, and their plans dropped. */
void lift_end(struct scheduler *s, struct gang *gang, bool taken);
/* Takes (1) or gives back (-1) the room that stock preemption, or another scheduler, is clearing
 * for pods that matter at least as much as `gang`. */
void charge_nominees(struct scheduler *s, const struct gang *gang, int sign);
