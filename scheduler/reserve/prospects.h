/* prospects: each waiting gang's place in the queue, and when it should start.
 *
 * An estimate supposes that those ahead go first, that every pod runs for as long as it has
 * declared, and that nothing else arrives. */
#pragma once

#include "scheduler/gang/gang.h"

/* Works them out now. Estimates go as far down the queue as about this much work allows. */
uint64_t prospects_update(struct scheduler *s, uint64_t most_work);
/* Does so if they may have changed, and it is time. Returns when to call again. */
int64_t prospects_advance(struct scheduler *s);
/* They differ by enough to be worth a write. */
bool prospects_differ(const struct scheduler *s, struct queue_prospects told,
                      struct queue_prospects now);
