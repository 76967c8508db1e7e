#include "scheduler/evict/round.h"

enum { FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 5000, WORK_PER_MS_OF_PAUSE = 100 };

struct hold *round_first_hold(const struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold->clearing && hold->clearing == gang->preemption.serial)
            return hold;
    return NULL;
}

void round_let_go(struct scheduler *s, struct gang *gang)
{
    EACH_HOLD (hold, gang)
        if (hold->clearing == gang->preemption.serial || gang->plan.state == PLAN_CLEARING)
            hold_release(s, hold, NULL);
    if (gang->plan.state == PLAN_CLEARING)
        gang->plan.state = PLAN_NONE;
}

void round_forget_victims(struct scheduler *s, struct gang *gang)
{
    VEC_EACH (uid, &gang->preemption.victims) {
        struct pod *pod = cluster_find_pod(&s->cluster, *uid);

        if (pod && s->check.gang == gang)
            pod_set_shortlisted(pod, false);
        free(*uid);
    }
    VEC_RELEASE(&gang->preemption.victims);
}

void round_put_off(struct scheduler *s, struct preemption *p, uint64_t work)
{
    int64_t pause = doubled(FIRST_PAUSE_MS, p->misses, LONGEST_PAUSE_MS);

    p->misses += p->misses < UINT8_MAX;
    p->search_at = s->now + MAX(pause, MIN((int64_t)work / WORK_PER_MS_OF_PAUSE, 6 * pause));
}
