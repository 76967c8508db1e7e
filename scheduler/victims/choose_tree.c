/* Victims for a tree. Room that is freed here and there is of no use to groups that each need one
 * domain, so the groups and their domains are settled first, by rough prices. What remains is a
 * problem without parts, in which each demand keeps to its domain. */
#include "scheduler/model/survey.h"
#include "scheduler/place/place.h"
#include "scheduler/place/rules.h"
#include "scheduler/place/tolls.h"
#include "scheduler/victims/choose.h"

/* The tree, with its groups and domains settled. */
struct flattening {
    const struct problem *tree;
    struct problem problem;
    VEC(struct demand) demands;
    struct bitmap *outside;         /* by demand: the nodes of other domains */
    uint32_t *merged_into, *counts; /* by the tree's demand */
    VEC(uint32_t) ids;
};

/* One number that keeps the order of a cost's first fields, for all but the largest victims. */
static double price_of(struct cost cost)
{
    int64_t cores = cost.lost.cpu / 1000;

    return 1e9 * (double)cost.violations + 1e3 * (double)cost.lost.accelerators + (double)cores + 1;
}

static bool wants_accelerators(const struct problem *problem)
{
    for (size_t d = 0; d < problem->n_demands; d++)
        if (problem->demands[d].shape->size.accelerators > 0)
            return true;
    return false;
}

/* The highest crew that the unit's loss would break, or NO_CREW. */
static uint32_t crew_broken_by(const struct roster *roster, const struct unit *unit)
{
    uint32_t broken = NO_CREW;

    for (uint32_t c = unit->crew; c != NO_CREW && roster->crews.items[c].surplus == 0;
         c = roster->crews.items[c].parent - 1)
        broken = c;
    return broken;
}

static struct tolls *price_room(const struct problem *problem, const struct roster *roster,
                                int64_t level)
{
    struct tolls *tolls = tolls_new(problem->cluster);
    struct tally tally = tally_make(roster);
    uint32_t *payee_of_crew = xcalloc(roster->crews.len, sizeof *payee_of_crew); /* 1 + it */
    bool by_accelerators = wants_accelerators(problem);

    for (size_t u = 0; u < roster->units.len; u++) {
        const struct unit *unit = &roster->units.items[u];
        uint32_t crew = crew_broken_by(roster, unit), alone = 0;
        uint32_t *payee = crew == NO_CREW ? &alone : &payee_of_crew[crew];
        bool shared = crew != NO_CREW || unit->n_pods > 1;

        if (unit->priority > level)
            continue;
        tally_count(&tally, u, 1);
        double price = price_of(tally.cost);

        tally_count(&tally, u, -1);
        if (shared && !*payee)
            *payee = 1 + tolls_add_payee(tolls, price);
        EACH_POD_OF (pod, roster, u) {
            /* A pod with no accelerators is rarely in the way of one that wants them. */
            bool in_the_way = !by_accelerators || (*pod)->shape->size.accelerators > 0;

            tolls_add_room(tolls, (*pod)->node, (*pod)->shape->size,
                           in_the_way && !shared ? price : 0);
            if (in_the_way && shared)
                tolls_add_claim(tolls, *payee - 1, (*pod)->node);
        }
    }
    free(payee_of_crew);
    tally_release(&tally);
    return tolls;
}

static void charge_up_to(const struct problem *problem, const struct roster *roster, int64_t level,
                         int sign)
{
    for (size_t u = 0; u < roster->units.len; u++) {
        if (roster->units.items[u].priority > level)
            continue;
        EACH_POD_OF (pod, roster, u) {
            cluster_try_pod(problem->cluster, *pod, sign);
            rules_count_pod(problem->rules, *pod, sign);
        }
    }
    for (size_t d = 0; d < problem->n_demands; d++)
        survey_forget(problem->demands[d].shape);
}

