/* attempt: one try at holding free room for the members of a gang that have none. */
#pragma once

#include "scheduler/gang/gang.h"

struct outcome {
    bool placed;
    uint32_t bound; /* if not: at most this many pods have room */
    uint64_t work;
};

/* Holds room for every member that fits if that makes the quorum, and otherwise changes nothing.
 * It may rearrange the gang's own holds, and if the gang `outranks` some, take those of others. */
struct outcome attempt_gang(struct scheduler *s, struct gang *gang, bool outranks);
/* The same for a gang that is short of members, supposing that the rest will be like `model`. */
bool attempt_provisional(struct scheduler *s, struct gang *gang, const struct member *model);
/* Holds whatever there is of the room that a broken gang lacks, replacements or no. */
struct outcome attempt_claim(struct scheduler *s, struct gang *gang);
/* Whether an attempt would look for room for this member. */
bool attempt_includes(const struct member *m);
/* Whether room may be held for a pod of the group that is not ready yet, or does not exist. */
bool attempt_awaits(const struct gang *group, const struct shape *shape);
