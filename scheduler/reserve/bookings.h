/* bookings: the room that reservations have booked, much of which is still in use.
 *
 * Unlike a hold, a booking is not charged to its node. It binds only the gangs that rank behind its
 * own, so each charges the bookings that it must respect for as long as it looks for room. A set of
 * reservations is a mask with a bit for each. */
#pragma once

#include "scheduler/gang/gang.h"
#include "scheduler/place/problem.h"

/* Declares `item`, the gang of each reservation in the set. */
#define EACH_RESERVER(item, s, set)                                                                \
    for (uint32_t item##_left = (set); item##_left; item##_left &= item##_left - 1)                \
        for (struct gang *item = (s)->reservations.gangs[__builtin_ctz(item##_left)]; item;        \
             item = NULL)

typedef bool hold_test(struct scheduler *s, const struct hold *hold);

/* A vector of bookings has a reference to each one's shape. */
void bookings_release(struct scheduler *s, booking_vec *bookings);
/* Makes these the gang's bookings, and takes the vector. Unless the gang has some, there must be
 * fewer than MOST_RESERVATIONS. An empty vector ends its reservation. */
void bookings_replace(struct scheduler *s, struct gang *gang, booking_vec bookings);
/* The reservations of the gangs that are before it in the queue, or would be but for its commit. */
uint32_t bookings_senior_to(const struct scheduler *s, const struct gang *gang);
/* Those of them that the gang must respect, unless it backfills. */
uint32_t bookings_ahead_of(const struct scheduler *s, const struct gang *gang);
/* Those that its surplus must respect: a commit or a repair passes some, but only for the minimum.
 */
uint32_t bookings_ahead_of_surplus(const struct scheduler *s, const struct gang *gang);
/* Changes whenever any of the set's bookings do. */
uint64_t bookings_stamp(const struct scheduler *s, uint32_t set);

/* Takes (1) or gives back (-1) their room, for a trial. */
void bookings_charge(struct scheduler *s, uint32_t set, int sign);
/* Whether the hold passes the test beside them. */
bool bookings_allow(struct scheduler *s, uint32_t set, const struct hold *hold, hold_test *test);
/* match_room, beside them. */
uint32_t bookings_room(struct scheduler *s, uint32_t set, struct node *node,
                       const struct shape *shape);
/* place_upper_bound, beside them. A backlog asks this all the time, so it is cached. */
uint32_t bookings_upper_bound(struct scheduler *s, uint32_t set, const struct problem *problem);
void bookings_count(const struct scheduler *s, struct scheduler_stats *stats);
