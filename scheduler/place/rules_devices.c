#include "scheduler/place/rules_devices.h"

#include "pkg/base/rng.h"
#include "scheduler/devices/room.h"

struct view {
    uint64_t devices; /* a hash of their ids */
    uint32_t node;
};

static int by_devices(const void *left, const void *right)
{
    return COMPARE(((const struct view *)left)->devices, ((const struct view *)right)->devices);
}

static uint64_t hash_devices(const struct node *node, const struct filter *filter)
{
    uint64_t hash = 0;

    EACH_DEVICE_AT (device, node)
        if (filter_accepts(filter, device))
            hash += rng_next(&(struct rng){device->id}) | 1;
    return hash;
}

/* Returns false if a device has been seen from a node that reaches others. */
static bool mark_devices(const struct node *node, const struct filter *filter, uint64_t hash,
                         uint64_t *seen_with)
{
    bool alone = true;

    EACH_DEVICE_AT (device, node) {
        if (filter_accepts(filter, device)) {
            alone &= !seen_with[device->id];
            seen_with[device->id] = hash;
        }
    }
    return alone;
}

/* Nodes are in one domain if they reach the same devices. */
static const struct domains *divide_by_reach(struct rules *rules, const struct filter *filter)
{
    struct cluster *c = rules->cluster;
    struct domains *domains = arena_array(&rules->storage, 1, sizeof *domains);
    uint64_t *seen_with = xcalloc(c->inventory.n_ids, sizeof *seen_with);
    VEC(struct view) views = {0};

    domains->n_nodes = c->nodes.len;
    domains->of_node = arena_array(&rules->storage, c->nodes.len, sizeof *domains->of_node);
    for (uint32_t id = 0; id < c->nodes.len; id++) {
        const struct node *node = c->nodes.items[id];
        uint64_t hash = node && node->bay ? hash_devices(node, filter) : 0;

        domains->of_node[id] = NO_DOMAIN;
        if (hash)
            VEC_PUSH(&views, (struct view){hash, id});
    }
    VEC_SORT(&views, by_devices);
    VEC_EACH (view, &views) {
        bool is_new = view == views.items || view[-1].devices != view->devices;

        if (is_new && !mark_devices(c->nodes.items[view->node], filter, view->devices, seen_with))
            rules->inexact = "cannot count devices whose nodes overlap in part";
        domains->count += is_new;
        domains->of_node[view->node] = domains->count - 1;
    }
    rules->work += c->nodes.len;
    VEC_RELEASE(&views);
    free(seen_with);
    return domains;
}

static bool filters_overlap(const struct filter *a, const struct filter *b)
{
    MAP_EACH (pool, &a->inventory->pools, struct pool)
        if (pool->bays.len > 1)
            EACH_DEVICE_OF (device, pool)
                if (device->offered && filter_accepts(a, device) && filter_accepts(b, device))
                    return true;
    return false;
}

/* NULL unless the request is a plain count of devices that nodes share. */
static struct filter *counted_filter(const struct device_demand *demand, size_t request)
{
    const struct ingredient *ingredient = &demand->recipe->requests[request];

    if (demand->resource || ingredient->n_options != 1 || ingredient->options->count == 0)
        return NULL;
    struct filter *filter = ingredient->options->filter;
    const struct traits *traits = filter_traits(filter);

    return traits->remote && !traits->local && !filter->admin ? filter : NULL;
}

static uint32_t devices_asked(const struct device_demand *demand, const struct filter *filter)
{
    uint32_t count = 0;

    for (size_t r = 0; demand->recipe && r < demand->recipe->n_requests; r++)
        if (counted_filter(demand, r) == filter)
            count += demand->recipe->requests[r].options->count;
    return count;
}

/* Returns whether the claim is new to the rule. */
static bool meet_shared_claim(struct rule *rule, const char *claim)
{
    VEC_EACH (known, &rule->shared_claims)
        if (text_equal(*known, claim))
            return false;
    VEC_PUSH(&rule->shared_claims, claim);
    return true;
}

static struct rule *need_count(struct rules *rules, struct filter *filter,
                               const struct ingredient *request)
{
    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_DEVICES && rule->filter == filter)
            return rule;
    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_DEVICES && filters_overlap(rule->filter, filter))
            rules->inexact = "cannot count different requests for devices that nodes share";
    return rules_append(rules, (struct rule){RULE_DEVICES, .filter = filter, .request = request,
                                             .domains = divide_by_reach(rules, filter)});
}

