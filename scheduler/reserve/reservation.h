/* reservation: a gang that has waited too long books the room that will be free soonest, and work
 * that ranks behind it must leave that alone.
 *
 * Nothing is stored. A reservation follows from the gang's age, so a restart makes it again. The
 * gang is not tied to its bookings: it starts in whatever room there is. */
#pragma once

#include "scheduler/gang/gang.h"

/* Call after an attempt has failed, with the most pods that it could have placed. Makes, moves or
 * ends the gang's reservation, and returns the work done. */
uint64_t reservation_attempt(struct scheduler *s, struct gang *gang, uint32_t bound);
void reservation_review(struct scheduler *s, struct gang *gang, bool wants_room);
void reservation_end(struct scheduler *s, struct gang *gang);
/* Call before the node's record may be freed. */
void reservation_leave_node(struct scheduler *s, const struct node *node);
/* Appends a clause, if there is anything to tell. */
void reservation_remark(const struct gang *gang, struct buf *text);
