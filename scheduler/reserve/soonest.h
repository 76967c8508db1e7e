/* soonest: the room for a gang's minimum that will be free first. It changes nothing. */
#pragma once

#include "scheduler/reserve/occupants.h"

struct soonest {
    enum ending ending;
    int64_t at;           /* Unix seconds, if that is known */
    int64_t holds_until;  /* the first declared end that it counts on, or 0 */
    booking_vec bookings; /* empty from ENDING_BOOKED on; see bookings_release */
    size_t in_way;        /* pods and holds that have yet to leave that room */
    bool exact;           /* Muster evaluates all that bears on the gang */
    uint64_t work;
};

/* `others` is room that is spoken for. See occupants_list for `hopeful`. */
struct soonest soonest_find(struct scheduler *s, struct gang *gang, const stay_vec *others,
                            bool hopeful);
