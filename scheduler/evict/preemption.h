/* preemption: the preemptor's side. It searches for victims, holds the room that they will leave,
 * checks its facts, dooms them, and hands the room to the plan when they have gone. */
#pragma once

#include "scheduler/gang/gang.h"

/* For a gang that does not fit. It paces itself. */
void preemption_attempt(struct scheduler *s, struct gang *gang);
/* Dooms the victims once the check has passed. */
void preemption_advance(struct scheduler *s, struct gang *gang);

/* See preemption_review.c. */

/* Turns holds whose room has come free into ordinary ones, and lets go of those whose room will
 * not. Returns whether any is still being cleared. */
bool preemption_review_holds(struct scheduler *s, struct gang *gang);
/* Stops an eviction that is no longer needed, and follows the gang's leave to evict. */
void preemption_review(struct scheduler *s, struct gang *gang);
