/* recovery: keeps an open commit visible in the cluster, finds it there after a restart, and
 * undoes it when it runs out of time.
 *
 * Only a witness proves that a commit is incomplete: a bound member whose record points at a
 * member that is still unbound, or is marked broken. Too few members prove nothing. */
#pragma once

#include "scheduler/gang/gang.h"

/* Call before the census: members of an undone commit no longer count. */
void recovery_doom_undone(struct scheduler *s, struct gang *gang);
bool recovery_is_witness(const struct scheduler *s, const struct member *m);
/* Reopens a commit that some earlier process left incomplete. */
void recovery_review(struct scheduler *s, struct gang *gang);
void recovery_record_collected(struct scheduler *s, struct gang *gang);
/* Sends the amendments that are due, and begins an undo. */
void recovery_advance(struct scheduler *s, struct gang *gang);
/* Bindings from before the commit was reopened have all landed since. No round counts those. */
bool recovery_is_complete(const struct scheduler *s, const struct gang *gang);
