#include "scheduler/evict/repair.h"

#include "scheduler/evict/check.h"
#include "scheduler/evict/release.h"
#include "scheduler/gang/lookups.h"
#include "scheduler/gang/report.h"

enum {
    /* After a plain deletion: how long room is claimed, and how late a new pod is its replacement.
     */
    UNPROVEN_CLAIM_SECONDS = 15,
    UNPROVEN_SECONDS = 120,
    CLOCK_SKEW_SECONDS = 60,
    /* A gang gets this long after Muster's return, however long ago it broke. */
    GRACE_AFTER_OUTAGE_MS = 60 * 1000,
};

/* Someone else has deleted a victim. Its DisruptionTarget may be from Muster's mark, and the
 * deletion a scale-down. */
static bool only_seems_evicted(const struct member *m)
{
    return m->doomed && cause_makes_room(m->cause) && m->pod->terminating && m->pod->preempted &&
           !m->deleting && !member_fate(m)->eviction.cut;
}

static bool proves_loss(const struct member *m)
{
    if (m->doomed && (!cause_makes_room(m->cause) || m->deleting || member_fate(m)->eviction.cut))
        return cause_makes_room(m->cause);
    if (m->pod->terminating)
        return m->pod->disrupted && !only_seems_evicted(m);
    return m->pod->phase == POD_FAILED;
}

/* Of the members that a group has lost, those that it needs. One child's surplus must not make up
 * for what another lacked before. */
static uint32_t needed_of(const struct gang *group, uint32_t departed)
{
    return group->tree.parent && group->census.declared ? MIN(departed, group->census.need)
                                                        : departed;
}

void repair_observe(struct scheduler *s, struct member *m, const struct shape_info *shape)
{
    struct loss *loss = &member_fate(m)->loss;

    /* Otherwise someone else may have mended the loss since, which only the review can tell. */
    if (m->accounted_for || !m->seen_running || !s->active)
        return;
    m->accounted_for = true;
    if (!m->commit.id || !m->owned || member_has_succeeded(m) ||
        (m->doomed && !cause_makes_room(m->cause)))
        return;
    loss->unjudged++;
    m->gang->loss.own_unjudged++;
    loss->unjudged_proof |= proves_loss(m);
    if (shape && m->gang->loss.shapes.len < LARGEST_QUORUM)
        VEC_PUSH(&m->gang->loss.shapes,
                 lookups_shape(s, m->pod, &(struct pod_info){.shape = *shape}, true));
}

static bool is_of_this_run(const struct member *m)
{
    return m->pod->bound && m->owned && m->commit.id && m->commit.run == member_fate(m)->census.run;
}

int64_t repair_last_failure(const struct gang *gang)
{
    int64_t at = 1;

    EACH_MEMBER (m, gang)
        if (m->pod->phase == POD_FAILED && !m->commit.excused)
            at = MAX(at, m->finished_at);
    return at;
}

/* All zero if the run has had no repair. */
static struct commit_record last_repair(const struct gang *gang)
{
    struct commit_record last = {0};

    EACH_MEMBER (m, gang) {
        int order = COMPARE(m->commit.mends, last.mends);

        if (is_of_this_run(m) && !m->doomed &&
            (order ? order > 0 : m->commit.last_failure > last.last_failure))
            last = m->commit;
    }
    return last;
}

static int64_t mended_at(const struct gang *gang)
{
    return last_repair(gang).mends;
}

/* Its end is dated by its node's clock, which may be off. One that is terminating may have been
 * replaced long before it ended. */
static bool ended_after(const struct member *m, const struct commit_record *repair)
{
    return !repair->mends || m->finished_at - CLOCK_SKEW_SECONDS > repair->mends ||
           (repair->last_failure && m->finished_at > repair->last_failure && !m->pod->terminating);
}

static void note(const struct scheduler *s, struct gang *gang, uint32_t whole, bool proven)
{
    struct loss *loss = &gang->loss;

    /* It was short before, so no replacement could mend it, and that is not for Muster to punish.
     */
    if (MAX(whole, loss->whole) < gang->census.min)
        return;
    /* Within one second, a loss must still come after the last repair. */
    if (!loss->proven)
        loss->at = MAX(s->unix_seconds,
                       MIN(MAX(mended_at(gang), loss->closed_at), s->unix_seconds + 1) + 1);
    loss->whole = MAX(loss->whole, MIN(whole, gang->census.min));
    loss->proven |= proven;
}

