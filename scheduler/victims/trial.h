/* trial: the cluster as it would be without some units, and whether the problem then has room. Its
 * scope must lie within one domain of each topology that binds all its pods. */
#pragma once

#include "scheduler/victims/choose.h"

/* Pods of one unit that are alike and share a node, so that they come and go in one step. One with
 * claims, or under rules, is a lot by itself. */
struct lot {
    const struct pod *pod; /* the first */
    struct node *node;
    const struct shape *shape;
    uint32_t n_pods;
    bool has_claims;
};

struct trial {
    const struct problem *problem;
    const struct roster *roster;
    size_t n_nodes, n_units;
    VEC(struct lot) lots;
    size_t *first_lot; /* by unit; one more gives the end */
    bool *taken;
    struct tally tally;
    uint16_t *room;  /* by node, then demand */
    uint16_t *most;  /* likewise: no eviction makes more room than this */
    uint64_t *total; /* by demand */
    /* With mixed shapes, rules or a tree, sums of room prove nothing. This is a placement that
     * works as things stand, and the same as counts laid out like `room`. */
    struct placement proof;
    uint16_t *witness;
    uint64_t work;
};

struct trial trial_begin(const struct problem *problem, const struct roster *roster);
/* Puts every unit back. */
void trial_end(struct trial *t);
void trial_set(struct trial *t, size_t unit, bool taken);
/* Takes the pods off their node (-1) or puts them back (1), and tells nothing else. */
void trial_charge(struct trial *t, const struct lot *lot, int sign);
void trial_load(struct trial *t, const bool *taken);
struct cost trial_cost(const struct trial *t);

/* Whether the pods can be placed now. If not, and `unplaced` is given, adds to it by demand. */
bool trial_fits(struct trial *t, uint32_t *unplaced);
/* Takes over a placement that works as things stand, as the proof. */
void trial_prove(struct trial *t, struct placement placement);
/* Puts a unit back if the pods, which fit, still do. Unless `thorough`, mixed pods must stay where
 * they are. */
bool trial_spare(struct trial *t, size_t unit, bool thorough);
/* Brings the surveys up to date with the trial, and places the pods. See struct problem. */
struct placement trial_place(struct trial *t, bool rough);
/* How many pods of a demand the node takes as it is charged now. */
uint16_t trial_measure(struct trial *t, const struct node *node, size_t demand);

static inline bool trial_is_mixed(const struct trial *t)
{
    return t->problem->n_demands > 1 || t->problem->rules || problem_is_tree(t->problem);
}

static inline uint16_t *trial_room(const struct trial *t, const struct node *node)
{
    return &t->room[node->id * t->problem->n_demands];
}

#define EACH_LOT_OF(item, t, unit)                                                                 \
    for (const struct lot *item = (t)->lots.items + (t)->first_lot[unit];                          \
         item < (t)->lots.items + (t)->first_lot[(unit) + 1]; item++)
