#include "scheduler/gang/tree.h"

#include <stdio.h>

#include "scheduler/evict/eviction.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/model/domains.h"

/* More than the longest label key. */
enum { KEY_SIZE = 320 };

static bool is_too_deep(const struct gang *gang)
{
    for (int depth = 0; gang && depth < DEEPEST_TREE; depth++)
        gang = gang->tree.named_parent;
    return gang != NULL;
}

bool tree_is_cyclic(const struct gang *gang)
{
    enum { MOST_STEPS = 256 };
    const struct gang *ahead = gang;

    for (int step = 0; ahead && step < MOST_STEPS; step++) {
        ahead = ahead->tree.named_parent;
        gang = step % 2 ? gang->tree.named_parent : gang;
        if (ahead == gang)
            return true;
    }
    return false;
}

/* Groups further down than that were too deep before, and still are. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_TREE deep */
static void relink(struct scheduler *s, struct gang *gang, int levels)
{
    gang->tree.parent = is_too_deep(gang) ? NULL : gang->tree.named_parent;
    if (!gang->tree.parent)
        gang->tree.heritage = (struct heritage){0};
    gang_changed(s, gang);
    if (levels > 1)
        EACH_CHILD (child, gang)
            relink(s, child, levels - 1);
}

bool tree_name_parent(struct scheduler *s, struct gang *gang, struct gang *parent)
{
    if (parent == gang->tree.named_parent)
        return false;
    if (gang->tree.named_parent)
        gang_changed(s, gang->tree.named_parent);
    list_remove(&gang->tree.as_child);
    gang->tree.named_parent = parent;
    if (parent) {
        parent->tree.composite = true;
        list_append(&parent->tree.children, &gang->tree.as_child);
    }
    relink(s, gang, DEEPEST_TREE);
    if (parent)
        gang_changed(s, parent);
    return true;
}

void tree_follow_terms(struct scheduler *s, struct gang *gang)
{
    const struct terms_info *terms = &gang->census.terms;

    if (gang->name && !gang->tree.composite && !gang->object.names_parent)
        tree_name_parent(
            s, gang,
            terms->parent ? gang_get(s, gang->namespace, terms->parent_kind, terms->parent) : NULL);
}

struct gang *tree_root(const struct gang *gang)
{
    while (gang->tree.parent)
        gang = gang->tree.parent;
    return (struct gang *)gang;
}

static struct heritage heritage_from(const struct gang *parent)
{
    const struct census *c = &parent->census;
    bool binds_all = c->obstacle == OBSTACLE_NO_GROUP || c->obstacle == OBSTACLE_INVALID ||
                     c->obstacle == OBSTACLE_EVICTING;

    /* A child that leads below a gang is beyond that gang's minimum, and surplus evicts nothing. */
    return (struct heritage){binds_all ? c->obstacle : OBSTACLE_NONE, c->priority,
                             c->has_class_priority, c->never_preempts || c->min > 0,
                             tree_root(parent)->census.unfinished};
}

static bool same_heritage(struct heritage a, struct heritage b)
{
    return a.obstacle == b.obstacle && a.priority == b.priority &&
           a.has_class_priority == b.has_class_priority && a.never_preempts == b.never_preempts &&
           a.run_goes_on == b.run_goes_on;
}

static void take_place(struct scheduler *s, struct gang *gang)
{
    struct tree *tree = &gang->tree;
    const struct census *c = &gang->census;
    struct gang *lead = tree->parent ? tree->parent->tree.lead : NULL;
    struct gang *fate = tree->parent ? tree->parent->tree.fate : NULL;
    struct heritage heritage = tree->parent ? heritage_from(tree->parent) : (struct heritage){0};

    /* What a gang has begun, it finishes itself. */
    if (gang->commit.id || (!lead && (!tree->composite || c->need > 0)))
        lead = gang;
    if (gang->eviction.record.id ||
        (!fate && (!tree->composite || c->disruption_mode >= DISRUPTION_ELASTIC)))
        fate = gang;
    if (lead == tree->lead && fate == tree->fate && same_heritage(heritage, tree->heritage))
        return;
    /* A lead in another tree has had its review, and must still let go of the group's holds. */
    if (lead != tree->lead)
        gang_touch(s, tree->lead);
    if (lead != tree->lead && !tree->composite)
        EACH_MEMBER (m, gang)
            m->in_round = false;
    if (fate != tree->fate && tree->fate && !tree->composite)
        eviction_lose_group(s, tree->fate, gang);
    tree->lead = lead;
    tree->fate = fate;
    tree->heritage = heritage;
    gang_changed(s, gang);
}

void tree_hand_down(struct scheduler *s, struct gang *gang)
{
    if (!gang->tree.parent)
        EACH_IN_SUBTREE (group, gang)
            take_place(s, group);
}

bool tree_is_chosen(const struct gang *gang)
{
    for (; gang != gang->tree.lead; gang = gang->tree.parent)
        if (!gang->tree.parent || !gang->tree.chosen)
            return false;
    return true;
}

bool tree_has_topology(const struct gang *gang)
{
    for (; gang; gang = gang->tree.parent)
        if (gang->census.topology.required || gang->census.topology.preferred)
            return true;
    return false;
}

/* Moves the first key of `*list` into `key`. False if there is none. */
static bool take_key(const char **list, char key[KEY_SIZE])
{
    if (text_is_empty(*list))
        return false;
    size_t len = strcspn(*list, ",");

    snprintf(key, KEY_SIZE, "%.*s", (int)MIN(len, KEY_SIZE), *list);
    *list += len + ((*list)[len] == ',');
    return true;
}

bool tree_keeps_domains(const struct gang *gang, const struct node *a, const struct node *b)
{
    char key[KEY_SIZE];

    for (; gang; gang = gang->tree.parent) {
        struct topology_info topology = gang->census.topology;

        if (topology.required && !nodes_share_domain(a, b, topology.required))
            return false;
        while (take_key(&topology.preferred, key))
            if (node_label(a, key) != node_label(b, key))
                return false;
    }
    return true;
}

static bool is_in_one_domain(const struct gang *gang)
{
    const char *required = gang->census.topology.required;
    const struct node *first = NULL;

    for (const struct member *m = NULL; required && (m = gang_member_after(gang, m));) {
        const struct node *node = ledger_place_of(m);

        first = first ? first : node;
        if (node && !nodes_share_domain(first, node, required))
            return false;
    }
    return true;
}

bool tree_is_together(const struct gang *lead)
{
    bool together = true;

    for (const struct gang *above = lead->tree.parent; above; above = above->tree.parent)
        together &= is_in_one_domain(above);
    EACH_IN_SUBTREE (group, lead)
        together &= !tree_is_chosen(group) || group->census.held == 0 || is_in_one_domain(group);
    return together;
}

size_t tree_preferred_levels(struct scheduler *s, const struct gang *gang,
                             const struct domains *levels[MOST_PREFERRED_LEVELS])
{
    const char *list = gang->census.topology.preferred;
    char key[KEY_SIZE];
    size_t n = 0;

    while (n < MOST_PREFERRED_LEVELS && take_key(&list, key))
        levels[n++] = domains_of(&s->cluster, key);
    return n;
}

bool member_needs_plan(const struct member *m)
{
    return m->pod->shape->info.devices_span || tree_has_topology(m->gang);
}
