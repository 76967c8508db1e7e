/* lift: takes holds off their nodes for the length of one attempt, to see what would fit without
 * them. */
#pragma once

#include "scheduler/gang/ledger.h"

void lift_hold(struct scheduler *s, struct hold *hold);
/* Those of its own holds that a gang may rearrange. Returns how many. */
size_t lift_own(struct scheduler *s, struct gang *gang);
/* If the order of its members matters, all that are not pinned: a plan that has lost one of them
 * cannot be mended piecemeal. */
void lift_dependants(struct scheduler *s, struct gang *gang);
/* The holds of plans of lower priority. */
size_t lift_lower(struct scheduler *s, const struct gang *gang);
/* Those too whose bind calls are parked, and the surplus of open commits: that costs less than any
 * victim. */
void lift_lower_before_evicting(struct scheduler *s, const struct gang *gang);
/* The further ones that yield to an open commit. */
size_t lift_for_commit(struct scheduler *s, const struct gang *gang);
/* All that others hold, but for those that it is `asked_with`. */
void lift_others(struct scheduler *s, const struct gang *gang);
/* Puts every lifted hold back. If `gang` has `taken` room meanwhile, those that have lost theirs
 * are released, and their plans dropped. */
void lift_end(struct scheduler *s, struct gang *gang, bool taken);
/* Takes (1) or gives back (-1) the room that stock preemption, or another scheduler, is clearing
 * for pods that matter at least as much as `gang`. */
void charge_nominees(struct scheduler *s, const struct gang *gang, int sign);
