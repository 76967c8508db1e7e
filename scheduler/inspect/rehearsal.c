/* The clock stands still, so nothing times out. Reads are answered from the snapshot itself, and
 * victims begin to leave but never finish. */
#include "scheduler/inspect/parts.h"
#include "scheduler/reserve/prospects.h"

enum { A_DAY_MS = 24 * 60 * 60 * 1000, MOST_WORK_ON_ESTIMATES = 20 * 1000 * 1000 };

/* kube-scheduler has put it by, perhaps for a reason that only it can see. */
static bool may_be_refused(const struct member *m)
{
    return member_is_ready(m) && m->unschedulable && m->pod->shape->info.unmodelled;
}

static bool has_room(struct scheduler *s, struct gang *gang)
{
    struct request r = {.gang = gang};
    uint32_t need = request_fill(s, &r, member_is_ready);

    request_close(s, &r, MAX(need, 1));
    request_prepare(s, &r);
    r.problem.rough = true;
    struct placement placement = place(&r.problem);
    bool fits = placement.placed >= r.problem.need;

    placement_release(&placement);
    request_release(&r);
    return fits;
}

/* Such a gang would be running if kube-scheduler took the room. The daemon has learnt that it does
 * not, and gives the room to others. */
static void set_aside_if_refused(struct scheduler *s, struct gang *gang)
{
    const struct member *refused = NULL;

    EACH_MEMBER (m, gang)
        if (!refused && may_be_refused(m))
            refused = m;
    if (!refused || gang->census.obstacle != OBSTACLE_NONE || !has_room(s, gang))
        return;
    free(gang->wait.setback);
    gang->wait.setback =
        xasprintf("there is room, but kube-scheduler has refused pod %s (check: %s)",
                  refused->pod->name, refused->pod->shape->info.unmodelled);
    gang->wait.rest_until = s->now + A_DAY_MS;
    EACH_MEMBER (m, gang)
        m->absent = gang->census.need > 0 || may_be_refused(m);
}

/* Whatever kube-scheduler has yet to try, it soon will. */
static void have_all_tried(struct scheduler *s)
{
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        if (gang->tree.lead != gang)
            continue;
        set_aside_if_refused(s, gang);
        EACH_MEMBER (m, gang)
            if (member_is_ready(m) && !list_is_linked(&m->as_nominee))
                member_enter(s, m, MEMBER_ASLEEP);
    }
}

static void note_round(struct scheduler *s, const struct action *notice,
                       struct casualties *casualties)
{
    const struct gang *gang = member_lead(cluster_find_pod(&s->cluster, notice->pod.uid)->member);
    uint32_t violations = notice->violations;

    VEC_EACH (uid, &gang->preemption.victims) {
        VEC_PUSH(casualties,
                 (struct casualty){gang, cluster_find_pod(&s->cluster, *uid), violations});
        violations = 0;
    }
}

/* Returns whether the scheduler was told anything. */
static bool play(struct scheduler *s, const struct action *action, struct casualties *casualties)
{
    if (action->kind == ACTION_NOTICE && action->notice == NOTICE_PREEMPTING)
        note_round(s, action, casualties);
    if (action_is_of_eviction(action->kind)) {
        scheduler_write_done(s, action->kind, action->pod.uid, WRITE_DONE, NULL);
        return true;
    }
    if (!s->check.gang || action->ticket != s->check.ticket)
        return false;
    scheduler_check_done(s, action->ticket, WRITE_DONE);
    return true;
}

void inspect_rehearse(struct scheduler *s, struct casualties *casualties)
{
    have_all_tried(s);
    s->rehearsing = true;
    scheduler_set_active(s, true);
    for (bool busy = true; busy;) {
        bool told = false;

        busy = scheduler_run(s) <= s->now;
        for (const struct action *action; (action = scheduler_next_action(s));)
            told |= play(s, action, casualties);
        /* A preemptor polls for its victims' deletion, which takes time that we do not have. */
        LIST_EACH (gang, &s->holders, struct gang, holding)
            if (told && gang->preemption.victims.len > 0)
                gang_touch(s, gang);
        busy |= told;
    }
    prospects_update(s, MOST_WORK_ON_ESTIMATES);
    /* These were worked out before others were given room. */
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        replace_text(&gang->wait.shortage, NULL);
}
