#include "scheduler/gang/report.h"

#include <ctype.h>

#include "scheduler/evict/block.h"
#include "scheduler/gang/age.h"
#include "scheduler/gang/group_claims.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/shortage.h"
#include "scheduler/reserve/prospects.h"
#include "scheduler/reserve/reservation.h"

enum { FIRST_DELAY_MS = 1000, LONGEST_DELAY_MS = 30 * 1000, FREE_EVENTS = 4 };

const char *gang_phase_name(enum gang_phase phase)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_UNKNOWN] = "",
        [PHASE_GATHERING] = "Gathering",
        [PHASE_WAITING] = "Waiting",
        [PHASE_PLACING] = "Placing",
        [PHASE_PREEMPTING] = "Preempting",
        [PHASE_COMMITTING] = "Committing",
        [PHASE_RUNNING] = "Running",
        [PHASE_DEGRADED] = "Degraded",
        [PHASE_FINISHED] = "Finished",
        [PHASE_INVALID] = "Invalid",
    };

    return names[phase];
}

enum gang_phase report_phase(const struct gang *gang)
{
    const struct census *c = &gang->census;
    const struct gang *lead = gang->tree.lead && tree_is_chosen(gang) ? gang->tree.lead : gang;

    if (!gang->name || !c->ours)
        return PHASE_UNKNOWN;
    if (lead->commit.id && (lead == gang || c->live > 0))
        return PHASE_COMMITTING;
    if (c->obstacle == OBSTACLE_INVALID)
        return PHASE_INVALID;
    if (c->doomed > 0)
        return PHASE_DEGRADED;
    if (c->live == 0)
        return gang->report.ever_scheduled ? PHASE_FINISHED : PHASE_GATHERING;
    if (c->need == 0 && c->running > 0)
        return PHASE_RUNNING;
    if (c->clearing > 0 || (lead->plan.state == PLAN_CLEARING && c->held > 0))
        return PHASE_PREEMPTING;
    if (c->obstacle == OBSTACLE_NONE && c->held > 0 && c->held >= c->need &&
        lead->plan.state != PLAN_REPAIR)
        return PHASE_PLACING;
    if (c->running > 0)
        return PHASE_DEGRADED;
    return c->obstacle == OBSTACLE_NONE && c->ready > 0 ? PHASE_WAITING : PHASE_GATHERING;
}

static void describe_progress(const struct scheduler *s, const struct gang *gang, struct buf *text)
{
    const struct census *c = &gang->census;

    if (gang->commit.id && c->obstacle == OBSTACLE_NONE)
        buf_printf(text, "%u of %u members are bound", c->min - c->need, c->min);
    else if (gang->commit.id)
        census_explain(s, gang, text);
    else
        buf_printf(text, "room is held; kube-scheduler has accepted %u of %u members",
                   c->parked + c->binding, MAX(c->need, 1));
    if (gang->commit.failure)
        buf_printf(text, "; a Binding failed: %s", gang->commit.failure);
}

void report_remarks(const struct gang *gang, struct buf *text)
{
    if (gang->preemption.blocked) {
        buf_puts(text, "; ");
        EACH_MEMBER (m, gang)
            if (block_explain(m, text))
                break;
    } else if (gang->preemption.remark) {
        buf_printf(text, "; %s", gang->preemption.remark);
    }
    if (gang->census.need > 0 && gang->census.obstacle == OBSTACLE_NONE)
        reservation_remark(gang, text);
    if (gang->loss.proven)
        buf_puts(text, !gang->loss.expired
                           ? "; a member was lost, and the gang has first claim on room for it"
                           : "; a member was lost, and the recovery timeout has passed");
}

static void describe_running(const struct gang *gang, struct buf *text)
{
    const struct census *c = &gang->census;

    if (gang->tree.composite)
        buf_printf(text, "%u of %u groups have started; ", c->whole_children, c->children);
    buf_printf(text, "%u of %u members are bound", c->running, c->live);
    if (c->succeeded)
        buf_printf(text, "; %u succeeded", c->succeeded);
}

/* Whether what keeps its pending members waiting is its lead's to tell. */
static bool defers_to_lead(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return gang->tree.lead && gang->tree.lead != gang && c->obstacle == OBSTACLE_NONE &&
           c->doomed == 0 && (c->ready > 0 || (gang_is_committing(gang) && c->live > 0));
}