/* What happened while this process was not watching. */
static void read_traces(const struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct loss *loss = &gang->loss;
    struct commit_record repair = last_repair(gang);
    uint32_t lost = 0, committed = 0;

    EACH_MEMBER (m, gang) {
        const struct commit_record *record = &m->commit;

        if (!is_of_this_run(m))
            continue;
        committed = MAX(committed, record->size);
        if (!loss->proven && record->lost_at > repair.mends && record->lost_at != loss->closed_at &&
            record->whole >= c->min) {
            note(s, gang, record->whole, true);
            loss->at = record->lost_at;
        }
    }
    EACH_IN_SUBTREE (group, gang) {
        uint32_t departed = 0;

        LIST_EACH (m, &group->members, struct member, in_gang)
            departed += is_of_this_run(m) && !pod_is_running(m->pod) && !m->accounted_for &&
                        proves_loss(m) && !m->commit.excused && ended_after(m, &repair);
        lost += needed_of(group, departed);
    }
    if (lost)
        note(s, gang, MIN(census_counted(gang) + lost, committed), true);
}

static bool has_replacement(const struct gang *gang)
{
    EACH_MEMBER (m, gang)
        if (pod_is_pending(m->pod) && m->created_at >= gang->loss.at - 2)
            return true;
    return false;
}

/* How many counted before the departures that are to be judged. Victims that still run did. */
static uint32_t take_count_before(struct gang *gang)
{
    uint32_t count = census_counted(gang) + gang->loss.unjudged;

    EACH_IN_SUBTREE (group, gang) {
        uint32_t own = group->loss.own_unjudged, victims = 0;

        LIST_EACH (m, &group->members, struct member, in_gang)
            victims += m->doomed && cause_makes_room(m->cause) && pod_is_running(m->pod);
        count += needed_of(group, own + victims);
        count -= MIN(own, count);
        group->loss.own_unjudged = 0;
    }
    return count;
}

static void judge(struct scheduler *s, struct gang *gang)
{
    struct loss *loss = &gang->loss;

    read_traces(s, gang);
    /* A repair that was overtaken by another loss claims to have mended this one. */
    if (loss->proven)
        loss->at = MAX(loss->at, MIN(mended_at(gang), s->unix_seconds + 1) + 1);
    if (loss->unjudged)
        note(s, gang, take_count_before(gang), loss->unjudged_proof);
    loss->unjudged = 0;
    loss->unjudged_proof = false;
    /* Too few new pods to mend it are a scale-up after a scale-down. */
    if (loss->at && !loss->proven && has_replacement(gang) &&
        gang->census.live - gang->census.running >= gang->census.need)
        note(s, gang, 0, true);
}

static void close_case(struct scheduler *s, struct gang *gang)
{
    struct loss *loss = &gang->loss;

    if (loss->at)
        gang_changed(s, gang);
    EACH_IN_SUBTREE (group, gang) {
        group->loss.own_unjudged = 0;
        if (group != gang && group->tree.fate != gang)
            continue;
        VEC_EACH (shape, &group->loss.shapes)
            shape_drop(&s->cluster.shapes, *shape);
        VEC_RELEASE(&group->loss.shapes);
    }
    if (loss->checking)
        check_end(s, gang);
    *loss = (struct loss){.closed_at = loss->closed_at};
}

static int64_t deadline_of(const struct scheduler *s, const struct gang *gang, int64_t timeout)
{
    /* Rounded up, since the loss is dated in whole seconds. A date in the future is a forgery. */
    int64_t lost = MIN(gang_time_of(s, MIN(gang->loss.at, s->unix_seconds + 1) + 1),
                       gang->loss.known_since + 1000);

    return MAX(lost + timeout, s->active_since + MIN(timeout, GRACE_AFTER_OUTAGE_MS));
}

static void announce(struct scheduler *s, struct gang *gang, enum notice notice)
{
    const struct census *c = &gang->census;
    char *text = xasprintf(notice == NOTICE_BROKEN
                               ? "a member was lost, and %u of %u are left"
                               : "the gang is whole again: %u members count, and the minimum is %u",
                           census_counted(gang), c->min);

    report_notice(s, gang, (struct action){.notice = notice, .text = text, .publish = true});
    free(text);
}

