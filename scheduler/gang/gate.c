#include "scheduler/gang/gate.h"

#include "scheduler/plan/attempt.h"
#include "scheduler/plan/capacity.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/reserve/soonest.h"

void gate_open(struct scheduler *s, struct gang *gang)
{
    gang->gate.opens = true;
    list_append(&s->unacted, &gang->unacted);
}

/* Capacity is counted for each kind of pod as if the others took none. That is safe enough while
 * the whole gang would fit even if all its pods were of any one kind. */
static bool may_crowd_itself(struct scheduler *s, const struct request *r, uint64_t *work)
{
    for (size_t i = 0; r->demands.len > 1 && i < r->demands.len; i++) {
        struct demand all = r->demands.items[i];
        struct request alike = *r;

        all.count = r->problem.need;
        alike.demands.items = &all;
        alike.demands.len = 1;
        if ((all.shape->size.accelerators > 0 || all.shape->info.n_device_demands > 0) &&
            capacity_is_short(s, &alike, BESIDE_SERVICES, work))
            return true;
    }
    return false;
}

static bool has_no_prospect(struct scheduler *s, struct gang *gang, uint64_t *work)
{
    struct soonest found = soonest_find(s, gang, &(stay_vec){0}, false);

    bookings_release(s, &found.bookings);
    *work += found.work;
    return found.ending >= ENDING_DOUBTFUL;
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
    bool is_short = capacity_is_short(s, &r, BESIDE_SERVICES, &work);
    bool in_doubt = !is_short && need > 0 && may_crowd_itself(s, &r, &work);

    work += r.rules.work;
    request_release(&r);
    if (is_short || (in_doubt && has_no_prospect(s, gang, &work)))
        gate_open(s, gang);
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