static void describe(struct scheduler *s, struct gang *gang, int64_t max_age_ms, struct buf *text)
{
    const struct census *c = &gang->census;
    enum gang_phase phase = report_phase(gang);

    if (phase == PHASE_DEGRADED && c->doomed > 0) {
        buf_printf(text, "%u members are being evicted", c->doomed);
        if (gang->eviction.failure)
            buf_printf(text, "; that failed: %s", gang->eviction.failure);
    } else if (!gang->tree.lead && c->obstacle == OBSTACLE_NONE && c->running == 0 && c->live > 0) {
        buf_puts(text, "its groups start one by one, and none has yet");
    } else if (phase == PHASE_PREEMPTING) {
        buf_printf(text, "room is held; other pods have yet to leave that of %u of %u members",
                   c->clearing, c->held);
    } else if (phase == PHASE_FINISHED) {
        buf_puts(text, "no member is left running");
    } else if (phase == PHASE_PLACING || phase == PHASE_COMMITTING) {
        describe_progress(s, gang, text);
    } else if (c->obstacle != OBSTACLE_NONE) {
        census_explain(s, gang, text);
    } else if (phase == PHASE_RUNNING) {
        describe_running(gang, text);
    } else if (c->ready == 0) {
        buf_puts(text, c->gated ? "scheduling gates hold back every member" : "no member exists");
    } else if (gang->wait.setback && c->expected < c->need) {
        buf_puts(text, gang->wait.setback);
    } else if (gang->wait.setback && gang->wait.rest_until > s->now) {
        buf_printf(text, "backing off: %s", gang->wait.setback);
    } else if (gang->wait.behind_a_guess && c->guesser) {
        buf_puts(text, "another gang has its turn");
    } else {
        buf_puts(text, shortage_of(s, gang, max_age_ms));
    }
    if (phase == PHASE_WAITING || (phase == PHASE_DEGRADED && !c->doomed))
        report_remarks(gang, text);
    if (gang->gate.failure)
        buf_printf(text, "; its scheduling gate cannot be lifted: %s", gang->gate.failure);
    if (c->guesser && c->need > 0)
        buf_printf(text,
                   "; Muster cannot predict %s, so such gangs are tried one at a time and never "
                   "preempt",
                   c->guesser->pod->shape->info.unmodelled);
}

void report_caveats(const struct gang *gang, const char *before, struct buf *text)
{
    const struct census *c = &gang->census;

    if (c->terms.caveat)
        buf_printf(text, "%s%s", before, c->terms.caveat);
    if (c->terms.caveat && c->pods_caveat)
        buf_printf(text, "; %s", c->pods_caveat);
}

void report_describe(struct scheduler *s, struct gang *gang, int64_t max_age_ms, struct buf *text)
{
    if (defers_to_lead(gang))
        buf_printf(text, "it starts with group %s: ", gang->tree.lead->name);
    describe(s, defers_to_lead(gang) ? gang->tree.lead : gang, max_age_ms, text);
    census_explain_priority(s, gang, text);
    group_claims_remark(s, gang, text);
    report_caveats(gang, "; ", text);
}

void report_notice(struct scheduler *s, const struct gang *gang, struct action notice)
{
    notice.kind = ACTION_NOTICE;
    notice.group = gang_ref(gang);
    EACH_MEMBER (m, gang) {
        if (!notice.pod.uid || pod_is_live(m->pod))
            notice.pod = pod_ref(m->pod);
        if (pod_is_live(m->pod))
            break;
    }
    outbox_push(&s->outbox, notice);
}

static void remember(struct report *report, const struct group_status *status)
{
    char *message = xstrdup(status->message ? status->message : "");

    char *disruption = status->disruption ? xstrdup(status->disruption) : NULL;

    free((char *)report->told.message);
    free((char *)report->told.disruption);
    report->told = *status;
    report->told.disruption = disruption;
    report->told.message = message;
    report->told.claims.items = NULL; /* they never change, so their number tells all */
}

void report_adopt(struct gang *gang, const struct group_status *stored, bool is_new)
{
    struct report *report = &gang->report;

    report->ever_scheduled = stored->ever_scheduled || (report->ever_scheduled && !is_new);
    gang->tree.succeeded = stored->succeeded || (gang->tree.succeeded && !is_new);
    if (is_new)
        replace_text(&report->disruption, stored->disruption);
    remember(report, stored);
}

static bool same_but_for_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void post_event(struct scheduler *s, struct gang *gang, const struct group_status *status)
{
    struct report *report = &gang->report;
    enum gang_phase phase = status->phase;
    bool stuck = phase == PHASE_GATHERING || phase == PHASE_WAITING || phase == PHASE_DEGRADED ||
                 phase == PHASE_INVALID;

    if (!stuck || gang->census.live == gang->census.running || defers_to_lead(gang) ||
        text_equal(report->told.message, status->message))
        return;
    if (report->events >= FREE_EVENTS &&
        same_but_for_numbers(report->told.message, status->message))
        return;
    report->events += report->events < FREE_EVENTS;
    report_notice(
        s, gang,
        (struct action){.notice = NOTICE_WAITING, .text = status->message, .publish = true});
}

/* Only for a gang that is new or has waited, or a restart would tell every running gang again. */
static void post_caveat(struct scheduler *s, struct gang *gang)
{
    enum { NEW_SECONDS = 60 };
    struct buf caveats = {0};
    /* The caveat may be the very reason that no pod joins. */
    bool is_new =
        gang->census.live == 0 && s->unix_seconds - gang->object.created_at <= NEW_SECONDS;

    if (gang->report.has_waited || is_new)
        report_caveats(gang, "", &caveats);
    if (caveats.len && !text_equal(buf_text(&caveats), gang->report.caveat)) {
        replace_text(&gang->report.caveat, buf_text(&caveats));
        report_notice(
            s, gang,
            (struct action){.notice = NOTICE_CAVEAT, .text = gang->report.caveat, .publish = true});
    }
    buf_release(&caveats);
}

