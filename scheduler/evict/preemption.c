#include "scheduler/evict/preemption.h"

#include "scheduler/evict/block.h"
#include "scheduler/evict/candidates.h"
#include "scheduler/evict/check.h"
#include "scheduler/evict/doom.h"
#include "scheduler/evict/preemptor.h"
#include "scheduler/evict/round.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/report.h"
#include "scheduler/reserve/backfill.h"

enum { WORK_PER_MS_OF_SHARED_PAUSE = 10 * 1000, MOST_PODS_CHECKED = 16 };

static void set_remark(struct scheduler *s, struct gang *gang, const char *remark)
{
    if (text_equal(gang->preemption.remark, remark))
        return;
    replace_text(&gang->preemption.remark, remark);
    gang_touch(s, gang);
}

static void shortlist(struct scheduler *s, struct gang *gang, const struct victim_search *search)
{
    EACH_VICTIM_UNIT (unit, search) {
        EACH_POD_OF (pod, &search->roster, unit) {
            VEC_PUSH(&gang->preemption.victims, xstrdup((*pod)->uid));
            pod_set_shortlisted(*pod, true);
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

/* A preemptor that is displaced spares the victims that it has not deleted yet. A gang that counted
 * on their room, and cannot evict them itself, would lose it, and both would begin again. */
static bool would_spare_what_it_needs(const struct victim_search *search)
{
    const struct request *r = &search->request;

    if (!candidates_are_barred(r, NULL) && !gang_never_preempts(r->gang))
        return false;
    for (size_t i = 0; i < r->seats.len; i++) {
        struct node *node = search->choice.placement.nodes[i];

        if (node)
            LIST_EACH (hold, &node->holds, struct hold, on_node)
                if (hold->lifted && hold->gang != r->gang && hold->gang->preemption.victims.len > 0)
                    return true;
    }
    return false;
}

/* Appends why the choice is not to be carried out. */
static bool may_go_ahead(struct scheduler *s, struct gang *gang, const struct victim_search *search,
                         struct buf *why)
{
    if (!search->choice.found) {
        candidates_are_barred(&search->request, why);
        return false;
    }
    if (gang->census.asleep == 0 && s->eviction_mode == EVICTIONS_ON) {
        gate_open(s, gang);
        return false;
    }
    if (search->choice.cost.pods == 0) {
        if (would_spare_what_it_needs(search))
            buf_puts(why, "it waits for the pods in its way to be evicted for other work");
        return why->len == 0 && s->eviction_mode != EVICTIONS_DRY_RUN;
    }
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
    gang->preemption.has_evicted |= evicts;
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

/* A search is for one member that stands alone, and each is owed one whenever room changes. */
static bool others_await_search(const struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;

    p->searches = p->openings == s->cluster.openings ? p->searches + 1 : 1;
    p->openings = s->cluster.openings;
    if (p->searches >= gang->census.ready)
        p->searches = 0;
    return p->searches > 0;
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
        round_put_off(s, p, search.work);
        if (s->now < p->next_round_at)
            p->search_at = p->next_round_at;
        bool too_soon = s->now < p->next_round_at ||
                        (s->config.strict_budgets && s->now < s->budgets.spent_until);

        /* Such a search is no member's turn. */
        if (too_soon)
            p->searches = 0;
        p->search_owed = too_soon || (alone && others_await_search(s, gang));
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
        preemptor_find(s, gang, &alone, &why)) {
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

static bool is_no_dearer(struct cost now, struct cost planned)
{
    now.seconds = planned.seconds = 0;
    return cost_compare(&now, &planned) <= 0;
}

/* Chooses again among the shortlisted, with what the reads have shown. */
static bool confirm(struct scheduler *s, struct gang *gang)
{
    struct preemption *p = &gang->preemption;
    struct member *alone = gang->census.need == 0 ? round_first_hold(gang)->member : NULL;
    struct victim_search search;
    struct buf why = {0};
    bool allowed =
        alone ? gang->census.min == 0 && !p->blocked && preemptor_may_evict(s, alone, false, &why)
              : preemptor_find(s, gang, &alone, &why);

    buf_release(&why);
    if (!allowed)
        return false;
    search_begin(s, &search, gang, alone, true);
    bool confirmed = search.choice.found && is_no_dearer(search.choice.cost, p->cost);

    round_forget_victims(s, gang);
    search.choice.exact = p->exact;
    search.n_candidates = p->n_candidates;
    p->cost = search.choice.cost;
    if (confirmed && search.choice.cost.pods > 0)
        doom_victims(s, gang, &search);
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
        round_forget_victims(s, gang);
        round_let_go(s, gang);
        round_put_off(s, p, 0);
    }
    check_end(s, gang);
    gang_changed(s, gang);
}
