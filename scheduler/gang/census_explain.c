#include "scheduler/gang/group_claims.h"
#include "scheduler/gang/policies.h"
#include "scheduler/gang/quota.h"
#include "scheduler/gang/templates.h"
#include "scheduler/gang/tree.h"
#include "scheduler/gang/unreadable.h"

static void explain_invalid(const struct gang *gang, struct buf *why)
{
    const struct census *c = &gang->census;

    if (c->stray)
        buf_printf(why, "members name different schedulers: pod %s has %s, and pod %s has %s",
                   c->first->pod->name, c->first->scheduler_name, c->stray->pod->name,
                   c->stray->scheduler_name);
    else if (c->dissenter)
        buf_printf(why, "members require different topologies: pod %s has %s, and others have %s",
                   c->dissenter->pod->name, c->dissenter->topology.required, c->topology.required);
    else if (gang->object.problem)
        buf_puts(why, gang->object.problem);
    else if (gang->tree.parent != gang->tree.named_parent && tree_is_cyclic(gang))
        buf_printf(why, "its parents form a cycle, by way of %s", gang->tree.named_parent->name);
    else if (gang->tree.parent != gang->tree.named_parent || c->too_deep_below)
        buf_printf(why, "its tree is more than %d levels deep", DEEPEST_TREE);
    else if (c->groups > LARGEST_TREE)
        buf_printf(why, "it has %u groups, and at most %d can start together", c->groups,
                   LARGEST_TREE);
    else if (c->need > LARGEST_QUORUM)
        buf_printf(why, "the minimum is %u, and at most %d pods can start together", c->min,
                   LARGEST_QUORUM);
    else
        buf_printf(why, "pod %s: %s", c->unreadable->pod->name, c->unreadable->problem);
}

static void explain_missing(const struct scheduler *s, const struct gang *gang, struct buf *why)
{
    const char *cause = unreadable_cause(s, gang->kind);

    if (cause) {
        buf_printf(why, "%s %s cannot be read: %s", gang->kind, gang->name, cause);
        return;
    }
    if (templates_explain(gang, why))
        return;
    buf_printf(why, "%s %s does not exist", gang->kind ? gang->kind : "PodGroup", gang->name);
    if (!gang->tree.composite && !gang->kind)
        buf_puts(why, ", and no member states a minimum");
}

static void explain_members(const struct gang *gang, struct buf *why)
{
    const struct census *c = &gang->census;
    struct quota quota = quota_of(gang, c->need);
    uint32_t exist = c->live + c->succeeded;
    const struct role_minimum *lacking = NULL;

    EACH_MEMBER (m, gang)
        if (pod_is_pending(m->pod))
            quota_fill(&quota, m);
    for (size_t role = 0; role < quota.n_roles; role++) {
        if (quota.open[role] > 0 && quota.roles[role].implicit)
            exist = MIN(exist, c->min - MIN(c->min, quota_size(&quota)));
        else if (quota.open[role] > 0 && !lacking)
            lacking = &quota.roles[role];
    }
    buf_printf(why, "%u of %u members exist", exist, MAX(c->min, 1));
    if (c->gated)
        buf_printf(why, "; scheduling gates hold back %u", c->gated);
    if (lacking)
        buf_printf(why, "; role %s has %d of %d", lacking->name,
                   lacking->min_count - quota.open[lacking - quota.roles], lacking->min_count);
}

/* Returns the first child that lacks something, if there is one. */
static const struct gang *explain_too_few(const struct gang *gang, struct buf *why)
{
    const struct census *c = &gang->census;
    uint32_t min = MAX(c->min_children, 1);

    if (!gang->tree.composite) {
        explain_members(gang, why);
        if (c->terms.hint && c->gated == 0)
            buf_printf(why, "; %s", c->terms.hint);
        return NULL;
    }
    if (c->children < min) {
        buf_printf(why, "%u of %u groups exist", c->children, min);
        return NULL;
    }
    buf_printf(why, "%u of %u groups have enough members", c->able, min);
    EACH_CHILD (child, gang)
        if (child->tree.chosen && !census_is_able(&child->census))
            return child;
    return NULL;
}

void census_explain(const struct scheduler *s, const struct gang *gang, struct buf *why)
{
    const struct gang *asked = gang;

    while (gang->tree.heritage.obstacle != OBSTACLE_NONE && gang->tree.parent &&
           !gang->eviction.record.id)
        gang = gang->tree.parent;
    if (gang != asked && gang->census.obstacle == OBSTACLE_INVALID)
        buf_printf(why, "group %s: ", gang->name);
    while (gang) {
        enum obstacle obstacle = gang->census.obstacle;
        const struct gang *child = NULL;

        if (obstacle == OBSTACLE_INVALID)
            explain_invalid(gang, why);
        else if (obstacle == OBSTACLE_EVICTING)
            buf_puts(why, "the running members are being evicted");
        else if (obstacle == OBSTACLE_NO_GROUP)
            explain_missing(s, gang, why);
        else if (obstacle == OBSTACLE_COMMIT_BELOW)
            buf_puts(why, "one of its groups is being bound");
        else if (obstacle == OBSTACLE_NO_CLAIM)
            group_claims_explain(s, gang, why);
        else
            child = explain_too_few(gang, why);
        if (child)
            buf_printf(why, "; group %s: ", child->name);
        gang = child;
    }
}

void census_explain_priority(const struct scheduler *s, const struct gang *gang, struct buf *text)
{
    const struct priority_class *class = policies_class(s, gang->object.priority_class);
    const struct census *c = &gang->census;

    if (!gang->object.priority_class || c->has_class_priority || c->live == 0)
        return;
    if (!class)
        buf_printf(text, "; priority class %s does not exist", gang->object.priority_class);
    else if (class->value != c->lowest || class->value != c->highest)
        buf_printf(
            text,
            "; priority class %s (%d) differs from the pods' priority (%d), which is what counts",
            class->name, class->value, class->value != c->lowest ? c->lowest : c->highest);
}
