/* Places pods one by one, as kube-scheduler will see them: greedily, then again from each domain in
 * which an affinity could take root, and for small problems in every possible way. */
#include "pkg/base/rng.h"
#include "scheduler/place/strategies.h"
#include "scheduler/place/turns.h"

enum {
    WORK_BUDGET = 2 * 1000 * 1000,
    EXHAUSTIVE_BUDGET = 30 * 1000,
    MOST_EXHAUSTIVE_OPTIONS = 256,
    MOST_EXHAUSTIVE_PODS = 64,
    SEEN_SLOTS = 1 << 13,
};

struct option {
    struct node *node;
    uint32_t room;
    bool home;
};

struct lane {
    VEC(struct option) options; /* best first */
    uint32_t placed;
    bool ordered; /* some rule cares when its pods come */
    bool spreads; /* a node that it may not use now may open up as its own pods are placed */
};

struct sequencer {
    const struct problem *problem;
    struct lane *lanes; /* by demand */
    VEC(struct move) moves, best;
    size_t n_options;
    uint32_t enough;
    uint64_t *seen; /* hashes of the sets of moves that led nowhere */
    uint64_t work, most_work;
};

static int best_first(const void *left, const void *right)
{
    const struct option *a = left, *b = right;
    int order = size_compare(a->node->kind, b->node->kind);

    order = order ? order : COMPARE(b->home, a->home);
    order = order ? order : COMPARE(b->room, a->room);
    order = order ? order : size_compare(a->node->unused, b->node->unused);
    return order ? order : COMPARE(a->node->id, b->node->id);
}

static void list_options(struct sequencer *s, size_t d)
{
    const struct problem *p = s->problem;
    const struct demand *demand = &p->demands[d];
    struct lane *lane = &s->lanes[d];

    if (demand->count == 0)
        return;
    EACH_IN_SCOPE (id, p->cluster, p->scope)
        if (demand->rooms[id])
            VEC_PUSH(&lane->options, (struct option){p->cluster->nodes.items[id],
                                                     MIN(demand->rooms[id], demand->count),
                                                     p->home && bitmap_has(p->home, id)});
    VEC_SORT(&lane->options, best_first);
    EACH_STANCE (stance, demand) {
        const struct rule *rule = &p->rules->all.items[stance->rule];

        lane->ordered |= rule_is_ordered(rule) && !p->rules->lenient;
        lane->spreads |= stance->obeys && rule->kind == RULE_SPREAD;
    }
    s->n_options += lane->options.len;
    s->work += scope_size(p->cluster, p->scope);
}

static bool may_move(struct sequencer *s, size_t d, const struct node *node)
{
    const struct demand *demand = &s->problem->demands[d];

    s->work++;
    return s->lanes[d].placed < demand->count && s->moves.len < s->enough &&
           !rules_object(s->problem->rules, demand, node) && node_room(node, demand->shape) > 0;
}

static void charge(struct sequencer *s, struct move move, int sign)
{
    const struct demand *demand = &s->problem->demands[move.demand];

    node_charge(move.node, &s->problem->cluster->strings, demand->shape, sign);
    rules_add(s->problem->rules, demand, move.node, sign);
    s->lanes[move.demand].placed += (uint32_t)sign;
}

static void make_move(struct sequencer *s, size_t d, struct node *node)
{
    VEC_PUSH(&s->moves, (struct move){d, node});
    charge(s, (struct move){d, node}, 1);
}

static void take_back_to(struct sequencer *s, size_t n_moves)
{
    while (s->moves.len > n_moves)
        charge(s, s->moves.items[--s->moves.len], -1);
}

static void keep_if_better(struct sequencer *s)
{
    if (s->moves.len <= s->best.len)
        return;
    s->best.len = 0;
    VEC_EACH (move, &s->moves)
        VEC_PUSH(&s->best, *move);
}