/* Where the tree would go if all units up to that priority could. */
static struct placement place_at_level(const struct problem *problem, const struct roster *roster,
                                       int64_t level, bool priced)
{
    struct problem cleared = *problem;

    cleared.rough = true;
    cleared.tolls = priced ? price_room(problem, roster, level) : NULL;
    charge_up_to(problem, roster, level, -1);
    struct placement placement = place(&cleared);

    charge_up_to(problem, roster, level, 1);
    if (priced)
        tolls_free(cleared.tolls);
    placement.work += 2 * roster->pods.len;
    return placement;
}

/* The lowest priority that will do, supposing that the highest does. */
static int64_t lowest_level(const struct problem *problem, const struct roster *roster,
                            uint64_t *work)
{
    const struct tier *tiers = problem->cluster->tiers.items;
    size_t low = 0, high = 0;
    int64_t highest = INT64_MIN;

    VEC_EACH (unit, &roster->units)
        highest = MAX(highest, unit->priority);
    while (high < problem->cluster->tiers.len && tiers[high].priority < highest)
        high++;
    for (int64_t level = highest;;) {
        if (low == high)
            return level;
        size_t middle = (low + high) / 2;
        struct placement placement = place_at_level(problem, roster, tiers[middle].priority, false);

        *work += placement.work;
        if (placement.placed > 0)
            level = tiers[high = middle].priority;
        else
            low = middle + 1;
        placement_release(&placement);
    }
}

static struct bitmap nodes_outside(const struct problem *tree, size_t d, const struct node *inside)
{
    struct bitmap outside = bitmap_copy(tree->demands[d].refused);

    for (const struct part *part = tree->parts; part < tree->parts + tree->parts->end; part++) {
        if (!part->required || d < part->first_demand || d >= part->end_demand)
            continue;
        EACH_IN_SCOPE (id, tree->cluster, tree->scope)
            if (part->required->of_node[id] != domain_of(part->required, inside))
                bitmap_put(&outside, id, true);
    }
    return outside;
}

/* Equal demands become one, or each would count the same room as its own. */
static void add_demand(struct flattening *f, size_t d, const struct node *inside)
{
    struct demand demand = f->tree->demands[d];
    size_t into = 0;

    f->outside[d] = nodes_outside(f->tree, d, inside);
    demand.refused = &f->outside[d];
    demand.count = 0;
    while (into < f->demands.len && !demands_are_alike(&f->demands.items[into], &demand))
        into++;
    if (into == f->demands.len)
        VEC_PUSH(&f->demands, demand);
    f->demands.items[into].count += f->counts[d];
    f->merged_into[d] = (uint32_t)into;
}

static void flatten(struct flattening *f, const struct problem *tree,
                    const struct placement *settled)
{
    struct node *const *nodes = settled->nodes;

    *f = (struct flattening){tree, *tree, .outside = xcalloc(tree->n_demands, sizeof *f->outside),
                             .merged_into = xcalloc(tree->n_demands, sizeof *f->merged_into),
                             .counts = xcalloc(tree->n_demands, sizeof *f->counts)};
    for (size_t d = 0; d < tree->n_demands; nodes += tree->demands[d++].count) {
        while (f->counts[d] < tree->demands[d].count && nodes[f->counts[d]])
            f->counts[d]++;
        if (f->counts[d] > 0)
            add_demand(f, d, nodes[0]);
    }
    EACH_IN_SCOPE (id, tree->cluster, tree->scope) {
        size_t d = 0;

        while (d < f->demands.len && !demand_allows(&f->demands.items[d], id))
            d++;
        if (d < f->demands.len && tree->cluster->nodes.items[id])
            VEC_PUSH(&f->ids, id);
    }
    f->problem.demands = f->demands.items;
    f->problem.n_demands = f->demands.len;
    f->problem.need = settled->placed;
    f->problem.parts = NULL;
    f->problem.scope = (struct scope){f->ids.items, f->ids.len};
}

