#include "scheduler/evict/search.h"

#include <inttypes.h>

#include "scheduler/evict/blockers.h"
#include "scheduler/evict/candidates.h"
#include "scheduler/gang/devices.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/attempt.h"
#include "scheduler/plan/lift.h"
#include "scheduler/reserve/bookings.h"

enum { MOST_NAMED = 5 };

static void charge_leaving(struct scheduler *s, const struct request *r, int sign)
{
    VEC_EACH (node, &s->cluster.nodes) {
        if (!*node)
            continue;
        ledger_charge_leaving(s, *node, sign);
        if (r->problem.rules)
            EACH_DEPARTING (pod, *node)
                if (ledger_is_leaving(s, pod))
                    rules_count_pod(r->problem.rules, pod, sign);
    }
    VEC_EACH (demand, &r->demands)
        survey_forget(demand->shape);
}

static void ask(struct scheduler *s, struct victim_search *search, struct member *alone)
{
    struct request *r = &search->request;
    uint32_t need = alone ? 1 : request_fill(s, r, attempt_includes);

    if (alone)
        request_add(r, alone, alone->pod->shape);
    VEC_EACH (node, &s->cluster.nodes)
        if (*node && (*node)->unreachable)
            bitmap_put(&search->unreachable, (*node)->id, true);
    r->barred = &search->unreachable;
    r->respects = bookings_ahead_of(s, r->gang);
    request_close(s, r, MAX(need, 1));
    r->problem.only_need = true;
    request_prepare(s, r);
}

void search_begin(struct scheduler *s, struct victim_search *search, struct gang *gang,
                  struct member *alone, bool shortlisted_only)
{
    *search = (struct victim_search){.request = {.gang = gang}};
    if (!alone)
        lift_own(s, gang);
    else if (alone->hold)
        lift_hold(s, alone->hold);
    lift_lower_before_evicting(s, gang);
    ask(s, search, alone);
    if (shortlisted_only)
        request_favour_lifted(&search->request);
    search->work = candidates_list(s, &search->request, shortlisted_only, &search->roster);

    /* The shortlisted pods are what is being decided, so they are not leaving yet. */
    s->shortlist_leaves = false;
    bookings_charge(s, search->request.respects, 1);
    charge_nominees(s, gang, 1);
    devices_keep_claims(gang, 1);
    charge_leaving(s, &search->request, -1);
    search->choice = choose_victims(&search->request.problem, &search->roster);
    charge_leaving(s, &search->request, 1);
    devices_keep_claims(gang, -1);
    charge_nominees(s, gang, -1);
    bookings_charge(s, search->request.respects, -1);
    s->shortlist_leaves = true;
    search->work += search->request.rules.work + search->choice.work;
    search->n_candidates = search->roster.units.len;
}

void search_end(struct scheduler *s, struct victim_search *search, uint64_t clearing)
{
    struct request *r = &search->request;

    if (clearing) {
        /* Whatever the gang held is part of the answer now, or of no use. */
        EACH_HOLD (hold, r->gang)
            if (hold->lifted)
                hold_release(s, hold, NULL);
        request_hold(s, r, &search->choice.placement, r->problem.need, clearing);
        blockers_note(s, r, &search->choice.placement, clearing);
    }
    lift_end(s, r->gang, clearing != 0);
    choice_release(&search->choice);
    roster_release(&search->roster);
    bitmap_release(&search->unreachable);
    request_release(r);
}

static const struct gang *group_of(const struct victim_search *search, size_t unit)
{
    const struct member *m =
        search->roster.pods.items[search->roster.units.items[unit].first_pod]->member;

    return m && m->gang->name ? member_fate(m) : NULL;
}

void search_name_victims(const struct victim_search *search, struct buf *text)
{
    int64_t all = search->choice.cost.pods, named = 0;
    size_t n_names = 0;

    buf_printf(text, "%" PRId64 " pod%s: ", all, plural(all));
    for (size_t u = 0, end = 0; u < search->roster.units.len && n_names < MOST_NAMED; u = end) {
        const struct gang *gang = group_of(search, u);
        const struct pod *first =
            search->roster.pods.items[search->roster.units.items[u].first_pod];
        uint32_t pods = 0;

        /* A gang's units are adjacent. */
        do
            pods += search->choice.taken[end] * search->roster.units.items[end].n_pods;
        while (++end < search->roster.units.len && gang && group_of(search, end) == gang);
        if (pods == 0)
            continue;
        buf_puts(text, n_names++ ? ", " : "");
        if (gang)
            buf_printf(text, "group %s (%u of %u pods)", gang->key, pods, gang->census.running);
        else
            buf_printf(text, "pod %s/%s", first->namespace, first->name);
        named += pods;
    }
    if (named < all)
        buf_printf(text, " and %" PRId64 " more", all - named);
}

void search_explain_cost(const struct victim_search *search, struct buf *text)
{
    const struct cost *cost = &search->choice.cost;

    buf_printf(text,
               "%s of %zu candidate%s: %" PRId64 " PDB violation%s, highest priority %" PRId64
               ", the work of %" PRId64 " accelerator%s and %" PRId64 "m CPU lost, %" PRId64
               " s of pods' running time",
               search->choice.exact ? "the cheapest choice" : "the cheapest choice found",
               search->n_candidates, plural(search->n_candidates), cost->violations,
               plural(cost->violations), cost->priority, cost->lost.accelerators,
               plural(cost->lost.accelerators), cost->lost.cpu, cost->seconds);
}

void search_name_budgets(const struct scheduler *s, const struct victim_search *search,
                         struct buf *text)
{
    const struct roster *roster = &search->roster;
    struct tally chosen = tally_make(roster), all = tally_make(roster);
    size_t n_names = 0;

    for (size_t u = 0; u < roster->units.len; u++) {
        tally_count(&all, u, 1);
        if (search->choice.taken[u])
            tally_count(&chosen, u, 1);
    }
    for (int by_choice = 1; by_choice >= 0; by_choice--) {
        for (size_t b = 0; b < roster->allowances.len; b++) {
            int32_t allowed = roster->allowances.items[b];

            if (all.charged[b] > allowed && (chosen.charged[b] > allowed) == by_choice &&
                n_names++ < MOST_NAMED)
                buf_printf(text, "%sPodDisruptionBudget %s", n_names > 1 ? ", " : "",
                           s->budgets.sorted.items[b]->key);
        }
    }
    if (n_names > MOST_NAMED)
        buf_printf(text, " and %zu more", n_names - MOST_NAMED);
    tally_release(&chosen);
    tally_release(&all);
}
