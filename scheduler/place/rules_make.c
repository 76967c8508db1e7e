/* Which rules a problem has. */
#include "scheduler/model/match.h"
#include "scheduler/model/volumes.h"
#include "scheduler/place/rules_devices.h"
#include "scheduler/scheduler.h"

/* Tenants write the terms, and each one that may select a running pod is tried on all of them. */
enum { MOST_OWN_RULES = LARGEST_TREE, MOST_WATCHING = 64, VALUES_PER_WATCH = 16 };

struct adoption {
    struct rules *rules;
    const struct applicants *applicants;
    size_t watching; /* the sum of cost_of_watching */
};

struct rule *rules_append(struct rules *rules, struct rule rule)
{
    rule.n_domains = rule.domains ? rule.domains->count : (uint32_t)rules->cluster->nodes.len;
    rule.counts = arena_array(&rules->storage, rule.n_domains, sizeof *rule.counts);
    VEC_PUSH(&rules->all, rule);
    return &rules->all.items[rules->all.len - 1];
}

static struct rule *add_rule(struct rules *rules, struct rule rule, const char *key)
{
    rule.domains = key ? domains_of(rules->cluster, key) : NULL;
    return rules_append(rules, rule);
}

static bool is_eligible(const struct node *node, const struct rule *rule)
{
    const struct shape_info *info = &rule->shape->info;

    for (size_t i = 0; i < info->n_spreads; i++)
        if (!node_label(node, info->spreads[i].pods.topology_key))
            return false;
    return (rule->spread->ignores_node_affinity || match_selection(node, rule->shape)) &&
           !(rule->spread->honours_taints && match_taints(node, rule->shape));
}

static void adopt_spread(struct rules *rules, const struct shape *shape,
                         const struct spread *spread)
{
    struct cluster *c = rules->cluster;
    struct rule *rule =
        add_rule(rules, (struct rule){RULE_SPREAD, shape, &spread->pods, .spread = spread},
                 spread->pods.topology_key);

    rule->eligible_nodes = arena_array(&rules->storage, c->nodes.len, sizeof(bool));
    rule->eligible_domains = arena_array(&rules->storage, rule->n_domains, sizeof(bool));
    VEC_EACH (node, &c->nodes) {
        if (!*node || !(*node)->present || !is_eligible(*node, rule))
            continue;
        rule->at_floor += !rule->eligible_domains[rule_domain(rule, *node)];
        rule->eligible_nodes[(*node)->id] = rule->eligible_domains[rule_domain(rule, *node)] = true;
    }
    if ((int64_t)rule->at_floor < spread->min_domains)
        rule->at_floor = 0;
}

static size_t n_reach_if_unbound(const struct volume_info *volume)
{
    return volume->n_reach - volume->n_by_labels;
}

/* NULL unless the volume is within reach of exactly one domain. */
static const struct requirement *sole_requirement(const struct volume_info *volume)
{
    if (n_reach_if_unbound(volume) != 1 || volume->reach->n_terms != 1 ||
        volume->reach->terms->n_requirements != 1)
        return NULL;
    const struct requirement *r = volume->reach->terms->requirements;

    return r->op == MATCH_IN && r->n_values == 1 && !r->on_node_name ? r : NULL;
}

static void offer_to_nodes(struct cluster *c, struct rule *rule, const struct volume_info *volume)
{
    VEC_EACH (node, &c->nodes) {
        size_t met = 0;

        while (*node && met < n_reach_if_unbound(volume) &&
               match_choice(*node, &volume->reach[met]))
            met++;
        if (*node && met == n_reach_if_unbound(volume))
            rule->limits[(*node)->id]++;
    }
    c->survey_visits += c->nodes.len;
}

static void exempt_where_provisioned(struct rules *rules, struct rule *rule)
{
    const struct cluster *c = rules->cluster;
    const struct entry *class =
        catalog_find(&c->catalog, KIND_STORAGE_CLASS, NULL, rule->need->storage_class);

    if (!class || !class->storage_class.provisioner)
        return;
    rule->exempt_nodes = arena_array(&rules->storage, c->nodes.len, sizeof(bool));
    VEC_EACH (node, &c->nodes)
        if (*node)
            rule->exempt_nodes[(*node)->id] = match_choice(*node, &class->storage_class.allowed);
}

