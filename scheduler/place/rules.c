/* What the rules allow. How they come to be is in rules_make.c and rules_count.c. */
#include "scheduler/place/rules_devices.h"

static void find_floor(struct rule *rule)
{
    rule->floor = INT32_MAX;
    for (uint32_t domain = 0; domain < rule->n_domains; domain++) {
        if (!rule->eligible_domains[domain] || rule->counts[domain] > rule->floor)
            continue;
        rule->at_floor = rule->counts[domain] == rule->floor ? rule->at_floor + 1 : 1;
        rule->floor = rule->counts[domain];
    }
}

void rule_add(struct rule *rule, const struct node *node, int amount)
{
    uint32_t domain = rule_domain(rule, node);

    if (domain == NO_DOMAIN || (rule->eligible_nodes && !rule->eligible_nodes[node->id]))
        return;
    int32_t before = rule->counts[domain], after = rule->counts[domain] += amount;

    rule->total += amount;
    if (rule->at_floor == 0)
        return;
    if (after < rule->floor) {
        rule->floor = after;
        rule->at_floor = 1;
    } else if (after == rule->floor) {
        rule->at_floor++;
    } else if (before == rule->floor && --rule->at_floor == 0) {
        find_floor(rule);
    }
}

void rules_add(struct rules *rules, const struct demand *demand, const struct node *node, int sign)
{
    EACH_STANCE (stance, demand)
        if (stance->adds)
            rule_add(&rules->all.items[stance->rule], node, sign * stance->adds);
}

/* The first pod of a set that has affinity to itself may go anywhere. */
static bool is_founder(const struct rules *rules, const struct demand *demand)
{
    EACH_STANCE (stance, demand) {
        const struct rule *rule = &rules->all.items[stance->rule];

        if (rule->kind == RULE_JOIN && stance->obeys && (rule->total > 0 || !stance->adds))
            return false;
    }
    return true;
}

static bool is_exempt(const struct rule *rule, const struct node *node)
{
    return rule->exempt_nodes && rule->exempt_nodes[node->id];
}

static bool allows(const struct rules *rules, const struct demand *demand,
                   const struct stance *stance, const struct node *node)
{
    const struct rule *rule = &rules->all.items[stance->rule];
    uint32_t domain = rule_domain(rule, node);

    if (is_exempt(rule, node))
        return true;
    if (domain == NO_DOMAIN)
        return rule->kind == RULE_AVOID || rule->kind == RULE_AVOIDED;
    int32_t count = rule->counts[domain];

    if (rule->kind == RULE_VOLUMES)
        return count + stance->adds <= rule->limits[domain];
    if (rule->kind == RULE_DEVICES)
        return rule_devices_left(rule, node, stance->adds) >= stance->adds;
    if (rule->kind == RULE_SHARE)
        return count > 0 || rule->total == 0;
    if (!rule_is_ordered(rule))
        return count == 0;
    if (rules->lenient && rule->live)
        return true;
    if (rule->kind == RULE_JOIN)
        return count > 0 || is_founder(rules, demand);
    return count + stance->adds - rule->floor <= rule->spread->max_skew;
}

const struct rule *rules_object(const struct rules *rules, const struct demand *demand,
                                const struct node *node)
{
    EACH_STANCE (stance, demand)
        if (stance->obeys && !allows(rules, demand, stance, node))
            return &rules->all.items[stance->rule];
    return NULL;
}

uint32_t rules_room(const struct rules *rules, const struct demand *demand, const struct node *node)
{
    uint32_t room = MOST_ROOM;

    EACH_STANCE (stance, demand) {
        const struct rule *rule = &rules->all.items[stance->rule];
        uint32_t domain = rule_domain(rule, node);
        bool may_change = rule->live && rule_is_ordered(rule) && domain != NO_DOMAIN;

        if (!stance->obeys || may_change || is_exempt(rule, node))
            continue;
        if (!allows(rules, demand, stance, node))
            return 0;
        if (rule->kind == RULE_VOLUMES)
            room =
                MIN(room, (uint32_t)(rule->limits[domain] - rule->counts[domain]) / stance->adds);
        else if (rule->kind == RULE_DEVICES && stance->adds)
            room =
                (uint32_t)(rule_devices_left(rule, node, MIN(room, demand->count) * stance->adds) /
                           stance->adds);
        else if (stance->adds && domain != NO_DOMAIN && !rule_is_of_devices(rule))
            room = 1;
    }
    return room;
}
