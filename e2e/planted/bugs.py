"""Small slips that a maintainer could make. Each replaces text that occurs once in its file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    name: str
    promise: str
    file: str
    old: str
    new: str

    def applies_to(self, source: str) -> bool:
        return source.count(self.old) == 1


WHOLE = "whole or nothing"
LAST_WORD = "the last word"
NO_HOARD = "no idle hoard"
NO_WASTE = "no useless eviction"
ALL = "all means all"
ONLY_STORE = "the only store"
NO_GUESS = "no action on a guess"
NO_POWER = "no tenant power"
LIVENESS = "liveness"

BUGS = [
    Bug(
        "terminating-member-counts",
        WHOLE,
        "scheduler/gang/census.c",
        "if (pod_is_live(m->pod) && !m->doomed)",
        "if (m->pod->phase == POD_ACTIVE && !m->doomed)",
    ),
    Bug(
        "group-not-read-before-commit",
        WHOLE,
        "scheduler/commit/commit.c",
        "gang->object.uid ? read : UINT64_MAX",
        "read ? read : UINT64_MAX",
    ),
    Bug(
        "commit-never-undone",
        WHOLE,
        "scheduler/commit/recovery.c",
        "gang->commit.undone_id = gang->commit.id;",
        "gang->commit.closed_id = gang->commit.id;",
    ),
    Bug(
        "unsure-binding-frees-room",
        WHOLE,
        "scheduler/commit/commit.c",
        "m->unsure_until = s->now + UNSURE_MS;",
        "m->unsure_until = s->now;",
    ),
    Bug(
        "lost-call-stays-parked",
        LAST_WORD,
        "scheduler/verbs/bind.c",
        "    member_answer(s, pod->member, NULL);\n",
        "",
    ),
    Bug(
        "binds-to-the-planned-node",
        LAST_WORD,
        "scheduler/verbs/bind.c",
        "if (m->hold && m->hold->node == node)",
        "if (m->hold)",
    ),
    Bug(
        "provisional-plan-lingers",
        NO_HOARD,
        "scheduler/plan/plan_review.c",
        "gang->plan.made_at + PROVISIONAL_MS",
        "s->now + PROVISIONAL_MS",
    ),
    Bug(
        "dropped-plan-stays-in-force",
        NO_HOARD,
        "scheduler/plan/plan.c",
        "    gang->plan.state = PLAN_NONE;\n    ledger_release_gang(s, gang, why);",
        "    ledger_release_gang(s, gang, why);",
    ),
    Bug(
        "stranded-claim-is-kept",
        NO_HOARD,
        "scheduler/gang/strands.c",
        "is_overlooked(claim) || (idle->abandoned &&",
        "is_overlooked(claim) && (idle->abandoned &&",
    ),
    Bug(
        "preempts-equal-priority",
        NO_WASTE,
        "scheduler/evict/candidates.c",
        "priority < l->priority && !l->only_debtors",
        "priority <= l->priority && !l->only_debtors",
    ),
    Bug(
        "leaving-pods-not-counted",
        NO_WASTE,
        "scheduler/gang/ledger.c",
        "pod->preempted || left <= SOON_SECONDS",
        "pod->preempted || left > SOON_SECONDS",
    ),
    Bug(
        "surplus-preempts",
        NO_WASTE,
        "scheduler/evict/search.c",
        "request_close(s, r, MAX(need, 1));",
        "request_close(s, r, MAX(need, (uint32_t)r->seats.len));",
    ),
    Bug(
        "budget-not-read-afresh",
        NO_WASTE,
        "scheduler/evict/preemption.c",
        "            check_budgets(s, (*pod)->namespace);\n",
        "",
    ),
    Bug(
        "undo-ignores-pause",
        NO_WASTE,
        "scheduler/commit/recovery.c",
        "if (s->eviction_mode == EVICTIONS_ON) {",
        "if (s->eviction_mode != EVICTIONS_DRY_RUN) {",
    ),
    Bug(
        "release-ignores-pause",
        NO_WASTE,
        "scheduler/evict/release.c",
        "due &= s->eviction_mode == EVICTIONS_ON;",
        "due &= s->eviction_mode != EVICTIONS_DRY_RUN;",
    ),
    Bug(
        "dry-run-deletes",
        NO_WASTE,
        "scheduler/evict/eviction.c",
        "return s->eviction_mode != EVICTIONS_DRY_RUN &&",
        "return s &&",
    ),
    Bug(
        "deletes-before-all-are-marked",
        ALL,
        "scheduler/evict/eviction.c",
        "            all = false;\n",
        "",
    ),
    Bug(
        "half-eviction-not-resumed",
        ALL,
        "scheduler/evict/eviction.c",
        "return marked < record->size;",
        "return marked + 1 < record->size;",
    ),
    Bug(
        "broken-gang-never-released",
        ALL,
        "scheduler/evict/release.c",
        "c->disruption_mode < DISRUPTION_ELASTIC",
        "c->disruption_mode != DISRUPTION_ELASTIC",
    ),
    Bug(
        "stock-preemption-splits",
        ALL,
        "scheduler/verbs/preempt.c",
        "victims_in(s, gang, candidate) == c->running",
        "victims_in(s, gang, candidate) <= c->running",
    ),
    Bug(
        "relist-keeps-deleted-pods",
        ONLY_STORE,
        "scheduler/gang/tracker.c",
        "(!pod->member || pod->member->confirmed)",
        "(!pod->member || !pod->member->confirmed)",
    ),
    Bug(
        "commit-not-recovered",
        ONLY_STORE,
        "scheduler/commit/recovery.c",
        "(witness->commit.broken || landed.bound < witness->commit.size)",
        "(witness->commit.broken && landed.bound < witness->commit.size)",
    ),
    Bug(
        "writes-without-contact",
        NO_GUESS,
        "scheduler/scheduler.c",
        "s->active && i < COUNT_OF(steps)",
        "i < COUNT_OF(steps)",
    ),
    Bug(
        "preempts-for-unknown-rule",
        NO_GUESS,
        "scheduler/evict/preemptor.c",
        "return !unmodelled && !m->refused_until",
        "return !m->refused_until",
    ),
    Bug(
        "evicts-from-missing-group",
        NO_GUESS,
        "scheduler/evict/candidates.c",
        "    if (!gang_may_lose_members(l->s, gang))",
        "    if (gang_is_committing(gang))",
    ),
    Bug(
        "group-class-always-trusted",
        NO_POWER,
        "scheduler/gang/census.c",
        "class && s->config.trust_group_priority &&",
        "class &&",
    ),
    Bug(
        "unreadable-group-starts",
        NO_POWER,
        "scheduler/gang/census.c",
        "c->dissenter || gang->object.problem ||",
        "c->dissenter ||",
    ),
    Bug(
        "failed-wake-not-repeated",
        LIVENESS,
        "scheduler/gang/wake.c",
        "if (result == WRITE_DONE || !pod_is_pending(m->pod))",
        "if (result != WRITE_REFUSED || !pod_is_pending(m->pod))",
    ),
    Bug(
        "failed-lift-counts-as-done",
        LIVENESS,
        "scheduler/gang/gate.c",
        "result == WRITE_REFUSED || result == WRITE_UNSURE",
        "result == WRITE_REFUSED",
    ),
    Bug(
        "freed-hold-not-offered",
        LIVENESS,
        "scheduler/gang/ledger.c",
        "    s->cluster.openings++;\n    gang_changed(s, hold->gang);",
        "    gang_changed(s, hold->gang);",
    ),
    Bug(
        "new-volume-goes-unnoticed",
        LIVENESS,
        "scheduler/gang/lookups.c",
        "    lookups_changed(s, KIND_VOLUME);\n",
        "",
    ),
    Bug(
        "unsure-group-not-made-again",
        LIVENESS,
        "scheduler/gang/templates.c",
        "making->writing = false;",
        "making->writing = result == WRITE_UNSURE;",
    ),
    Bug(
        "filter-ignores-reservations",
        LIVENESS,
        "scheduler/verbs/filter.c",
        "    uint32_t ahead = bookings_ahead_of(s, member_lead(m));",
        "    uint32_t ahead = 0;",
    ),
]
