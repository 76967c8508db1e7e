#include "scheduler/evict/release.h"

#include <inttypes.h>

#include "scheduler/evict/check.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/gang/report.h"

enum { RECHECK_MS = 5000 };

int64_t release_timeout_ms(const struct scheduler *s, const struct gang *gang)
{
    int64_t own = gang->census.terms.recovery_timeout_ms;

    return own ? own : s->config.recovery_timeout_ms;
}

static bool budgets_allow(struct scheduler *s, struct gang *gang)
{
    VEC(const struct pod *) pods = {0};

    EACH_MEMBER (m, gang)
        if (member_is_running(m))
            VEC_PUSH(&pods, m->pod);
    bool allow = budgets_cover_loss_of(&s->budgets, pods.items, pods.len, s->now);

    VEC_RELEASE(&pods);
    if (!allow)
        gang_is_due(s, gang, s->now + RECHECK_MS);
    return allow;
}

static bool is_due_for_release(const struct gang *gang)
{
    const struct census *c = &gang->census;

    if (!gang->loss.expired || c->disruption_mode < DISRUPTION_ELASTIC)
        return false;
    /* A repair that is under way may finish. */
    const struct gang *lead = gang->tree.lead;

    if (!lead || lead->commit.id || lead->plan.state == PLAN_FIRM ||
        lead->plan.state == PLAN_CLEARING || lead->preemption.victims.len)
        return false;
    /* Their runs may differ: a Binding from before a restart can land among those after it. */
    EACH_MEMBER (m, gang)
        if (member_is_running(m) && (!m->owned || !m->commit.id || m->pod->immune))
            return false;
    return c->obstacle != OBSTACLE_INVALID;
}

static void release(struct scheduler *s, struct gang *gang, bool for_real)
{
    const struct census *c = &gang->census;
    char *why = xasprintf(
        "%sits gang lost a member and was not made whole in %" PRId64 " s; %u of %u were left",
        for_real ? "" : "dry run: would evict the rest: ", release_timeout_ms(s, gang) / 1000,
        census_counted(gang), c->min);

    report_notice(s, gang,
                  (struct action){.notice = for_real ? NOTICE_RELEASED : NOTICE_WOULD_EVICT,
                                  .text = why,
                                  .publish = true});
    if (for_real)
        eviction_doom_gang(s, gang, CAUSE_RELEASE, why);
    free(why);
}

void release_advance(struct scheduler *s, struct gang *gang, bool loss_is_recorded)
{
    struct loss *loss = &gang->loss;
    bool due = loss_is_recorded && is_due_for_release(gang) && gang_may_lose_members(s, gang) &&
               (!s->config.strict_budgets || budgets_allow(s, gang));

    if (due && s->eviction_mode == EVICTIONS_DRY_RUN && !loss->rehearsed) {
        loss->rehearsed = true;
        release(s, gang, false);
    }
    due &= s->eviction_mode == EVICTIONS_ON;
    if (loss->checking && (!due || check_verdict(s) != VERDICT_PENDING)) {
        if (due && check_verdict(s) == VERDICT_PASSED)
            release(s, gang, true);
        loss->checking = false;
        loss->check_at = s->now + RECHECK_MS;
        check_end(s, gang);
        gang_touch(s, gang);
    } else if (due && !loss->checking && gang_is_due(s, gang, loss->check_at) &&
               check_is_free(s, gang)) {
        loss->checking = true;
        check_begin(s, gang);
        check_group(s, gang);
        check_budgets(s, gang->namespace);
    }
}
