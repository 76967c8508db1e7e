#include "scheduler/plan/lift.h"

#include "scheduler/gang/tree.h"
#include "scheduler/plan/plan.h"
#include "scheduler/reserve/bookings.h"

void lift_hold(struct scheduler *s, struct hold *hold)
{
    if (!hold->lifted)
        list_append(&s->lifted, &hold->gang->lifting);
    hold_lift(s, hold, true);
}

size_t lift_own(struct scheduler *s, struct gang *gang)
{
    size_t lifted = 0;

    EACH_HOLD (hold, gang) {
        if (gang->census.need > 0 ? hold_is_movable(s, hold) : hold->clearing != 0) {
            lift_hold(s, hold);
            lifted++;
        }
    }
    return lifted;
}

void lift_dependants(struct scheduler *s, struct gang *gang)
{
    bool ordered = false;

    EACH_HOLD (hold, gang)
        ordered |= gang->census.need > 0 && shape_needs_company(hold->shape);
    EACH_HOLD (hold, gang)
        if (ordered && !hold_is_pinned(s, hold))
            lift_hold(s, hold);
}

enum yielders { LOWER, LOWER_EVEN_IF_PARKED, NOT_LOWER };
/* Which of a gang's holds give way. A pinned one never does. */
enum yield { YIELD_NONE, YIELD_SURPLUS, YIELD_MOVABLE, YIELD_ALL };

/* Then the rest of its room is for surplus members. */
static bool round_holds_all_it_needs(const struct gang *gang)
{
    uint32_t held = 0;

    if (!gang->commit.id)
        return false;
    EACH_IN_SUBTREE (group, gang) {
        uint32_t own = 0;

        /* A tree may have turned to another child since the round began. */
        if (group->tree.composite || !tree_is_chosen(group))
            continue;
        EACH_MEMBER (m, group)
            own += m->hold && m->in_round;
        held += MIN(own, group->census.share.need);
    }
    return held >= gang->census.need;
}

/* A parked quorum is moments from its Bindings, so it is left to finish unless that would cost a
 * victim. If it completes an open commit it is left even then, since an undo costs more. */
static enum yield yield_of(const struct gang *holder, bool before_evicting)
{
    const struct census *c = &holder->census;

    if (before_evicting && !holder->commit.id)
        return YIELD_ALL;
    if (!gang_leads(holder) && c->need == 0)
        return YIELD_MOVABLE;
    if (!gang_leads(holder) && c->parked < c->need)
        return YIELD_ALL;
    return before_evicting && round_holds_all_it_needs(holder) ? YIELD_SURPLUS : YIELD_NONE;
}

static bool gives_way(const struct scheduler *s, const struct hold *hold, enum yield yield)
{
    if (yield == YIELD_SURPLUS && hold->member && hold->member->in_round)
        return false;
    return yield == YIELD_MOVABLE ? hold_is_movable(s, hold) : !hold_is_pinned(s, hold);
}

static size_t lift_yielding(struct scheduler *s, const struct gang *gang, enum yielders yielders)
{
    size_t lifted = 0;

    LIST_EACH (other, &s->holders, struct gang, holding) {
        if (other == gang ||
            (other->census.priority < gang->census.priority) == (yielders == NOT_LOWER))
            continue;
        enum yield yield = yield_of(other, yielders == LOWER_EVEN_IF_PARKED);

        if (yield == YIELD_NONE)
            continue;
        EACH_HOLD (hold, other) {
            if (gives_way(s, hold, yield)) {
                lift_hold(s, hold);
                lifted++;
            }
        }
    }
    return lifted;
}

size_t lift_lower(struct scheduler *s, const struct gang *gang)
{
    return lift_yielding(s, gang, LOWER);
}

void lift_lower_before_evicting(struct scheduler *s, const struct gang *gang)
{
    lift_yielding(s, gang, LOWER_EVEN_IF_PARKED);
}

size_t lift_for_commit(struct scheduler *s, const struct gang *gang)
{
    return gang_leads(gang) ? lift_yielding(s, gang, NOT_LOWER) : 0;
}

void lift_others(struct scheduler *s, const struct gang *gang)
{
    LIST_EACH (other, &s->holders, struct gang, holding)
        if (other != gang &&
            !(gang->wait.asked_with && other->wait.asked_with == gang->wait.asked_with))
            EACH_HOLD (hold, other)
                lift_hold(s, hold);
}

/* Each may fit beside a reservation alone, and the two together only in its room. */
static bool is_pushed_into_bookings(struct scheduler *s, const struct hold *hold,
                                    const struct gang *gang)
{
    bool shares_node = false;

    if (!hold->node->booked_by || hold->gang == gang || hold->borrowed)
        return false;
    LIST_EACH (other, &hold->node->holds, struct hold, on_node)
        shares_node |= other->gang == gang && !other->borrowed;
    return shares_node && !bookings_allow(s, bookings_ahead_of(s, gang), hold, hold_has_future);
}

static bool keeps_its_room(struct scheduler *s, const struct hold *hold, const struct gang *gang)
{
    return hold_is_sound(s, hold) && hold_has_future(s, hold) &&
           !ledger_repels(s, gang, hold_neighbour(hold)) && !is_pushed_into_bookings(s, hold, gang);
}

void lift_end(struct scheduler *s, struct gang *gang, bool taken)
{
    static const char why[] = "work of higher priority needs the room";

    LIST_EACH (holder, &s->lifted, struct gang, lifting) {
        bool whole = true,
             was_clearing = holder->plan.state == PLAN_CLEARING || holder->census.clearing > 0;

        list_remove(&holder->lifting);
        EACH_HOLD (hold, holder) {
            if (hold->lifted && taken && !keeps_its_room(s, hold, gang)) {
                hold_release(s, hold, why);
                whole = false;
            } else {
                hold_lift(s, hold, false);
            }
        }
        /* Losing the room to higher priority is not held against a preemptor. */
        if (!whole && was_clearing && holder != gang)
            EACH_MEMBER (m, holder)
                m->rounds -= m->rounds > 0;
        /* A claim for a repair is of use even in part, and a commit needs none of its surplus. */
        if (!whole && holder != gang && holder->plan.state != PLAN_REPAIR &&
            !round_holds_all_it_needs(holder))
            plan_drop(s, holder, NOTICE_PLAN_DISPLACED, why);
    }
}

void charge_nominees(struct scheduler *s, const struct gang *gang, int sign)
{
    LIST_EACH (m, &s->nominees, struct member, as_nominee) {
        struct node *node = cluster_find_node(&s->cluster, str_of(m->nomination));

        if (node && member_lead(m) != gang->tree.lead && !m->hold &&
            m->pod->priority >= gang->census.priority)
            cluster_try_charge(&s->cluster, node, m->pod->shape, sign);
    }
}