static void adopt_volume_need(struct rules *rules, const struct volume_need *need)
{
    VEC(const struct volume_info *) volumes = {0};
    const char *key = NULL;
    bool uniform = true;

    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_VOLUMES && volume_meets(rule->need, need) &&
            volume_meets(need, rule->need))
            return;
    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_VOLUMES && volume_needs_cross(rule->need, need))
            rules->inexact = "cannot count volumes for claims with different access modes";
    EACH_ENTRY (entry, &rules->cluster->catalog, KIND_VOLUME) {
        if (!entry->volume.available || !volume_meets(&entry->volume.offer, need))
            continue;
        const struct requirement *sole = sole_requirement(&entry->volume);

        uniform &= sole && (!key || text_equal(key, sole->key));
        key = uniform ? sole->key : NULL;
        VEC_PUSH(&volumes, &entry->volume);
    }
    struct rule *rule = add_rule(rules, (struct rule){RULE_VOLUMES, .need = need}, key);

    if (!uniform)
        rules->inexact = "cannot count volumes that many nodes share";
    exempt_where_provisioned(rules, rule);
    rule->limits = arena_array(&rules->storage, rule->n_domains, sizeof *rule->limits);
    VEC_EACH (volume, &volumes) {
        uint32_t domain =
            key ? domains_find(rule->domains, sole_requirement(*volume)->values[0]) : NO_DOMAIN;

        if (domain != NO_DOMAIN)
            rule->limits[domain]++;
        if (!key)
            offer_to_nodes(rules->cluster, rule, *volume);
    }
    VEC_RELEASE(&volumes);
}

static bool only_pending_pods_have(const struct adoption *a, struct label label)
{
    size_t others = labels_count(&a->rules->cluster->strings, label);

    if (others > a->applicants->pending.len)
        return false;
    for (size_t i = 0; i < a->applicants->pending.len && others > 0; i++) {
        const char *value = labels_get(a->applicants->pending.items[i]->labels, label.key);

        others -= value && text_equal(value, label.value);
    }
    return others == 0;
}

/* 0 if the term selects no pod that is on a node, as is usual before a gang starts. */
static size_t cost_of_watching(const struct adoption *a, const struct pod_term *term)
{
    size_t size = term->n_namespaces;

    for (size_t i = 0; i < term->namespace_selector.n_requirements; i++)
        size += 1 + term->namespace_selector.requirements[i].n_values;
    for (size_t i = 0; i < term->selector.n_requirements; i++) {
        const struct requirement *r = &term->selector.requirements[i];

        if (r->op == MATCH_IN && r->n_values == 1 &&
            only_pending_pods_have(a, (struct label){r->key, r->values[0]}))
            return 0;
        size += 1 + r->n_values;
    }
    return 1 + size / VALUES_PER_WATCH;
}

static bool has_rule_to_avoid(const struct rules *rules, const struct pod_term *term)
{
    VEC_EACH (rule, &rules->all)
        if (rule->kind == RULE_AVOID && terms_equal(rule->term, term))
            return true;
    return false;
}

static void add_rules_of(struct rules *rules, const struct shape *plain)
{
    const struct shape_info *info = &plain->info;

    for (const struct pod_term *term = info->anti_affinity;
         term && term < info->anti_affinity + info->n_anti_affinity; term++)
        if (!has_rule_to_avoid(rules, term))
            add_rule(rules, (struct rule){RULE_AVOID, .term = term}, term->topology_key);
    VEC_EACH (rule, &rules->all)
        if (rule->shape == plain)
            return;
    for (size_t i = 0; i < info->n_affinity; i++)
        add_rule(rules, (struct rule){RULE_JOIN, plain, .term = &info->affinity[i]},
                 info->affinity[i].topology_key);
    for (size_t i = 0; i < info->n_spreads; i++)
        adopt_spread(rules, plain, &info->spreads[i]);
}

static void adopt_own_terms(struct adoption *a, const struct shape *plain)
{
    const struct shape_info *info = &plain->info;
    struct rules *rules = a->rules;
    size_t first = rules->all.len, first_watchful = rules->watchful.len;
    size_t n_terms = info->n_affinity + info->n_anti_affinity + info->n_spreads;
    bool affordable =
        n_terms <= MOST_TERMS && first < MOST_OWN_RULES && a->watching <= MOST_WATCHING;

    if (n_terms == 0)
        return;
    if (affordable)
        add_rules_of(rules, plain);
    for (size_t r = first; r < rules->all.len; r++) {
        size_t cost = cost_of_watching(a, rules->all.items[r].term);

        if (cost)
            VEC_PUSH(&rules->watchful, (uint32_t)r);
        a->watching += cost;
    }
    if (!affordable || a->watching > MOST_WATCHING) {
        rules->all.len = first;
        rules->watchful.len = first_watchful;
        rules->inexact = "does not evaluate so many affinity and spread terms";
    }
}

