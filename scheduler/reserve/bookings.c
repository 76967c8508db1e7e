#include "scheduler/reserve/bookings.h"

#include <assert.h>

#include "scheduler/model/match.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/headroom.h"
#include "scheduler/plan/privilege.h"
#include "scheduler/plan/rank.h"

static int by_node(const void *left, const void *right)
{
    const struct booking *a = left, *b = right;

    return a->node != b->node ? COMPARE(a->node->id, b->node->id)
                              : COMPARE(a->shape->serial, b->shape->serial);
}

static bool are_the_same(const booking_vec *a, const booking_vec *b)
{
    return a->len == b->len &&
           (a->len == 0 || memcmp(a->items, b->items, a->len * sizeof *a->items) == 0);
}

void bookings_release(struct scheduler *s, booking_vec *bookings)
{
    VEC_EACH (booking, bookings)
        shape_drop(&s->cluster.shapes, booking->shape);
    VEC_RELEASE(bookings);
}

void bookings_replace(struct scheduler *s, struct gang *gang, booking_vec bookings)
{
    struct reservations *all = &s->reservations;
    struct reservation *r = &gang->reservation;

    VEC_SORT(&bookings, by_node);
    if (are_the_same(&bookings, &r->bookings)) {
        bookings_release(s, &bookings);
        return;
    }
    if (!r->bit) {
        assert(all->in_use != UINT32_MAX);
        r->bit = ~all->in_use & (all->in_use + 1);
        all->in_use |= r->bit;
        all->gangs[__builtin_ctz(r->bit)] = gang;
    }
    VEC_EACH (old, &r->bookings)
        old->node->booked_by &= ~r->bit;
    VEC_EACH (booking, &bookings)
        booking->node->booked_by |= r->bit;
    bookings_release(s, &r->bookings);
    r->bookings = bookings;
    r->serial = ++s->serial;
    s->cluster.openings++;
    if (bookings.len == 0) {
        all->in_use &= ~r->bit;
        r->bit = 0;
    }
}

static uint32_t before_rank(const struct scheduler *s, const struct gang *gang, struct rank rank)
{
    uint32_t set = 0;

    EACH_RESERVER (other, s, s->reservations.in_use)
        if (other != gang && rank_goes_before(&other->wait.rank, &rank))
            set |= other->reservation.bit;
    return set;
}

uint32_t bookings_senior_to(const struct scheduler *s, const struct gang *gang)
{
    return before_rank(s, gang, privilege_rank_without(gang));
}

uint32_t bookings_ahead_of(const struct scheduler *s, const struct gang *gang)
{
    /* These finish what was granted to them before. */
    if (!s->reservations.in_use || privilege_passes_bookings(gang) ||
        (gang->preemption.claims && gang->preemption.has_evicted) ||
        (gang->census.running > 0 && headroom_is_open(gang)))
        return 0;
    return bookings_senior_to(s, gang);
}

uint32_t bookings_ahead_of_surplus(const struct scheduler *s, const struct gang *gang)
{
    if (!s->reservations.in_use || (gang->census.need == 0 && !gang->commit.id))
        return bookings_ahead_of(s, gang);
    struct rank rank = privilege_rank_without(gang);

    rank.partly_bound = false;
    return before_rank(s, gang, rank);
}

uint64_t bookings_stamp(const struct scheduler *s, uint32_t set)
{
    uint64_t stamp = 0;

    EACH_RESERVER (gang, s, set)
        stamp += rng_next(&(struct rng){gang->reservation.serial});
    return stamp;
}

void bookings_charge(struct scheduler *s, uint32_t set, int sign)
{
    EACH_RESERVER (gang, s, set)
        VEC_EACH (booking, &gang->reservation.bookings)
            cluster_try_charge(&s->cluster, booking->node, booking->shape, sign);
}