static struct group_status status_of(struct scheduler *s, struct gang *gang, int64_t max_age_ms)
{
    bool shows = gang->object.shows_prospects;
    int64_t queued_at =
        gang->report.phase == PHASE_WAITING ? age_queued_at(gang) : gang->wait.age.queued_at;

    buf_clear(&s->text);
    report_describe(s, gang, max_age_ms, &s->text);
    return (struct group_status){
        .phase = gang->report.phase,
        .ever_scheduled = gang->report.ever_scheduled,
        .members = gang->census.live,
        .bound = gang->census.running,
        .message = buf_text(&s->text),
        .disruption = gang->report.disruption,
        .succeeded = gang->tree.succeeded,
        .n_succeeded = gang->census.n_succeeded,
        .n_failed = gang->census.n_failed,
        .claims = group_claims_are_made(s, gang) ? gang->object.claims : (struct claim_entries){0},
        .prospects = shows ? gang->wait.prospects : (struct queue_prospects){0},
        .queued_at = shows ? queued_at : 0,
    };
}

static bool is_news(const struct scheduler *s, const struct report *report,
                    const struct group_status *status)
{
    const struct group_status *told = &report->told;

    return report->unwritten || told->phase != status->phase ||
           told->ever_scheduled != status->ever_scheduled || told->succeeded != status->succeeded ||
           !text_equal(told->disruption, status->disruption) || told->members != status->members ||
           told->queued_at != status->queued_at ||
           prospects_differ(s, told->prospects, status->prospects) ||
           told->bound != status->bound || told->claims.len != status->claims.len ||
           !text_equal(told->message, status->message);
}

static bool has_new_phase(const struct report *report)
{
    return report->phase != report->told.phase && !report->unwritten;
}

static void tell(struct scheduler *s, struct gang *gang)
{
    struct report *report = &gang->report;

    list_remove(&gang->awaiting_report);
    report->due_at = 0;
    if (report->phase == PHASE_UNKNOWN)
        return;
    struct group_status status = status_of(s, gang, 0);

    if (!is_news(s, report, &status))
        return;
    report->in_phase =
        has_new_phase(report) ? 0 : report->in_phase + (report->in_phase < UINT8_MAX);
    post_event(s, gang, &status);
    post_caveat(s, gang);
    remember(report, &status);
    report->unwritten = false;
    EACH_IN_SUBTREE (group, gang)
        if (group != gang && group->tree.lead == gang)
            gang_touch(s, group);
    report->writing = gang->object.uid != NULL;
    s->reports.writing += report->writing;
    if (report->writing)
        outbox_push(&s->outbox, (struct action){.kind = ACTION_WRITE_STATUS,
                                                .group = gang_ref(gang),
                                                .status = status});
}

void report_news(struct scheduler *s, struct gang *gang)
{
    struct report *report = &gang->report;

    report->has_waited |= gang->census.live > gang->census.running;
    if (!gang->name && gang->census.ours)
        post_caveat(s, gang);
    if (report->phase == PHASE_UNKNOWN || report->writing)
        return;
    /* Its pods' replacements would end the disruption before its turn came. */
    if (report->disruption && !report->told.disruption) {
        tell(s, gang);
        return;
    }
    /* Whether there is news is itself costly to find out, so that waits too. */
    int64_t due_at = s->now + doubled(FIRST_DELAY_MS, has_new_phase(report) ? 0 : report->in_phase,
                                      LONGEST_DELAY_MS);

    report->due_at = report->due_at ? MIN(report->due_at, due_at) : due_at;
    if (!gang_is_due(s, gang, report->due_at))
        return;
    if (gang->object.uid &&
        (s->reports.writing >= MOST_STATUS_WRITES || !list_is_empty(&s->reports.line)))
        list_append(&s->reports.line, &gang->awaiting_report);
    else
        tell(s, gang);
}

void report_serve_line(struct scheduler *s)
{
    LIST_EACH (gang, &s->reports.line, struct gang, awaiting_report) {
        if (!s->active || s->reports.writing >= MOST_STATUS_WRITES)
            return;
        /* One whose census is out of date keeps its place for the next run. */
        if (!list_is_linked(&tree_root(gang)->unreviewed))
            tell(s, gang);
    }
}

void scheduler_status_written(struct scheduler *s, const struct object_ref *group,
                              enum write_result result)
{
    struct gang *gang = gang_find(s, group);

    if (!gang)
        return;
    s->reports.writing -= gang->report.writing;
    gang->report.writing = false;
    gang->report.unwritten = result == WRITE_REFUSED || result == WRITE_UNSURE;
    gang_touch(s, gang);
}
