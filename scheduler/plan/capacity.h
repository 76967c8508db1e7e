/* capacity: whether the nodes could ever hold a request, however long it waited. */
#pragma once

#include "scheduler/plan/request.h"

/* The pods that are taken to stay. */
enum lasting {
    BESIDE_NOTHING, /* which needs no look at any pod */
    BESIDE_DAEMONS,
    BESIDE_SERVICES, /* and daemons */
};

/* `r` is prepared. This errs on the side of hope, and stops at the first nodes that would do, so it
 * is far cheaper than a search. */
bool capacity_is_short(struct scheduler *s, const struct request *r, enum lasting lasting,
                       uint64_t *work);
/* Some node could take such a pod, if it were empty. */
bool capacity_suits(struct scheduler *s, struct shape *shape);
