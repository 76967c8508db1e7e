#include "scheduler/plan/absence.h"

#include "scheduler/gang/ledger.h"
#include "scheduler/plan/request.h"

/* kube-scheduler waits up to 10 s between two attempts at a pod that it refuses. */
enum { LONGER_THAN_BACKOFF_MS = 15 * 1000 };

/* Pods have come or gone since it was planned, and a rule now keeps the member off its node, or its
 * volume is taken. */
static bool is_outdated(struct scheduler *s, struct hold *hold, bool checks_volume)
{
    struct bitmap elsewhere = {0};
    struct request r = {.gang = hold->group, .barred = &elsewhere};
    bool may_lack_volume = checks_volume && hold->member->pod->shape->info.n_volume_needs > 0;

    if (!hold->kin || (hold->gang->census.need > 0 && !may_lack_volume))
        return false;
    for (uint32_t id = 0; id < s->cluster.nodes.len; id++)
        bitmap_put(&elsewhere, id, id != hold->node->id);
    hold_lift(s, hold, true);
    request_add(&r, hold->member, hold->member->pod->shape);
    request_close(s, &r, 1);
    request_prepare(s, &r);
    struct placement placement = place(&r.problem);
    bool outdated = placement.placed == 0;

    placement_release(&placement);
    request_release(&r);
    hold_lift(s, hold, false);
    bitmap_release(&elsewhere);
    return outdated;
}

/* A refusal would have cleared its nomination, unless the pod never preempts. */
static bool was_unheard(const struct scheduler *s, const struct member *m, int64_t waited_ms)
{
    int64_t silence_ms = s->now - s->heard_at;

    return !m->never_preempts && silence_ms >= waited_ms * 3 / 4 &&
           (silence_ms >= LONGER_THAN_BACKOFF_MS || s->heard_at < m->hold->since);
}

void absence_begin(struct scheduler *s, struct member *m, int64_t waited_ms, bool checks_volume)
{
    member_forget_refusals(m);
    /* The wake is in case it is only the last one that went astray. */
    m->absent = m->wake_owed = !m->behind_gate;
    m->unheard = false;
    if (!m->absent || m->excused)
        return;
    /* Silence comes first: no excuse may let a pod evict while kube-scheduler is down. */
    if (was_unheard(s, m, waited_ms)) {
        m->unheard = s->any_unheard = true;
    } else if (is_outdated(s, m->hold, checks_volume)) {
        m->absent = false;
        m->excused = true;
    }
}

static void expect_again(struct scheduler *s, struct member *m)
{
    struct wait *wait = &member_lead(m)->wait;

    m->absent = m->unheard = false;
    if (wait->rest_may_end_early && wait->rest_until > s->now) {
        wait->rest_until = 0;
        wait->rest_ended_early = true;
    }
    gang_changed(s, m->gang);
}

void absence_end(struct scheduler *s, struct member *m)
{
    m->excused = false;
    if (!m->absent)
        return;
    m->wake_owed = false;
    expect_again(s, m);
}

void absence_note_call(struct scheduler *s)
{
    s->heard_at = s->now;
    if (!s->any_unheard)
        return;
    scheduler_settle(s);
    s->any_unheard = false;
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        LIST_EACH (m, &gang->members, struct member, in_gang) {
            if (!m->absent || !m->unheard)
                continue;
            m->excused = true;
            expect_again(s, m);
        }
    }
}
