#include "scheduler/evict/preemption.h"

#include <inttypes.h>

#include "scheduler/evict/block.h"
#include "scheduler/evict/blockers.h"
#include "scheduler/evict/check.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/evict/search.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/strands.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/plan.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/bookings.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    WORK_PER_MS_OF_PAUSE = 100,
    WORK_PER_MS_OF_SHARED_PAUSE = 10 * 1000,
    /* Room that keeps slipping away must not cost victim after victim. */
    MOST_ROUNDS = 3,
    ROUND_PAUSE_MS = 15 * 1000,
    CLAIM_SLACK_MS = 5000,
    MOST_PODS_CHECKED = 16,
};

static void set_remark(struct scheduler *s, struct gang *gang, const char *remark)
{
    if (text_equal(gang->preemption.remark, remark))
        return;
    replace_text(&gang->preemption.remark, remark);
    gang_touch(s, gang);
}

static void pause_search(struct scheduler *s, struct preemption *p, uint64_t work)
{
    int64_t pause = doubled(FIRST_PAUSE_MS, p->misses, LONGEST_PAUSE_MS);

    p->misses += p->misses < UINT8_MAX;
    p->search_at = s->now + MAX(pause, MIN((int64_t)work / WORK_PER_MS_OF_PAUSE, 6 * pause));
}

/* Appends why the member's gang may not evict, if there is something for a user to act on. */
static bool may_evict_for(const struct scheduler *s, const struct member *m, bool owed,
                          struct buf *why)
{
    const char *unmodelled = m->pod->shape->info.unmodelled;

    if (block_explain(m, why) || (!owed && (m->never_preempts || m->gang->object.never_preempts)))
        return false;
    if (!unmodelled && strands_hinder(s, m, why))
        return false;
    /* A gang that guesses at devices is told so whatever its priority. */
    if (unmodelled && !(m->pod->shape->info.guesses && member_lead(m)->census.need > 0) &&
        (member_lead(m)->census.min > 0 || tree_has_topology(m->gang)))
        buf_printf(why, "it cannot preempt, because Muster does not evaluate %s", unmodelled);
    /* If the watch has not shown the pod yet, it may not have shown room coming free either. */
    return !unmodelled && !m->refused_until && m->confirmed;
}

/* Of members that stand alone, only those of a group with no minimum evict: surplus never does. */
static bool find_preemptor(const struct scheduler *s, struct gang *gang, struct member **alone,
                           struct buf *why)
{
    const struct census *c = &gang->census;
    bool owed = backfill_is_owed(s, gang);

    /* Until kube-scheduler has tried a member, nothing shows that it is there to use the room. */
    gang->preemption.awaits_scheduler = c->asleep == 0;
    if ((c->never_preempts && !owed) || c->asleep + c->behind_gate == 0 ||
        (c->need == 0 && c->min > 0))
        return false;
    EACH_MEMBER (m, gang) {
        if (c->need > 0 && member_is_ready(m) && !may_evict_for(s, m, owed, why))
            return false;
        if (c->need == 0 && attempt_includes(m) && why->len == 0 &&
            may_evict_for(s, m, false, why) &&
            (!*alone || m->searched_serial < (*alone)->searched_serial))
            *alone = m;
    }
    return c->need > 0 || *alone;
}

static void forget_victims(struct scheduler *s, struct gang *gang)
{
    VEC_EACH (uid, &gang->preemption.victims) {
        struct pod *pod = cluster_find_pod(&s->cluster, *uid);

        if (pod && s->check.gang == gang)
            pod->shortlisted = false;
        free(*uid);
    }
    VEC_RELEASE(&gang->preemption.victims);
}

static void shortlist(struct scheduler *s, struct gang *gang, const struct victim_search *search)
{
    EACH_VICTIM_UNIT (unit, search) {
        EACH_POD_OF (pod, &search->roster, unit) {
            VEC_PUSH(&gang->preemption.victims, xstrdup((*pod)->uid));
            (*pod)->shortlisted = true;
            check_budgets(s, (*pod)->namespace);
            if ((*pod)->member)
                check_group(s, member_fate((*pod)->member));
        }
    }
}

