/* landed: what the members of a group, or of a tree, show of one commit. */
#pragma once

#include "scheduler/gang/gang.h"

struct landed {
    uint32_t bound;            /* by this commit, whatever has become of them since */
    uint32_t staying, running; /* of those: not being deleted, and not ended either */
    uint32_t undoable;         /* those that run, unless the commit stands for them */
    uint32_t size, group_size; /* the largest that their records give */
    bool others_run;           /* members that it did not bind */
};

struct landed landed_in(const struct gang *group, uint64_t commit_id);
