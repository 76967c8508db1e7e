#include "scheduler/evict/preemptor.h"

#include "scheduler/evict/block.h"
#include "scheduler/gang/strands.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/attempt.h"
#include "scheduler/reserve/backfill.h"

bool preemptor_may_evict(const struct scheduler *s, const struct member *m, bool owed,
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

/* Only the first member that may not gives its reason. */
static bool may_evict_alone(const struct scheduler *s, const struct member *m, struct buf *why)
{
    struct buf own = {0};
    bool may = preemptor_may_evict(s, m, false, why->len ? &own : why);

    buf_release(&own);
    return may;
}

bool preemptor_find(const struct scheduler *s, struct gang *gang, struct member **alone,
                    struct buf *why)
{
    const struct census *c = &gang->census;
    bool owed = backfill_is_owed(s, gang);

    /* Until kube-scheduler has tried a member, nothing shows that it is there to use the room. */
    gang->preemption.awaits_scheduler = c->asleep == 0;
    if ((c->never_preempts && !owed) || c->asleep + c->behind_gate == 0 ||
        (c->need == 0 && c->min > 0))
        return false;
    /* Also where members stand alone, or each in its turn would evict in vain. */
    if (gang->preemption.blocked)
        EACH_MEMBER (m, gang)
            if (block_explain(m, why))
                return false;
    EACH_MEMBER (m, gang) {
        if (c->need > 0 && member_is_ready(m) && !preemptor_may_evict(s, m, owed, why))
            return false;
        if (c->need == 0 && attempt_includes(m) && may_evict_alone(s, m, why) &&
            (!*alone || m->searched_serial < (*alone)->searched_serial))
            *alone = m;
    }
    return c->need > 0 || *alone;
}
