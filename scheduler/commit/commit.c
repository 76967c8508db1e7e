#include "scheduler/commit/commit.h"

#include "scheduler/commit/landed.h"
#include "scheduler/commit/recovery.h"
#include "scheduler/evict/repair.h"
#include "scheduler/gang/devices.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/quota.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/tracker.h"
#include "scheduler/gang/tree.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/runtime.h"

enum {
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 3000,
};

static void leave_round(struct gang *gang)
{
    EACH_MEMBER (m, gang)
        m->in_round = false;
}

void commit_close(struct scheduler *s, struct gang *gang)
{
    leave_round(gang);
    gang->commit.id = 0;
    gang_changed(s, gang);
}

static bool has_left_a_trace(const struct scheduler *s, const struct gang *gang)
{
    EACH_MEMBER (m, gang)
        if (member_is_running(m) ? m->commit.id == gang->commit.id
                                 : m->hold && hold_is_pinned(s, m->hold))
            return true;
    return false;
}

static void announce_start(struct scheduler *s, struct gang *gang)
{
    int64_t waited_ms = gang->wait.since ? s->now - gang->wait.since : 0;

    buf_clear(&s->text);
    buf_printf(&s->text, "%u members are bound", gang->census.running);
    /* An event is a write, and only news to someone who was told that the gang waits. */
    report_notice(s, gang,
                  (struct action){.notice = NOTICE_STARTED,
                                  .text = buf_text(&s->text),
                                  .seconds = (double)waited_ms / 1000,
                                  .publish = gang->report.events > 0});
    gang->report.events = 0;
    /* Another gang whose devices cannot be predicted may have its turn now. */
    s->cluster.openings += gang->plan.guesses;
    gang->report.ever_scheduled = true;

    gang->wait.since = gang->wait.rest_until = gang->wait.setbacks = 0;
    gang->plan.state = PLAN_NONE;
    gang->commit.retries = 0;
    replace_text(&gang->commit.failure, NULL);
    EACH_HOLD (hold, gang)
        hold->since = s->now;
}

void commit_review(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;

    if (!gang->commit.id)
        return;
    /* A member may fail as soon as it is bound. That breaks the gang, not the commit. */
    if (gang->commit.missing == 0 || recovery_is_complete(s, gang) ||
        (c->need == 0 && c->declared && c->running > 0)) {
        announce_start(s, gang);
        gang->commit.closed_id = gang->commit.id;
        commit_close(s, gang);
    } else if (!has_left_a_trace(s, gang) || (!c->declared && c->binding == 0)) {
        /* Without its group there is no judging it. Its witness reopens it if the group returns. */
        commit_close(s, gang);
    }
}

static void retry_later(const struct scheduler *s, struct commit *commit)
{
    if (commit->retry_at > s->now)
        return;
    commit->retry_at = s->now + doubled(FIRST_RETRY_MS, commit->retries, LONGEST_RETRY_MS);
    commit->retries += commit->retries < UINT8_MAX;
}

static void send_binding(struct scheduler *s, struct member *m, const struct commit_record *record)
{
    member_set_record(s, m, record);
    member_enter(s, m, MEMBER_BINDING);
    struct backfill_record backfill = backfill_grant(s, m);

    outbox_push(&s->outbox, (struct action){.kind = ACTION_BIND,
                                            .pod = pod_ref(m->pod),
                                            .group = gang_ref(m->gang),
                                            .node = m->hold->node->name,
                                            .commit = *record,
                                            .backfill = backfill});
}

static uint64_t new_id(struct scheduler *s)
{
    return rng_next(&s->rng) | 1;
}

/* The groups that share a fate share a run, so that one's loss is the others' too. */
static const struct census *run_keeper(const struct member *m)
{
    return &(member_fate(m)->census.has_run ? member_fate(m) : m->gang)->census;
}

