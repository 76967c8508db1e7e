#include "scheduler/victims/trial.h"

#include "scheduler/devices/claims.h"
#include "scheduler/model/match.h"
#include "scheduler/model/survey.h"
#include "scheduler/place/rules_devices.h"

uint16_t trial_measure(struct trial *t, const struct node *node, size_t demand)
{
    uint16_t most = t->most[node->id * t->problem->n_demands + demand];
    uint32_t room = most ? node_room(node, t->problem->demands[demand].shape) : 0;

    t->work += most > 0;
    return (uint16_t)MIN(room, most);
}

static void measure(struct trial *t, const struct node *node)
{
    uint16_t *room = trial_room(t, node);

    for (size_t d = 0; d < t->problem->n_demands; d++) {
        t->total[d] -= room[d];
        room[d] = trial_measure(t, node, d);
        t->total[d] += room[d];
    }
}

static void count_all_in_rules(const struct trial *t, int sign)
{
    for (size_t u = 0; t->problem->rules && u < t->n_units; u++)
        EACH_POD_OF (pod, t->roster, u) {
            rules_count_pod(t->problem->rules, *pod, sign);
            EACH_LINK_OF (link, *pod)
                claim_link_charge(link, sign);
        }
}

static void open_node(struct trial *t, const struct node *node)
{
    for (size_t d = 0; d < t->problem->n_demands; d++) {
        const struct demand *demand = &t->problem->demands[d];

        if (!demand_allows(demand, node->id) || match_node(node, demand->shape) != MATCH_OPEN)
            continue;
        uint32_t allowed = rules_room(t->problem->rules, demand, node);

        t->most[node->id * t->problem->n_demands + d] = (uint16_t)MIN(allowed, demand->count);
    }
}

static void measure_all(struct trial *t)
{
    EACH_IN_SCOPE (id, t->problem->cluster, t->problem->scope)
        if (t->problem->cluster->nodes.items[id])
            measure(t, t->problem->cluster->nodes.items[id]);
}

static void list_lots(struct trial *t)
{
    for (size_t u = 0; u < t->n_units; u++) {
        struct lot *open = NULL;

        EACH_POD_OF (pod, t->roster, u) {
            struct lot lot = {*pod, (*pod)->node, (*pod)->shape, 1, (*pod)->claim_links != NULL};
            bool joins = !lot.has_claims && !t->problem->rules;

            if (joins && open && open->node == lot.node && open->shape == lot.shape) {
                open->n_pods++;
            } else {
                VEC_PUSH(&t->lots, lot);
                open = joins ? &t->lots.items[t->lots.len - 1] : NULL;
            }
        }
        t->first_lot[u + 1] = t->lots.len;
    }
}

struct trial trial_begin(const struct problem *problem, const struct roster *roster)
{
    size_t n_nodes = problem->cluster->nodes.len, cells = n_nodes * problem->n_demands;
    struct trial t = {
        .problem = problem,
        .roster = roster,
        .n_nodes = n_nodes,
        .n_units = roster->units.len,
        .first_lot = xcalloc(roster->units.len + 1, sizeof(size_t)),
        .taken = xcalloc(roster->units.len, sizeof(bool)),
        .tally = tally_make(roster),
        .room = xcalloc(cells, sizeof(uint16_t)),
        .most = xcalloc(cells, sizeof(uint16_t)),
        .total = xcalloc(problem->n_demands, sizeof(uint64_t)),
        .witness = xcalloc(cells, sizeof(uint16_t)),
    };

    list_lots(&t);
    count_all_in_rules(&t, -1);
    EACH_IN_SCOPE (id, problem->cluster, problem->scope)
        if (problem->cluster->nodes.items[id])
            open_node(&t, problem->cluster->nodes.items[id]);
    count_all_in_rules(&t, 1);
    measure_all(&t);
    return t;
}

/* A trial stays out of the change log, which would outdate the surveys of every other shape. */
static void publish(struct trial *t)
{
    for (size_t d = 0; d < t->problem->n_demands; d++)
        survey_forget(t->problem->demands[d].shape);
}

void trial_end(struct trial *t)
{
    for (size_t u = 0; u < t->n_units; u++)
        trial_set(t, u, false);
    publish(t);
    tally_release(&t->tally);
    VEC_RELEASE(&t->lots);
    free(t->first_lot);
    free(t->taken);
    free(t->room);
    free(t->most);
    placement_release(&t->proof);
    free(t->total);
    free(t->witness);
}

