/* The loop. A changed gang is first reviewed, which only thinks and may happen inside any call.
 * Then, in scheduler_run alone, it is acted on. */
#include "scheduler/commit/commit.h"
#include "scheduler/commit/recovery.h"
#include "scheduler/evict/eviction.h"
#include "scheduler/evict/preemption.h"
#include "scheduler/evict/repair.h"
#include "scheduler/gang/age.h"
#include "scheduler/gang/gate.h"
#include "scheduler/gang/group_claims.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/lookups.h"
#include "scheduler/gang/policies.h"
#include "scheduler/gang/report.h"
#include "scheduler/gang/strands.h"
#include "scheduler/gang/templates.h"
#include "scheduler/gang/terms.h"
#include "scheduler/gang/tracker.h"
#include "scheduler/gang/tree.h"
#include "scheduler/gang/unreadable.h"
#include "scheduler/gang/wake.h"
#include "scheduler/model/domains.h"
#include "scheduler/plan/plan.h"
#include "scheduler/plan/queue.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/reserve/prospects.h"
#include "scheduler/reserve/reservation.h"

/* In nodes looked at: a few milliseconds. */
enum { WORK_PER_SLICE = 200 * 1000 };

struct scheduler *scheduler_new(const struct scheduler_config *config)
{
    struct scheduler *s = xcalloc(1, sizeof *s);
    struct list *heads[] = {&s->gangs,     &s->unreviewed, &s->unacted,          &s->holders,
                            &s->nominees,  &s->lifted,     &s->check.line,       &s->queue.gangs,
                            &s->claimants, &s->readers,    &s->queue.contenders, &s->reports.line};

    s->config = *config;
    s->rng.state = config->seed;
    s->next_alarm = TIME_NEVER;
    s->named_gangs = map_make(gang_key, config->seed);
    s->classes = map_make(priority_class_key, config->seed);
    s->terms = map_make(terms_key, config->seed);
    s->budgets = budgets_make(config->seed);
    s->shortlist_leaves = true;
    cluster_init(&s->cluster, config->seed);
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        list_init(heads[i]);
    return s;
}

void scheduler_free(struct scheduler *s)
{
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        EACH_HOLD (hold, gang)
            hold_redeem(s, hold);
        queue_update(s, gang, false);
        reservation_end(s, gang);
    }
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        EACH_MEMBER (m, gang) {
            m->call = 0;
            member_free(s, m);
        }
    }
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        gang_free(s, gang);
    heap_release(&s->alarms);
    map_release(&s->named_gangs);
    MAP_EACH (class, &s->classes, struct priority_class)
        free(class);
    map_release(&s->classes);
    map_release(&s->terms);
    unreadable_release(s);
    budgets_release(&s->budgets);
    VEC_RELEASE(&s->check.namespaces);
    cluster_release(&s->cluster);
    outbox_release(&s->outbox);
    buf_release(&s->text);
    arena_release(&s->scratch);
    free(s);
}

void scheduler_set_time(struct scheduler *s, int64_t now_ms, int64_t unix_seconds)
{
    s->now = now_ms;
    s->unix_seconds = unix_seconds;
}

void scheduler_set_active(struct scheduler *s, bool active)
{
    static const char why[] = "Muster is stopping, or has lost contact with the API server";

    s->winding_down &= s->active;
    if (active == s->active)
        return;
    s->active = active;
    *(active ? &s->active_since : &s->inactive_since) = s->now;
    s->recalls_since = s->now;
    s->recalls = 0;
    strands_take_over(s);
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        /* Time in which Muster could not act does not count against a commit. */
        gang->commit.deadline += s->now - s->inactive_since;
        gang->commit.read = gang->commit.reading = 0;
        list_remove(&gang->awaiting_reads);
        gang->plan.state = PLAN_NONE;
        EACH_MEMBER (m, gang) {
            m->recall_batch = 0;
            if (m->state == MEMBER_PARKED)
                member_answer(s, m, why);
        }
        ledger_release_gang(s, gang, why);
        gang_changed(s, gang);
    }
}

void scheduler_wind_down(struct scheduler *s)
{
    s->winding_down = s->active;
    scheduler_set_active(s, false);
}

size_t scheduler_nominations_left(const struct scheduler *s)
{
    size_t count = 0;

    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        EACH_MEMBER (m, gang)
            count += m->owned && pod_is_pending(m->pod) && (m->told || m->writing);
    return s->winding_down ? count : 0;
}