static void bind_each_alone(struct scheduler *s, struct gang *gang, const member_vec *members)
{
    VEC_EACH (m, members) {
        struct commit_record record = {0};

        if (gang->census.min > 0 || gang->tree.parent)
            record = (struct commit_record){.id = new_id(s),
                                            .run = run_keeper(*m)->run,
                                            .size = 1,
                                            .collected = gang->collected};
        send_binding(s, *m, &record);
    }
}

/* Each Binding names the next member, in a ring, so any part of the round points at the rest. */
static void bind_quorum(struct scheduler *s, struct gang *gang, const member_vec *members)
{
    const struct census *c = &gang->census;
    struct commit *commit = &gang->commit;
    int64_t last_failure = repair_last_failure(tree_root(gang));
    uint32_t group_size = 0;

    if (!commit->id) {
        commit->id = new_id(s);
        commit->recovered = false;
        commit->repairs = c->running > 0;
        commit->loan = 0;
        commit->deadline = s->now + s->config.commit_timeout_ms;
    }
    commit->missing = c->need;
    commit->size = c->need + landed_in(gang, commit->id).bound;
    leave_round(gang);
    for (size_t i = 0; i < c->need; i++) {
        const char *next = c->need > 1 ? members->items[(i + 1) % c->need]->pod->uid : NULL;
        struct member *m = members->items[i];

        /* A group's members are adjacent. */
        if (m->gang->tree.parent && (i == 0 || members->items[i - 1]->gang != m->gang))
            group_size = m->gang->census.share.need + landed_in(m->gang, commit->id).bound;
        struct commit_record record = {.id = commit->id,
                                       .run = commit->id,
                                       .size = commit->size,
                                       .group_size = group_size,
                                       .awaits = next,
                                       .collected = m->gang->collected};

        if (run_keeper(m)->has_run) {
            record.run = run_keeper(m)->run;
            record.mends = MAX(s->unix_seconds, member_fate(m)->loss.at);
            record.last_failure = last_failure;
        }
        m->in_round = true;
        if (m->hold->borrowed && !commit->loan)
            commit->loan = MAX((uint32_t)runtime_of_gang(gang), m->hold->borrowed);
        send_binding(s, m, &record);
    }
}

/* Those whose last Binding may yet land come first, so that no round leaves one of them behind. */
static void find_parked(struct scheduler *s, struct gang *gang, uint64_t before, member_vec *found)
{
    found->len = 0;
    EACH_IN_SUBTREE (group, gang) {
        if (group->tree.composite || !tree_is_chosen(group))
            continue;
        struct quota quota =
            quota_of(group, gang->census.need ? group->census.share.need : INT32_MAX);

        for (int unsure = 1; unsure >= 0; unsure--)
            EACH_MEMBER (m, group)
                if (m->state == MEMBER_PARKED && m->confirmed && m->parked_serial < before &&
                    (m->unsure_until > s->now) == unsure && member_is_ready(m) &&
                    devices_are_ready(s, m) && hold_is_sound(s, m->hold) && quota_fill(&quota, m))
                    VEC_PUSH(found, m);
    }
}

static void read_groups(struct scheduler *s, struct gang *gang)
{
    gang->commit.reading = ++s->serial;
    gang->commit.unread = 0;
    gang->commit.misread = false;
    list_append(&s->readers, &gang->awaiting_reads);
    EACH_IN_SUBTREE (group, gang) {
        if (!tree_is_chosen(group))
            continue;
        gang->commit.unread++;
        outbox_push(&s->outbox, (struct action){.kind = ACTION_READ_GROUP,
                                                .group = gang_ref(group),
                                                .ticket = s->serial});
    }
}

