/* privilege: what an open commit may take that its gang otherwise could not.
 *
 * It displaces plans of any priority (see gang_leads), and takes reserved room where no other will
 * do. Both hold only for the members that the commit lacks, or surplus members would ride on it. */
#pragma once

#include "scheduler/plan/request.h"

/* Where the gang would stand in the queue but for its commit. */
struct rank privilege_rank_without(const struct gang *gang);
/* A commit that began in borrowed room keeps to the terms of that loan instead. */
bool privilege_passes_bookings(const struct gang *gang);
/* The reservations that the gang would have to respect but for its commit. */
uint32_t privilege_passed(const struct scheduler *s, const struct gang *lead);
/* Whether the request uses the privilege for more pods than the commit lacks. */
bool privilege_is_exceeded(const struct request *r, const struct placement *placement);
