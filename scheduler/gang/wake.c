#include "scheduler/gang/wake.h"

#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"

enum {
    /* kube-scheduler's own write about a refusal should land first, or it erases the nomination. */
    FIRST_DELAY_MS = 5,
    LONGEST_DELAY_MS = 5000,
    /* kube-scheduler retries what it refused itself as soon as room frees, with no write of ours.
     */
    OWN_RETRY_MS = 200,
    /* A backlog's recalls must not stand in the way of Bindings. */
    RECALLS_PER_SECOND = 50,
};

static int64_t wake_time(const struct member *m)
{
    int64_t since = MAX(m->state_since, m->hold->since);

    if (m->state == MEMBER_FRESH && m->hold->gang->census.need == 0)
        return since + OWN_RETRY_MS;
    return since + doubled(FIRST_DELAY_MS, 2U * m->wakes, LONGEST_DELAY_MS);
}

/* A node that members share, or that no other can replace, will rarely be in the sample of each.
 * Saying so before kube-scheduler gets to the pod costs one write; a refusal costs three, and a
 * second attempt. */
static bool needs_directions(const struct scheduler *s, const struct member *m)
{
    if (m->state != MEMBER_FRESH || m->told || s->cluster.n_present <= SMALLEST_SAMPLE)
        return false;
    if (m->hold->kin || tree_has_topology(m->gang))
        return true;
    LIST_EACH (other, &m->hold->node->holds, struct hold, on_node)
        if (other != m->hold && other->gang == m->hold->gang)
            return true;
    return false;
}

static void wake_for_hold(struct scheduler *s, struct member *m)
{
    const char *node = m->hold->node->name;
    bool misdirected = (m->told && m->told != node) || needs_directions(s, m);

    if (!misdirected && !(member_is_asleep(m) && gang_is_due(s, m->gang, wake_time(m))))
        return;
    if (!member_write(s, m, (struct action){.kind = ACTION_WAKE, .node = node}))
        return;
    member_set_text(s, &m->told, node);
    m->wakes += m->wakes < UINT8_MAX;
    if (m->state < MEMBER_STEERED)
        member_enter(s, m, MEMBER_WOKEN);
}

static void wake_without_hold(struct scheduler *s, struct member *m)
{
    if (!member_write(s, m, (struct action){.kind = ACTION_WAKE}))
        return;
    member_set_text(s, &m->told, NULL);
    m->wake_owed = false;
    m->recalled = true;
    /* With no nomination to clear, an attempt that fails leaves no trace. */
    if (m->state == MEMBER_WOKEN)
        member_enter(s, m, MEMBER_ASLEEP);
}

/* No room is held for such a pod unless Muster has refused it, and an earlier process may have.
 * So may this one, if it forgot the pod because the watch was slow to show it. */
static bool needs_recall(const struct scheduler *s, const struct member *m)
{
    const struct census *c = &member_lead(m)->census;

    return m->state == MEMBER_FRESH && m->unschedulable && m->pod->shape->info.unmodelled &&
           (m->may_be_forgotten || m->state_since <= s->active_since) && !m->recalled && !m->hold &&
           !m->nomination && c->need == 0 && c->obstacle == OBSTACLE_NONE && s->active;
}

static uint16_t next_recall_batch(struct scheduler *s)
{
    if (s->now >= s->recalls_since + (1 + s->recalls / RECALLS_PER_SECOND) * INT64_C(1000)) {
        s->recalls_since = s->now;
        s->recalls = 0;
    }
    return (uint16_t)(1 + s->recalls++ / RECALLS_PER_SECOND);
}

static bool recall_is_due(struct scheduler *s, struct member *m)
{
    if (!needs_recall(s, m))
        return false;
    if (!m->recall_batch)
        m->recall_batch = next_recall_batch(s);
    return gang_is_due(s, m->gang, s->recalls_since + (m->recall_batch - 1) * INT64_C(1000));
}

void wake_members(struct scheduler *s, struct gang *gang)
{
    EACH_MEMBER (m, gang) {
        /* kube-scheduler forgets the nomination of a pod once it has chosen a node for it. */
        if (!m->owned || !m->confirmed || !pod_is_pending(m->pod) || m->state >= MEMBER_STEERED)
            continue;
        if (m->hold && hold_is_due(m->hold) && !s->winding_down)
            wake_for_hold(s, m);
        else if (m->told || m->wake_owed || recall_is_due(s, m))
            wake_without_hold(s, m);
    }
}

void wake_done(struct scheduler *s, struct member *m, enum write_result result)
{
    member_write_done(s, m, result);
    if (result == WRITE_DONE || !pod_is_pending(m->pod))
        return;
    m->wake_owed |= m->absent;
    m->recalled = false;
    m->recall_batch = 0;
    if (m->state == MEMBER_WOKEN)
        member_enter(s, m, MEMBER_ASLEEP);
    if (!m->told && !list_is_linked(&m->as_nominee))
        member_set_text(s, &m->told, m->nomination);
}
