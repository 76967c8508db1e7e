#include "scheduler/reserve/reservation.h"

#include "scheduler/gang/age.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/report.h"
#include "scheduler/plan/rank.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/reserve/soonest.h"

enum {
    /* Costly searches get about a tenth of the time. With no sign of better room, each gang's get a
     * twentieth of that, and those that found nothing less still. */
    COSTLY_WORK = 100 * 1000,
    WORK_PER_MS_OF_SHARED_PAUSE = 2000,
    WORK_PER_MS_OF_REFRESH = 100,
    WORK_PER_MS_IN_VAIN = 10,
    WORK_PER_MS_OF_TURN = 200,
    SHORTEST_PAUSE_IN_VAIN_MS = 10 * 1000,
    /* After a restart, room that was drained would be lost between one search and the next. */
    BURST_MS = 3000,
    /* Room that kube-scheduler has turned down must not be drained again and again. */
    FIRST_SETBACK_MS = 60 * 1000,
    LONGEST_SETBACK_MS = 24 * 60 * 60 * 1000,
    MOST_DOUBLINGS = 3,
    /* A move makes other gangs try again, and their attempts may bring about the next search. */
    MOST_MOVES_A_SECOND = 16,
};

static bool may_reserve(const struct scheduler *s, const struct gang *gang)
{
    return s->config.reservations.most > 0 && gang->name && gang->census.need > 0 &&
           gang->census.obstacle == OBSTACLE_NONE && !gang->commit.id &&
           (gang->plan.state == PLAN_NONE || gang->plan.state == PLAN_REPAIR);
}

/* Has the gang tried again at that time. */
static bool is_due(struct scheduler *s, struct gang *gang, int64_t time)
{
    struct reservation *r = &gang->reservation;

    if (gang_is_due(s, gang, time))
        return true;
    r->look_at = r->look_at > s->now ? MIN(r->look_at, time) : time;
    return false;
}

static bool has_waited_enough(struct scheduler *s, struct gang *gang)
{
    int64_t seconds = s->config.reservations.after_ms / 1000;
    int64_t at = seconds ? gang_time_of(s, age_queued_at(gang) + seconds) : 0;

    if (gang->wait.setbacks > 0)
        at = MAX(at, gang->wait.rest_until +
                         doubled(FIRST_SETBACK_MS, gang->wait.setbacks - 1U, LONGEST_SETBACK_MS));
    return is_due(s, gang, MAX(at, gang->reservation.rest_until));
}

static void set_ending(struct scheduler *s, struct gang *gang, enum ending ending)
{
    if (ending != gang->reservation.ending)
        gang_touch(s, gang);
    /* The search knows more than the gate's own check. */
    if (ending >= ENDING_DOUBTFUL && gang->census.behind_gate > 0)
        gate_open(s, gang);
    gang->reservation.ending = ending;
}

void reservation_end(struct scheduler *s, struct gang *gang)
{
    if (!gang->reservation.bit)
        return;
    bookings_replace(s, gang, (booking_vec){0});
    gang->reservation.start_at = 0;
    gang_changed(s, gang);
}

void reservation_leave_node(struct scheduler *s, const struct node *node)
{
    EACH_RESERVER (gang, s, node->booked_by) {
        booking_vec rest = {0};

        VEC_EACH (booking, &gang->reservation.bookings)
            if (booking->node != node)
                VEC_PUSH(&rest, (struct booking){booking->node, shape_share(booking->shape)});
        bookings_replace(s, gang, rest);
        gang_changed(s, gang);
    }
}

static uint32_t count_of(uint32_t set)
{
    return (uint32_t)__builtin_popcount(set);
}

/* The first may need the whole cluster. Those behind it leave half to other work. */
static bool takes_too_much(const struct scheduler *s, uint32_t ahead, const booking_vec *bookings)
{
    struct bitmap own = {0};
    size_t nodes = 0;

    if (!ahead)
        return false;
    VEC_EACH (booking, bookings)
        bitmap_put(&own, booking->node->id, true);
    VEC_EACH (node, &s->cluster.nodes)
        nodes += *node && (((*node)->booked_by & ahead) || bitmap_has(&own, (*node)->id));
    bitmap_release(&own);
    return 2 * nodes > s->cluster.n_present;
}

