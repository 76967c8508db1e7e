#include "scheduler/plan/capacity.h"

#include "scheduler/devices/claims.h"
#include "scheduler/devices/room.h"
#include "scheduler/model/match.h"
#include "scheduler/reserve/runtime.h"

struct count {
    struct scheduler *s;
    enum lasting lasting;
    const struct domains *domains; /* optional: all pods must be in one */
    size_t n_domains;
    uint32_t *pods, *of_demand; /* by domain */
    uint64_t work;
};

static void charge_passing(struct count *c, struct node *node, int sign)
{
    struct cluster *cluster = &c->s->cluster;

    LIST_EACH (pod, &node->pods, struct pod, on_node) {
        bool serves = c->lasting == BESIDE_SERVICES && pod->endless && !runtime_of_pod(pod);

        if (pod->terminating || !(pod->immune || serves))
            cluster_try_pod(cluster, pod, sign);
        c->work++;
    }
    LIST_EACH (hold, &node->holds, struct hold, on_node)
        if (!hold->lifted)
            node_charge(node, &cluster->strings, hold->shape, sign);
}

static uint32_t room_if_empty(struct node *node, const struct demand *demand)
{
    const struct shape *shape = demand->shape;
    uint32_t room =
        shape->info.n_device_demands ? devices_room(node, shape, demand->count, true) : MOST_ROOM;

    for (size_t i = 0; i < shape->info.n_requests; i++)
        room = MIN(room, node_room_for(node, shape, i, true));
    return room;
}

static uint32_t room_in_the_end(struct count *c, struct node *node, const struct demand *demand)
{
    const struct shape *shape = demand->shape;

    if (!match_if_empty(node, shape))
        return 0;
    if (c->lasting == BESIDE_NOTHING)
        return room_if_empty(node, demand);
    charge_passing(c, node, -1);
    uint32_t room = node_room(node, shape);

    /* Devices may be taken by claims that no pod here accounts for. */
    if (shape->info.n_device_demands && c->lasting == BESIDE_DAEMONS) {
        room = devices_room(node, shape, demand->count, true);
        for (size_t i = 0; i < shape->info.n_requests; i++)
            room = MIN(room, node_room_for(node, shape, i, false));
    }
    charge_passing(c, node, 1);
    return room;
}

/* Returns whether some domain has reached `need`. */
static bool add_demand(struct count *c, const struct demand *demand, uint32_t need)
{
    memset(c->of_demand, 0, c->n_domains * sizeof *c->of_demand);
    VEC_EACH (node, &c->s->cluster.nodes) {
        uint32_t at = c->domains && *node ? domain_of(c->domains, *node) : 0;

        c->work++;
        if (!*node || at >= c->n_domains || c->of_demand[at] == demand->count)
            continue;
        uint32_t room = room_in_the_end(c, *node, demand);

        room = MIN(room, demand->count - c->of_demand[at]);
        c->of_demand[at] += room;
        c->pods[at] += room;
        if (c->pods[at] >= need)
            return true;
    }
    return false;
}

static bool has_abandoned_claim(const struct seat *seat)
{
    if (seat->member && seat->shape->info.n_device_reach)
        EACH_LINK_OF (link, seat->member->pod)
            if (link->claim->idle.abandoned)
                return true;
    return false;
}

static bool is_short(struct scheduler *s, const struct request *r, enum lasting lasting,
                     uint64_t *work)
{
    const struct problem *problem = &r->problem;
    struct count c = {s, lasting,
                      .domains = problem->parts ? problem_trunk(problem)->required : NULL};
    bool hopeful = problem->n_demands == 0;

    c.n_domains = c.domains ? c.domains->count : 1;
    c.pods = xcalloc(2 * c.n_domains + 1, sizeof *c.pods);
    c.of_demand = c.pods + c.n_domains;
    /* What a claim lacks says nothing of the nodes, nor does the place of a failed attempt. */
    VEC_EACH (seat, &r->seats)
        hopeful |= has_abandoned_claim(seat);
    VEC_EACH (demand, &r->demands)
        hopeful |= demand->shape->info.unusable != NULL;
    VEC_EACH (demand, &r->demands)
        hopeful = hopeful || add_demand(&c, demand, problem->need);
    free(c.pods);
    *work += c.work;
    return !hopeful;
}

bool capacity_is_short(struct scheduler *s, const struct request *r, enum lasting lasting,
                       uint64_t *work)
{
    return is_short(s, r, BESIDE_NOTHING, work) ||
           (lasting != BESIDE_NOTHING && is_short(s, r, lasting, work));
}

bool capacity_suits(struct scheduler *s, struct shape *shape)
{
    const struct demand one = {shape, .count = 1};

    VEC_EACH (node, &s->cluster.nodes)
        if (*node && match_if_empty(*node, shape) && room_if_empty(*node, &one) > 0)
            return true;
    return false;
}