static void check_preemptor(struct scheduler *s, struct gang *gang)
{
    uint32_t stride = gang->census.need / MOST_PODS_CHECKED + 1, seen = 0;

    check_group(s, gang);
    EACH_HOLD (hold, gang)
        if (hold->member && hold->clearing == gang->preemption.serial && seen++ % stride == 0)
            check_pod(s, hold->member->pod);
}

/* Appends why the choice is not to be carried out. */
static bool may_go_ahead(struct scheduler *s, struct gang *gang, const struct victim_search *search,
                         struct buf *why)
{
    if (!search->choice.found && search->request.rules.inexact)
        buf_printf(why, "it cannot preempt, because Muster %s", search->request.rules.inexact);
    else if (!search->choice.found && search->request.slices.count > 1)
        buf_puts(why, "it cannot preempt, because its minResources is for pods that do not exist");
    if (!search->choice.found)
        return false;
    if (gang->census.asleep == 0 && s->eviction_mode == EVICTIONS_ON) {
        gate_open(s, gang);
        return false;
    }
    if (search->choice.cost.pods == 0)
        return s->eviction_mode != EVICTIONS_DRY_RUN;
    if (s->config.strict_budgets && search->choice.cost.violations > 0) {
        buf_puts(why, "preempting would violate ");
        search_name_budgets(s, search, why);
    } else if (s->now < gang->preemption.next_round_at) {
        buf_puts(why,
                 "room that was cleared for it has not come free, and it will look again shortly");
    } else if (s->eviction_mode == EVICTIONS_PAUSED) {
        buf_puts(why, "it could preempt, but evictions are paused");
    } else if (s->eviction_mode == EVICTIONS_DRY_RUN) {
        buf_puts(why, "dry run: would evict ");
        search_name_victims(search, why);
        if (!text_equal(gang->preemption.remark, buf_text(why)))
            report_notice(s, gang,
                          (struct action){.notice = NOTICE_WOULD_PREEMPT,
                                          .text = buf_text(why),
                                          .publish = true});
    }
    return why->len == 0;
}

/* A restart finds the victims leaving, and must still know at whose expense the room comes. */
static void note_cleared(struct gang *gang, bool evicts)
{
    EACH_HOLD (hold, gang) {
        struct member *m = hold->member;

        if (!m || hold->clearing != gang->preemption.serial)
            continue;
        m->cleared_for |= evicts;
        m->rounds += evicts;
        LIST_EACH (pod, &hold->node->pods, struct pod, on_node)
            m->cleared_for |= pod->terminating && pod->preempted;
    }
}

static uint64_t search_and_hold(struct scheduler *s, struct gang *gang, struct member *alone,
                                struct buf *why)
{
    struct preemption *p = &gang->preemption;
    struct victim_search search;

    search_begin(s, &search, gang, alone, false);
    if (alone)
        alone->searched_serial = ++s->serial;
    if (!may_go_ahead(s, gang, &search, why)) {
        search_end(s, &search, 0);
        pause_search(s, p, search.work);
        if (s->now < p->next_round_at)
            p->search_at = p->next_round_at;
        p->search_owed = s->now < p->next_round_at ||
                         (s->config.strict_budgets && s->now < s->budgets.spent_until) ||
                         (alone && gang->census.ready > p->misses);
        return search.work;
    }
    p->serial = ++s->serial;
    p->withdrawn = false;
    p->cost = search.choice.cost;
    p->exact = search.choice.exact;
    p->n_candidates = search.n_candidates;
    if (p->cost.pods > 0) {
        check_begin(s, gang);
        shortlist(s, gang, &search);
    }
    search_end(s, &search, p->serial);
    if (p->cost.pods > 0)
        check_preemptor(s, gang);
    else
        note_cleared(gang, false);
    if (!alone)
        gang->plan.state = PLAN_CLEARING;
    return search.work;
}

