#include "scheduler/devices/claims.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/evict/repair.h"
#include "scheduler/gang/age.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/lookups.h"
#include "scheduler/gang/strands.h"
#include "scheduler/gang/terms.h"
#include "scheduler/gang/tracker.h"
#include "scheduler/reserve/runtime.h"

enum { UNCONFIRMED_MS = 10 * 1000 };

bool tracker_owns(const struct scheduler *s, const char *scheduler_name)
{
    for (size_t i = 0; i < s->config.n_scheduler_names; i++)
        if (text_equal(s->config.scheduler_names[i], scheduler_name))
            return true;
    return false;
}

/* An open commit keeps the room for whichever pod takes the member's place. */
static void withdraw(struct scheduler *s, struct member *m, const char *why)
{
    struct hold *hold = m->hold;

    member_answer(s, m, why);
    m->unsure_until = 0;
    if (hold && hold->gang->commit.id) {
        hold_assign(s, hold, NULL);
        /* It was not judged while a Binding could land on it. */
        hold_recheck(s, hold);
    } else if (hold) {
        hold_release(s, hold, why);
    }
    if (m->state != MEMBER_FRESH)
        member_enter(s, m, MEMBER_ASLEEP);
}

static void dismiss(struct scheduler *s, struct member *m, const char *why)
{
    withdraw(s, m, why);
    member_free(s, m);
}

static void note_bound(struct scheduler *s, struct member *m, const char *node)
{
    bool as_held = m->hold && text_equal(m->hold->node->name, node);

    member_answer(s, m, as_held ? NULL : "the pod was bound to another node");
    if (as_held)
        hold_redeem(s, m->hold);
    else if (m->hold)
        hold_release(s, m->hold, NULL);
    member_lead(m)->commit.missing -= m->in_round;
    m->in_round = m->cleared_for = false;
    m->seen_running = true;
    for (struct gang *gang = m->gang; gang && gang->census.doomed == 0; gang = gang->tree.parent)
        replace_text(&gang->report.disruption, NULL);
    m->unsure_until = 0;
    member_enter(s, m, MEMBER_FRESH);
    member_forget_refusals(m);
    member_set_text(s, &m->told, NULL);
    gang_changed(s, m->gang);
}

void tracker_pod_bound(struct scheduler *s, struct member *m)
{
    struct node *node = m->hold->node;

    cluster_bind_pod(&s->cluster, m->pod, node);
    cluster_note_loan(&s->cluster, m->pod, m->backfill);
    runtime_observe(s, m->pod, NULL);
    note_bound(s, m, node->name);
    list_remove(&m->as_nominee);
    if (!m->gang->name)
        member_free(s, m);
}

static void read_nomination(struct scheduler *s, struct member *m, const struct pod_info *info)
{
    const char *shown = pod_is_pending(m->pod) ? info->nominated_node : NULL;
    bool was_told = m->told && m->told == m->nomination;

    if (!member_set_text(s, &m->nomination, shown))
        return;
    s->cluster.openings += list_is_linked(&m->as_nominee);
    list_remove(&m->as_nominee);
    if (m->nomination && info->nomination_is_ours) {
        if (!m->told)
            member_set_text(s, &m->told, shown);
    } else if (m->nomination) {
        list_append(&s->nominees, &m->as_nominee);
        member_set_text(s, &m->told, NULL);
    } else if (was_told) {
        /* kube-scheduler clears a nomination when an attempt fails, even one that made no call. */
        s->heard_at = s->now;
        member_set_text(s, &m->told, NULL);
        if (m->state == MEMBER_WOKEN)
            member_enter(s, m, MEMBER_ASLEEP);
    }
    gang_touch(s, m->gang);
}

static bool same_record(const struct commit_record *a, const struct commit_record *b)
{
    return a->id == b->id && a->run == b->run && a->size == b->size &&
           a->group_size == b->group_size && a->broken == b->broken &&
           a->collected == b->collected && a->lost_at == b->lost_at && a->whole == b->whole &&
           a->mends == b->mends && a->last_failure == b->last_failure && a->excused == b->excused &&
           text_equal(a->awaits, b->awaits);
}