static void flattening_release(struct flattening *f)
{
    for (size_t d = 0; d < f->tree->n_demands; d++)
        bitmap_release(&f->outside[d]);
    VEC_RELEASE(&f->demands);
    VEC_RELEASE(&f->ids);
    free(f->outside);
    free(f->merged_into);
    free(f->counts);
}

static struct placement unflatten(const struct flattening *f, const struct placement *flat)
{
    struct placement placement = placement_make(f->tree);
    size_t *to = placement_offsets(f->tree), *from = placement_offsets(&f->problem);

    placement.placed = flat->placed;
    placement.turns = flat->turns ? xcalloc(to[f->tree->n_demands], sizeof(uint32_t)) : NULL;
    for (size_t d = 0; d < f->tree->n_demands; d++) {
        for (size_t i = to[d]; i < to[d] + f->counts[d]; i++) {
            size_t next = from[f->merged_into[d]]++;

            placement.nodes[i] = flat->nodes[next];
            if (flat->turns)
                placement.turns[i] = flat->turns[next];
        }
    }
    free(to);
    free(from);
    return placement;
}

static struct choice choose_flattened(const struct flattening *f, const struct roster *roster,
                                      uint64_t effort)
{
    unit_list units = {0};
    struct bitmap in_scope = {0};

    VEC_EACH (id, &f->ids)
        bitmap_put(&in_scope, *id, true);
    for (uint32_t u = 0; u < roster->units.len; u++) {
        bool of_use = false;

        EACH_POD_OF (pod, roster, u)
            of_use |= bitmap_has(&in_scope, (*pod)->node->id) || rules_bearing(f->tree, *pod, NULL);
        if (of_use)
            roster_pick(roster, &units, u);
    }
    struct roster excerpt = roster_excerpt(roster, units.items, units.len);
    struct choice flat = choose_within(&f->problem, &excerpt, effort);
    struct choice choice = {.found = flat.found,
                            .cost = flat.cost,
                            .work = flat.work,
                            .taken = xcalloc(roster->units.len, sizeof(bool))};

    for (size_t i = 0; i < units.len; i++)
        choice.taken[units.items[i]] = flat.taken[i];
    if (flat.found)
        choice.placement = unflatten(f, &flat.placement);
    choice_release(&flat);
    roster_release_excerpt(&excerpt);
    bitmap_release(&in_scope);
    VEC_RELEASE(&units);
    return choice;
}

static void keep_cheaper(struct choice *best, struct choice other)
{
    uint64_t work = best->work + other.work;

    if (other.found && (!best->found || cost_compare(&other.cost, &best->cost) < 0)) {
        choice_release(best);
        *best = other;
    } else {
        choice_release(&other);
    }
    best->work = work;
}

static void try_level(const struct problem *problem, const struct roster *roster, int64_t level,
                      uint64_t effort, struct choice *best)
{
    struct placement settled = place_at_level(problem, roster, level, true);
    struct flattening f;

    /* The cheapest domains may be a poor packing. */
    if (settled.placed == 0)
        placement_keep_better(&settled, place_at_level(problem, roster, level, false));
    best->work += settled.work;
    if (settled.placed > 0) {
        flatten(&f, problem, &settled);
        keep_cheaper(best, choose_flattened(&f, roster, effort));
        flattening_release(&f);
    }
    placement_release(&settled);
}

struct choice choose_for_tree(const struct problem *problem, const struct roster *roster,
                              uint64_t effort)
{
    struct choice best = roster->units.len <= MEDIUM_ROSTER
                             ? choose_within(problem, roster, effort)
                             : (struct choice){.taken = xcalloc(roster->units.len, sizeof(bool))};

    if (best.exact)
        return best;
    try_level(problem, roster, lowest_level(problem, roster, &best.work), effort, &best);
    /* A higher priority may avoid a violation. */
    if (best.found && best.cost.violations > 0)
        try_level(problem, roster, INT32_MAX, effort, &best);
    best.exact = best.found && best.cost.pods == 0;
    return best;
}
