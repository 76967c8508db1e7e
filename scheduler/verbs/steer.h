/* steer: agrees on one node for a member, between its hold and what kube-scheduler offers.
 *
 * kube-scheduler offers a rotating sample. Bringing the pod back with a nomination costs writes and
 * a second attempt, so the plan moves to an offered node whenever that loses nothing. */
#pragma once

#include "scheduler/gang/gang.h"

struct offer {
    struct node **nodes; /* NULL where Muster does not know the node */
    size_t len;
    const struct node *nominated; /* what the pod in the call is nominated to, or NULL */
};

/* Returns the index in `offer` of the member's node, or `offer->len` if it must come back. */
size_t steer(struct scheduler *s, struct member *m, const struct offer *offer);
/* Whether a call for the member can be served without settling first. A review walks the whole
 * gang, which for each of thousands of calls is too much. Only members' progress and moves
 * of holds are left unreviewed, and they are reviewed before anything is bound. */
bool steer_needs_no_review(const struct scheduler *s, const struct member *m);
