#include "scheduler/commit/recovery.h"

#include "scheduler/commit/commit.h"
#include "scheduler/commit/landed.h"
#include "scheduler/evict/block.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/tree.h"
#include "scheduler/plan/plan.h"
#include "scheduler/reserve/backfill.h"

bool recovery_is_witness(const struct scheduler *s, const struct member *m)
{
    if (!m->pod->bound || !m->owned || !m->commit.id)
        return false;
    const struct pod *awaited =
        m->commit.awaits ? cluster_find_pod(&s->cluster, m->commit.awaits) : NULL;

    if (awaited && !awaited->bound && awaited->member)
        return m->commit.broken || (tree_root(awaited->member->gang) == tree_root(m->gang) &&
                                    awaited->member->confirmed);
    return m->commit.broken;
}

static bool all_stay(struct landed landed, uint32_t size)
{
    return size > 0 && landed.staying >= size;
}

/* Of the commit as a whole, or of its members in one group of a tree. */
static bool has_all_landed(const struct member *witness, bool in_its_group)
{
    struct landed landed =
        landed_in(in_its_group ? witness->gang : tree_root(witness->gang), witness->commit.id);

    return all_stay(landed, in_its_group ? landed.group_size : landed.size);
}

/* A commit can be completed before its witness is retired. By then a minimum may have risen, or a
 * child have handed the lead to a tree that has lost other members. But a child that is short may
 * have been passed over by a commit that is complete. */
static bool is_outdated(const struct member *witness)
{
    bool is_short_child = witness->gang->tree.parent && witness->gang->census.need > 0;

    return has_all_landed(witness, false) && (!is_short_child || has_all_landed(witness, true));
}

static bool is_incomplete(const struct member *witness)
{
    struct landed landed = landed_in(member_lead(witness), witness->commit.id);

    return landed.undoable > 0 && (witness->commit.broken || landed.bound < witness->commit.size) &&
           !is_outdated(witness);
}

static bool has_open_part(const struct gang *group, uint64_t id)
{
    const struct gang *judged = NULL; /* a group's members are adjacent, and share one answer */

    EACH_MEMBER (m, group) {
        if (m->commit.id != id || !m->pod->bound || m->gang == judged)
            continue;
        if (!is_outdated(m))
            return true;
        judged = m->gang;
    }
    return false;
}

/* No record says how much of a commit a branch was to have, so its witness is believed. */
static bool was_passed_over(const struct scheduler *s, const struct gang *group, uint64_t id)
{
    if (group->census.need == 0)
        return false;
    if (group->tree.composite)
        EACH_MEMBER (m, group)
            if (m->commit.id == id && recovery_is_witness(s, m))
                return true;
    return has_open_part(group, id);
}

/* Of a commit that other children have completed, only the parts that were passed over are open. */
static void let_the_rest_stand(const struct scheduler *s, struct gang *tree, uint64_t id)
{
    struct landed landed = landed_in(tree, id);

    if (!tree->tree.composite || !all_stay(landed, landed.size))
        return;
    EACH_MEMBER (m, tree)
        m->commit_stands |= m->commit.id == id;
    EACH_IN_SUBTREE (group, tree)
        if (group != tree && was_passed_over(s, group, id))
            EACH_MEMBER (m, group)
                m->commit_stands &= m->commit.id != id;
}

static void reopen(const struct scheduler *s, struct gang *gang, uint64_t id)
{
    struct commit *commit = &gang->commit;
    struct landed landed = landed_in(gang, id);

    commit->id = id;
    commit->recovered = true;
    commit->missing = gang->census.need;
    commit->loan = backfill_recall_loan(gang, id);
    commit->deadline = s->now + s->config.commit_timeout_ms;
    commit->size = landed.size;
    commit->repairs = landed.others_run;
}

void recovery_review(struct scheduler *s, struct gang *gang)
{
    const struct commit *commit = &gang->commit;

    if (gang_is_committing(gang) || !gang->census.declared || gang->census.need == 0 ||
        gang->census.running == 0)
        return;
    EACH_MEMBER (m, gang) {
        bool shelved = m->commit.id == commit->shelved_id && s->eviction_mode != EVICTIONS_ON;

        if (shelved || m->commit.id == commit->closed_id || !recovery_is_witness(s, m) ||
            !is_incomplete(m))
            continue;
        let_the_rest_stand(s, gang, m->commit.id);
        reopen(s, gang, m->commit.id);
        report_notice(s, gang,
                      (struct action){.notice = NOTICE_COMMIT_RECOVERED,
                                      .text = "found a commit that is incomplete",
                                      .publish = true});
        gang_changed(s, gang);
        return;
    }
}

/* The member that a record points at may be replaced at any time, even while Muster is down. */
static void keep_a_witness(struct scheduler *s, struct gang *group, uint64_t commit_id)
{
    struct member *volunteer = NULL;

    EACH_MEMBER (m, group) {
        if (m->commit.id != commit_id || !member_is_running(m) || m->commit_stands)
            continue;
        if (m->commit.broken)
            return;
        volunteer = volunteer ? volunteer : m;
    }
    if (volunteer) {
        struct commit_record record = volunteer->commit;

        record.broken = true;
        member_amend(s, volunteer, record);
    }
}

