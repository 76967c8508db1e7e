#include "scheduler/plan/plan.h"

#include "scheduler/evict/block.h"
#include "scheduler/evict/preemption.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/report.h"
#include "scheduler/plan/absence.h"
#include "scheduler/plan/headroom.h"
#include "scheduler/reserve/reservation.h"

enum {

    /* A larger gang is rarely created in that time, and failing its calls costs more than it saves.
     */
    LARGEST_PROVISIONAL = 128,
    FRESH_POD_SECONDS = 3,
    GREETING_MS = 1000,
    FIRST_REST_MS = 10 * 1000,
    LONGEST_REST_MS = 240 * 1000,
};

void plan_drop(struct scheduler *s, struct gang *gang, enum notice notice, const char *why)
{
    if (gang->plan.state == PLAN_NONE)
        return;
    if (gang->plan.state == PLAN_FIRM)
        report_notice(s, gang, (struct action){.notice = notice, .text = why});
    if (gang->plan.state == PLAN_CLEARING && s->check.gang != gang)
        report_notice(
            s, gang,
            (struct action){.notice = NOTICE_PREEMPTION_ENDED, .text = why, .publish = true});
    if (notice == NOTICE_PLAN_REFUSED)
        block_gang(s, gang);
    gang->plan.state = PLAN_NONE;
    ledger_release_gang(s, gang, why);
    gang_changed(s, gang);
}

void plan_rest(struct scheduler *s, struct gang *gang, const char *why)
{
    struct wait *wait = &gang->wait;

    wait->rest_until = s->now + doubled(FIRST_REST_MS, wait->setbacks, LONGEST_REST_MS);
    wait->setbacks += wait->setbacks < UINT8_MAX;
    wait->rest_may_end_early = false;
    replace_text(&wait->setback, why);
    gang_changed(s, gang);
}

void plan_begin(struct scheduler *s, struct gang *gang, enum plan_state state)
{
    gang->plan = (struct plan){state,
                               ++s->serial,
                               s->now,
                               s->now,
                               .guesses = gang->census.guesser != NULL,
                               .was_provisional = true};
    if (state == PLAN_FIRM)
        report_notice(
            s, gang,
            (struct action){.notice = NOTICE_PLANNED, .text = "room is held for the gang"});
    gang_touch(s, gang);
}

bool plan_may_start(const struct scheduler *s, const struct gang *gang)
{
    const struct census *c = &gang->census;

    return c->obstacle == OBSTACLE_NONE && c->expected >= c->need &&
           gang->wait.rest_until <= s->now;
}

static void make_firm(struct scheduler *s, struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold->clearing)
            hold_release(s, hold, NULL);
    if (gang->plan.state != PLAN_FIRM)
        plan_begin(s, gang, PLAN_FIRM);
    gang->plan.refused = false;
}

static void drop_unmendable(struct scheduler *s, struct gang *gang)
{
    if (gang->plan.refused)
        plan_drop(s, gang, NOTICE_PLAN_REFUSED,
                  "kube-scheduler refused a node that the gang needs");
    else
        plan_drop(s, gang, NOTICE_PLAN_OUTDATED, "the gang no longer fits");
}

/* Two plans that both hope for the same devices would each get some, and wait for the rest. */
static bool is_behind_a_guess(const struct scheduler *s, const struct gang *gang)
{
    if (!gang->census.guesser || gang->census.need == 0 || gang->commit.id ||
        gang->plan.state == PLAN_FIRM)
        return false;
    LIST_EACH (other, &s->holders, struct gang, holding)
        if (other != gang && other->plan.guesses && other->plan.state == PLAN_FIRM)
            return true;
    return false;
}

/* If it lands, the gang needs fewer members than it seems to. */
static bool has_binding_in_doubt(const struct scheduler *s, const struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold_is_pinned(s, hold))
            return true;
    return false;
}

struct outcome plan_make(struct scheduler *s, struct gang *gang, bool outranks)
{
    enum plan_state state = gang->plan.state;
    bool alone = gang->census.need == 0;
    bool startable = alone || gang->commit.id || state == PLAN_FIRM || plan_may_start(s, gang);
    /* Displacing its own preemptor would spare those members, and so end its need for room. */
    bool is_victim = gang->census.doomed > 0;
    struct outcome outcome = {0};

    /* Its own room may be what has just been freed. */
    if (!preemption_review_holds(s, gang) && state == PLAN_CLEARING)
        gang_changed(s, gang);
    if (list_is_linked(&gang->unreviewed)) {
        gang->wait.tried_openings = 0;
        return outcome;
    }
    if (gang->wait.behind_a_guess != is_behind_a_guess(s, gang)) {
        gang->wait.behind_a_guess ^= true;
        list_append(&s->unacted, &gang->unacted);
    }
    startable &= !gang->wait.behind_a_guess;
    if (startable)
        outcome = attempt_gang(s, gang, outranks && !is_victim);
    if (outcome.placed && !alone) {
        make_firm(s, gang);
        reservation_end(s, gang);
    }
    if (outcome.placed || gang->commit.id || state == PLAN_CLEARING)
        return outcome;
    if (state == PLAN_FIRM) {
        drop_unmendable(s, gang);
        return outcome;
    }
    if (startable && !is_victim && (alone || !has_binding_in_doubt(s, gang)))
        preemption_attempt(s, gang);
    if (gang_claims(gang) && gang->plan.state != PLAN_CLEARING) {
        struct outcome claim = attempt_claim(s, gang);

        outcome.work += claim.work;
        if (claim.placed)
            gang->plan.state = PLAN_REPAIR;
    }
    /* Not as the attempt's work: the gang must not be passed over for it. */
    if (startable && !alone)
        s->cluster.survey_visits += reservation_attempt(s, gang, outcome.bound);
    if (startable)
        s->cluster.survey_visits += gate_consider(s, gang);
    return outcome;
}

static bool deserves_provisional_plan(const struct scheduler *s, const struct member *m)
{
    const struct gang *gang = member_lead(m);
    const struct census *c = &gang->census;

    /* Its siblings will have other claims, or depend on labels that cannot be foreseen. */
    if (gang->tree.composite || headroom_is_open(gang) || m->claimant || c->guesser ||
        m->pod->claim_links || m->pod->awaits_claim || shape_needs_company(m->pod->shape) ||
        m->pod->shape->info.n_anti_affinity)
        return false;
    return c->obstacle == OBSTACLE_TOO_FEW && !gang->plan.was_provisional && !gang->commit.id &&
           !gang_claims(gang) && c->need <= LARGEST_PROVISIONAL && c->gated + c->behind_gate == 0 &&
           c->held == 0 && gang->wait.rest_until <= s->now &&
           s->unix_seconds - c->eldest->created_at <= FRESH_POD_SECONDS;
}

void plan_greet(struct scheduler *s, struct member *m)
{
    struct gang *gang = member_lead(m);

    /* A pod that lands opens nothing, except for those that were waiting for its company. */
    if (!m->hold && shape_needs_company(m->pod->shape) &&
        s->now >= gang->wait.greeted_at + GREETING_MS &&
        s->cluster.landings != gang->wait.landings) {
        gang->wait.landings = s->cluster.landings;
        gang->wait.greeted_at = s->now;
        gang_changed(s, gang);
    }
    absence_end(s, m);
    if (deserves_provisional_plan(s, m)) {
        gang->plan.was_provisional = true;
        if (attempt_provisional(s, gang, m))
            plan_begin(s, gang, PLAN_PROVISIONAL);
    }
}
