#include "scheduler/testing/coverage.h"

#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

static void note_binding(struct world *w, const struct world_pod *pod)
{
    const struct world_group *group = pod->now.group;
    struct traits traits = pod->now.traits;
    int *saw = w->coverage.sights;

    saw[SAW_LONE_POD] += !group;
    saw[SAW_ANTI_AFFINITY] += traits.apart;
    saw[SAW_AFFINITY] += traits.follows;
    saw[SAW_SPREAD] += traits.spreads;
    saw[SAW_DEVICES] += w->by_claims;
    saw[SAW_OWN_GATE] += traits.gated;
    saw[SAW_OTHER_GATE] += traits.withheld_ms > 0;
    saw[SAW_BOUND_VOLUME] += traits.disk == DISK_IN_RACK;
    saw[SAW_PROVISIONED_VOLUME] += traits.disk == DISK_PROVISIONED;
    saw[SAW_LOCAL_VOLUME] += traits.disk == DISK_LOCAL;
    saw[SAW_OPAQUE_POD] += traits.opaque;
    saw[SAW_SAMPLED_NODES] += w->n_nodes > KUBE_SCHEDULER_SAMPLE;
    if (!group)
        return;
    saw[SAW_ANNOTATED_GANG] += group->by_annotation;
    saw[SAW_NESTED_TREE] += group->parent && group->parent->parent;
    saw[SAW_REQUIRED_TOPOLOGY] += group->in_one_rack;
    saw[SAW_PREFERRED_TOPOLOGY] += group->prefers_racks;
    saw[SAW_ROLES] += group->terms.n_roles > 0;
    saw[SAW_MIN_RESOURCES] += group->terms.n_min_resources > 0;
    saw[SAW_GROUP_CLAIM] += group->wants_claim;
    saw[SAW_TEMPLATE] += group->from_template;
    if (group->priority_class)
        saw[w->config.trust_group_priority ? SAW_TRUSTED_CLASS : SAW_UNTRUSTED_CLASS]++;
}

static void note_deletion(struct world *w, const struct action *action, const struct world_pod *pod)
{
    const struct world_group *fate = fate_of(pod->now.group);
    bool preempted = str_starts_with(str_of(action->text), "preempted");
    int *saw = w->coverage.sights;

    saw[SAW_OVERRUN] += str_starts_with(str_of(action->text), "it overran");
    saw[SAW_ELASTIC_VICTIM] += preempted && fate && fate->mode == DISRUPTION_ELASTIC;
    saw[SAW_WHOLE_VICTIM] += preempted && fate && fate->mode == DISRUPTION_ALL;
    saw[SAW_BUDGET_SPENT] += preempted && w->config.strict_budgets && pod->now.traits.guarded;
}

void coverage_note_action(struct world *w, const struct action *action, const struct world_pod *pod)
{
    int *saw = w->coverage.sights;

    if (action->kind == ACTION_NOTICE) {
        w->coverage.notices[action->notice]++;
        saw[SAW_BUDGET_VIOLATED] += action->violations > 0;
    } else if (action->kind == ACTION_BIND) {
        note_binding(w, pod);
    } else if (action->kind == ACTION_EVICT || action->kind == ACTION_DELETE) {
        note_deletion(w, action, pod);
    } else if (action->kind == ACTION_LIFT_GATE) {
        saw[SAW_GATE_OPENED_WITHOUT_ROOM] += !pod->held.since;
    }
}

static void add_each(int *total, const int *more, size_t n)
{
    for (size_t i = 0; i < n; i++)
        total[i] += more[i];
}

void coverage_add(struct coverage *total, const struct coverage *more)
{
    add_each(total->sights, more->sights, SIGHT_COUNT);
    add_each(total->notices, more->notices, NOTICE_COUNT);
    add_each(total->crashes_after, more->crashes_after, ACTION_KINDS);
    for (size_t kind = 0; kind < ACTION_KINDS; kind++)
        add_each(total->results[kind], more->results[kind], WRITE_RESULTS);
}

static int is_gap(int count, int least, const char *what, int number)
{
    if (count < least)
        print_message("%s %d came only %d times\n", what, number, count);
    return count < least;
}

int coverage_gaps(const struct coverage *c, int least)
{
#define AS_NAME(name) #name ", sight",
    static const char *const names[] = {SIGHTS(AS_NAME)};
    int gaps = 0;

    for (int i = 0; i < SIGHT_COUNT; i++)
        gaps += is_gap(c->sights[i], least, names[i], i);
    for (int i = 0; i < NOTICE_COUNT; i++)
        gaps += is_gap(c->notices[i], least, "notice", i);
    for (int kind = 0; kind < ACTION_KINDS; kind++) {
        gaps += is_gap(c->crashes_after[kind], least, "a crash after action", kind);
        if (kind == ACTION_ANSWER || kind == ACTION_NOTICE)
            continue;
        gaps += is_gap(c->results[kind][WRITE_DONE], least, "success of action", kind);
        gaps += is_gap(c->results[kind][WRITE_REFUSED], least, "refusal of action", kind);
        gaps += is_gap(c->results[kind][WRITE_UNSURE], least, "doubt about action", kind);
    }
    return gaps;
}