static void place_demand(struct sequencer *s, size_t d)
{
    struct lane *lane = &s->lanes[d];

    for (size_t i = 0; i < lane->options.len && lane->placed < s->problem->demands[d].count;) {
        if (!may_move(s, d, lane->options.items[i].node)) {
            i++;
            continue;
        }
        make_move(s, d, lane->options.items[i].node);
        if (lane->spreads)
            i = 0;
    }
}

/* A demand that has affinity to a later one gets its chance in the next round. */
static void finish_greedily(struct sequencer *s, const size_t *order)
{
    for (size_t before = SIZE_MAX; before != s->moves.len && s->moves.len < s->enough;) {
        before = s->moves.len;
        for (size_t i = 0; i < s->problem->n_demands; i++)
            place_demand(s, order[i]);
    }
    keep_if_better(s);
    take_back_to(s, 0);
}

static bool goes_on(const struct sequencer *s)
{
    return s->best.len < s->enough && s->work < s->most_work;
}

static bool obeys(const struct demand *demand, uint32_t rule)
{
    EACH_STANCE (stance, demand)
        if (stance->rule == rule)
            return stance->obeys;
    return false;
}

/* By domain, the most pods that could be placed if all that obey the rule went there. */
static uint32_t *find_prospects(struct sequencer *s, uint32_t r)
{
    const struct rule *rule = &s->problem->rules->all.items[r];
    uint32_t *prospects = xcalloc(rule->n_domains, sizeof *prospects);
    uint32_t *room = xcalloc(rule->n_domains, sizeof *room);

    for (size_t d = 0; d < s->problem->n_demands; d++) {
        const struct demand *demand = &s->problem->demands[d];
        bool bound = obeys(demand, r);

        VEC_EACH (option, &s->lanes[d].options)
            if (bound && rule_domain(rule, option->node) != NO_DOMAIN)
                room[rule_domain(rule, option->node)] += option->room;
        for (uint32_t domain = 0; domain < rule->n_domains; domain++) {
            prospects[domain] += bound ? MIN(room[domain], demand->count) : demand->count;
            room[domain] = 0;
        }
        s->work += s->lanes[d].options.len;
    }
    free(room);
    return prospects;
}

static void try_roots(struct sequencer *s, size_t d, uint32_t r, const size_t *order)
{
    const struct rule *rule = &s->problem->rules->all.items[r];
    uint32_t *prospects = find_prospects(s, r);

    VEC_EACH (option, &s->lanes[d].options) {
        uint32_t domain = rule_domain(rule, option->node);

        if (!goes_on(s) || domain == NO_DOMAIN || prospects[domain] <= s->best.len ||
            !may_move(s, d, option->node))
            continue;
        prospects[domain] = 0;
        make_move(s, d, option->node);
        finish_greedily(s, order);
    }
    free(prospects);
}

static uint64_t hash_of(size_t d, const struct node *node)
{
    return rng_next(&(struct rng){(uint64_t)d << 32 | node->id});
}

/* Pods whose order does not matter come last, demand by demand. */
static bool may_come_next(const struct sequencer *s, size_t d)
{
    size_t last = s->moves.len ? s->moves.items[s->moves.len - 1].demand : 0;

    return s->moves.len == 0 || s->lanes[last].ordered || (!s->lanes[d].ordered && d >= last);
}

/* Whether the room that is left could still make for a better placement, and one of use. */
static bool is_promising(struct sequencer *s)
{
    const struct problem *p = s->problem;
    uint64_t pods = s->moves.len;

    for (size_t d = 0; d < p->n_demands; d++) {
        uint64_t left = p->demands[d].count - s->lanes[d].placed, room = 0;

        for (size_t i = 0; may_come_next(s, d) && i < s->lanes[d].options.len && room < left;
             i++, s->work++) {
            const struct node *node = s->lanes[d].options.items[i].node;
            uint32_t free = node_room(node, p->demands[d].shape);

            room += free && rules_room(p->rules, &p->demands[d], node) ? free : 0;
        }
        pods += MIN(room, left);
    }
    return pods > s->best.len && pods >= p->need;
}

