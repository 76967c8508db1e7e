/* backfill: work that will end before a reservation starts may borrow its room. A pod that then
 * overruns is a candidate for eviction, even by a gang of its own priority. */
#pragma once

#include "scheduler/gang/gang.h"

/* A pod starts a moment after its Binding, and takes a moment to end. */
enum { OVERRUN_GRACE_SECONDS = 10 };

/* Of the reservations in `ahead`, those whose room the gang may borrow. */
uint32_t backfill_lenders(const struct scheduler *s, const struct gang *gang, uint32_t ahead);
/* The `loan` of a commit that is found incomplete, as far as its bound members show it. Its length
 * is not on record, and a guess that is too short would undo the commit. */
uint32_t backfill_recall_loan(const struct gang *gang, uint64_t commit_id);
/* Call as the member's Binding goes out. Returns what that must carry. */
struct backfill_record backfill_grant(struct scheduler *s, struct member *m);
bool backfill_has_overrun(const struct scheduler *s, const struct pod *pod);
/* It has, and it overtook the gang. That matters only if it does not outrank the gang. */
bool backfill_owes(const struct scheduler *s, const struct pod *pod, const struct gang *gang);
/* When the next pod that overtook the gang would owe it, in Unix seconds; 0 if none would. */
int64_t backfill_next_debt(const struct scheduler *s, const struct gang *gang);
/* The gang has a reservation, has had one lapse or is acting on one, and some pod owes it. */
bool backfill_is_owed(const struct scheduler *s, const struct gang *gang);
