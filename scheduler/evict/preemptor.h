/* preemptor: for whom pods may be evicted. */
#pragma once

#include "scheduler/gang/gang.h"

/* Appends why the member's gang may not evict, if there is something for a user to act on. `owed`:
 * backfilled pods owe the gang their room. */
bool preemptor_may_evict(const struct scheduler *s, const struct member *m, bool owed,
                         struct buf *why);
/* Whether the gang may evict for its quorum, or else for one member, which is put in `*alone`. Of
 * members that stand alone, only those of a group with no minimum evict: surplus never does. */
bool preemptor_find(const struct scheduler *s, struct gang *gang, struct member **alone,
                    struct buf *why);
