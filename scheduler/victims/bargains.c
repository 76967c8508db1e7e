#include "scheduler/victims/bargains.h"

enum { MEMO_SIZE = 4096, PRICE_PARTS = 6 };

/* A unit's lot on some node. A node's entries for one unit are adjacent. */
struct resident {
    uint32_t unit;
    const struct lot *lot;
};

/* A unit's presence on the node under study. */
struct tenant {
    const struct resident *first;
    uint32_t n_lots, n_pods;
    struct cost cost;
    bool out;
};

struct bargain {
    double price[PRICE_PARTS]; /* cost for each pod gained */
    struct node *node;
};

struct market {
    struct trial *t;
    const bool *barred;
    size_t *starts; /* by node, into `residents`; one more gives the end */
    struct resident *residents;
    uint64_t *targets, need; /* how much room is wanted, by demand and in all */
    VEC(struct tenant) tenants;
    VEC(uint32_t) bundle;
    VEC(struct bargain) heap;
    /* What large units free is costly to work out, and the same on each of their nodes. */
    uint64_t epoch;
    struct {
        uint64_t key, gain;
    } memo[MEMO_SIZE];
};

struct market *market_new(struct trial *t)
{
    struct market *m = xcalloc(1, sizeof *m);

    m->t = t;
    m->starts = xcalloc(t->n_nodes + 2, sizeof *m->starts);
    m->targets = xcalloc(t->problem->n_demands, sizeof *m->targets);
    for (uint32_t u = 0; u < t->n_units; u++)
        EACH_LOT_OF (lot, t, u)
            m->starts[lot->node->id + 2]++;
    for (size_t id = 2; id < t->n_nodes + 2; id++)
        m->starts[id] += m->starts[id - 1];
    m->residents = xcalloc(m->starts[t->n_nodes + 1], sizeof *m->residents);
    for (uint32_t u = 0; u < t->n_units; u++)
        EACH_LOT_OF (lot, t, u)
            m->residents[m->starts[lot->node->id + 1]++] = (struct resident){u, lot};
    return m;
}

void market_free(struct market *m)
{
    free(m->starts);
    free(m->residents);
    free(m->targets);
    VEC_RELEASE(&m->tenants);
    VEC_RELEASE(&m->bundle);
    VEC_RELEASE(&m->heap);
    free(m);
}

static uint64_t progress(const struct market *m)
{
    uint64_t pods = 0;

    for (size_t d = 0; d < m->t->problem->n_demands; d++)
        pods += MIN(m->t->total[d], m->targets[d]);
    return MIN(pods, m->need);
}

/* How many more of the pods that are still wanted the node would take, with its tenants as they
 * are. */
static uint64_t local_gain(struct market *m, const struct node *node)
{
    const uint16_t *room = trial_room(m->t, node);
    uint64_t gain = 0;

    for (size_t d = 0; d < m->t->problem->n_demands; d++) {
        if (m->t->total[d] >= m->targets[d])
            continue;
        uint64_t more = trial_measure(m->t, node, d) - room[d];

        gain += MIN(more, m->targets[d] - m->t->total[d]);
    }
    return gain;
}

static void turn_out(struct market *m, struct tenant *tenant, bool out)
{
    for (size_t i = 0; tenant->out != out && i < tenant->n_lots; i++)
        trial_charge(m->t, tenant->first[i].lot, out ? -1 : 1);
    tenant->out = out;
}

static int cheapest_first(const void *left, const void *right)
{
    const struct tenant *a = left, *b = right;
    int order = cost_compare(&a->cost, &b->cost);

    return order ? order : COMPARE(a->first->unit, b->first->unit);
}

static void list_tenants(struct market *m, const struct node *node)
{
    m->tenants.len = 0;
    for (size_t i = m->starts[node->id]; i < m->starts[node->id + 1]; i++) {
        const struct resident *resident = &m->residents[i];

        if (m->t->taken[resident->unit] || m->barred[resident->unit])
            continue;
        if (m->tenants.len && m->tenants.items[m->tenants.len - 1].first->unit == resident->unit) {
            m->tenants.items[m->tenants.len - 1].n_lots++;
            m->tenants.items[m->tenants.len - 1].n_pods += resident->lot->n_pods;
            continue;
        }
        tally_count(&m->t->tally, resident->unit, 1);
        VEC_PUSH(&m->tenants,
                 (struct tenant){resident, 1, resident->lot->n_pods, m->t->tally.cost, false});
        tally_count(&m->t->tally, resident->unit, -1);
    }
    VEC_SORT(&m->tenants, cheapest_first);
}

/* Turns out tenants, cheapest first from `start` on, until there is a gain, and then lets back
 * those that were not needed. Leaves them in `bundle`, and returns the gain on this node. */
