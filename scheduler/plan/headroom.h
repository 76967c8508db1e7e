/* headroom: room for the part of a gang's declared resources that its minimum does not ask for.
 *
 * A driver that starts first has to leave room for the pods that it will create. Their shapes are
 * unknown, so the room is held in small equal slices. It is part of the plan, shrinks as members
 * arrive, and ends HEADROOM_MS after the start. */
#pragma once

#include "scheduler/gang/ledger.h"

enum { HEADROOM_MS = 5 * 60 * 1000 };

struct slices {
    struct shape *shape; /* NULL if there are none; else the caller drops it */
    uint32_t count;
};

/* What the gang should hold beside its members' room. */
struct slices headroom_slices(struct scheduler *s, const struct gang *gang);
/* For a gang that has its minimum. Returns whether it holds other slices than it should. */
bool headroom_review(struct scheduler *s, struct gang *gang);
/* Makes the slices that it holds follow, as far as there is room. Returns the work done. */
uint64_t headroom_replenish(struct scheduler *s, struct gang *gang);
void headroom_lift(struct scheduler *s, struct gang *gang);

static inline bool headroom_is_open(const struct gang *gang)
{
    return gang->census.terms.n_min_resources > 0 && gang->census.min > 0 && !gang->tree.parent &&
           (!gang->headroom.over || gang->census.running == 0);
}
