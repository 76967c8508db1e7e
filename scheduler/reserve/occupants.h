/* occupants: what has the room that a gang could use, in the order in which it is likely to go. */
#pragma once

#include "scheduler/plan/request.h"

/* Room that is taken, or spoken for. */
struct stay {
    struct node *node;
    struct shape *shape;
    enum ending ending;
    int64_t ends_at; /* Unix seconds, if that is known */
};

typedef VEC(struct stay) stay_vec;

struct occupant {
    struct stay stay;
    struct pod *pod; /* NULL for a hold or a booking */
    bool bulky;      /* it has what the gang is most likely to lack */

    /* For the order. */
    bool on_booked_node;
    uint32_t crowd; /* bulky occupants of its node whose end is unknown */
    uint32_t room_in_domain;
    size_t serial;
};

typedef VEC(struct occupant) occupant_vec;

/* No reservation counts on an end that is further off. */
enum { HORIZON_SECONDS = 7 * 24 * 60 * 60 };

/* `r` is prepared. Pods that the gang needs, or that belong to their nodes, are left out. With
 * `hopeful`, an end that is unknown is expected before one that is known to be far off. */
occupant_vec occupants_list(struct scheduler *s, const struct request *r, const stay_vec *others,
                            bool hopeful);
