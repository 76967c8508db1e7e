#include "scheduler/evict/doom.h"

#include <inttypes.h>

#include "scheduler/evict/eviction.h"
#include "scheduler/gang/report.h"
#include "scheduler/reserve/backfill.h"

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

void doom_victims(struct scheduler *s, struct gang *gang, const struct victim_search *search)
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