void scheduler_set_eviction_mode(struct scheduler *s, enum eviction_mode mode)
{
    if (mode == s->eviction_mode)
        return;
    s->eviction_mode = mode;
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        gang->preemption.search_at = 0;
        gang_changed(s, gang);
    }
}

static void review(struct scheduler *s, struct gang *gang)
{
    bool wants_room = false;

    list_remove(&gang->unreviewed);
    gang_cancel_alarm(s, gang);
    list_append(&s->unacted, &gang->unacted);
    recovery_doom_undone(s, gang);
    census_take(s, gang);
    tree_follow_terms(s, gang);
    tree_hand_down(s, gang);
    ledger_follow_lead(s, gang);
    if (gang->tree.fate == gang && !list_is_linked(&gang->unreviewed))
        eviction_review(s, gang);
    if (list_is_linked(&gang->unreviewed))
        return;
    bool leads = gang->tree.lead == gang;

    if (s->active && leads) {
        commit_review(s, gang);
        recovery_review(s, gang);
    }
    repair_review(s, gang);
    if (s->active)
        wants_room = plan_review(s, gang);
    preemption_review(s, gang);
    if (leads)
        strands_review(s, gang);
    age_review(s, gang);
    reservation_review(s, gang, wants_room);
    queue_update(s, gang, wants_room);
    gang->report.phase = report_phase(gang);
    gang->report.ever_scheduled |= gang->report.phase == PHASE_RUNNING && gang->census.declared;
}

/* A root comes before its descendants, since it decides which of them lead. */
static struct gang *next_to_review(const struct scheduler *s)
{
    struct gang *gang = LIST_FIRST(&s->unreviewed, struct gang, unreviewed);

    return gang && list_is_linked(&tree_root(gang)->unreviewed) ? tree_root(gang) : gang;
}

/* A review that changes the gang asks for another. No fault there may stop all other work. */
static void review_until_stable(struct scheduler *s, struct gang *gang)
{
    enum { MOST_ROUNDS = 50, PAUSE_MS = 1000 };

    for (int round = 0; round < MOST_ROUNDS; round++) {
        review(s, gang);
        if (!list_is_linked(&gang->unreviewed))
            return;
        if (gang->tree.parent)
            review(s, tree_root(gang));
    }
    reservation_end(s, gang);
    list_remove(&gang->unreviewed);
    queue_update(s, gang, false);
    census_take(s, gang);
    gang_is_due(s, gang, s->now + PAUSE_MS);
    s->unstable_reviews++;
}

void scheduler_settle(struct scheduler *s)
{
    int64_t budget = WORK_PER_SLICE;

    lookups_refresh(s);
    gang_ring_alarms(s);
    do {
        for (struct gang *gang; (gang = next_to_review(s));)
            review_until_stable(s, gang);
        if (budget > 0)
            queue_offer_room(s, &budget);
    } while (!list_is_empty(&s->unreviewed) || (budget > 0 && queue_due(s) <= s->now));
    s->any_changed = false;
}

static bool is_unused(const struct gang *gang)
{
    return list_is_empty(&gang->members) && list_is_empty(&gang->tree.children) &&
           list_is_empty(&gang->holds) && !gang->object.uid && !gang->report.writing &&
           !gang->wait.age.kept_since && !list_is_linked(&gang->unreviewed);
}

static void act(struct scheduler *s, struct gang *gang)
{
    enum role { AS_GROUP, AS_LEAD, AS_FATE };
    /* Each step trusts the census, so one that changes the tree leaves the rest to the next run. */
    static const struct {
        void (*take)(struct scheduler *, struct gang *);
        enum role role;
    } steps[] = {
        {tracker_expire, AS_GROUP},       {commit_advance, AS_LEAD},
        {recovery_advance, AS_LEAD},      {recovery_record_collected, AS_GROUP},
        {repair_advance, AS_FATE},        {eviction_advance, AS_FATE},
        {preemption_advance, AS_LEAD},    {wake_members, AS_LEAD},
        {gate_advance, AS_LEAD},          {templates_advance, AS_GROUP},
        {group_claims_advance, AS_GROUP}, {report_news, AS_GROUP},
    };
    const struct gang *players[] = {
        [AS_GROUP] = gang, [AS_LEAD] = gang->tree.lead, [AS_FATE] = gang->tree.fate};

    for (size_t i = 0; s->active && i < COUNT_OF(steps); i++) {
        if (list_is_linked(&tree_root(gang)->unreviewed))
            return;
        if (players[steps[i].role] == gang)
            steps[i].take(s, gang);
    }
    list_remove(&gang->unacted);
    if (s->winding_down && gang->tree.lead == gang)
        wake_members(s, gang);
    if (is_unused(gang))
        gang_free(s, gang);
}