static uint64_t find_bundle(struct market *m, const struct node *node, size_t start)
{
    size_t end = start;

    while (end < m->tenants.len && (end == start || local_gain(m, node) == 0))
        turn_out(m, &m->tenants.items[end++], true);
    uint64_t gain = local_gain(m, node);

    for (size_t i = end - 1; gain && i-- > start;) {
        turn_out(m, &m->tenants.items[i], false);
        turn_out(m, &m->tenants.items[i], local_gain(m, node) == 0);
    }
    gain = local_gain(m, node);
    m->bundle.len = 0;
    VEC_EACH (tenant, &m->tenants) {
        if (tenant->out)
            VEC_PUSH(&m->bundle, tenant->first->unit);
        turn_out(m, tenant, false);
    }
    return gain;
}

/* The units that are free to take once `unit` has cost its crew everything, or just `unit`. */
static void fate_shared_with(const struct market *m, uint32_t unit, uint32_t *first, uint32_t *end)
{
    const struct roster *roster = m->t->roster;
    uint32_t crew = roster->units.items[unit].crew;

    *first = unit;
    *end = unit + 1;
    if (crew != NO_CREW && m->t->tally.cut[crew].surplus > roster->crews.items[crew].surplus)
        roster_find_crewmates(roster, unit, first, end);
}

/* What the bundle's larger units free by themselves, on all nodes. Its cost must be in the tally.
 */
static uint64_t wider_gain(struct market *m)
{
    VEC(uint32_t) wide = {0};
    uint64_t key = 0, before = progress(m);

    VEC_EACH (unit, &m->bundle) {
        const struct unit *u = &m->t->roster->units.items[*unit];
        bool breaks = u->crew != NO_CREW &&
                      m->t->tally.cut[u->crew].surplus > m->t->roster->crews.items[u->crew].surplus;

        if (breaks || u->n_pods > 1)
            key = (key + (breaks ? m->t->n_units + u->crew : *unit) + 1) *
                  UINT64_C(0x9E3779B97F4A7C15);
    }
    if (key == 0)
        return 0;
    __typeof__(m->memo[0]) *memo = &m->memo[(key >> 32) % MEMO_SIZE];

    if (memo->key == key + m->epoch)
        return memo->gain;
    VEC_EACH (unit, &m->bundle) {
        uint32_t first = 0, end = 0;

        fate_shared_with(m, *unit, &first, &end);
        for (uint32_t u = first; u < end; u++)
            if (!m->t->taken[u] && !m->barred[u] &&
                (end - first > 1 || m->t->roster->units.items[u].n_pods > 1))
                VEC_PUSH(&wide, u);
    }
    VEC_EACH (unit, &wide)
        trial_set(m->t, *unit, true);
    memo->key = key + m->epoch;
    memo->gain = progress(m) - before;
    VEC_EACH (unit, &wide)
        trial_set(m->t, *unit, false);
    VEC_RELEASE(&wide);
    return memo->gain;
}

static struct bargain price_bundle(struct market *m, struct node *node, uint64_t gain_here)
{
    struct cost before = m->t->tally.cost;

    VEC_EACH (unit, &m->bundle)
        tally_count(&m->t->tally, *unit, 1);
    struct cost after = m->t->tally.cost;
    uint64_t wider = wider_gain(m), missing = m->need - progress(m);

    VEC_EACH (unit, &m->bundle)
        tally_count(&m->t->tally, *unit, -1);
    double gain = (double)MAX(MIN(gain_here, missing), wider);
    int64_t parts[PRICE_PARTS] = {
        after.violations - before.violations,
        after.lost.accelerators - before.lost.accelerators,
        after.lost.cpu - before.lost.cpu,
        after.lost.memory - before.lost.memory,
        after.pods - before.pods,
        after.seconds - before.seconds,
    };
    struct bargain bargain = {.node = node};

    for (size_t i = 0; i < PRICE_PARTS; i++)
        bargain.price[i] = (double)parts[i] / gain;
    return bargain;
}

static bool is_cheaper(const struct bargain *a, const struct bargain *b)
{
    for (size_t i = 0; i < PRICE_PARTS; i++)
        if (a->price[i] != b->price[i])
            return a->price[i] < b->price[i];
    return false;
}

/* Leaves the node's best bundle in `bundle`. The bargain has no node if there is none. */
static struct bargain study(struct market *m, struct node *node)
{
    enum { MOST_STARTS = 8 };
    struct bargain best = {0};
    size_t best_start = 0, last_start = 0;

    list_tenants(m, node);
    /* One dear tenant may do instead of several cheap ones. Equal tenants need only one try. */
    for (size_t start = 0, tries = 0; start < m->tenants.len && tries < MOST_STARTS; start++) {
        const struct tenant *tenant = &m->tenants.items[start];

        if (start > 0 && tenant->first->lot->shape == tenant[-1].first->lot->shape &&
            size_compare(tenant->cost.lost, tenant[-1].cost.lost) == 0 &&
            tenant->n_pods == tenant[-1].n_pods)
            continue;
        uint64_t gain = find_bundle(m, node, last_start = start);

        if (gain == 0)
            break;
        struct bargain bargain = price_bundle(m, node, gain);

        tries++;
        if (!best.node || is_cheaper(&bargain, &best)) {
            best = bargain;
            best_start = start;
        }
    }
    if (best.node && best_start != last_start)
        find_bundle(m, node, best_start);
    return best;
}