/* The same by a count of accelerators, which spares each gang of a backlog its search. */
static bool must_take_too_much(const struct scheduler *s, const struct gang *gang, uint32_t ahead)
{
    int64_t smallest = INT64_MAX, wanted = 0, largest_node = 0;

    if (!ahead || gang->tree.composite || gang->census.ready == 0)
        return false;
    EACH_MEMBER (m, gang) {
        /* Devices may be shared, and belong to no one node. */
        if (m->hold || (member_is_ready(m) && m->pod->shape->info.n_device_demands))
            return false;
        if (member_is_ready(m))
            smallest = MIN(smallest, m->pod->shape->size.accelerators);
    }
    EACH_RESERVER (senior, s, ahead)
        VEC_EACH (booking, &senior->reservation.bookings)
            if (!booking->shape->info.n_device_demands)
                wanted += booking->shape->size.accelerators;
    VEC_EACH (node, &s->cluster.nodes)
        largest_node = MAX(largest_node, *node ? (*node)->kind.accelerators : 0);
    return 2 * ((double)wanted + (double)smallest * gang->census.need) >
           (double)largest_node * (double)s->cluster.n_present;
}

static void end_last_if_full(struct scheduler *s)
{
    struct gang *last = NULL;

    if (count_of(s->reservations.in_use) < MIN(s->config.reservations.most, MOST_RESERVATIONS))
        return;
    EACH_RESERVER (gang, s, s->reservations.in_use)
        if (!last || rank_goes_before(&last->wait.rank, &gang->wait.rank))
            last = gang;
    if (last)
        reservation_end(s, last);
}

static void begin(struct scheduler *s, struct gang *gang)
{
    end_last_if_full(s);
    gang->reservation.since = s->now;
    gang->reservation.fewest_in_way = SIZE_MAX;
    gang_touch(s, gang);
    report_notice(s, gang,
                  (struct action){.notice = NOTICE_RESERVED,
                                  .text = "the room that will be free soonest is reserved for it",
                                  .publish = true});
}

static void book(struct scheduler *s, struct gang *gang, const struct soonest *found)
{
    struct reservation *r = &gang->reservation;
    int64_t start_at = found->ending == ENDING_KNOWN && found->at > s->unix_seconds ? found->at : 0;

    if (!r->bit)
        begin(s, gang);
    bookings_replace(s, gang, found->bookings);
    if (found->in_way < r->fewest_in_way || start_at || r->start_at)
        r->advanced_at = s->now;
    r->fewest_in_way = MIN(r->fewest_in_way, found->in_way);
    /* Longer work may backfill now. */
    s->cluster.openings += start_at > r->start_at;
    r->start_at = start_at;
    /* A gang that cannot evict could not get its room back. */
    r->lends = found->exact;
    if (found->holds_until)
        is_due(s, gang, gang_time_of(s, found->holds_until));
}

static int64_t next_search_at(struct scheduler *s, const struct reservation *r, int64_t work)
{
    int64_t *last_turn_at = &s->reservations.last_turn_at;
    int64_t at = s->now + MAX(work / WORK_PER_MS_IN_VAIN, SHORTEST_PAUSE_IN_VAIN_MS);

    if (r->bit)
        return s->now + work / WORK_PER_MS_OF_REFRESH;
    if (r->ending < ENDING_DOUBTFUL)
        return at;
    /* Hopeless gangs take turns, or enough of them would leave no time for those behind. */
    if (r->refresh_at <= s->now)
        *last_turn_at = MAX(*last_turn_at, s->now) + work / WORK_PER_MS_OF_TURN;
    return MAX(at, r->refresh_at <= s->now ? *last_turn_at : r->refresh_at);
}

static void pace_moves(const struct scheduler *s, struct reservation *r)
{
    if (s->now >= r->moves_until) {
        r->moves_until = s->now + 1000;
        r->moves = 0;
    }
    if (++r->moves >= MOST_MOVES_A_SECOND)
        r->refresh_at = MAX(r->refresh_at, r->moves_until);
}

static uint64_t search(struct scheduler *s, struct gang *gang, uint32_t ahead)
{
    struct reservation *r = &gang->reservation;
    uint64_t serial = r->serial;
    stay_vec booked = {0};

    EACH_RESERVER (senior, s, ahead)
        VEC_EACH (booking, &senior->reservation.bookings)
            VEC_PUSH(&booked, (struct stay){booking->node, booking->shape, ENDING_BOOKED, 0});
    struct soonest found = soonest_find(s, gang, &booked, true);
    int64_t work = (int64_t)found.work;

    VEC_RELEASE(&booked);
    if (found.ending <= ENDING_UNKNOWN && takes_too_much(s, ahead, &found.bookings)) {
        bookings_release(s, &found.bookings);
        found.ending = ENDING_BOOKED;
    }
    if (found.bookings.len > 0)
        book(s, gang, &found);
    else
        reservation_end(s, gang);
    set_ending(s, gang, found.ending);
    r->refresh_at = next_search_at(s, r, work);
    if (r->serial != serial)
        pace_moves(s, r);
    if (work > COSTLY_WORK && !s->rehearsing)
        s->reservations.search_at =
            MAX(s->reservations.search_at, s->now - BURST_MS) + work / WORK_PER_MS_OF_SHARED_PAUSE;
    return found.work;
}

