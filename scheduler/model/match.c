#include "scheduler/model/match.h"

#include "scheduler/devices/room.h"

static bool term_matches(const struct selector *term, const struct node *node)
{
    for (size_t i = 0; i < term->n_requirements; i++) {
        const struct requirement *r = &term->requirements[i];

        if (!requirement_holds(r, r->on_node_name ? node->name : node_label(node, r->key)))
            return false;
    }
    return term->n_requirements > 0;
}

bool match_choice(const struct node *node, const struct node_choice *choice)
{
    for (size_t i = 0; i < choice->n_terms; i++)
        if (term_matches(&choice->terms[i], node))
            return true;
    return false;
}

bool match_selection(const struct node *node, const struct shape *shape)
{
    const struct shape_info *info = &shape->info;

    for (size_t i = 0; i < info->n_node_selector; i++) {
        const char *value = node_label(node, info->node_selector[i].key);

        if (!value || !text_equal(value, info->node_selector[i].value))
            return false;
    }
    return !info->has_node_affinity ||
           match_choice(node, &(struct node_choice){info->terms, info->n_terms});
}

static bool tolerates(const struct toleration *t, const struct taint *taint)
{
    if ((t->effect != EFFECT_ANY && t->effect != taint->effect) ||
        (*t->key && !text_equal(t->key, taint->key)))
        return false;
    /* The API server admits these two operators only where their feature gate is on. */
    if (t->op == MATCH_GREATER || t->op == MATCH_LESS)
        return integers_ordered(t->op, taint->value, t->value);
    return t->op == MATCH_EXISTS || (t->op == MATCH_IN && text_equal(t->value, taint->value));
}

bool match_tolerates(const struct toleration *tolerations, size_t n, const struct taint *taint)
{
    for (size_t i = 0; i < n; i++)
        if (tolerates(&tolerations[i], taint))
            return true;
    return false;
}

static bool is_tolerated(const struct taint *taint, const struct shape_info *shape)
{
    return (shape->stands_in && !strstr(taint->key, "kubernetes.io/")) ||
           match_tolerates(shape->tolerations, shape->n_tolerations, taint);
}

const struct taint *match_taints(const struct node *node, const struct shape *shape)
{
    VEC_EACH (taint, &node->taints)
        if (!is_tolerated(taint, &shape->info))
            return taint;
    return NULL;
}

static bool declares(const struct node *node, const char *wanted)
{
    VEC_EACH (feature, &node->features)
        if (text_equal(*feature, wanted))
            return true;
    return !node->checks_features;
}

enum match match_node(const struct node *node, const struct shape *shape)
{
    static const struct taint cordon = {"node.kubernetes.io/unschedulable", "", EFFECT_NO_SCHEDULE};
    const struct shape_info *info = &shape->info;

    if (!node->present)
        return MATCH_NO_NODE;
    if (info->unusable)
        return MATCH_UNUSABLE_CLAIM;
    if (!match_selection(node, shape))
        return MATCH_NOT_SELECTED;
    for (size_t i = 0; i < info->n_features; i++)
        if (!declares(node, info->features[i]))
            return MATCH_NO_FEATURE;
    for (size_t i = 0; i < info->n_volume_reach; i++)
        if (!match_choice(node, &info->volume_reach[i]))
            return MATCH_NO_VOLUME;
    for (size_t i = 0; i < info->n_device_reach; i++)
        if (!match_choice(node, &info->device_reach[i]))
            return MATCH_NO_ALLOCATION;
    const struct taint *taint = match_taints(node, shape);

    if (taint)
        return text_equal(taint->key, cordon.key) ? MATCH_CORDONED : MATCH_TAINTED;
    /* A pod that may run on a cordoned node may be the one that does the maintenance. */
    if ((node->unschedulable || node->in_maintenance) && !is_tolerated(&cordon, info))
        return node->unschedulable ? MATCH_CORDONED : MATCH_IN_MAINTENANCE;
    return MATCH_OPEN;
}

bool match_if_empty(const struct node *node, const struct shape *shape)
{
    for (size_t i = 0; i < shape->info.n_requests; i++)
        if (node_room_for(node, shape, i, true) == 0)
            return false;
    return match_node(node, shape) == MATCH_OPEN && devices_room(node, shape, 1, true) > 0;
}