void preemption_attempt(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;
    struct member *alone = NULL;
    struct buf why = {0};
    if (p->victims.len > 0)
        return;
    if ((gang->census.priority > cluster_lowest_priority(&s->cluster) ||
         backfill_is_owed(s, gang)) &&
        find_preemptor(s, gang, &alone, &why)) {
        buf_clear(&why);
        p->search_at = MAX(p->search_at, s->search_at);
        p->search_owed = !gang_is_due(s, gang, p->search_at);
        if (p->search_owed || !check_is_free(s, gang)) {
            buf_release(&why);
            return;
        }
        uint64_t work = search_and_hold(s, gang, alone, &why);
        if (!s->rehearsing)
            s->search_at = s->now + (int64_t)work / WORK_PER_MS_OF_SHARED_PAUSE;
        gang_touch(s, gang);
    }
    set_remark(s, gang, why.len ? buf_text(&why) : NULL);
    buf_release(&why);
}

static bool has_overrun(const struct scheduler *s, const struct gang *gang, const struct pod *pod)
{
    const struct gang *fate = pod->member ? member_fate(pod->member) : NULL;

    if (!fate || fate->census.disruption_mode == DISRUPTION_SINGLE)
        return backfill_owes(s, pod, gang);
    EACH_MEMBER (m, fate)
        if (backfill_owes(s, m->pod, gang))
            return true;
    return false;
}

static void announce(struct scheduler *s, struct gang *gang, const struct victim_search *search,
                     const char *why, const char *late)
{
    const struct gang *told = NULL;
    struct buf text = {0};

    buf_puts(&text, "evicting ");
    search_name_victims(search, &text);
    buf_puts(&text, "; ");
    search_explain_cost(search, &text);

    report_notice(s, gang,
                  (struct action){.notice = NOTICE_PREEMPTING,
                                  .text = buf_text(&text),
                                  .publish = true,
                                  .violations = (uint32_t)search->choice.cost.violations});
    buf_release(&text);
    EACH_VICTIM_UNIT (unit, search) {
        const struct member *m =
            search->roster.pods.items[search->roster.units.items[unit].first_pod]->member;

        if (m && member_fate(m) != told && member_fate(m)->object.uid)
            report_notice(s, told = member_fate(m),
                          (struct action){.notice = NOTICE_PREEMPTED,
                                          .text = has_overrun(s, gang, m->pod) ? late : why,
                                          .publish = true});
    }
}

static void doom(struct scheduler *s, struct gang *gang, const struct victim_search *search)
{
    const struct pod *first = search->request.seats.items[0].member->pod;
    char *why =
        xasprintf("preempted by %s %s/%s, of priority %" PRId32, gang->name ? "group" : "pod",
                  gang->namespace, gang->name ? gang->name : first->name, gang->census.priority);
    char *late =
        xasprintf("it overran the run time that it declared, in room reserved for %s", gang->key);
    struct tally tally = tally_make(&search->roster);

    announce(s, gang, search, why, late);
    EACH_VICTIM_UNIT (unit, search)
        tally_count(&tally, unit, 1);
    EACH_VICTIM_UNIT (unit, search) {
        struct pod *one = search->roster.pods.items[search->roster.units.items[unit].first_pod];
        bool overran = !list_is_empty(&s->cluster.loans) && has_overrun(s, gang, one);
        enum eviction_cause cause = overran ? CAUSE_OVERRUN : CAUSE_PREEMPTION;

        if (search->roster.units.items[unit].n_pods == 1 && !tally_takes_whole(&tally, unit))
            eviction_doom_pod(s, one, cause, overran ? late : why);
        else if (!one->member->doomed)
            eviction_doom_gang(s, member_fate(one->member), cause, overran ? late : why);
        EACH_POD_OF (pod, &search->roster, unit) {
            VEC_PUSH(&gang->preemption.victims, xstrdup((*pod)->uid));
            budgets_spend(&s->budgets, *pod, s->now);
        }
    }
    tally_release(&tally);
    free(late);
    free(why);
}

