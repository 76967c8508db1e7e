#include "scheduler/place/explain.h"

#include "scheduler/devices/room.h"

/* What the nodes have against one more pod of a demand. */
struct objections {
    enum match closest;      /* the best verdict among the nodes that are large enough */
    bool any_large_enough;   /* in every resource at once, if it were empty */
    size_t refused, ported;  /* open nodes that have the resources */
    const struct rule *rule; /* that keeps it off such a node */
    /* A request for devices that a node could never meet, and one that an open node has run out
     * for. */
    const struct ingredient *impossible, *unmet;
    size_t *too_small; /* by request: nodes that could never hold it */
    size_t *exhausted; /* by request: open, large enough nodes that have run out */
};

static bool tally(const struct node *node, const struct shape *shape, bool if_empty, size_t *counts)
{
    bool any = false;

    for (size_t i = 0; i < shape->info.n_requests; i++) {
        bool lacking = node_room_for(node, shape, i, if_empty) == 0;

        counts[i] += lacking;
        any |= lacking;
    }
    return any;
}

static void hear_node(struct objections *o, const struct rules *rules, const struct node *node,
                      const struct demand *demand)
{
    if (tally(node, demand->shape, true, o->too_small))
        return;
    const struct ingredient *impossible = devices_unmet(node, demand->shape, true);

    if (impossible) {
        /* A node that meets some requests says more than one with no devices at all. */
        o->impossible = !o->impossible || node->bay ? impossible : o->impossible;
        return;
    }
    enum match match = match_node(node, demand->shape);
    o->any_large_enough = true;
    o->closest = MAX(o->closest, match);
    if (match != MATCH_OPEN || tally(node, demand->shape, false, o->exhausted))
        return;
    const struct rule *rule = rules_object(rules, demand, node);
    const struct ingredient *unmet = devices_unmet(node, demand->shape, false);

    if (unmet)
        o->unmet = unmet;
    else if (node_room(node, demand->shape) == 0)
        o->ported++;
    else if (rule)
        o->rule = o->rule ? o->rule : rule;
    else
        o->refused++;
}

/* Among equals the accelerator is named: it is what the user will think of adding. */
static const char *most_lacking(const struct shape *shape, const size_t *counts)
{
    size_t worst = 0;

    for (size_t i = 1; i < shape->info.n_requests; i++)
        if (counts[i] > counts[worst] ||
            (counts[i] == counts[worst] &&
             resource_is_accelerator(shape->info.requests[i].resource)))
            worst = i;
    const char *resource = shape->info.requests[worst].resource;
    return text_equal(resource, "pods") ? "the pod count" : resource;
}

static void put_verdict(const struct objections *o, const struct shape *shape, struct buf *why)
{
    static const char *const closed[] = {
        [MATCH_NOT_SELECTED] =
            "no node that is large enough matches the node selector and affinity",
        [MATCH_NO_FEATURE] = "the nodes that match do not declare a feature that the pod needs",
        [MATCH_NO_VOLUME] = "the nodes that match cannot reach the pod's volumes",
        [MATCH_NO_ALLOCATION] = "the nodes that match cannot reach the devices that its claim has",
        [MATCH_IN_MAINTENANCE] = "the nodes that match report a drain or maintenance",
        [MATCH_TAINTED] = "the nodes that match have a taint that is not tolerated",
        [MATCH_CORDONED] = "the nodes that match are cordoned",
    };

    if (!o->any_large_enough && o->impossible)
        buf_printf(why, "no node has the devices for %s", o->impossible->label);
    else if (!o->any_large_enough)
        buf_printf(why, "%s is short; no node is large enough", most_lacking(shape, o->too_small));
    else if (o->closest != MATCH_OPEN)
        buf_puts(why, closed[o->closest]);
    else if (o->refused && shape->info.unmodelled)
        buf_printf(why, "kube-scheduler refused the nodes that have room (check: %s)",
                   shape->info.unmodelled);
    else if (o->refused)
        buf_puts(why, "kube-scheduler refused the nodes that have room");
    else if (o->rule && o->rule->request)
        buf_printf(why, "too few devices are free for %s", o->rule->request->label);
    else if (o->rule)
        buf_printf(why, "%s on the nodes that have room%s%s", explain_rule(o->rule->kind),
                   o->rule->term ? ", by " : "", o->rule->term ? o->rule->term->topology_key : "");
    else if (o->unmet)
        buf_printf(why, "too few devices are free for %s", o->unmet->label);
    else if (o->ported)
        buf_puts(why, "a host port is in use");
    else
        buf_printf(why, "%s is short", most_lacking(shape, o->exhausted));
}

void explain_demand(const struct problem *problem, const struct demand *demand, struct buf *why)
{
    const struct cluster *cluster = problem->cluster;
    size_t n_requests = demand->shape->info.n_requests;
    struct objections o = {.too_small = xcalloc(n_requests, sizeof(size_t)),
                           .exhausted = xcalloc(n_requests, sizeof(size_t))};

    EACH_IN_SCOPE (id, cluster, problem->scope)
        if (cluster->nodes.items[id] && cluster->nodes.items[id]->present)
            hear_node(&o, problem->rules, cluster->nodes.items[id], demand);
    if (demand->shape->info.unusable)
        buf_puts(why, demand->shape->info.unusable);
    else if (cluster->n_present == 0)
        buf_puts(why, "the cluster has no nodes");
    else
        put_verdict(&o, demand->shape, why);
    free(o.too_small);
    free(o.exhausted);
}

const char *explain_match(enum match match, const struct shape *shape)
{
    static const char *const texts[] = {
        [MATCH_NOT_SELECTED] = "not matched by the node selector and affinity",
        [MATCH_NO_FEATURE] = "a node feature is not declared",
        [MATCH_NO_VOLUME] = "a volume is out of reach",
        [MATCH_NO_ALLOCATION] = "the devices that its claim has are out of reach",
        [MATCH_TAINTED] = "a taint is not tolerated",
        [MATCH_CORDONED] = "cordoned",
        [MATCH_IN_MAINTENANCE] = "a drain or maintenance is reported",
    };

    return match == MATCH_UNUSABLE_CLAIM ? shape->info.unusable : texts[match];
}

const char *explain_rule(enum rule_kind kind)
{
    static const char *const texts[RULE_KIND_COUNT] = {
        [RULE_AVOID] = "the pod's anti-affinity is not met",
        [RULE_AVOIDED] = "another pod's anti-affinity is not met",
        [RULE_VOLUMES] = "no volume is available for a claim",
        [RULE_DEVICES] = "too few devices are free",
        [RULE_SHARE] = "the pods that share a claim cannot all reach its devices",
        [RULE_JOIN] = "the pod's affinity is not met",
        [RULE_SPREAD] = "topology spread is not met",
    };

    return texts[kind];
}