void trial_charge(struct trial *t, const struct lot *lot, int sign)
{
    if (lot->has_claims)
        cluster_try_pod(t->problem->cluster, lot->pod, sign);
    else
        node_charge(lot->node, &t->problem->cluster->strings, lot->shape, sign * (int)lot->n_pods);
    t->work += lot->n_pods;
}

void trial_set(struct trial *t, size_t unit, bool taken)
{
    if (t->taken[unit] == taken)
        return;
    t->taken[unit] = taken;
    tally_count(&t->tally, unit, taken ? 1 : -1);
    bool reaches_far = false;

    EACH_LOT_OF (lot, t, unit) {
        trial_charge(t, lot, taken ? -1 : 1);
        rules_count_pod(t->problem->rules, lot->pod, taken ? -1 : 1);
        measure(t, lot->node);
        reaches_far |= lot->has_claims && rules_miss_devices_of(t->problem->rules, lot->pod);
    }
    if (reaches_far)
        measure_all(t);
}

void trial_load(struct trial *t, const bool *taken)
{
    for (size_t u = 0; u < t->n_units; u++)
        trial_set(t, u, taken[u]);
}

struct cost trial_cost(const struct trial *t)
{
    struct cost cost = t->tally.cost;

    cost.priority = INT64_MIN;
    for (size_t u = 0; u < t->n_units; u++)
        if (t->taken[u])
            cost.priority = MAX(cost.priority, t->roster->units.items[u].priority);
    return cost;
}

static bool adds_up(const struct trial *t)
{
    uint64_t pods = 0;

    for (size_t d = 0; d < t->problem->n_demands; d++)
        pods += MIN(t->total[d], t->problem->demands[d].count);
    return pods >= t->problem->need;
}

struct placement trial_place(struct trial *t, bool rough)
{
    struct problem problem = *t->problem;

    problem.rough = rough;
    publish(t);
    struct placement placement = place(&problem);

    t->work += placement.work + scope_size(problem.cluster, problem.scope) * problem.n_demands;
    return placement;
}

void trial_prove(struct trial *t, struct placement placement)
{
    size_t n_demands = t->problem->n_demands;
    struct node **node = placement.nodes;

    memset(t->witness, 0, t->n_nodes * n_demands * sizeof *t->witness);
    for (size_t d = 0; d < n_demands; d++)
        for (uint32_t i = 0; i < t->problem->demands[d].count; i++, node++)
            if (*node)
                t->witness[(*node)->id * n_demands + d]++;
    placement_release(&t->proof);
    t->proof = placement;
}

bool trial_fits(struct trial *t, uint32_t *unplaced)
{
    if (!adds_up(t) || !trial_is_mixed(t))
        return adds_up(t);
    struct placement placement = trial_place(t, true);
    struct node **node = placement.nodes;

    if (placement.placed >= t->problem->need) {
        trial_prove(t, placement);
        return true;
    }
    for (size_t d = 0; unplaced && d < t->problem->n_demands; d++)
        for (uint32_t i = 0; i < t->problem->demands[d].count; i++)
            unplaced[d] += !*node++;
    placement_release(&placement);
    return false;
}

static bool witness_holds_on(struct trial *t, struct node *node)
{
    const struct problem *p = t->problem;
    const uint16_t *load = &t->witness[node->id * p->n_demands];
    size_t d = 0;

    for (; d < p->n_demands && (!load[d] || node_room(node, p->demands[d].shape) >= load[d]); d++)
        if (load[d])
            node_charge(node, &p->cluster->strings, p->demands[d].shape, load[d]);
    bool holds = d == p->n_demands;

    while (d-- > 0)
        if (load[d])
            node_charge(node, &p->cluster->strings, p->demands[d].shape, -load[d]);
    return holds;
}

static bool witness_holds(struct trial *t, size_t unit)
{
    EACH_POD_OF (pod, t->roster, unit)
        if (!witness_holds_on(t, (*pod)->node) || rules_bearing(t->problem, *pod, &t->proof))
            return false;
    return true;
}

bool trial_spare(struct trial *t, size_t unit, bool thorough)
{
    trial_set(t, unit, false);
    if (adds_up(t) &&
        (!trial_is_mixed(t) || witness_holds(t, unit) || (thorough && trial_fits(t, NULL))))
        return true;
    trial_set(t, unit, true);
    return false;
}
