#include "scheduler/gang/gate.h"

#include "scheduler/plan/attempt.h"
#include "scheduler/plan/capacity.h"

void gate_open(struct scheduler *s, struct gang *gang)
{
    gang->gate.opens = true;
    list_append(&s->unacted, &gang->unacted);
}

uint64_t gate_consider(struct scheduler *s, struct gang *gang)
{
    struct request r = {.gang = gang};
    uint64_t work = 0;

    if (gang->census.behind_gate == 0 || gang->gate.judged == s->cluster.lasting_changes)
        return 0;
    gang->gate.judged = s->cluster.lasting_changes;
    uint32_t need = request_fill(s, &r, attempt_includes);

    /* Without a minimum, some members may be more than the cluster could ever take. */
    request_close(s, &r, need ? need : (uint32_t)r.seats.len);
    request_prepare(s, &r);
    if (capacity_is_short(s, &r, BESIDE_SERVICES, &work))
        gate_open(s, gang);
    work += r.rules.work;
    request_release(&r);
    return work;
}

void gate_advance(struct scheduler *s, struct gang *gang)
{
    if (gang->census.behind_gate == 0) {
        gang->gate.opens = false;
        replace_text(&gang->gate.failure, NULL);
        return;
    }
    EACH_MEMBER (m, gang)
        if (m->behind_gate && member_is_ready(m) &&
            (gang->gate.opens || (m->hold && hold_is_due(m->hold))))
            member_write(s, m, (struct action){.kind = ACTION_LIFT_GATE});
}

void gate_write_done(struct scheduler *s, struct member *m, enum write_result result,
                     const char *detail)
{
    member_write_done(s, m, result);
    if (result == WRITE_REFUSED || result == WRITE_UNSURE) {
        replace_text(&member_lead(m)->gate.failure, detail);
        return;
    }
    m->behind_gate = false;
    m->past_gate = true;
}
