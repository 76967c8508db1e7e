#include "scheduler/evict/eviction.h"

#include "scheduler/commit/recovery.h"
#include "scheduler/evict/candidates.h"
#include "scheduler/evict/repair.h"
#include "scheduler/gang/age.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/tree.h"

enum {
    /* How long a preemptor counts on a pod whose deletion has not gone through. */
    DELETION_PATIENCE_SECONDS = 60,
    /* Another install may be in the middle of marking. */
    STRANGE_MARK_SECONDS = 30,
    UNTIL_WATCHED_SECONDS = 3600,
    WITNESS_POLL_MS = 100,
};

void eviction_doom_pod(struct scheduler *s, struct pod *pod, enum eviction_cause cause,
                       const char *why)
{
    struct member *m = pod->member;

    if (!m) {
        m = member_new(s, pod, gang_get(s, pod->namespace, NULL, NULL));
        m->confirmed = true;
    }
    m->doomed = pod->condemned = true;
    m->cause = (uint8_t)cause;
    pod_set_leave_by(pod, s->unix_seconds + DELETION_PATIENCE_SECONDS);
    member_set_text(s, &m->doom_text, why);
    gang_changed(s, m->gang);
}

void eviction_doom_gang(struct scheduler *s, struct gang *gang, enum eviction_cause cause,
                        const char *why)
{
    struct eviction_record record = {.id = rng_next(&s->rng) | 1, .at = s->unix_seconds};

    EACH_MEMBER (m, gang) {
        if (!member_is_running(m))
            continue;
        eviction_doom_pod(s, m->pod, cause, why);
        record.size++;
        record.at = MAX(record.at, m->created_at);
    }
    if (record.size > 1) {
        gang->eviction.record = record;
        gang->eviction.marked = gang->eviction.deletion_sent = false;
        gang->eviction.cut = gang->eviction.unwanted = false;
    }
}

void eviction_pardon(struct scheduler *s, struct member *m)
{
    m->doomed = m->reprieved = m->may_be_deleted = m->pod->condemned = false;
    gang_changed(s, m->gang);
    if (!pod_is_running(m->pod))
        return;
    pod_set_leave_by(m->pod, 0);
    ledger_check_node(s, m->pod->node);
}

static void pardon_or_reprieve(struct scheduler *s, struct member *m)
{
    m->reprieved = m->deleting && m->writing;
    if (!m->reprieved)
        eviction_pardon(s, m);
}

static void call_off(struct scheduler *s, struct gang *gang)
{
    if (gang->eviction.record.id)
        gang->eviction.called_off_id = gang->eviction.record.id;
    gang->eviction.record.id = 0;
    EACH_MEMBER (m, gang)
        if (m->doomed && m->cause != CAUSE_UNDO && pod_is_running(m->pod))
            pardon_or_reprieve(s, m);
}

void eviction_spare(struct scheduler *s, struct pod *pod)
{
    struct member *m = pod->member;

    if (!m || !m->doomed || !cause_makes_room(m->cause) || !pod_is_running(pod))
        return;
    member_fate(m)->eviction.unwanted = member_fate(m)->eviction.record.id != 0;
    if (!member_fate(m)->eviction.unwanted)
        pardon_or_reprieve(s, m);
    gang_touch(s, m->gang);
}

void eviction_lose_group(struct scheduler *s, struct gang *gang, struct gang *group)
{
    if (!gang->eviction.record.id || gang->eviction.cut)
        return;
    gang->eviction.unwanted = true;
    group->eviction.called_off_id = gang->eviction.record.id;
    call_off(s, group);
    gang_touch(s, gang);
}

static bool is_half_evicted(const struct gang *gang, const struct eviction_record *record)
{
    uint32_t marked = 0;

    EACH_MEMBER (m, gang) {
        if (pod_is_running(m->pod) && m->mark.id != record->id && m->created_at <= record->at)
            return false;
        /* One that has ended by itself was not deleted, with its mark or after losing it. */
        marked += (m->mark.id ? m->mark.id : m->unmarked_id) == record->id && !m->pod->terminating;
    }
    return marked < record->size;
}

/* Also in a dry run, which only puts off the deletions. Otherwise new members could be bound, and
 * those made in the second of the marks would pass for members that were never marked. */