static bool has_share_rule(const struct rules *rules, const char *claim)
{
    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_SHARE && text_equal(rule->claim, claim))
            return true;
    return false;
}

static bool ties_to_a_node(const struct recipe *recipe)
{
    EACH_OPTION_IN (option, recipe)
        if (filter_traits(option->filter)->local || filter_traits(option->filter)->binds_to_node)
            return true;
    return false;
}

static void adopt_demand(struct rules *rules, const struct device_demand *demand)
{
    bool is_new = demand->shared && !has_share_rule(rules, demand->shared);
    bool local = is_new && ties_to_a_node(demand->recipe);

    if (local)
        rules_append(rules, (struct rule){RULE_SHARE, .claim = demand->shared});
    for (size_t r = 0; r < demand->recipe->n_requests; r++) {
        const struct ingredient *request = &demand->recipe->requests[r];
        struct filter *filter = counted_filter(demand, r);
        struct rule *count = filter ? need_count(rules, filter, request) : NULL;

        if (count && demand->shared && meet_shared_claim(count, demand->shared)) {
            count->set_aside = MAX(count->set_aside, devices_asked(demand, filter));
            if (count->shared_claims.len > 1)
                rules->inexact = "cannot count several shared claims on devices that nodes share";
        }
        if (is_new && !local && request->n_options == 1)
            rules_append(
                rules,
                (struct rule){RULE_SHARE, .claim = demand->shared,
                              .domains = count ? count->domains
                                               : divide_by_reach(rules, request->options->filter)});
    }
}

void rules_adopt_devices(struct rules *rules, const struct shape *shape)
{
    EACH_DEVICE_DEMAND (demand, shape)
        if (shape->info.devices_span && demand->recipe)
            adopt_demand(rules, demand);
}

uint16_t rule_weigh_devices(const struct rule *rule, const struct shape *shape)
{
    uint32_t weight = 0;

    EACH_DEVICE_DEMAND (demand, shape) {
        if (rule->kind == RULE_SHARE)
            weight += text_equal(demand->shared, rule->claim);
        else if (!demand->shared)
            weight += devices_asked(demand, rule->filter);
    }
    return (uint16_t)weight;
}

bool rule_binds_devices(const struct rule *rule, const struct shape *shape)
{
    EACH_DEVICE_DEMAND (demand, shape)
        if (rule->kind == RULE_SHARE ? text_equal(demand->shared, rule->claim)
                                     : devices_asked(demand, rule->filter) > 0)
            return true;
    return false;
}

/* Another request may take the very devices that the rule is about. */
static uint32_t devices_endangered(struct rule *rule, const struct device_demand *demand)
{
    uint32_t count = 0;

    for (size_t r = 0; demand->recipe && r < demand->recipe->n_requests; r++) {
        const struct filter *filter = counted_filter(demand, r);

        if (filter && filter != rule->filter && filter != rule->rival) {
            rule->rival = filter;
            rule->rival_overlaps = filters_overlap(filter, rule->filter);
        }
        if (filter && (filter == rule->filter || rule->rival_overlaps))
            count += demand->recipe->requests[r].options->count;
    }
    return count;
}

int rule_weigh_device_hold(struct rule *rule, const struct shape *shape)
{
    uint32_t weight = 0;

    if (rule->kind == RULE_SHARE)
        return rule_weigh_devices(rule, shape);
    EACH_DEVICE_DEMAND (demand, shape)
        if (!demand->shared || meet_shared_claim(rule, demand->shared))
            weight += devices_endangered(rule, demand);
    return (int)weight;
}

int64_t rule_devices_left(const struct rule *rule, const struct node *node, uint32_t most)
{
    uint32_t spoken_for = (uint32_t)rule->counts[rule_domain(rule, node)] + rule->set_aside;

    return (int64_t)devices_supply(node, rule->filter, spoken_for + most) - spoken_for;
}

static bool holds_one_for(const struct device_claim *claim, const struct filter *filter)
{
    for (size_t i = 0; i < claim->n_grants; i++)
        if (claim->grants[i].berth->device &&
            filter_accepts(filter, claim->grants[i].berth->device))
            return true;
    return false;
}

bool rules_miss_devices_of(const struct rules *rules, const struct pod *pod)
{
    EACH_LINK_OF (link, pod)
        for (size_t r = 0; rules && link->present && r < rules->all.len; r++)
            if (rules->all.items[r].kind == RULE_DEVICES &&
                holds_one_for(link->claim, rules->all.items[r].filter))
                return true;
    return false;
}