static void bind_or_read(struct scheduler *s, struct gang *gang, uint64_t read)
{
    uint32_t need = gang->census.need, enough = MAX(need, 1);
    member_vec parked = {0};

    /* Watches of two kinds are unordered, so only a read that began after a pod's call can show
     * that the pod has not overtaken a change to its group. */
    find_parked(s, gang, gang->object.uid ? read : UINT64_MAX, &parked);
    if (parked.len >= enough && !tree_is_together(gang)) {
        /* A node's labels have changed, or the tree has. */
        ledger_release_gang(s, gang, "the gang's nodes are no longer in one domain");
    } else if (parked.len >= enough && need > 0) {
        bind_quorum(s, gang, &parked);
    } else if (parked.len >= enough) {
        bind_each_alone(s, gang, &parked);
    } else if (gang->object.uid && !gang->commit.reading) {
        find_parked(s, gang, UINT64_MAX, &parked);
        if (parked.len >= enough)
            read_groups(s, gang);
    }
    VEC_RELEASE(&parked);
}

void commit_advance(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct commit *commit = &gang->commit;
    uint64_t read = commit->read;

    commit->read = 0;
    if (c->obstacle != OBSTACLE_NONE || c->parked < MAX(c->need, 1))
        return;
    if (c->need > 0 && (c->binding > 0 || (commit->id && s->now >= commit->deadline)))
        return;
    if (gang_is_due(s, gang, commit->retry_at))
        bind_or_read(s, gang, read);
}

/* Reads come back in about the order in which they went out. */
static struct gang *reader_of(const struct scheduler *s, uint64_t ticket)
{
    LIST_EACH (gang, &s->readers, struct gang, awaiting_reads)
        if (gang->commit.reading == ticket)
            return gang;
    return NULL;
}

static void count_read(struct scheduler *s, struct gang *reader, bool good)
{
    struct commit *commit = &reader->commit;

    commit->misread |= !good;
    if (--commit->unread > 0)
        return;
    commit->read = commit->misread ? 0 : commit->reading;
    commit->reading = 0;
    list_remove(&reader->awaiting_reads);
    gang_touch(s, reader);
}

void scheduler_group_read(struct scheduler *s, const struct object_ref *group, uint64_t ticket,
                          enum write_result result, const struct group_info *found)
{
    struct gang *gang = gang_find(s, group), *reader = reader_of(s, ticket);
    bool for_check = s->check.gang && s->check.ticket == ticket;
    /* If the watch has spoken since, there is no telling which of the two is newer. */
    bool current = gang && gang->object.changed_serial < ticket;

    if (for_check)
        scheduler_check_done(s, ticket, current ? result : WRITE_UNSURE);
    if (reader)
        count_read(s, reader, current && result == WRITE_DONE);
    if (!current || (!for_check && !reader))
        return;
    if (result == WRITE_DONE)
        tracker_set_object(s, gang, found);
    else if (result == WRITE_GONE)
        tracker_clear_object(s, gang);
    else if (reader)
        retry_later(s, &reader->commit);
}

void commit_binding_done(struct scheduler *s, struct member *m, enum write_result result,
                         const char *detail)
{
    struct gang *gang = m->hold->gang;
    const char *why = text_is_empty(detail) ? "the API server did not take the Binding" : detail;

    if (result == WRITE_DONE) {
        tracker_pod_bound(s, m);
        return;
    }
    if (result == WRITE_GONE) {
        /* The watch will say so too. Until then the pod must not be bound again. */
        m->confirmed = false;
        member_enter(s, m, MEMBER_PARKED);
        member_answer(s, m, "the pod no longer exists");
        hold_recheck(s, m->hold);
        return;
    }
    replace_text(&gang->commit.failure, why);
    retry_later(s, &gang->commit);
    if (result == WRITE_UNSURE) {
        m->unsure_until = s->now + UNSURE_MS;
        m->may_be_bound = true;
    }
    member_enter(s, m, MEMBER_PARKED);
    /* A commit retries in place: kube-scheduler's own backoff would leave it half done for longer.
     */
    if (result == WRITE_REFUSED || !gang->commit.id || !m->call || !s->active)
        member_answer(s, m, why);
    hold_recheck(s, m->hold);
}
