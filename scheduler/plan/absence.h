/* absence: members that did not come for the room that was held for them.
 *
 * kube-scheduler may know of a reason that Muster does not, so such a member gets no more room, and
 * evicts nothing, until it calls. That call never comes if the room has gone meanwhile and
 * kube-scheduler finds no victims of its own, as with devices. So an absence that has another
 * explanation is excused, once between calls. */
#pragma once

#include "scheduler/gang/gang.h"

/* Its hold has run out, after `waited_ms`. Call before that is released. To check whether its
 * volume has been taken costs a placement. */
void absence_begin(struct scheduler *s, struct member *m, int64_t waited_ms, bool checks_volume);
/* kube-scheduler has called about the member. */
void absence_end(struct scheduler *s, struct member *m);
/* kube-scheduler has called about any pod. */
void absence_note_call(struct scheduler *s);