/* Its bookings on the node are the run that starts there. */
static size_t first_on(const booking_vec *bookings, const struct node *node)
{
    size_t low = 0;

    for (size_t high = bookings->len; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (bookings->items[middle].node->id < node->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define EACH_BOOKING_ON(item, bookings, on)                                                        \
    for (const struct booking *item = (bookings)->items + first_on(bookings, on);                  \
         item < (bookings)->items + (bookings)->len && item->node == (on); item++)

static void charge_on(struct scheduler *s, uint32_t set, struct node *node, int sign)
{
    EACH_RESERVER (gang, s, set & node->booked_by)
        EACH_BOOKING_ON (booking, &gang->reservation.bookings, node)
            node_charge(node, &s->cluster.strings, booking->shape, sign);
}

uint32_t bookings_room(struct scheduler *s, uint32_t set, struct node *node,
                       const struct shape *shape)
{
    charge_on(s, set, node, 1);
    uint32_t room = match_room(node, shape);

    charge_on(s, set, node, -1);
    return room;
}

bool bookings_allow(struct scheduler *s, uint32_t set, const struct hold *hold, hold_test *test)
{
    charge_on(s, set, hold->node, 1);
    bool passes = test(s, hold);

    charge_on(s, set, hold->node, -1);
    return passes;
}

/* True for just one of the set's bookings on each node. */
static bool stands_for_node(const struct reservation *r, const struct booking *booking,
                            uint32_t set)
{
    return (booking == r->bookings.items || booking[-1].node != booking->node) &&
           !(booking->node->booked_by & set & (r->bit - 1));
}

static uint64_t total_room(struct scheduler *s, uint32_t set, struct shape *shape)
{
    struct room_left now = {shape->serial, cluster_changes(&s->cluster), bookings_stamp(s, set), 0};
    struct room_left *known =
        &s->reservations.room_left[(now.shape + now.stamp) % COUNT_OF(s->reservations.room_left)];

    if (known->shape == now.shape && known->changes == now.changes && known->stamp == now.stamp)
        return known->total;
    const struct survey *survey = survey_of(&s->cluster, shape);

    now.total = survey->total;
    EACH_RESERVER (gang, s, set) {
        VEC_EACH (booking, &gang->reservation.bookings) {
            uint32_t room = survey->room[booking->node->id];

            if (room && stands_for_node(&gang->reservation, booking, set))
                now.total -= room - MIN(room, bookings_room(s, set, booking->node, shape));
        }
        s->cluster.survey_visits += gang->reservation.bookings.len;
    }
    *known = now;
    return now.total;
}

uint32_t bookings_upper_bound(struct scheduler *s, uint32_t set, const struct problem *problem)
{
    uint32_t bound = 0;

    for (size_t d = 0; d < problem->n_demands; d++) {
        uint64_t room = total_room(s, set, problem->demands[d].shape);

        bound += (uint32_t)MIN(room, problem->demands[d].count);
    }
    return bound;
}

static int64_t idle_accelerators_on(const struct scheduler *s, const struct node *node)
{
    int64_t booked = 0;

    EACH_RESERVER (gang, s, node->booked_by)
        EACH_BOOKING_ON (booking, &gang->reservation.bookings, node)
            booked += booking->shape->size.accelerators;
    return MIN(booked, MAX(node->unused.accelerators, 0));
}

int64_t scheduler_idle_reserved_accelerators(const struct scheduler *s)
{
    int64_t idle = 0;

    EACH_RESERVER (gang, s, s->reservations.in_use)
        VEC_EACH (booking, &gang->reservation.bookings)
            if (stands_for_node(&gang->reservation, booking, s->reservations.in_use))
                idle += idle_accelerators_on(s, booking->node);
    return idle;
}

void bookings_count(const struct scheduler *s, struct scheduler_stats *stats)
{
    stats->idle_reserved_accelerators = scheduler_idle_reserved_accelerators(s);
    EACH_RESERVER (gang, s, s->reservations.in_use) {
        stats->reservations++;
        stats->held_pods[HOLD_RESERVATION] += gang->reservation.bookings.len;
        VEC_EACH (booking, &gang->reservation.bookings)
            stats->held_accelerators[HOLD_RESERVATION] += booking->shape->size.accelerators;
    }
}