static uint64_t renew(struct scheduler *s, struct gang *gang, uint32_t bound)
{
    struct reservation *r = &gang->reservation;

    if (!may_reserve(s, gang) || !has_waited_enough(s, gang)) {
        reservation_end(s, gang);
        return 0;
    }
    uint32_t ahead = bookings_senior_to(s, gang);

    if (count_of(ahead) >= MIN(s->config.reservations.most, MOST_RESERVATIONS) ||
        must_take_too_much(s, gang, ahead)) {
        reservation_end(s, gang);
        /* No search will tell whether that still holds. */
        if (r->ending == ENDING_NONE)
            set_ending(s, gang, ENDING_BOOKED);
        r->stale = true;
        return 0;
    }
    uint64_t seniors = bookings_stamp(s, ahead);
    bool pressing = r->stale || (r->ending <= ENDING_BOOKED && seniors != r->seniors) ||
                    (r->bit && bound > r->bound);

    if ((!pressing && r->changes == cluster_changes(&s->cluster)) ||
        !is_due(s, gang, MAX(s->reservations.search_at, pressing ? 0 : r->refresh_at)))
        return 0;
    uint64_t work = search(s, gang, ahead);

    r->stale = false;
    r->seniors = seniors;
    r->bound = bound;
    r->changes = cluster_changes(&s->cluster);
    return work;
}

uint64_t reservation_attempt(struct scheduler *s, struct gang *gang, uint32_t bound)
{
    const struct reservation *r = &gang->reservation;
    uint64_t work = renew(s, gang, bound);
    bool may_collect = r->bit || r->lapses || r->ending == ENDING_DOUBTFUL;
    int64_t debt_at = may_collect ? backfill_next_debt(s, gang) : 0;

    /* No event tells of an overrun. */
    if (debt_at)
        is_due(s, gang, gang_time_of(s, debt_at));
    return work;
}

static int64_t patience(const struct scheduler *s, const struct reservation *r)
{
    return s->config.reservations.timeout_ms << MIN(r->lapses, MOST_DOUBLINGS);
}

static int64_t deadline(const struct scheduler *s, const struct reservation *r)
{
    int64_t hope = MAX(r->advanced_at, r->start_at ? gang_time_of(s, r->start_at) : 0);

    return MIN(hope, r->since + HORIZON_SECONDS * INT64_C(1000)) + patience(s, r);
}

static void lapse(struct scheduler *s, struct gang *gang)
{
    struct reservation *r = &gang->reservation;

    r->doubts_up_to = s->unix_seconds - patience(s, r) / 1000;
    r->doubts_victims = r->ending == ENDING_KNOWN && !r->start_at;
    /* Otherwise each gang in turn would keep the same room idle for the same pods. */
    VEC_EACH (booking, &r->bookings)
        LIST_EACH (pod, &booking->node->pods, struct pod, on_node)
            pod->outlasted |= pod->began_at <= r->doubts_up_to;
    r->rest_until = s->now + s->config.reservations.timeout_ms;
    r->lapses += r->lapses < UINT8_MAX;
    set_ending(s, gang, ENDING_DOUBTFUL);
    reservation_end(s, gang);
    report_notice(s, gang,
                  (struct action){.notice = NOTICE_RESERVATION_LAPSED,
                                  .text = "the pods in the reserved room have not ended in time",
                                  .publish = true});
}

void reservation_review(struct scheduler *s, struct gang *gang, bool wants_room)
{
    struct reservation *r = &gang->reservation;

    if (!wants_room || !may_reserve(s, gang))
        reservation_end(s, gang);
    if (gang->census.need == 0 || gang->census.live == 0)
        *r = (struct reservation){.stale = true};
    if (r->bit && gang_is_due(s, gang, deadline(s, r)))
        lapse(s, gang);
    if (r->look_at && gang_is_due(s, gang, r->look_at)) {
        r->look_at = 0;
        r->stale = true;
        gang->wait.tried_openings = 0;
    }
}

void reservation_remark(const struct gang *gang, struct buf *text)
{
    const struct reservation *r = &gang->reservation;

    if (r->bit)
        buf_puts(text, "; it has reserved the room that will be free soonest");
    else if (r->ending == ENDING_NONE || (gang->wait.shortage && gang->wait.outgrows_cluster))
        buf_puts(text, "; it would not fit even on an empty cluster, so it reserves nothing");
    else if (r->ending == ENDING_DOUBTFUL)
        buf_puts(text,
                 "; it reserves nothing, because it needs the room of pods that may never end");
}