int64_t scheduler_run(struct scheduler *s)
{
    domains_trim(&s->cluster);
    scheduler_settle(s);
    int64_t prospects = prospects_advance(s);

    LIST_EACH (gang, &s->unacted, struct gang, unacted)
        act(s, gang);
    report_serve_line(s);
    int64_t strands = strands_advance(s), queue = queue_due(s);

    if (!list_is_empty(&s->unreviewed))
        return s->now;
    return MIN(MIN(queue, strands), MIN(prospects, s->next_alarm));
}

const struct action *scheduler_next_action(struct scheduler *s)
{
    return outbox_take(&s->outbox);
}

static struct member *member_with(const struct scheduler *s, const char *pod_uid)
{
    const struct pod *pod = cluster_find_pod(&s->cluster, pod_uid);

    return pod ? pod->member : NULL;
}

void scheduler_write_done(struct scheduler *s, enum action_kind kind, const char *pod_uid,
                          enum write_result result, const char *detail)
{
    struct member *m = member_with(s, pod_uid);

    if (!m)
        return;
    if (kind == ACTION_BIND) {
        if (m->state == MEMBER_BINDING)
            commit_binding_done(s, m, result, detail);
    } else if (kind == ACTION_WAKE) {
        wake_done(s, m, result);
    } else if (kind == ACTION_LIFT_GATE) {
        gate_write_done(s, m, result, detail);
    } else if (kind == ACTION_AMEND || kind == ACTION_BLOCK) {
        member_write_done(s, m, result);
        m->block_sent &= kind != ACTION_BLOCK || result == WRITE_DONE;
    } else {
        eviction_write_done(s, m, kind, result, detail);
    }
}

bool scheduler_eviction_is_wanted(const struct scheduler *s, const struct action *action)
{
    const struct member *m = member_with(s, action->pod.uid);

    return m && eviction_is_wanted(s, m, action);
}

void scheduler_eviction_sent(struct scheduler *s, const struct action *action)
{
    const struct member *m = member_with(s, action->pod.uid);

    if (m && action->kind == ACTION_DELETE)
        member_fate(m)->eviction.deletion_sent = true;
}

void scheduler_eviction_unsent(struct scheduler *s, const struct action *action, const char *detail)
{
    /* Unlike a refused ACTION_EVICT, it has set no condition that must be taken back. */
    enum action_kind kind = action->kind == ACTION_EVICT ? ACTION_DELETE : action->kind;

    scheduler_write_done(s, kind, action->pod.uid, WRITE_REFUSED, detail);
}

static enum hold_reason reason_of(const struct hold *hold)
{
    const struct gang *gang = hold->gang;

    if (hold->headroom && !hold->clearing)
        return HOLD_MIN_RESOURCES;
    if (hold->clearing || gang->plan.state == PLAN_CLEARING || gang->preemption.claims)
        return HOLD_PREEMPTION;
    if (gang->plan.state == PLAN_REPAIR)
        return HOLD_REPAIR;
    if (gang->commit.id)
        return HOLD_COMMIT;
    return gang->plan.state == PLAN_PROVISIONAL ? HOLD_PROVISIONAL : HOLD_PLACEMENT;
}

void scheduler_get_stats(const struct scheduler *s, struct scheduler_stats *stats)
{
    *stats = (struct scheduler_stats){.nodes = s->cluster.n_present,
                                      .pods = s->cluster.pods.len,
                                      .eviction_mode = s->eviction_mode};
    bookings_count(s, stats);
    LIST_EACH (gang, &s->gangs, struct gang, in_all) {
        if (gang->report.phase != PHASE_UNKNOWN && !gang->tree.composite)
            stats->gangs[gang->report.phase]++;
        stats->partly_bound_gangs += gang->tree.lead == gang && gang->census.ours &&
                                     gang->census.running > 0 && gang->census.need > 0;
        stats->broken_gangs += gang->loss.proven;
        if (gang->wait.since)
            stats->oldest_wait_seconds =
                MAX(stats->oldest_wait_seconds, (double)(s->now - gang->wait.since) / 1000);
        EACH_HOLD (hold, gang) {
            stats->parked_calls += hold->member && hold->member->call;
            stats->held_pods[reason_of(hold)]++;
            stats->held_accelerators[reason_of(hold)] += hold->shape->size.accelerators;
        }
    }
}
