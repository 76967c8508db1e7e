/* Trees, topology and rules between pods, against a solver that tries everything. It works on plain
 * numbers, and shares no code with the scheduler. */
#include "pkg/base/testing/test.h"
#include "scheduler/gang/ledger.h"

enum { NODES = 5, PODS = 5, GROUPS = 6, VICTIMS = 5, CASES = 4000, NONE = -1 };
enum level { ANYWHERE, ZONE, RACK, HOST, LEVELS };
enum habit { PLAIN, APART, LEADS, FOLLOWS, LEADS_AND_FOLLOWS, SPREADS };

static const char *const keys[LEVELS] = {NULL, "zone", "rack", "host"};

struct puzzle {
    int n_nodes, n_pods, n_groups, n_victims;
    struct {
        int gpu, at[LEVELS];
    } nodes[NODES];
    struct {
        int parent, min;
        enum level level;
        bool composite;
    } groups[GROUPS]; /* parents first */
    struct {
        int group, gpu, node;
        enum habit habit;
    } pods[PODS];
    struct {
        int gpu, node, priority, unit;
        bool shunned; /* by the pods that keep apart */
    } victims[VICTIMS];
    enum level rule_level;
    unsigned evicted; /* units */
};

static int domain(const struct puzzle *p, int node, enum level level)
{
    return p->nodes[node].at[level];
}

static bool stays(const struct puzzle *p, int victim)
{
    return !(p->evicted >> p->victims[victim].unit & 1);
}

static int free_gpus(const struct puzzle *p, int node)
{
    int gpu = p->nodes[node].gpu;

    for (int v = 0; v < p->n_victims; v++)
        gpu -= p->victims[v].node == node && stays(p, v) ? p->victims[v].gpu : 0;
    for (int i = 0; i < p->n_pods; i++)
        gpu -= p->pods[i].node == node ? p->pods[i].gpu : 0;
    return gpu;
}

static bool leads(enum habit habit)
{
    return habit == LEADS || habit == LEADS_AND_FOLLOWS;
}

/* Whether kube-scheduler would accept pod `i` after those of `before`. */
static bool is_accepted(const struct puzzle *p, int i, unsigned before)
{
    int here = domain(p, p->pods[i].node, p->rule_level), counts[NODES] = {0}, fewest = PODS;
    enum habit habit = p->pods[i].habit;
    bool led = false, led_here = false;

    for (int j = 0; j < p->n_pods; j++) {
        int there = before >> j & 1 ? domain(p, p->pods[j].node, p->rule_level) : NONE;

        if (there == NONE)
            continue;
        if (there == here && (habit == APART || p->pods[j].habit == APART))
            return false;
        counts[there]++;
        led |= leads(p->pods[j].habit);
        led_here |= leads(p->pods[j].habit) && there == here;
    }
    for (int v = 0; habit == APART && here != NONE && v < p->n_victims; v++)
        if (p->victims[v].shunned && stays(p, v) &&
            domain(p, p->victims[v].node, p->rule_level) == here)
            return false;
    for (int node = 0; node < p->n_nodes; node++)
        if (domain(p, node, p->rule_level) != NONE)
            fewest = MIN(fewest, counts[domain(p, node, p->rule_level)]);
    if (habit == SPREADS)
        return here != NONE && counts[here] == fewest;
    return habit < FOLLOWS || (here != NONE && (led_here || (!led && leads(habit))));
}

/* With `turns`, every order that keeps to them must work. Otherwise any one will do. */
static bool has_order(const struct puzzle *p, const uint32_t *turns)
{
    bool reached[1 << PODS] = {true};
    unsigned all = 0;

    for (int i = 0; i < p->n_pods; i++)
        all |= (unsigned)(p->pods[i].node != NONE) << i;
    for (unsigned set = 0; set < all; set++) {
        for (int i = 0; reached[set] && i < p->n_pods; i++) {
            bool due = (all & ~set) >> i & 1;

            for (int j = 0; due && turns && j < p->n_pods; j++)
                due = !((all & ~set) >> j & 1) || turns[j] >= turns[i];
            if (due && is_accepted(p, i, set))
                reached[set | 1U << i] = true;
            else if (due && turns)
                return false;
        }
    }
    return reached[all];
}

