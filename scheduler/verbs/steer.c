#include "scheduler/verbs/steer.h"

#include "scheduler/evict/block.h"
#include "scheduler/gang/devices.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"
#include "scheduler/model/match.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/queue.h"
#include "scheduler/reserve/bookings.h"

#define EACH_OFFERED(item, offer)                                                                  \
    for (size_t item##_at = 0; item##_at < (offer)->len; item##_at++)                              \
        for (struct node *item = (offer)->nodes[item##_at]; item; item = NULL)

static size_t index_of(const struct offer *offer, const struct hold *hold)
{
    size_t i = hold && hold_is_due(hold) ? 0 : offer->len;

    while (i < offer->len && offer->nodes[i] != hold->node)
        i++;
    return i;
}

/* A nominated pod is first offered that node alone, which says nothing about the others. */
static bool is_complete(const struct offer *offer)
{
    return offer->len < SMALLEST_SAMPLE &&
           !(offer->len == 1 && offer->nominated && offer->nodes[0] == offer->nominated);
}

/* Moving it costs no write. */
static bool moves_freely(const struct scheduler *s, const struct hold *hold)
{
    return hold_is_movable(s, hold) && hold_is_usable(hold) &&
           (!hold->member || hold->member->state != MEMBER_WOKEN);
}

static bool suits(const struct hold *hold, const struct node *node)
{
    return !hold->member || member_may_use(hold->member, node);
}

/* The hold itself could be there. */
static bool may_move(const struct hold *hold, const struct node *node)
{
    return suits(hold, node) && !hold->kin && !node->booked_by &&
           tree_keeps_domains(hold->group, hold->node, node);
}

/* A member with no hold takes its twin's even at the cost of a write: it is here, and the twin is
 * not. */
static bool exchange_with_twin(struct scheduler *s, struct member *m, const struct offer *offer)
{
    struct hold *own = m->hold;

    EACH_OFFERED (node, offer) {
        LIST_EACH (other, &node->holds, struct hold, on_node) {
            struct member *twin = other->member;

            if (other->group != m->gang || !hold_is_due(other) || other->shape != m->pod->shape ||
                other->headroom || other->borrowed != (own ? own->borrowed : 0) ||
                (!own && twin && twin->role != m->role) || other->kin != (own ? own->kin : 0) ||
                (own && own->shape != other->shape))
                continue;
            if (own ? !moves_freely(s, other) || !suits(other, own->node)
                    : !hold_is_movable(s, other))
                continue;
            hold_assign(s, other, NULL);
            if (own)
                hold_assign(s, own, twin);
            hold_assign(s, other, m);
            return true;
        }
    }
    return false;
}

static bool hosts_pod_of(const struct node *node, const struct gang *gang)
{
    LIST_EACH (pod, &node->pods, struct pod, on_node)
        if (pod->member && member_lead(pod->member) == gang)
            return true;
    return false;
}

/* Collects a gang's holds on a node. False if any of its presence there cannot leave. */
static bool find_bundle(const struct scheduler *s, const struct gang *gang, struct node *node,
                        hold_vec *bundle)
{
    bundle->len = 0;
    LIST_EACH (hold, &node->holds, struct hold, on_node) {
        if (hold->gang == gang && !moves_freely(s, hold))
            return false;
        if (hold->gang == gang)
            VEC_PUSH(bundle, hold);
    }
    return !hosts_pod_of(node, gang);
}

static void charge_bundle(struct scheduler *s, const hold_vec *bundle, size_t n, struct node *node,
                          int sign)
{
    for (size_t i = 0; i < n; i++)
        node_charge(node, &s->cluster.strings, bundle->items[i]->shape, sign);
}

static bool bundle_fits(struct scheduler *s, const hold_vec *bundle, struct node *node)
{
    size_t n = 0;

    for (; n < bundle->len && may_move(bundle->items[n], node) &&
           match_room(node, bundle->items[n]->shape);
         n++)
        node_charge(node, &s->cluster.strings, bundle->items[n]->shape, 1);
    charge_bundle(s, bundle, n, node, -1);
    return n == bundle->len;
}

/* Daemon pods make equal nodes differ a little in CPU, so an eighth of the node is overlooked. */
static bool is_as_tight(const struct node *node, const struct node *than)
{
    if (node->kind.accelerators > 0)
        return node->unused.accelerators <= than->unused.accelerators;
    return node->unused.cpu - node->kind.cpu * 1000 / 8 <= than->unused.cpu;
}

static bool try_swap(struct scheduler *s, const hold_vec *ours, const hold_vec *theirs,
                     struct node *there)
{
    struct node *here = ours->items[0]->node;

    charge_bundle(s, ours, ours->len, here, -1);
    charge_bundle(s, theirs, theirs->len, there, -1);
    bool as_good = is_as_tight(there, here) && (theirs->len == 0 || is_as_tight(here, there)) &&
                   bundle_fits(s, ours, there) && bundle_fits(s, theirs, here);
    charge_bundle(s, ours, ours->len, here, 1);
    charge_bundle(s, theirs, theirs->len, there, 1);
    if (!as_good)
        return false;
    VEC_EACH (hold, ours)
        hold_move(s, *hold, there);
    VEC_EACH (hold, theirs)
        hold_move(s, *hold, here);
    return true;
}

/* Moves all that the gang holds on the member's node to an offered node that is as good: a free
 * one, or else one whose holder is just as well off here. */
static bool swap_node(struct scheduler *s, struct member *m, const struct offer *offer)
{
    const struct node *here = m->hold->node;
    hold_vec ours = {0}, theirs = {0};
    bool swapped = false,
         movable = find_bundle(s, m->hold->gang, m->hold->node, &ours) && ours.len > 0;

    for (int trade = 0; movable && trade <= 1; trade++) {
        EACH_OFFERED (node, offer) {
            const struct hold *holder = LIST_FIRST(&node->holds, struct hold, on_node);

            if (swapped || size_compare(node->kind, here->kind) != 0)
                continue;
            if (trade ? holder && holder->gang != m->hold->gang &&
                            find_bundle(s, holder->gang, node, &theirs)
                      : node_room(node, m->hold->shape) > 0)
                swapped = try_swap(s, &ours, &theirs, node);
        }
    }
    VEC_RELEASE(&ours);
    VEC_RELEASE(&theirs);
    return swapped;
}

static bool is_home(const struct node *node, const struct gang *gang)
{
    LIST_EACH (hold, &node->holds, struct hold, on_node)
        if (hold->gang == gang)
            return true;
    return hosts_pod_of(node, gang);
}

static bool is_better(const struct node *a, const struct node *b, const struct gang *gang)
{
    int order = size_compare(a->kind, b->kind);

    order = order ? order : COMPARE(is_home(b, gang), is_home(a, gang));
    return (order ? order : size_compare(a->unused, b->unused)) < 0;
}

/* For a surplus member. Where more than room decides, it has to wait for a plan of its own. */
static bool may_join_plan(const struct scheduler *s, const struct member *m,
                          const struct node *node)
{
    return member_lead(m) == m->gang && !member_needs_plan(m) &&
           !shape_needs_company(m->pod->shape) &&
           !ledger_repels(s, m->gang, (struct neighbour){m->pod, m->pod->shape, node});
}

static bool leaves_bookings_alone(struct scheduler *s, uint32_t ahead, const struct member *m,
                                  struct node *node)
{
    return bookings_room(s, ahead, node, m->pod->shape) &&
           !((node->booked_by & ahead) && member_lead(m)->plan.state == PLAN_FIRM &&
             devices_are_kept_without_hold(m, node));
}

static bool take_best_offered(struct scheduler *s, struct member *m, const struct offer *offer)
{
    const struct gang *lead = member_lead(m);
    /* Only the planner knows which members may pass reservations. */
    uint32_t ahead = bookings_ahead_of_surplus(s, lead);
    struct node *best = NULL;

    EACH_OFFERED (node, offer)
        if (leaves_bookings_alone(s, ahead, m, node) && (!best || is_better(node, best, lead)) &&
            (m->hold ? !m->hold->kin && tree_keeps_domains(m->gang, m->hold->node, node)
                     : may_join_plan(s, m, node)))
            best = node;
    if (best && m->hold)
        hold_move(s, m->hold, best);
    else if (best)
        hold_assign(s, hold_take(s, m->gang, m->pod->shape, best), m);
    return best != NULL;
}

static void learn_refusal(struct scheduler *s, struct member *m, const struct offer *offer)
{
    member_avoid(s, m, m->hold->node);
    if (is_complete(offer)) {
        const struct survey *survey = survey_of(&s->cluster, m->pod->shape);

        for (uint32_t id = 0; id < survey->n_nodes; id++)
            if (survey->room[id])
                member_avoid(s, m, s->cluster.nodes.items[id]);
        EACH_HOLD (hold, m->hold->gang)
            member_avoid(s, m, hold->node);
    }
    EACH_OFFERED (node, offer)
        bitmap_put(&m->refused, node->id, false);
    m->hold->gang->plan.refused = true;
    if (m->hold->gang->census.need == 0)
        block_member(s, m);
    hold_release(s, m->hold, NULL);
    scheduler_settle(s);
}

static void follow_offer(struct scheduler *s, struct member *m, const struct offer *offer)
{
    bool refused = offer->nominated == m->hold->node;
    /* Where kube-scheduler knows more than the plan did, its choice of nodes is the better one. */
    bool yields = refused || is_complete(offer) || m->pod->shape->info.unmodelled;

    if (exchange_with_twin(s, m, offer) || !hold_is_due(m->hold) || swap_node(s, m, offer))
        return;
    if (!(yields && take_best_offered(s, m, offer)) && refused)
        learn_refusal(s, m, offer);
}

size_t steer(struct scheduler *s, struct member *m, const struct offer *offer)
{
    size_t chosen = index_of(offer, m->hold);

    if (chosen < offer->len)
        return chosen;
    if (!m->hold && !take_best_offered(s, m, offer))
        exchange_with_twin(s, m, offer);
    else if (index_of(offer, m->hold) == offer->len && !hold_is_pinned(s, m->hold))
        follow_offer(s, m, offer);
    return index_of(offer, m->hold);
}

bool steer_needs_no_review(const struct scheduler *s, const struct member *m)
{
    /* Room that has come free is offered to the queue before any hold moves there. */
    return !s->any_changed && m->hold && !m->absent && member_lead(m)->plan.state == PLAN_FIRM &&
           hold_is_due(m->hold) && queue_due(s) > s->now;
}