/* What the rules allow next depends on the set of moves so far, not on their order. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_EXHAUSTIVE_PODS deep */
static void try_all(struct sequencer *s, uint64_t hash)
{
    keep_if_better(s);
    if (!is_promising(s))
        return;
    for (size_t d = 0; d < s->problem->n_demands; d++) {
        VEC_EACH (option, &s->lanes[d].options) {
            uint64_t next = hash + hash_of(d, option->node);

            if (!goes_on(s))
                return;
            if (!may_come_next(s, d) || !may_move(s, d, option->node) ||
                s->seen[next % SEEN_SLOTS] == next)
                continue;
            make_move(s, d, option->node);
            try_all(s, next);
            take_back_to(s, s->moves.len - 1);
            s->seen[next % SEEN_SLOTS] = next;
        }
    }
}

/* Equal pods under rules about one label fill each domain without regard to the others. */
static bool greed_is_exact(const struct problem *problem)
{
    const struct rule *first = NULL;

    EACH_STANCE (stance, problem->demands) {
        const struct rule *rule = &problem->rules->all.items[stance->rule];

        if (!rule->live || !stance->obeys)
            continue;
        if (first && first->domains != rule->domains)
            return false;
        first = rule;
    }
    return problem->n_demands == 1;
}

static bool gathers(const struct rule *rule)
{
    return rule->kind == RULE_JOIN || rule->kind == RULE_SHARE;
}

static void improve(struct sequencer *s, const size_t *orders)
{
    const struct problem *p = s->problem;

    s->most_work = s->work + WORK_BUDGET;
    for (size_t i = 1; i < DEMAND_ORDER_COUNT && p->n_demands > 1 && goes_on(s); i++)
        finish_greedily(s, orders + i * p->n_demands);
    for (size_t d = 0; d < p->n_demands && !p->rules->lenient; d++)
        EACH_STANCE (stance, &p->demands[d])
            if (goes_on(s) && stance->adds && gathers(&p->rules->all.items[stance->rule]))
                try_roots(s, d, stance->rule, orders);
    if (!goes_on(s) || s->enough < p->need || s->enough > MOST_EXHAUSTIVE_PODS ||
        s->n_options > MOST_EXHAUSTIVE_OPTIONS || greed_is_exact(p))
        return;
    s->most_work = s->work + EXHAUSTIVE_BUDGET;
    s->seen = xcalloc(SEEN_SLOTS, sizeof *s->seen);
    try_all(s, 0);
    free(s->seen);
}

static struct placement write_up(const struct sequencer *s)
{
    struct placement placement = placement_make(s->problem);
    size_t *next = placement_offsets(s->problem);
    uint32_t *turns = xcalloc(s->best.len, sizeof *turns);

    placement.turns = xcalloc(next[s->problem->n_demands], sizeof *placement.turns);
    turns_assign(s->problem, s->best.items, s->best.len, turns);
    for (size_t i = 0; i < s->best.len; i++) {
        placement.turns[next[s->best.items[i].demand]] = turns[i];
        placement.nodes[next[s->best.items[i].demand]++] = s->best.items[i].node;
    }
    placement.placed = (uint32_t)s->best.len;
    placement.work = s->work;
    free(turns);
    free(next);
    return placement;
}

struct placement place_in_sequence(const struct problem *problem)
{
    struct sequencer s = {problem, .lanes = xcalloc(problem->n_demands, sizeof(struct lane))};
    size_t *orders = order_demands(problem, &s.enough);

    if (problem->only_need)
        s.enough = MIN(s.enough, problem->need);
    for (size_t d = 0; d < problem->n_demands; d++)
        list_options(&s, d);
    finish_greedily(&s, orders);
    improve(&s, orders);
    struct placement placement = write_up(&s);

    for (size_t d = 0; d < problem->n_demands; d++)
        VEC_RELEASE(&s.lanes[d].options);
    VEC_RELEASE(&s.moves);
    VEC_RELEASE(&s.best);
    free(s.lanes);
    free(orders);
    return placement;
}
