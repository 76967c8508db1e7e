#include "scheduler/reserve/backfill.h"

#include <inttypes.h>

#include "scheduler/gang/ledger.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/reserve/runtime.h"

/* The priority that a lender needs to get its room back. None will do if an overrun would cost pods
 * that borrowed nothing, or if a pod could not be evicted at all. */
static int64_t priority_to_evict(const struct gang *gang)
{
    int64_t priority = INT64_MIN;

    EACH_MEMBER (m, gang) {
        const struct census *fate = &member_fate(m)->census;

        if (m->pod->immune || (fate->running > 0 && fate->disruption_mode != DISRUPTION_SINGLE))
            return INT64_MAX;
        priority = MAX(priority, fate->protection);
    }
    return priority;
}

uint32_t backfill_lenders(const struct scheduler *s, const struct gang *gang, uint32_t ahead)
{
    int64_t runtime = ahead ? runtime_of_gang(gang) : 0;
    const struct commit *commit = &gang->tree.lead->commit;
    uint32_t lenders = 0;

    if (!runtime)
        return 0;
    /* A commit is finished on the terms that it began with, even if that is a little late. */
    if (commit->id && commit->loan)
        return runtime <= commit->loan ? ahead : 0;
    int64_t priority = priority_to_evict(gang);

    EACH_RESERVER (other, s, ahead)
        if (other->reservation.lends && other->census.priority >= priority &&
            s->unix_seconds + runtime <= other->reservation.start_at)
            lenders |= other->reservation.bit;
    return lenders;
}

uint32_t backfill_recall_loan(const struct gang *gang, uint64_t commit_id)
{
    EACH_MEMBER (m, gang)
        if (m->pod->loan && m->commit.id == commit_id)
            return UINT32_MAX;
    return 0;
}

struct backfill_record backfill_grant(struct scheduler *s, struct member *m)
{
    bool is_new = !m->backfill.until;

    m->backfill = (struct backfill_record){0};
    if (!m->hold->borrowed)
        return m->backfill;
    m->backfill = (struct backfill_record){s->unix_seconds, s->unix_seconds + m->hold->borrowed};
    buf_clear(&s->text);
    buf_printf(&s->text,
               "it uses reserved room, and may be evicted if it runs for more than %" PRIu32 " s",
               m->hold->borrowed);
    if (is_new)
        outbox_push(&s->outbox, (struct action){.kind = ACTION_NOTICE,
                                                .notice = NOTICE_BACKFILLED,
                                                .pod = pod_ref(m->pod),
                                                .text = buf_text(&s->text),
                                                .publish = true});
    return m->backfill;
}

static int64_t overruns_at(const struct loan *loan)
{
    return loan->record.until + OVERRUN_GRACE_SECONDS;
}

bool backfill_has_overrun(const struct scheduler *s, const struct pod *pod)
{
    return pod->loan && s->unix_seconds >= overruns_at(pod->loan);
}

/* Not by a kept age: those pods were not waiting then, and a tenant can write it. */
static bool overtook(const struct loan *loan, const struct gang *gang)
{
    return gang->census.need > 0 && gang->census.eldest &&
           gang->census.eldest->created_at <= loan->record.at;
}

bool backfill_owes(const struct scheduler *s, const struct pod *pod, const struct gang *gang)
{
    return backfill_has_overrun(s, pod) && overtook(pod->loan, gang);
}

int64_t backfill_next_debt(const struct scheduler *s, const struct gang *gang)
{
    int64_t next = INT64_MAX;

    LIST_EACH (loan, &s->cluster.loans, struct loan, in_all)
        if (overtook(loan, gang) && !backfill_has_overrun(s, loan->pod))
            next = MIN(next, overruns_at(loan));
    return next == INT64_MAX ? 0 : next;
}

/* A trusted class may put a member below its own priority. */
static int32_t least_priority_of(const struct pod *pod)
{
    return pod->member ? MIN(pod->priority, member_fate(pod->member)->census.protection)
                       : pod->priority;
}

bool backfill_is_owed(const struct scheduler *s, const struct gang *gang)
{
    const struct reservation *r = &gang->reservation;

    /* Outlasting the reservation must not cancel the debt. */
    if (!r->bit && !r->lapses && gang->plan.state != PLAN_CLEARING)
        return false;
    LIST_EACH (loan, &s->cluster.loans, struct loan, in_all)
        if (pod_is_running(loan->pod) && least_priority_of(loan->pod) <= gang->census.priority &&
            backfill_owes(s, loan->pod, gang))
            return true;
    return false;
}
