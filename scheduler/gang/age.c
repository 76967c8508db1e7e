#include "scheduler/gang/age.h"

#include "scheduler/reserve/backfill.h"

/* If no pod has come back by then, the next under this name is other work. */
enum { KEPT_MS = 60 * 60 * 1000 };

int64_t age_queued_at(const struct gang *gang)
{
    const struct age *age = &gang->wait.age;
    int64_t own = gang->census.eldest ? gang->census.eldest->created_at : gang->loss.at;

    return age->kept_since ? MIN(own, age->queued_at) : own;
}

void age_observe(struct scheduler *s, struct member *m)
{
    bool overran = m->doomed ? m->cause == CAUSE_OVERRUN : backfill_has_overrun(s, m->pod);
    bool preempted = m->doomed ? m->cause == CAUSE_PREEMPTION : m->pod->preempted;

    if (m->accounted_for || overran || !preempted || !m->owned || !m->gang->name)
        return;
    for (struct gang *gang = m->gang; gang; gang = gang->tree.parent) {
        struct age *age = &gang->wait.age;

        *age = (struct age){age->queued_at ? MIN(age->queued_at, m->created_at) : m->created_at,
                            s->now};
    }
}

void age_adopt(const struct scheduler *s, struct gang *gang, const struct group_info *stored)
{
    /* Whoever can write the status can make the gang no older than its object. */
    if (stored->status.queued_at)
        gang->wait.age = (struct age){MAX(stored->status.queued_at, stored->created_at),
                                      stored->status.disruption ? s->now : 0};
}

void age_review(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct age *age = &gang->wait.age;

    if (c->live == 0 && c->doomed == 0 &&
        (!age->kept_since || gang_is_due(s, gang, age->kept_since + KEPT_MS)))
        *age = (struct age){0};
    else if (age->kept_since && c->live > 0)
        age->kept_since = c->need == 0 && c->live == c->running && c->doomed == 0 ? 0 : s->now;
}
