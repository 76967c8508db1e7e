/* After the choice: follows the victims and their room, until that is free or has slipped away. */
#include "scheduler/evict/block.h"
#include "scheduler/evict/blockers.h"
#include "scheduler/evict/check.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/evict/preemption.h"
#include "scheduler/evict/round.h"
#include "scheduler/reserve/bookings.h"

enum {
    /* Room that keeps slipping away must not cost victim after victim. */
    MOST_ROUNDS = 3,
    ROUND_PAUSE_MS = 15 * 1000,
    CLAIM_SLACK_MS = 5000,
};

/* What is free on the node may be reserved. A reservation that has moved there since, and that no
 * leaving pod makes up for, is not waited for: the next plan goes round it. */
static bool is_cleared(struct scheduler *s, const struct hold *hold)
{
    if (!hold_is_cleared(s, hold))
        return false;
    uint32_t ahead = hold->node->booked_by & bookings_ahead_of(s, hold->gang);

    return !ahead || bookings_allow(s, ahead, hold, hold_is_cleared) ||
           !bookings_allow(s, ahead, hold, hold_has_future);
}

/* It was to be beside those reservations, in the place of pods that are staying after all. Room
 * that has cost evictions is not given up for that. */
static bool has_only_reserved_room(struct scheduler *s, struct hold *hold)
{
    uint32_t older = 0;

    if (hold->member && hold->member->cleared_for)
        return false;
    EACH_RESERVER (other, s, hold->node->booked_by & bookings_ahead_of(s, hold->gang))
        if (other->reservation.serial < hold->clearing)
            older |= other->reservation.bit;
    bool fits = older && bookings_allow(s, older, hold, hold_has_future);

    /* Only a change counts: a search that may pass reservations would make the hold again. */
    hold->beside_bookings |= fits;
    return older && !fits && hold->beside_bookings;
}

bool preemption_review_holds(struct scheduler *s, struct gang *gang)
{
    enum blockage blockage = blockers_review(s, gang);
    bool any = false;

    EACH_HOLD (hold, gang) {
        if (!hold->clearing)
            continue;
        if (!hold_is_sound(s, hold) || has_only_reserved_room(s, hold) ||
            (hold->kin && blockage == BLOCKAGE_STAYING)) {
            hold_release(s, hold, NULL);
        } else if (is_cleared(s, hold) && !(hold->kin && blockage == BLOCKAGE_LEAVING)) {
            hold->clearing = 0;
            hold->since = s->now;
            gang_touch(s, hold->group);
        } else {
            any = true;
            EACH_DEPARTING (pod, hold->node)
                if (pod->leave_by > s->unix_seconds)
                    gang_is_due(s, gang, gang_time_of(s, pod->leave_by));
        }
    }
    if (!any)
        blockers_forget(gang);
    return any;
}

static bool any_victim_is_left(const struct scheduler *s, const struct gang *gang)
{
    VEC_EACH (uid, &gang->preemption.victims) {
        const struct pod *pod = cluster_find_pod(&s->cluster, *uid);

        if (pod && pod_is_running(pod) && pod->condemned)
            return true;
    }
    return false;
}

/* The list stays while any of them is doomed and runs, which keeps a second round from starting. */
static void review_victims(struct scheduler *s, struct gang *gang)
{
    enum { POLL_MS = 1000 };
    struct preemption *p = &gang->preemption;
    bool checking = s->check.gang == gang,
         wanted = round_first_hold(gang) && s->eviction_mode == EVICTIONS_ON;

    if (p->victims.len == 0 || (checking && wanted))
        return;
    VEC_EACH (uid, &p->victims) {
        struct pod *pod = cluster_find_pod(&s->cluster, *uid);

        if (pod && !wanted && !checking && !p->withdrawn)
            eviction_spare(s, pod);
    }
    p->withdrawn |= !wanted;
    if (!checking && gang->census.ready > 0 && any_victim_is_left(s, gang)) {
        gang_is_due(s, gang, s->now + POLL_MS);
        return;
    }
    round_forget_victims(s, gang);
    if (checking) {
        round_let_go(s, gang);
        round_put_off(s, p, 0);
    }
    check_end(s, gang);
    gang_changed(s, gang);
}

/* Room that was cleared has slipped away. A straggler may yet leave, so the next round waits, and
 * meanwhile the gang claims what is free of it. It gets only so many rounds. */
static void review_setback(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;
    struct member *let_down = NULL;
    bool claimed = p->claims;

    EACH_MEMBER (m, gang)
        if (m->cleared_for && pod_is_pending(m->pod) &&
            (!m->hold || gang->plan.state == PLAN_REPAIR) &&
            (!let_down || m->rounds > let_down->rounds))
            let_down = m;
    if (!let_down || gang->commit.id || gang->plan.state == PLAN_CLEARING ||
        gang->plan.state == PLAN_FIRM) {
        p->next_round_at = 0;
    } else if (let_down->rounds >= MOST_ROUNDS) {
        if (gang->census.need > 0)
            block_gang(s, gang);
        block_member(s, let_down);
    } else if (!p->next_round_at) {
        p->next_round_at = s->now + let_down->rounds * (int64_t)ROUND_PAUSE_MS;
    }
    p->claims = p->next_round_at && gang->census.need > 0 &&
                !gang_is_due(s, gang, p->next_round_at + CLAIM_SLACK_MS);
    if (p->claims != claimed)
        gang_changed(s, gang);
}

void preemption_review(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;

    if (gang->tree.lead != gang) {
        p->claims = p->blocked = false;
        p->next_round_at = p->search_at = p->misses = 0;
        replace_text(&p->remark, NULL);
        review_victims(s, gang);
        return;
    }
    block_review(s, gang);
    if (p->awaits_scheduler && gang->census.asleep > 0) {
        p->awaits_scheduler = false;
        gang->wait.tried_openings = 0;
    }
    if (p->search_owed && gang_is_due(s, gang, p->search_at)) {
        p->search_owed = false;
        gang->wait.tried_openings = 0;
    }
    if (gang->census.ready == 0 || (gang->census.min > 0 && gang->census.need == 0)) {
        p->search_at = p->misses = 0;
        p->has_evicted = false;
        replace_text(&p->remark, NULL);
    }
    review_victims(s, gang);
    review_setback(s, gang);
}