static void recover(struct scheduler *s, struct gang *gang)
{
    static const char why[] = "finishing the eviction of its group, which was interrupted";
    static const char later[] = "dry run: would finish the interrupted eviction of its group";
    bool dry = s->eviction_mode == EVICTIONS_DRY_RUN;
    const struct member *marked = NULL;

    EACH_MEMBER (m, gang)
        if (!marked && member_is_running(m) && m->mark.id &&
            m->mark.id != gang->eviction.called_off_id)
            marked = m;
    if (!marked || !is_half_evicted(gang, &marked->mark))
        return;
    gang->eviction.record = marked->mark;
    gang->eviction.marked = gang->eviction.cut = true;
    EACH_MEMBER (m, gang)
        if (member_is_running(m) && m->mark.id == gang->eviction.record.id)
            eviction_doom_pod(s, m->pod, CAUSE_PREEMPTION, why);
    report_notice(s, gang,
                  (struct action){.notice = dry ? NOTICE_WOULD_EVICT : NOTICE_EVICTION_RECOVERED,
                                  .text = dry ? later : why,
                                  .publish = true});
}

static bool may_yet_be_cut(struct scheduler *s, struct gang *gang)
{
    EACH_MEMBER (m, gang)
        if (m->deleting && m->writing)
            return true;
    return !gang_is_due(s, gang, gang->eviction.unsure_until);
}

void eviction_review(struct scheduler *s, struct gang *gang)
{
    struct eviction *eviction = &gang->eviction;
    bool stopped = s->eviction_mode != EVICTIONS_ON || !s->active;

    if (!eviction->record.id) {
        if (stopped && gang->census.doomed)
            call_off(s, gang);
        else if (gang->name && gang->census.declared && s->active)
            recover(s, gang);
    } else if (gang->census.doomed == 0) {
        eviction->record.id = 0;
        gang_changed(s, gang);
    } else if (!eviction->cut && (eviction->unwanted |= stopped) && !may_yet_be_cut(s, gang)) {
        call_off(s, gang);
    }
}

static void send_mark(struct scheduler *s, struct member *m, struct eviction_record record)
{
    if (member_write(
            s, m, (struct action){.kind = ACTION_MARK, .eviction = record, .text = m->doom_text}))
        m->marking_id = record.id;
}

/* Returns whether all are marked. */
static bool mark_all(struct scheduler *s, struct gang *gang)
{
    bool all = true;

    EACH_MEMBER (m, gang) {
        if (m->doomed && pod_is_running(m->pod) && m->mark.id != gang->eviction.record.id) {
            send_mark(s, m, gang->eviction.record);
            all = false;
        }
    }
    return all;
}

static bool witnesses_undo(const struct scheduler *s, const struct member *m)
{
    return m->cause == CAUSE_UNDO && recovery_is_witness(s, m);
}

static bool only_witnesses_are_left(const struct scheduler *s, const struct gang *gang)
{
    EACH_MEMBER (m, tree_root(gang))
        if (m->doomed && pod_is_running(m->pod) && m->cause == CAUSE_UNDO && !witnesses_undo(s, m))
            return false;
    return true;
}

static void delete_doomed(struct scheduler *s, struct gang *gang)
{
    bool witnesses_may_go = only_witnesses_are_left(s, gang);

    EACH_MEMBER (m, gang) {
        bool marked = m->mark.id && m->mark.id == gang->eviction.record.id;

        if (!m->doomed || !pod_is_running(m->pod) || member_fate(m) != gang)
            continue;
        /* Witnesses of an undone commit go last, so that a restart in between still finds it. */
        if (!witnesses_may_go && witnesses_undo(s, m)) {
            if (gang->tree.parent)
                gang_is_due(s, gang, s->now + WITNESS_POLL_MS);
            continue;
        }
        if (!member_write(s, m,
                          (struct action){.kind = marked ? ACTION_DELETE : ACTION_EVICT,
                                          .text = m->doom_text}))
            continue;
        m->deleting = true;
        m->lost_seconds =
            (float)damage_of(s, m->pod).seconds * (float)damage_of(s, m->pod).size.accelerators;
    }
}

