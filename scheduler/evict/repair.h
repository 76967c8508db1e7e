/* repair: what becomes of a running gang that loses a member.
 *
 * It claims room for the replacement until the recovery timeout. Then an `all` gang is released,
 * but only on proof of a loss: a member failed, or was disrupted, or was deleted and then replaced.
 * A plain deletion may be a scale-down, and a low count alone proves nothing. */
#pragma once

#include "scheduler/gang/gang.h"

/* The member is bound and no longer runs. `shape`, if known, is what its replacement will need. */
void repair_observe(struct scheduler *s, struct member *m, const struct shape_info *shape);
/* For the record of a Binding that mends the gang. */
int64_t repair_last_failure(const struct gang *gang);
void repair_review(struct scheduler *s, struct gang *gang);
/* Records a loss in the cluster, and releases a gang whose time is up. */
void repair_advance(struct scheduler *s, struct gang *gang);
