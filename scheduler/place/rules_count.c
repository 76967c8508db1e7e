/* Which pods each rule counts. */
#include "scheduler/model/volumes.h"
#include "scheduler/place/rules_devices.h"

static bool has_anti_affinity(const struct shape *shape, const struct pod_term *term)
{
    for (size_t i = 0; i < MIN(shape->info.n_anti_affinity, MOST_TERMS); i++)
        if (terms_equal(&shape->info.anti_affinity[i], term))
            return true;
    return false;
}

static uint16_t weigh(const struct cluster *c, const struct rule *rule, const struct shape *shape,
                      const struct pod *pod)
{
    uint16_t weight = 0;

    switch (rule->kind) {
    case RULE_AVOID:
        return term_selects(c, rule->term, pod);
    case RULE_AVOIDED:
        return rule_is_owned_by(rule, shape);
    case RULE_DEVICES:
    case RULE_SHARE:
        return rule_weigh_devices(rule, shape);
    case RULE_JOIN:
        for (size_t i = 0; i < rule->shape->info.n_affinity; i++)
            if (!term_selects(c, &rule->shape->info.affinity[i], pod))
                return 0;
        return 1;
    case RULE_SPREAD:
        return rule->term->selector.n_requirements > 0 && term_selects(c, rule->term, pod) &&
               !pod->terminating;
    default:
        /* Whatever volume such a claim takes would have met the rule's need too. */
        for (size_t i = 0; !(pod && pod->bound) && i < shape->info.n_volume_needs; i++)
            weight += volume_meets(&shape->info.volume_needs[i], rule->need);
        return weight;
    }
}

size_t rules_take_stances(struct rules *rules, const struct shape *shape, const struct pod *pod,
                          struct stance *found)
{
    size_t n = 0;

    for (uint32_t r = 0; r < rules->all.len; r++) {
        struct rule *rule = &rules->all.items[r];
        uint16_t adds = weigh(rules->cluster, rule, shape, pod);
        bool obeys = rule->kind == RULE_AVOID     ? has_anti_affinity(shape, rule->term)
                     : rule->kind == RULE_AVOIDED ? term_selects(rules->cluster, rule->term, pod)
                     : rule->kind == RULE_VOLUMES ? adds > 0
                     : rule_is_of_devices(rule)   ? rule_binds_devices(rule, shape)
                                                  : rule->shape == shape->plain;

        rule->live |= adds > 0;
        if (adds || obeys)
            found[n++] = (struct stance){r, adds, obeys};
    }
    return n;
}

static bool may_count(const struct rules *rules, size_t watchful, const struct pod *pod)
{
    return rules && watchful < rules->watchful.len &&
           (rules->all.items[rules->watchful.items[watchful]].kind != RULE_AVOIDED ||
            pod->shape->info.n_anti_affinity > 0);
}

void rules_count_pod(struct rules *rules, const struct pod *pod, int sign)
{
    for (size_t i = 0; may_count(rules, i, pod); i++) {
        struct rule *rule = &rules->all.items[rules->watchful.items[i]];
        int weight = weigh(rules->cluster, rule, pod->shape, pod);

        if (weight)
            rule_add(rule, pod->node, sign * weight);
    }
}

void rules_count_hold(struct rules *rules, struct neighbour hold, bool own)
{
    VEC_EACH (rule, &rules->all) {
        int weight = rule_is_of_devices(rule) ? rule_weigh_device_hold(rule, hold.shape)
                                              : weigh(rules->cluster, rule, hold.shape, hold.pod);

        if (weight && (own || rule->kind != RULE_JOIN))
            rule_add(rule, hold.node, weight);
    }
    rules->work += rules->all.len;
}

static bool is_obeyed_near(const struct problem *problem, size_t r, const struct node *node,
                           const struct placement *near)
{
    const struct rule *rule = &problem->rules->all.items[r];
    uint32_t domain = rule_domain(rule, node);
    size_t first = 0;

    for (size_t d = 0; d < problem->n_demands; first += problem->demands[d++].count)
        EACH_STANCE (stance, &problem->demands[d])
            for (size_t i = 0; stance->rule == r && stance->obeys && i < problem->demands[d].count;
                 i++)
                if (near->nodes[first + i] && rule_domain(rule, near->nodes[first + i]) == domain)
                    return true;
    return false;
}

enum bearing rules_bearing(const struct problem *problem, const struct pod *pod,
                           const struct placement *near)
{
    enum bearing bearing = rules_miss_devices_of(problem->rules, pod) ? BEARS_AGAINST : BEARS_NOT;

    for (size_t i = 0; may_count(problem->rules, i, pod); i++) {
        uint32_t r = problem->rules->watchful.items[i];
        const struct rule *rule = &problem->rules->all.items[r];

        if (rule_domain(rule, pod->node) != NO_DOMAIN &&
            weigh(problem->cluster, rule, pod->shape, pod) &&
            (!near || is_obeyed_near(problem, r, pod->node, near)))
            bearing = MAX(bearing, rule->kind == RULE_JOIN ? BEARS_AS_ANCHOR : BEARS_AGAINST);
    }
    return bearing;
}