static void remove_stale_marks(struct scheduler *s, struct gang *gang)
{
    EACH_MEMBER (m, gang) {
        if ((!m->mark.id && !m->condition_set) || !member_is_running(m))
            continue;
        int64_t young_for =
            MIN(m->mark.at, s->unix_seconds) + STRANGE_MARK_SECONDS - s->unix_seconds;

        bool called_off = !m->mark.id || m->mark.id == gang->eviction.called_off_id;
        /* Where recovery has not had its say, a mark may be the only trace of a half-evicted group.
         */
        bool judged = gang->census.declared && s->eviction_mode != EVICTIONS_DRY_RUN;

        if (!called_off && !(judged && gang_is_due(s, gang, s->now + young_for * 1000)))
            continue;
        m->unmarked_id = m->mark.id ? m->mark.id : m->unmarked_id;
        send_mark(s, m, (struct eviction_record){0});
    }
}

static bool may_go_on(const struct scheduler *s, const struct eviction *eviction)
{
    return s->eviction_mode != EVICTIONS_DRY_RUN &&
           !(eviction->record.id && eviction->unwanted && !eviction->cut);
}

void eviction_advance(struct scheduler *s, struct gang *gang)
{
    struct eviction *eviction = &gang->eviction;

    remove_stale_marks(s, gang);
    if (!may_go_on(s, eviction))
        return;
    if (eviction->record.id && !eviction->marked)
        eviction->marked = mark_all(s, gang);
    if (gang->census.doomed && (eviction->marked || !eviction->record.id))
        delete_doomed(s, gang);
}

void eviction_write_done(struct scheduler *s, struct member *m, enum action_kind kind,
                         enum write_result result, const char *detail)
{
    struct gang *gang = member_fate(m);
    bool failed = result == WRITE_REFUSED || result == WRITE_UNSURE;

    member_write_done(s, m, result);
    replace_text(&gang->eviction.failure, failed ? detail : NULL);
    if (kind == ACTION_MARK && result == WRITE_DONE) {
        m->mark = gang->eviction.record;
        m->mark.id = m->marking_id;
        m->condition_set = false;
    } else if (failed) {
        m->may_be_deleted |= m->deleting && result == WRITE_UNSURE;
        m->deleting &= m->may_be_deleted;
        m->condition_set |= kind == ACTION_EVICT;
        if (kind != ACTION_MARK && result == WRITE_UNSURE)
            gang->eviction.unsure_until = s->now + UNSURE_MS;
        if (m->reprieved)
            eviction_pardon(s, m);
    } else {
        /* Only the watch knows its grace period. */
        if (!m->pod->terminating)
            pod_set_leave_by(m->pod, s->unix_seconds + UNTIL_WATCHED_SECONDS);
        m->pod->terminating = true;
        if (result == WRITE_DONE)
            eviction_observe(s, m);
        repair_observe(s, m, m->pod->shape ? &m->pod->shape->info : NULL);
        gang_changed(s, m->gang);
    }
}

bool eviction_is_wanted(const struct scheduler *s, const struct member *m,
                        const struct action *action)
{
    const struct eviction *eviction = &member_fate(m)->eviction;

    if (!s->active && !s->winding_down)
        return false;
    if (action->kind == ACTION_MARK && !action->eviction.id)
        return !m->doomed;
    /* That deletion may have cut the group, and the news may come too late to finish it. */
    if (action->kind == ACTION_DELETE && eviction->record.id && eviction->deletion_sent)
        return m->doomed && s->eviction_mode != EVICTIONS_DRY_RUN;
    return m->doomed && !m->reprieved && may_go_on(s, eviction);
}

void eviction_observe(struct scheduler *s, struct member *m)
{
    if (!m->deleting)
        return;
    m->deleting = false;
    age_observe(s, m);
    member_fate(m)->eviction.cut = true;
    for (struct gang *gang = m->gang; gang && gang->tree.fate && m->cause != CAUSE_UNDO;
         gang = gang->tree.parent)
        replace_text(&gang->report.disruption, m->doom_text);
    outbox_push(&s->outbox, (struct action){.kind = ACTION_NOTICE,
                                            .notice = NOTICE_POD_EVICTED,
                                            .pod = pod_ref(m->pod),
                                            .group = gang_ref(m->gang),
                                            .text = m->doom_text,
                                            .cause = m->cause,
                                            .seconds = m->lost_seconds,
                                            .publish = true});
}
