/* bind: parks the call. What happens to it then is in commit/. */
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"
#include "scheduler/model/match.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/reserve/runtime.h"
#include "scheduler/verbs/steer.h"

static void answer(struct scheduler *s, uint64_t call, const char *error)
{
    outbox_push(&s->outbox, (struct action){.kind = ACTION_ANSWER, .call = call, .text = error});
}

/* Filter lets a pod that stands alone choose among many nodes, so its room is held only now. */
static const char *claim_room(struct scheduler *s, struct member *m, struct node *node)
{
    const struct census *c = &member_lead(m)->census;

    if (m->hold && !hold_is_usable(m->hold))
        return "the room for the pod is not free yet";
    if (m->hold && m->hold->node == node)
        return NULL;
    if (c->obstacle != OBSTACLE_NONE || c->need > 0 || (m->hold && hold_is_pinned(s, m->hold)))
        return "the plan for the pod's gang has changed";
    if (member_needs_plan(m) || (m->hold && m->hold->kin))
        return "the plan for the pod has changed";
    if (!node || !match_room(node, m->pod->shape))
        return "the node no longer has room for the pod";
    uint32_t ahead = bookings_ahead_of(s, member_lead(m));
    bool borrows = bookings_room(s, ahead, node, m->pod->shape) == 0;

    if (borrows &&
        !bookings_room(s, ahead & ~backfill_lenders(s, member_lead(m), ahead), node, m->pod->shape))
        return "the node's room is reserved for a gang that is ahead in the queue";
    /* Its devices may be allocated by now, and then it seems to need none of the reserved ones. */
    borrows |= m->borrows && m->pod->claim_links && (node->booked_by & ahead);
    if (m->hold)
        hold_move(s, m->hold, node);
    else
        hold_assign(s, hold_take(s, m->gang, m->pod->shape, node), m);
    m->hold->borrowed = borrows ? (uint32_t)runtime_of_pod(m->pod) : 0;
    return NULL;
}

static const char *park(struct scheduler *s, struct member *m, uint64_t call, const char *node)
{
    member_answer(s, m, "a newer bind call for the pod has arrived");
    if (!steer_needs_no_review(s, m) || !text_equal(m->hold->node->name, node))
        scheduler_settle(s);
    const char *error = claim_room(s, m, cluster_find_node(&s->cluster, str_of(node)));

    if (m->state != MEMBER_BINDING)
        member_enter(s, m, error ? MEMBER_ASLEEP : MEMBER_PARKED);
    if (!error) {
        m->call = call;
        m->parked_serial = ++s->serial;
    }
    return error;
}

void scheduler_bind(struct scheduler *s, uint64_t call, const struct object_ref *ref,
                    const char *node)
{
    struct pod *pod = cluster_find_pod(&s->cluster, ref->uid);
    const char *error = NULL;

    if (!s->active)
        error = "Muster is stopping";
    else if (!pod || !text_equal(pod->namespace, ref->namespace) ||
             !text_equal(pod->name, ref->name))
        error = "no such pod exists";
    else if (pod->bound)
        answer(s, call,
               pod->node && text_equal(pod->node->name, node) ? NULL : "the pod is bound already");
    else if (!pod_is_pending(pod))
        error = "the pod is being deleted";
    else if (!pod->member || !pod->member->owned)
        error = "Muster does not serve the pod's scheduler name; see its --scheduler-name";
    else if (!member_is_ready(pod->member))
        error = pod->member->problem ? pod->member->problem : "the pod has a scheduling gate";
    else
        error = park(s, pod->member, call, node);
    if (error)
        answer(s, call, error);
}

void scheduler_call_lost(struct scheduler *s, uint64_t call, const char *pod_uid)
{
    struct pod *pod = cluster_find_pod(&s->cluster, pod_uid);

    if (!pod || !pod->member || pod->member->call != call)
        return;
    pod->member->call = 0;
    member_answer(s, pod->member, NULL);
}
