/* candidates: the running pods that a preemptor may evict, as units by their groups' disruption
 * modes. */
#pragma once

#include "scheduler/plan/request.h"
#include "scheduler/victims/roster.h"

/* Whether the request is too much of a guess to evict for. Appends that, unless `why` is NULL. */
bool candidates_are_barred(const struct request *r, struct buf *why);
/* Budget indices are those of `s->budgets.sorted`. With `shortlisted_only`, just the units that
 * have such a pod. Returns the work done. */
uint64_t candidates_list(struct scheduler *s, const struct request *r, bool shortlisted_only,
                         struct roster *roster);
/* What is lost if the pod stops now. */
struct damage damage_of(const struct scheduler *s, const struct pod *pod);