static struct hold *first_hold_of_round(const struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold->clearing && hold->clearing == gang->preemption.serial)
            return hold;
    return NULL;
}

static void let_go(struct scheduler *s, struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold->clearing == gang->preemption.serial || gang->plan.state == PLAN_CLEARING)
            hold_release(s, hold, NULL);
    if (gang->plan.state == PLAN_CLEARING)
        gang->plan.state = PLAN_NONE;
}

static bool is_no_dearer(struct cost now, struct cost planned)
{
    now.seconds = planned.seconds = 0;
    return cost_compare(&now, &planned) <= 0;
}

/* Chooses again among the shortlisted, with what the reads have shown. */
static bool confirm(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;
    struct member *alone = gang->census.need == 0 ? first_hold_of_round(gang)->member : NULL;
    struct victim_search search;
    struct buf why = {0};
    bool allowed = alone ? gang->census.min == 0 && may_evict_for(s, alone, false, &why)
                         : find_preemptor(s, gang, &alone, &why);

    buf_release(&why);
    if (!allowed)
        return false;
    search_begin(s, &search, gang, alone, true);
    bool confirmed = search.choice.found && is_no_dearer(search.choice.cost, p->cost);

    forget_victims(s, gang);
    search.choice.exact = p->exact;
    search.n_candidates = p->n_candidates;
    p->cost = search.choice.cost;
    if (confirmed && search.choice.cost.pods > 0)
        doom(s, gang, &search);
    search_end(s, &search, confirmed ? p->serial : 0);
    return confirmed;
}

void preemption_advance(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;

    block_advance(s, gang);
    if (s->check.gang != gang || p->victims.len == 0 || check_verdict(s) == VERDICT_PENDING)
        return;
    /* A victim's group may have changed in this very run. */
    if (!list_is_empty(&s->unreviewed)) {
        gang_touch(s, gang);
        return;
    }
    if (check_verdict(s) == VERDICT_PASSED && confirm(s, gang)) {
        note_cleared(gang, p->victims.len > 0);
        p->misses = 0;
    } else {
        forget_victims(s, gang);
        let_go(s, gang);
        pause_search(s, p, 0);
    }
    check_end(s, gang);
    gang_changed(s, gang);
}

/* What is free on the node may be reserved. A reservation that has moved there since, and that no
 * leaving pod makes up for, is not waited for: the next plan goes round it. */
static bool is_cleared(struct scheduler *s, const struct hold *hold)
{
    if (!hold_is_cleared(s, hold))
        return false;
    uint32_t ahead = hold->node->booked_by & bookings_ahead_of(s, hold->gang);

    bookings_charge_on(s, ahead, hold->node, 1);
    bool awaits = ahead && !hold_is_cleared(s, hold) && hold_has_future(s, hold);

    bookings_charge_on(s, ahead, hold->node, -1);
    return !awaits;
}

bool preemption_review_holds(struct scheduler *s, struct gang *gang)
{
    enum blockage blockage = blockers_review(s, gang);
    bool any = false;

    EACH_HOLD (hold, gang) {
        if (!hold->clearing)
            continue;
        if (!hold_is_sound(s, hold) || (hold->kin && blockage == BLOCKAGE_STAYING)) {
            hold_release(s, hold, NULL);
        } else if (is_cleared(s, hold) && !(hold->kin && blockage == BLOCKAGE_LEAVING)) {
            hold->clearing = 0;
            hold->since = s->now;
            gang_touch(s, hold->group);
        } else {
            any = true;
            LIST_EACH (pod, &hold->node->pods, struct pod, on_node)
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
         wanted = first_hold_of_round(gang) && s->eviction_mode == EVICTIONS_ON;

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
    forget_victims(s, gang);
    if (checking) {
        let_go(s, gang);
        pause_search(s, p, 0);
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
        replace_text(&p->remark, NULL);
    }
    review_victims(s, gang);
    review_setback(s, gang);
}