static bool keeps_domains(const struct puzzle *p)
{
    int taken[GROUPS];

    memset(taken, NONE, sizeof taken);
    for (int i = 0; i < p->n_pods; i++) {
        for (int g = p->pods[i].group; g != NONE && p->pods[i].node != NONE;
             g = p->groups[g].parent) {
            int here = domain(p, p->pods[i].node, p->groups[g].level);

            if (here == NONE || (taken[g] != NONE && taken[g] != here))
                return false;
            taken[g] = here;
        }
    }
    return true;
}

/* A group that starts has just its minimum, unless it is the only one. */
static bool is_solution(const struct puzzle *p, const uint32_t *turns)
{
    int members[GROUPS] = {0};

    for (int i = 0; i < p->n_pods; i++)
        members[p->pods[i].group] += p->pods[i].node != NONE;
    for (int g = p->n_groups - 1; g > 0; g--) {
        if (members[g] != 0 && members[g] != p->groups[g].min)
            return false;
        members[p->groups[g].parent] += members[g] > 0;
    }
    return (p->n_groups > 1 ? members[0] == p->groups[0].min : members[0] >= p->groups[0].min) &&
           has_order(p, turns);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most PODS deep */
static bool can_be_solved(struct puzzle *p, int i)
{
    bool solved = false;

    if (i == p->n_pods)
        return is_solution(p, NULL);
    for (int node = p->n_nodes - 1; !solved && node >= NONE; node--) {
        p->pods[i].node = node;
        solved = (node == NONE || (free_gpus(p, node) >= 0 && keeps_domains(p))) &&
                 can_be_solved(p, i + 1);
    }
    p->pods[i].node = NONE;
    return solved;
}

static int price(const struct puzzle *p, unsigned units)
{
    int priority = 0, gpus = 0, pods = 0;

    for (int v = 0; v < p->n_victims; v++) {
        if (units >> p->victims[v].unit & 1) {
            priority = MAX(priority, p->victims[v].priority);
            gpus += p->victims[v].gpu;
            pods++;
        }
    }
    return priority * 10000 + gpus * 100 + pods;
}

/* NONE if no eviction helps. */
static int lowest_price(struct puzzle *p)
{
    int lowest = NONE;

    for (unsigned units = 1U << p->n_victims; units-- > 0;) {
        p->evicted = units;
        if ((lowest == NONE || price(p, units) < lowest) && can_be_solved(p, 0))
            lowest = price(p, units);
        if (lowest == NONE)
            break;
    }
    return lowest;
}

static int add_group(struct puzzle *p, struct rng *rng, int parent, bool composite)
{
    p->groups[p->n_groups].parent = parent;
    p->groups[p->n_groups].composite = composite;
    p->groups[p->n_groups].level = rng_percent(rng, 50) ? rng_between(rng, ZONE, HOST) : ANYWHERE;
    if (parent != NONE && (p->groups[parent].min == 0 || rng_percent(rng, 75)))
        p->groups[parent].min++;
    return p->n_groups++;
}

static void add_leaf(struct puzzle *p, struct rng *rng, int parent, int most_pods, int theme)
{
    int g = add_group(p, rng, parent, false), gpu = rng_between(rng, 1, 3);

    for (int n = rng_between(rng, 1, most_pods); n > 0; n--, p->n_pods++) {
        enum habit habit = theme == LEADS ? rng_between(rng, LEADS, LEADS_AND_FOLLOWS) : theme;

        p->pods[p->n_pods].group = g;
        p->pods[p->n_pods].gpu = rng_percent(rng, 25) ? rng_between(rng, 1, 3) : gpu;
        p->pods[p->n_pods].habit = rng_percent(rng, 80) ? habit : PLAIN;
        p->pods[p->n_pods].node = NONE;
        p->groups[g].min += p->groups[g].min == 0 || rng_percent(rng, 80);
    }
}

static void add_victims(struct puzzle *p, struct rng *rng)
{
    for (int tries = rng_between(rng, 0, 8); tries > 0 && p->n_victims < VICTIMS; tries--) {
        int v = p->n_victims, node = rng_between(rng, 0, p->n_nodes - 1);
        int gpu = rng_between(rng, 1, 3);
        bool joins = v > 0 && rng_percent(rng, 25);

        if (free_gpus(p, node) < gpu)
            continue;
        p->victims[p->n_victims++] = (__typeof__(p->victims[0])){
            gpu, node, joins ? p->victims[v - 1].priority : rng_between(rng, 1, 2),
            joins ? p->victims[v - 1].unit : v, rng_percent(rng, 20)};
    }
}

static struct puzzle make_puzzle(struct rng *rng)
{
    static const int themes[] = {PLAIN, PLAIN, PLAIN, APART, LEADS, SPREADS};
    struct puzzle p = {rng_between(rng, 2, NODES), .rule_level = rng_between(rng, ZONE, HOST)};
    int theme = themes[rng_between(rng, 0, COUNT_OF(themes) - 1)];

    for (int node = 0; node < p.n_nodes; node++)
        p.nodes[node] =
            (__typeof__(p.nodes[0])){rng_between(rng, 2, 5),
                                     {0, rng_between(rng, 0, 1),
                                      rng_percent(rng, 10) ? NONE : rng_between(rng, 0, 2), node}};
    add_victims(&p, rng);
    if (rng_percent(rng, 25)) {
        add_leaf(&p, rng, NONE, PODS, theme);
        return p;
    }
    for (int parent = add_group(&p, rng, NONE, true); p.n_pods < PODS - 1 && p.n_groups < GROUPS;) {
        if (p.n_groups < GROUPS - 1 && parent == 0 && rng_percent(rng, 20))
            parent = add_group(&p, rng, 0, true);
        add_leaf(&p, rng, parent, 2, theme);
        parent = rng_percent(rng, 40) ? 0 : parent;
    }
    return p;
}

static const char *name(struct arena *arena, char letter, int index)
{
    return arena_printf(arena, "%c%d", letter, index);
}

static void put_nodes_and_groups(const struct puzzle *p, struct scheduler *s, struct arena *arena)
{
    for (int node = 0; node < p->n_nodes; node++) {
        struct amount allocatable[] = {{"nvidia.com/gpu", p->nodes[node].gpu}, {"pods", 110}};
        struct label labels[LEVELS];
        size_t n = 0;

        for (enum level level = ZONE; level < LEVELS; level++)
            if (domain(p, node, level) != NONE)
                labels[n++] = (struct label){keys[level], name(arena, 'd', domain(p, node, level))};
        scheduler_put_node(s, &(struct node_info){name(arena, 'n', node), labels, n,
                                                  .allocatable = allocatable, .n_allocatable = 2});
    }
    for (int g = 0; g < p->n_groups; g++)
        scheduler_put_group(s,
                            &(struct group_info){
                                name(arena, 'g', g), "ml", name(arena, 'g', g),
                                p->groups[g].composite ? "Composite" : NULL, p->groups[g].composite,
                                g ? name(arena, 'g', p->groups[g].parent) : NULL, "Composite",
                                .topology = {keys[p->groups[g].level], g % 2 ? "rack,zone" : NULL},
                                .min_count = p->groups[g].min});
}

static void put_member(const struct puzzle *p, int i, struct scheduler *s, struct arena *arena)
{
    static const char *const namespaces[] = {"ml"};
    static const struct label labels[] = {{"member", ""}, {"shunned", ""}, {"leads", ""}};
    enum habit habit = p->pods[i].habit;
    struct requirement has = {.key = habit == APART     ? "shunned"
                                     : habit == SPREADS ? "member"
                                                        : "leads",
                              .op = MATCH_EXISTS};
    struct spread spread = {{true, {&has, 1}, namespaces, 1, .topology_key = keys[p->rule_level]},
                            .max_skew = 1};
    struct amount gpus = {"nvidia.com/gpu", p->pods[i].gpu};

    scheduler_put_pod(
        s, &(struct pod_info){
               name(arena, 'p', i), "ml", name(arena, 'p', i), "muster", .unschedulable = true,
               .priority = 10,
               .shape = {&gpus, 1, .affinity = &spread.pods,
                         .n_affinity = habit == FOLLOWS || habit == LEADS_AND_FOLLOWS,
                         .anti_affinity = &spread.pods, .n_anti_affinity = habit == APART,
                         .spreads = &spread, .n_spreads = habit == SPREADS},
               .labels = labels, .n_labels = 2 + leads(habit),
               .group = name(arena, 'g', p->pods[i].group)});
}

static struct scheduler *pose(const struct puzzle *p, struct arena *arena)
{
    static const char *const names[] = {"muster"};
    static const struct label shunned = {"shunned", ""};
    struct scheduler *s = scheduler_new(
        &(struct scheduler_config){names, 1, .placement_timeout_ms = DEFAULT_PLACEMENT_TIMEOUT_MS});

    scheduler_set_time(s, 1000, 1);
    put_nodes_and_groups(p, s, arena);
    for (int v = 0; v < p->n_victims; v++)
        scheduler_put_pod(
            s,
            &(struct pod_info){
                name(arena, 'v', v), "ml", name(arena, 'v', v), "muster",
                name(arena, 'n', p->victims[v].node), .priority = p->victims[v].priority,
                .shape = {&(struct amount){"nvidia.com/gpu", p->victims[v].gpu}, .n_requests = 1},
                .labels = &shunned, .n_labels = p->victims[v].shunned,
                .group = name(arena, 'u', p->victims[v].unit), .min_count = 1,
                .disruption_mode = DISRUPTION_ALL});
    for (int i = 0; i < p->n_pods; i++)
        put_member(p, i, s, arena);
    scheduler_set_active(s, true);
    scheduler_settle(s);
    return s;
}

/* Checks the scheduler's plan, and returns its price. */
static int price_of_plan(struct puzzle *p, struct scheduler *s, struct arena *arena)
{
    uint32_t turns[PODS] = {0};
    bool any = false;

    p->evicted = 0;
    for (int v = 0; v < p->n_victims; v++)
        p->evicted |= (unsigned)cluster_find_pod(&s->cluster, name(arena, 'v', v))->shortlisted
                      << p->victims[v].unit;
    for (int i = 0; i < p->n_pods; i++) {
        const struct hold *hold = cluster_find_pod(&s->cluster, name(arena, 'p', i))->member->hold;

        p->pods[i].node = hold ? (int)hold->node->id : NONE;
        turns[i] = hold ? hold->turn : 0;
        any |= hold != NULL;
    }
    for (int node = 0; node < p->n_nodes; node++)
        assert_true(free_gpus(p, node) >= 0);
    assert_true(any ? keeps_domains(p) && is_solution(p, turns) : p->evicted == 0);
    return any ? price(p, p->evicted) : NONE;
}

static void plans_and_evicts_as_well_as_brute_force(void **state)
{
    int start = 0, evict = 0, wait = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= CASES; seed++) {
        struct arena arena = {0};
        struct puzzle p = make_puzzle(&(struct rng){seed});
        struct scheduler *s = pose(&p, &arena);
        int best = lowest_price(&p), found = price_of_plan(&p, s, &arena);

        if (found != best)
            fail_msg("seed %d: the plan costs %d, and the best %d", (int)seed, found, best);
        start += best == 0;
        evict += best > 0;
        wait += best == NONE;
        scheduler_free(s);
        arena_release(&arena);
    }
    print_message("%d start, %d evict and %d wait\n", start, evict, wait);
    assert_in_range(MIN(MIN(start, evict), wait), CASES / 10, CASES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_and_evicts_as_well_as_brute_force)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