static void push(struct market *m, struct bargain bargain)
{
    size_t at = m->heap.len;

    if (!bargain.node)
        return;
    VEC_PUSH(&m->heap, bargain);
    for (; at > 0 && is_cheaper(&bargain, &m->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        m->heap.items[at] = m->heap.items[(at - 1) / 2];
    m->heap.items[at] = bargain;
}

static struct node *pop(struct market *m)
{
    struct bargain *heap = m->heap.items, last = heap[--m->heap.len];
    struct node *cheapest = heap[0].node;
    size_t at = 0;

    for (size_t child = 1; child < m->heap.len; at = child, child = 2 * at + 1) {
        child += child + 1 < m->heap.len && is_cheaper(&heap[child + 1], &heap[child]);
        if (!is_cheaper(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return cheapest;
}

/* A purchase makes bargains of the other nodes that it touches, so those are priced again. */
static void buy_bundle(struct market *m)
{
    VEC(struct node *) touched = {0};

    VEC_EACH (unit, &m->bundle) {
        uint32_t crew = m->t->roster->units.items[*unit].crew, first = *unit, end = *unit + 1;

        trial_set(m->t, *unit, true);
        if (crew != NO_CREW &&
            m->t->tally.cut[crew].surplus == m->t->roster->crews.items[crew].surplus + 1)
            fate_shared_with(m, *unit, &first, &end);
        for (uint32_t u = first; u < end; u++)
            EACH_LOT_OF (lot, m->t, u)
                if (touched.len == 0 || touched.items[touched.len - 1] != lot->node)
                    VEC_PUSH(&touched, lot->node);
    }
    m->epoch++;
    for (size_t i = 0; i < touched.len && progress(m) < m->need; i++)
        push(m, study(m, touched.items[i]));
    VEC_RELEASE(&touched);
}

static bool reach_targets(struct market *m, uint64_t most_work)
{
    const struct cluster *cluster = m->t->problem->cluster;

    m->heap.len = 0;
    m->epoch++;
    EACH_IN_SCOPE (id, cluster, m->t->problem->scope)
        if (m->starts[id] < m->starts[id + 1] && progress(m) < m->need && m->t->work < most_work)
            push(m, study(m, cluster->nodes.items[id]));
    while (progress(m) < m->need && m->heap.len > 0 && m->t->work < most_work) {
        struct bargain bargain = study(m, pop(m));

        if (bargain.node && (m->heap.len == 0 || !is_cheaper(&m->heap.items[0], &bargain)))
            buy_bundle(m);
        else
            push(m, bargain);
    }
    return progress(m) >= m->need;
}

/* Pods that differ only in their rules or volumes are after the same room. */
static uint64_t unplaced_like(const struct problem *problem, const uint32_t *unplaced, size_t d)
{
    const struct demand *demand = &problem->demands[d];
    uint64_t pods = 0;

    for (size_t e = 0; unplaced[d] && e < problem->n_demands; e++) {
        const struct demand *other = &problem->demands[e];

        if (unplaced[e] && size_compare(other->shape->size, demand->shape->size) == 0 &&
            demands_refuse_alike(other, demand))
            pods += unplaced[e];
    }
    return pods;
}

bool market_buy(struct market *m, const bool *barred, uint64_t most_work)
{
    const struct problem *problem = m->t->problem;
    uint32_t *unplaced = xcalloc(problem->n_demands, sizeof *unplaced);
    bool fits = false;

    m->barred = barred;
    m->need = problem->need;
    for (size_t d = 0; d < problem->n_demands; d++)
        m->targets[d] = problem->demands[d].count;
    /* Mixed shapes may count the same room twice. Then ask for more of what was left over. */
    for (bool first = true;; first = false) {
        bool reached = reach_targets(m, most_work);

        /* It may have asked for more than was needed, and than there is. */
        fits = (reached || !first) && trial_fits(m->t, unplaced);
        if (fits || !reached)
            break;
        uint64_t left_over = 0, surplus = 0;

        m->need = 0;
        for (size_t d = 0; d < problem->n_demands; d++) {
            uint64_t more = unplaced_like(problem, unplaced, d);

            m->targets[d] = m->t->total[d] + more;
            m->need += m->t->total[d];
            left_over += more;
            surplus += problem->demands[d].count;
        }
        memset(unplaced, 0, problem->n_demands * sizeof *unplaced);
        m->need += left_over - (surplus - problem->need);
    }
    free(unplaced);
    return fits;
}