/* Returns whether anything changed that a plan depends on. */
static bool read_member(struct scheduler *s, struct member *m, const struct pod_info *info)
{
    bool changed = m->gated != info->gated || m->min_count != info->min_count ||
                   m->disruption_mode != info->disruption_mode;

    changed |= member_set_text(s, &m->group_template, info->group_template);
    changed |= member_set_text(s, &m->scheduler_name, info->scheduler_name);
    changed |= member_set_text(s, &m->problem, info->problem);
    changed |= member_set_text(s, &m->role, info->role);
    changed |= terms_set(s, &m->terms, &info->terms);
    changed |= member_set_text(s, &m->topology.required, info->topology.required);
    changed |= member_set_text(s, &m->topology.preferred, info->topology.preferred);
    changed |= m->state == MEMBER_FRESH && m->unschedulable != info->unschedulable &&
               member_lead(m)->census.need == 0;
    if (m->unschedulable != info->unschedulable &&
        (m->hold || member_lead(m)->preemption.awaits_scheduler))
        gang_touch(s, m->gang);
    if (m->mark.id != info->eviction.id || m->blocked_spec != info->blocked_spec)
        gang_touch(s, m->gang);
    m->mark = info->eviction;
    m->blocked_spec = info->blocked_spec;
    m->never_preempts = info->never_preempts;
    m->seen_running |= pod_is_running(m->pod);
    m->owned = tracker_owns(s, info->scheduler_name);
    m->gated = info->gated;
    /* A gate never comes back, so an event that shows it again is older than what we know. */
    m->past_gate |= !info->behind_gate;
    changed |= m->behind_gate && m->past_gate;
    m->behind_gate = !m->past_gate;
    m->unschedulable = info->unschedulable;
    m->min_count = info->min_count;
    m->disruption_mode = (uint8_t)info->disruption_mode;
    m->created_at = info->created_at;
    m->started_at = info->started_at;
    m->finished_at = info->finished_at;
    /* Only a Binding writes the first record. One on a pending pod was copied from elsewhere. */
    if (!text_is_empty(info->node) && !same_record(&m->commit, &info->commit)) {
        member_set_record(s, m, &info->commit);
        gang_touch(s, m->gang);
    }
    read_nomination(s, m, info);
    lookups_note_claims(s, m, info);
    return changed;
}

static bool needs_member(const struct scheduler *s, const struct pod *pod,
                         const struct pod_info *info)
{
    if (!text_is_empty(info->group) ||
        (pod->member && (pod->member->doomed || pod->member->condition_set) && pod_is_running(pod)))
        return true;
    return pod_is_pending(pod) &&
           (tracker_owns(s, info->scheduler_name) || !text_is_empty(info->nominated_node));
}

/* A Binding that is on the way cannot be called back, so its room must go with the pod. */
static void change_gang(struct scheduler *s, struct member *m, struct gang *gang)
{
    struct node *landing = m->hold && hold_is_pinned(s, m->hold) ? m->hold->node : NULL;

    if (landing) {
        struct hold *old = m->hold, *new = hold_take(s, gang, old->shape, landing);

        hold_redeem(s, old);
        hold_assign(s, new, m);
    } else {
        withdraw(s, m, "the pod changed its group");
    }
    m->in_round = false;
    /* A doom for the sake of its old group means nothing in the new one. */
    if (m->doomed && !m->deleting)
        eviction_pardon(s, m);
    gang_changed(s, m->gang);
    list_remove(&m->in_gang);
    m->gang = gang;
    list_append(&gang->members, &m->in_gang);
    gang_changed(s, gang);
}

static void update_member(struct scheduler *s, struct pod *pod, const struct pod_info *info,
                          bool changed)
{
    struct member *m = pod->member;

    if (!needs_member(s, pod, info)) {
        if (m)
            dismiss(s, m, "the pod is being deleted");
        return;
    }
    if (!m)
        m = member_new(s, pod, gang_get(s, info->namespace, info->group_kind, info->group));
    else if (!text_equal(m->gang->name, info->group) ||
             (m->gang->name && !text_equal(m->gang->kind, info->group_kind)))
        change_gang(s, m, gang_get(s, info->namespace, info->group_kind, info->group));
    if (read_member(s, m, info) || changed)
        gang_changed(s, m->gang);
    if (!m->hold)
        return;
    if (!pod_is_pending(pod))
        withdraw(s, m, "the pod is being deleted");
    else
        hold_recheck(s, m->hold);
}

static void note_departure(struct scheduler *s, struct member *m, const struct pod_info *info)
{
    if (m->pod->terminating) {
        eviction_observe(s, m);
        age_observe(s, m);
    }
    repair_observe(s, m, &info->shape);
}