static int by_address(const void *left, const void *right)
{
    return COMPARE((uintptr_t) * (const struct shape *const *)left,
                   (uintptr_t) * (const struct shape *const *)right);
}

static bool is_among(const shape_vec *sorted, const struct shape *shape)
{
    return sorted->len && bsearch(&shape, sorted->items, sorted->len, sizeof shape, by_address);
}

bool rule_is_owned_by(const struct rule *rule, const struct shape *shape)
{
    return is_among(&rule->owners, shape->plain);
}

static struct bitmap find_selected(const struct adoption *a, const struct pod_term *term)
{
    const struct cluster *c = a->rules->cluster;
    struct bitmap selected = {0};

    /* Every key of a node's label is interned. */
    if (!term->has_selector || !term_covers(c, term, a->applicants->pods.items[0]->namespace) ||
        intern_count(&c->strings, term->topology_key) == 0)
        return selected;
    for (size_t i = 0; i < a->applicants->pods.len; i++)
        if (labels_match(a->applicants->pods.items[i]->labels, &term->selector))
            bitmap_put(&selected, i, true);
    a->rules->work += a->applicants->pods.len;
    return selected;
}

static void adopt_repulsion(struct adoption *a, const struct shape *owner,
                            const struct pod_term *term)
{
    struct rule wanted = {RULE_AVOIDED, .term = term, .selected = find_selected(a, term)};
    struct rule *found = NULL;

    if (wanted.selected.n_words == 0)
        return;
    VEC_EACH (rule, &a->rules->all)
        if (rule->kind == RULE_AVOIDED && bitmap_equal(&rule->selected, &wanted.selected) &&
            text_equal(rule->term->topology_key, term->topology_key))
            found = rule;
    if (found)
        bitmap_release(&wanted.selected);
    else
        found = add_rule(a->rules, wanted, term->topology_key);
    VEC_PUSH(&found->owners, owner);
}

/* A pod that is merely pending repels nobody but its own gang. */
static void adopt_repulsions(struct adoption *a)
{
    struct rules *rules = a->rules;
    size_t first = rules->all.len;
    shape_vec own = {0};

    VEC_EACH (shape, &a->applicants->shapes)
        VEC_PUSH(&own, (*shape)->plain);
    VEC_SORT(&own, by_address);
    LIST_EACH (shape, &rules->cluster->shapes.repelling, struct shape, as_repelling)
        if (shape->n_charged > 0 || is_among(&own, shape))
            for (size_t i = 0; i < shape->info.n_anti_affinity; i++)
                adopt_repulsion(a, shape, &shape->info.anti_affinity[i]);
    for (size_t r = first; r < rules->all.len; r++) {
        bool charged = false;

        VEC_SORT(&rules->all.items[r].owners, by_address);
        VEC_EACH (owner, &rules->all.items[r].owners)
            charged |= (*owner)->n_charged > 0;
        if (charged)
            VEC_PUSH(&rules->watchful, (uint32_t)r);
    }
    VEC_RELEASE(&own);
}

void rules_adopt(struct rules *rules, const struct applicants *applicants)
{
    struct adoption a = {rules, applicants, 0};

    if (applicants->share_a_claim)
        rules->inexact = "cannot count volumes for an unbound claim that members share";
    VEC_EACH (shape, &applicants->shapes) {
        for (size_t i = 0; !applicants->share_a_claim && i < (*shape)->info.n_volume_needs; i++)
            adopt_volume_need(rules, &(*shape)->info.volume_needs[i]);
        rules_adopt_devices(rules, *shape);
        adopt_own_terms(&a, (*shape)->plain);
    }
    if (applicants->pods.len > 0)
        adopt_repulsions(&a);
}

void rules_release(struct rules *rules)
{
    VEC_EACH (rule, &rules->all) {
        bitmap_release(&rule->selected);
        VEC_RELEASE(&rule->owners);
        VEC_RELEASE(&rule->shared_claims);
    }
    VEC_RELEASE(&rules->all);
    VEC_RELEASE(&rules->watchful);
    arena_release(&rules->storage);
}
