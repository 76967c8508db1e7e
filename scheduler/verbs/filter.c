/* filter: gives a member of a gang one node, and keeps every other pod off the room that is held.
 */
#include "scheduler/devices/room.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/tracker.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/absence.h"
#include "scheduler/plan/plan.h"
#include "scheduler/plan/shortage.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/verbs/steer.h"

/* Any cluster event brings back every refused pod, so their reason is not worked out each time. */
enum { REASON_MAX_AGE_MS = 1000 };

/* The nomination has been written, but this attempt began before it: another attempt will follow.
 */
static bool crossed_with_wake(const struct member *m, const struct pod_info *info)
{
    return m->hold && m->told == m->hold->node->name && !text_equal(m->told, info->nominated_node);
}

static const char *refuse(struct scheduler *s, struct member *m, bool woken)
{
    struct gang *gang = m->gang;

    if (m->state != MEMBER_BINDING)
        member_enter(s, m, woken ? MEMBER_WOKEN : MEMBER_ASLEEP);
    scheduler_settle(s);
    buf_clear(&s->text);
    if (gang->name)
        buf_printf(&s->text, "gang %s: ", gang->name);
    if (m->hold && m->hold->clearing) {
        buf_printf(&s->text, "room is being cleared for the pod on node %s", m->hold->node->name);
    } else if (m->hold && hold_is_usable(m->hold)) {
        buf_printf(&s->text, "room is held for the pod on node %s%s", m->hold->node->name,
                   hold_is_due(m->hold) ? "" : ", and other members must be placed first");
    } else if (gang->census.obstacle != OBSTACLE_NONE || member_lead(m)->census.need > 0) {
        report_describe(s, gang, REASON_MAX_AGE_MS, &s->text);
    } else {
        buf_puts(&s->text, shortage_of(s, gang, REASON_MAX_AGE_MS));
        report_remarks(gang, &s->text);
    }
    return buf_text(&s->text);
}

static bool spares_the_promised(struct scheduler *s, struct node *node, const struct shape *shape)
{
    if (node->promised.len == 0)
        return true;
    node_charge(node, &s->cluster.strings, shape, 1);
    bool spares = devices_may_go_first(node, shape);

    node_charge(node, &s->cluster.strings, shape, -1);
    return spares;
}

static bool allow_beside(struct scheduler *s, const struct member *m, uint32_t respected,
                         const struct str *nodes, size_t n_nodes, bool *allowed)
{
    struct bitmap repelled = ledger_repelled_nodes(s, m, NULL);
    bool any = false;

    for (size_t i = 0; i < n_nodes; i++) {
        struct node *node = cluster_find_node(&s->cluster, nodes[i]);

        allowed[i] = node && bookings_room(s, respected, node, m->pod->shape) > 0 &&
                     !bitmap_has(&repelled, node->id) &&
                     spares_the_promised(s, node, m->pod->shape);
        any |= allowed[i];
    }
    bitmap_release(&repelled);
    return any;
}

static bool allow_free_room(struct scheduler *s, struct member *m, const struct str *nodes,
                            size_t n_nodes, bool *allowed)
{
    uint32_t ahead = bookings_ahead_of(s, member_lead(m));

    m->borrows = !allow_beside(s, m, ahead, nodes, n_nodes, allowed);
    if (!m->borrows)
        return true;
    uint32_t lenders = backfill_lenders(s, member_lead(m), ahead);

    return lenders && allow_beside(s, m, ahead & ~lenders, nodes, n_nodes, allowed);
}

static bool allow_only(const struct node *node, const struct str *nodes, size_t n_nodes,
                       bool *allowed)
{
    struct str name = str_of(node ? node->name : NULL);

    for (size_t i = 0; node && i < n_nodes; i++) {
        if (str_equal(nodes[i], name)) {
            allowed[i] = true;
            return true;
        }
    }
    return false;
}