static void link_claims(struct scheduler *s, struct pod *pod, const struct pod_info *info)
{
    bool had_links = pod->claim_links != NULL;

    if (info ? pod_link_claims(&s->cluster, pod, info->device_claims, info->n_device_claims)
             : pod_unlink_claims(&s->cluster, pod))
        s->resolved_epoch = 0;
    if (had_links || pod->claim_links)
        strands_changed(s);
}

/* Returns whether its shape or node has changed. */
static bool update_pod(struct scheduler *s, struct pod *pod, const struct pod_info *info)
{
    struct shape *pending = NULL;

    /* One that ends keeps its claims for a moment, to show what its replacement will ask for. */
    if (info->phase == POD_ACTIVE)
        link_claims(s, pod, info);
    if (!pod->bound && text_is_empty(info->node) && info->phase == POD_ACTIVE)
        pending = needs_member(s, pod, info) ? lookups_shape(s, pod, info, false)
                                             : shape_get(&s->cluster.shapes, &info->shape);
    bool moved = cluster_update_pod(&s->cluster, pod, info, pending);

    shape_drop(&s->cluster.shapes, pending);
    return moved;
}

static struct pod *put_pod(struct scheduler *s, const struct pod_info *info)
{
    struct pod *pod = cluster_find_pod(&s->cluster, info->uid);

    pod = pod ? pod : cluster_add_pod(&s->cluster, info);
    struct pod before = *pod;

    if (pod->member && member_has_succeeded(pod->member) && info->terminating)
        census_collect(s, pod->member);
    bool moved = update_pod(s, pod, info);

    runtime_observe(s, pod, info);
    if (!text_is_empty(info->node))
        cluster_note_loan(&s->cluster, pod, info->backfill);
    if (pod->member && pod->bound && !before.bound)
        note_bound(s, pod->member, info->node);
    if (pod->member && pod->bound && !pod_is_running(pod))
        note_departure(s, pod->member, info);
    if (pod->phase != POD_ACTIVE)
        link_claims(s, pod, NULL);
    update_member(s, pod, info,
                  moved || pod->phase != before.phase || pod->terminating != before.terminating);
    if ((moved || pod->leave_by != before.leave_by) && pod->node)
        ledger_check_node(s, pod->node);
    /* Room that is on its way out is something new for a preemptor to count on. */
    s->cluster.openings += pod->node && pod->terminating && !before.terminating;
    return pod;
}

void scheduler_put_pod(struct scheduler *s, const struct pod_info *info)
{
    struct pod *pod = put_pod(s, info);

    pod->listed = true;
    if (pod->member && !pod->member->confirmed) {
        pod->member->confirmed = true;
        pod->member->may_be_forgotten =
            s->newest_forgotten && info->created_at <= s->newest_forgotten;
        gang_changed(s, pod->member->gang);
    }
    /* A finished pod takes no room, and says nothing unless it belongs to a group. */
    if (!pod->member && pod->phase != POD_ACTIVE)
        tracker_remove_pod(s, pod);
}

struct pod *tracker_meet_pod(struct scheduler *s, const struct pod_info *info)
{
    struct pod *pod = cluster_find_pod(&s->cluster, info->uid);

    if (pod || info->terminating || info->phase != POD_ACTIVE || !text_is_empty(info->node))
        return pod;
    return put_pod(s, info);
}

void tracker_expire(struct scheduler *s, struct gang *gang)
{
    LIST_EACH (m, &gang->members, struct member, in_gang) {
        if (m->confirmed || !gang_is_due(s, gang, m->state_since + UNCONFIRMED_MS))
            continue;
        s->newest_forgotten = MAX(s->newest_forgotten, m->created_at);
        tracker_remove_pod(s, m->pod);
    }
}

void tracker_remove_pod(struct scheduler *s, struct pod *pod)
{
    /* A list may show that it is gone before its deletion is answered. */
    if (pod->member)
        eviction_observe(s, pod->member);
    if (pod->member && member_has_succeeded(pod->member))
        census_collect(s, pod->member);
    if (pod->member && pod->bound)
        repair_observe(s, pod->member, pod->shape ? &pod->shape->info : NULL);
    if (pod->member)
        dismiss(s, pod->member, "the pod no longer exists");
    link_claims(s, pod, NULL);
    cluster_remove_pod(&s->cluster, pod);
}

void scheduler_remove_pod(struct scheduler *s, const char *uid)
{
    struct pod *pod = cluster_find_pod(&s->cluster, uid);

    if (pod)
        tracker_remove_pod(s, pod);
}