static void review_claim(struct scheduler *s, struct gang *gang)
{
    struct loss *loss = &gang->loss;
    bool claimed = loss->claims;

    if (loss->proven && !loss->known_since) {
        loss->known_since = s->now;
        announce(s, gang, NOTICE_BROKEN);
    }
    /* A tenant may put off the release of its own pods, but not keep others' room for longer. */
    int64_t claim_ms = MIN(release_timeout_ms(s, gang), s->config.recovery_timeout_ms);

    loss->expired =
        loss->proven && gang_is_due(s, gang, deadline_of(s, gang, release_timeout_ms(s, gang)));
    loss->claims = !gang_is_due(s, gang,
                                loss->proven ? deadline_of(s, gang, claim_ms)
                                             : gang_time_of(s, loss->at + UNPROVEN_CLAIM_SECONDS));
    if (loss->claims != claimed)
        gang_changed(s, gang);
}

/* Its members are to be evicted, and that can still be called off. */
static bool may_be_spared(const struct gang *gang)
{
    return gang->census.doomed > 0 && !(gang->eviction.record.id && gang->eviction.cut);
}

/* What it has lost, or loses meanwhile, is judged if it stays after all. */
static void suspend_case(struct scheduler *s, struct gang *gang)
{
    if (gang->loss.claims)
        gang_changed(s, gang);
    gang->loss.claims = false;
}

void repair_review(struct scheduler *s, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct loss *loss = &gang->loss;

    if (gang->tree.fate != gang) {
        if (loss->at || loss->unjudged || loss->checking)
            close_case(s, gang);
        return;
    }
    /* The loss may not be on record yet, so its traces must be read again, as after a restart. */
    if ((!s->active || !c->declared) && (loss->proven || loss->unjudged))
        EACH_MEMBER (m, gang)
            m->accounted_for = false;
    /* All that run may end before the next member of a commit has landed. */
    bool is_over = c->running == 0 && !gang_is_committing(gang);

    if (s->active && is_over && may_be_spared(gang)) {
        suspend_case(s, gang);
        return;
    }
    if (!s->active || is_over || c->min == 0 || !c->ours) {
        close_case(s, gang);
        return;
    }
    /* An open commit deals with the members that it lacks. */
    if (!gang_is_committing(gang)) {
        if (c->need > 0)
            judge(s, gang);
        EACH_MEMBER (m, gang)
            m->accounted_for |= m->pod->bound && !pod_is_running(m->pod);
    }
    if (c->need == 0 || (loss->at && loss->whole < c->min)) {
        if (loss->known_since) {
            if (c->need == 0)
                announce(s, gang, NOTICE_REPAIRED);
            loss->closed_at = loss->at;
        }
        close_case(s, gang);
    } else if (loss->at && !loss->proven &&
               gang_is_due(s, gang, gang_time_of(s, loss->at + UNPROVEN_SECONDS))) {
        close_case(s, gang);
    } else if (loss->at) {
        review_claim(s, gang);
    }
}

/* Returns whether the cluster shows the loss. */
static bool keep_record(struct scheduler *s, struct gang *gang)
{
    const struct loss *loss = &gang->loss;
    struct member *keeper = NULL;
    bool recorded = false;

    EACH_MEMBER (m, gang) {
        struct commit_record record = m->commit;

        if (m->doomed || gang->census.running == 0 || !is_of_this_run(m))
            continue;
        if (member_is_running(m)) {
            keeper = keeper ? keeper : m;
            recorded |= record.lost_at == loss->at && record.whole == loss->whole;
        }
        if (record.lost_at && !loss->proven && gang->census.declared && !gang_is_committing(gang)) {
            record.lost_at = record.whole = 0;
            member_amend(s, m, record);
        }
    }
    if (keeper && loss->proven && !recorded) {
        struct commit_record record = keeper->commit;

        record.lost_at = loss->at;
        record.whole = loss->whole;
        member_amend(s, keeper, record);
    }
    return recorded && loss->proven;
}

/* A Job keeps its failed pods. After a restart, one of those beside a later scale-down would pass
 * for a loss. */
static void excuse_the_departed(struct scheduler *s, struct gang *gang)
{
    if (gang->loss.proven || gang_is_committing(gang) || gang->census.running == 0 ||
        gang->census.min == 0)
        return;
    EACH_MEMBER (m, gang) {
        struct commit_record record = m->commit;

        if (!m->accounted_for || !is_of_this_run(m) || record.excused ||
            !(only_seems_evicted(m) || (proves_loss(m) && !gang->loss.at)))
            continue;
        record.excused = true;
        member_amend(s, m, record);
    }
}

void repair_advance(struct scheduler *s, struct gang *gang)
{
    bool recorded = keep_record(s, gang);

    excuse_the_departed(s, gang);
    release_advance(s, gang, recorded);
}