static bool allow_planned(struct scheduler *s, struct member *m, const struct pod_info *info,
                          const struct str *nodes, size_t n_nodes, bool *allowed)
{
    if (m->hold && hold_is_due(m->hold) && allow_only(m->hold->node, nodes, n_nodes, allowed))
        return true;
    struct offer offer = {xcalloc(n_nodes, sizeof(struct node *)), n_nodes,
                          cluster_find_node(&s->cluster, str_of(info->nominated_node))};

    struct bitmap repelled = ledger_repelled_nodes(s, m, member_lead(m));

    for (size_t i = 0; i < n_nodes; i++) {
        struct node *node = cluster_find_node(&s->cluster, nodes[i]);

        offer.nodes[i] = node && !bitmap_has(&repelled, node->id) ? node : NULL;
    }
    bitmap_release(&repelled);
    size_t chosen = steer(s, m, &offer);
    free(offer.nodes);
    if (chosen < n_nodes)
        allowed[chosen] = true;
    return chosen < n_nodes;
}

static bool decide(struct scheduler *s, struct member *m, const struct pod_info *info,
                   const struct str *nodes, size_t n_nodes, bool *allowed)
{
    const struct gang *gang = member_lead(m);

    if (gang->plan.state == PLAN_CLEARING || gang->plan.state == PLAN_REPAIR ||
        (m->hold && m->hold->clearing))
        return false;
    if (m->hold || (gang->plan.state != PLAN_NONE && gang->census.obstacle != OBSTACLE_INVALID))
        return allow_planned(s, m, info, nodes, n_nodes, allowed);
    return gang->census.obstacle == OBSTACLE_NONE && gang->census.need == 0 &&
           !member_needs_plan(m) && allow_free_room(s, m, nodes, n_nodes, allowed);
}

static const char *refuse_stranger(struct scheduler *s, const struct pod_info *info)
{
    buf_clear(&s->text);
    buf_printf(&s->text, "Muster does not serve the scheduler name %s; see its --scheduler-name",
               info->scheduler_name ? info->scheduler_name : "");
    return buf_text(&s->text);
}

const char *scheduler_filter(struct scheduler *s, const struct pod_info *info,
                             const struct str *nodes, size_t n_nodes, bool *allowed)
{
    for (size_t i = 0; i < n_nodes; i++)
        allowed[i] = false;
    if (!s->active)
        return "Muster is stopping";
    if (!tracker_owns(s, info->scheduler_name))
        return refuse_stranger(s, info);
    absence_note_call(s);
    struct pod *pod = tracker_meet_pod(s, info);

    /* kube-scheduler may have missed the reply to a bind call that worked. */
    if (pod && pod->bound)
        return allow_only(pod->node, nodes, n_nodes, allowed) ? NULL : "the pod is bound already";
    if (!pod || !pod->member || !pod_is_pending(pod))
        return "the pod is being deleted";
    struct member *m = pod->member;
    bool was_woken = m->state == MEMBER_WOKEN;

    member_answer(s, m, "kube-scheduler has started on the pod again");
    if (!member_is_ready(m)) {
        member_enter(s, m, m->state == MEMBER_BINDING ? MEMBER_BINDING : MEMBER_ASLEEP);
        return m->problem ? m->problem : "the pod has a scheduling gate";
    }
    /* Its own earlier steering must not keep its hold from moving. */
    if (m->hold && m->state != MEMBER_BINDING)
        member_enter(s, m, MEMBER_ASLEEP);
    if (!steer_needs_no_review(s, m)) {
        scheduler_settle(s);
        plan_greet(s, m);
        scheduler_settle(s);
    }
    if (!decide(s, m, info, nodes, n_nodes, allowed))
        return refuse(s, m, was_woken && crossed_with_wake(m, info));
    if (m->state != MEMBER_BINDING)
        member_enter(s, m, MEMBER_STEERED);
    return NULL;
}