/* A composite may reach its minimum with other children than it began with. One that is left short
 * then finds a witness of its own, and finishes or undoes its part. */
static void keep_witnesses(struct scheduler *s, struct gang *gang)
{
    EACH_IN_SUBTREE (group, gang)
        if (group == gang || group->census.need > 0)
            keep_a_witness(s, group, gang->commit.id);
}

/* The commit stands for all of its members that still run. */
static bool has_nothing_to_undo(const struct gang *lead, uint64_t id)
{
    struct landed landed = landed_in(lead, id);

    return landed.running > 0 && landed.undoable == 0 && lead->census.doomed == 0;
}

/* Left in place, a witness would turn a later loss of members into an undo. */
static void retire_witnesses(struct scheduler *s, struct gang *gang)
{
    uint64_t judged_id = 0;
    bool is_settled = false;

    EACH_MEMBER (m, gang) {
        bool complete = m->commit.id == gang->commit.closed_id ||
                        (gang->census.need == 0 && gang->census.declared);

        if (!recovery_is_witness(s, m))
            continue;
        if (m->commit.id != judged_id) {
            judged_id = m->commit.id;
            is_settled = has_nothing_to_undo(gang, judged_id);
        }
        if (m->commit_stands || is_settled ||
            (m->commit.id != gang->commit.undone_id &&
             (complete || (m->commit.id != gang->commit.id && is_outdated(m))))) {
            struct commit_record record = m->commit;

            record.awaits = NULL;
            record.broken = false;
            member_amend(s, m, record);
        }
    }
}

void recovery_record_collected(struct scheduler *s, struct gang *gang)
{
    struct member *keeper = NULL;

    if (!gang->collected)
        return;
    EACH_MEMBER (m, gang) {
        if (!member_is_running(m) || !m->owned || !m->commit.id ||
            m->commit.run != gang->collected_run)
            continue;
        if (m->commit.collected >= gang->collected)
            return;
        keeper = keeper ? keeper : m;
    }
    if (keeper) {
        struct commit_record record = keeper->commit;

        record.collected = gang->collected;
        member_amend(s, keeper, record);
    }
}

static bool has_unanswered_binding(const struct scheduler *s, const struct gang *gang)
{
    EACH_MEMBER (m, gang)
        if (pod_is_pending(m->pod) && m->unsure_until > s->now)
            return true;
    return false;
}

bool recovery_is_complete(const struct scheduler *s, const struct gang *gang)
{
    uint64_t id = gang->commit.id;

    return gang->commit.recovered && gang->census.binding == 0 && !has_open_part(gang, id) &&
           landed_in(gang, id).bound > 0 && !has_unanswered_binding(s, gang);
}

static void begin_undo(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct buf why = {0};

    buf_printf(&why, "only %u of %u members could be bound in time", c->min - c->need, c->min);
    if (gang->commit.failure)
        buf_printf(&why, ": %s", gang->commit.failure);
    if (s->eviction_mode == EVICTIONS_ON) {
        report_notice(s, gang,
                      (struct action){
                          .notice = NOTICE_COMMIT_UNDONE, .text = buf_text(&why), .publish = true});
        gang->commit.undone_id = gang->commit.id;
    } else {
        buf_puts(&why, "; the commit is not undone while evictions are off");
        report_notice(
            s, gang,
            (struct action){.notice = NOTICE_WOULD_EVICT, .text = buf_text(&why), .publish = true});
        gang->commit.shelved_id = gang->commit.id;
    }
    commit_close(s, gang);
    gang->plan.state = PLAN_NONE;
    EACH_MEMBER (m, gang)
        member_answer(s, m, buf_text(&why));
    ledger_release_gang(s, gang, buf_text(&why));
    plan_rest(s, gang, buf_text(&why));
    /* An API server that fails says nothing against the room that was cleared. */
    if (!has_unanswered_binding(s, gang))
        block_gang(s, gang);
    buf_release(&why);
}

void recovery_doom_undone(struct scheduler *s, struct gang *gang)
{
    if (!gang->commit.undone_id)
        return;
    /* A Binding with no known outcome may land after the undo began. */
    EACH_MEMBER (m, gang)
        if (m->owned && member_is_running(m) && m->commit.id == gang->commit.undone_id &&
            !m->commit_stands)
            eviction_doom_pod(s, m->pod, CAUSE_UNDO,
                              "the rest of its gang could not be bound in time");
}

void recovery_advance(struct scheduler *s, struct gang *gang)
{
    struct commit *commit = &gang->commit;

    if (commit->id && gang->census.binding == 0)
        keep_witnesses(s, gang);
    if (commit->id && gang_is_due(s, gang, commit->deadline) && gang->census.binding == 0)
        begin_undo(s, gang);
    if (!gang_is_committing(gang))
        retire_witnesses(s, gang);
}
