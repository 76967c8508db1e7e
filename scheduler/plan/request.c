#include "scheduler/plan/request.h"

#include "scheduler/reserve/runtime.h"

static size_t find_demand(struct request *r, const struct seat *seat, size_t first,
                          struct stance *scratch)
{
    const struct member *m = seat->member;
    struct demand wanted = {seat->shape, m && m->refused_until ? &m->refused : NULL,
                            .stances = scratch};
    size_t d = r->demands.len;

    wanted.refused = r->barred ? r->barred : wanted.refused;
    wanted.n_stances = rules_take_stances(&r->rules, seat->shape, seat_pod(seat), scratch);
    /* From the end, because members of one shape tend to come together. */
    while (d > first && !demands_are_alike(&r->demands.items[d - 1], &wanted))
        d--;
    if (d > first)
        return d - 1;
    if (wanted.n_stances)
        wanted.stances = memcpy(arena_array(&r->rules.storage, wanted.n_stances, sizeof *scratch),
                                scratch, wanted.n_stances * sizeof *scratch);
    VEC_PUSH(&r->demands, wanted);
    return r->demands.len - 1;
}

/* When not all fit, those that stayed away last time are the ones left out. */
static int placement_order(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    bool a_absent = a->member && a->member->absent, b_absent = b->member && b->member->absent;

    if (a->demand != b->demand)
        return COMPARE(a->demand, b->demand);
    return a_absent != b_absent ? COMPARE(a_absent, b_absent) : COMPARE(a->order, b->order);
}

static void find_runs_of_parts(struct request *r)
{
    size_t seat = 0;

    for (size_t p = 0; p < r->parts.len; p++) {
        while (seat < r->seats.len && r->seats.items[seat].part < p)
            seat++;
        r->parts.items[p].first_demand =
            seat < r->seats.len ? r->seats.items[seat].demand : r->demands.len;
    }
    VEC_EACH (part, &r->parts)
        part->end_demand =
            part->end < r->parts.len ? r->parts.items[part->end].first_demand : r->demands.len;
}

void request_find_demands(struct request *r)
{
    struct stance *scratch = r->rules.all.len ? xcalloc(r->rules.all.len, sizeof *scratch) : NULL;
    size_t first_of_part = 0;
    bool sorted = true;

    r->demands.len = 0;
    VEC_EACH (seat, &r->seats) {
        if (seat > r->seats.items && seat->part != seat[-1].part)
            first_of_part = r->demands.len;
        seat->demand = find_demand(r, seat, first_of_part, scratch);
        r->demands.items[seat->demand].count++;
        sorted &= seat == r->seats.items || placement_order(seat - 1, seat) < 0;
    }
    if (!sorted)
        VEC_SORT(&r->seats, placement_order);
    find_runs_of_parts(r);
    r->problem.demands = r->demands.items;
    r->problem.n_demands = r->demands.len;
    free(scratch);
}

void request_close(struct scheduler *s, struct request *r, uint32_t need)
{
    request_finish_parts(r, need);
    r->problem = (struct problem){&s->cluster, .need = need, .home = &r->home,
                                  .parts = r->seats.len ? r->parts.items : NULL,
                                  .only_need = r->gang->tree.composite || r->slices.count};
    request_find_demands(r);
}

/* Holds that were made earlier were counted as if their members had been accepted. */
static uint32_t first_free_turn(const struct gang *lead)
{
    uint32_t turn = 0;

    EACH_HOLD (hold, lead)
        if (hold->kin && !hold->lifted)
            turn = MAX(turn, hold->turn + 1);
    return turn;
}

void request_hold(struct scheduler *s, const struct request *r, const struct placement *placement,
                  uint32_t most, uint64_t clearing)
{
    uint32_t first_turn = first_free_turn(r->gang->tree.lead);
    uint64_t first_kin = s->serial + 1;

    s->serial += r->demands.len;
    most = problem_is_tree(&r->problem) ? UINT32_MAX : most;
    /* What the gang held before may be in other domains, or against the rules now. */
    if (r->problem.parts || r->problem.rules)
        EACH_HOLD (hold, r->gang->tree.lead)
            if (hold->lifted)
                hold_release(s, hold, NULL);
    for (size_t i = 0; i < r->seats.len && most > 0; i++) {
        const struct seat *seat = &r->seats.items[i];

        if (!placement->nodes[i])
            continue;
        if (seat->member && seat->member->hold)
            hold_release(s, seat->member->hold, NULL);
        struct hold *hold = hold_take(s, seat->group, seat->shape, placement->nodes[i]);

        hold->clearing = clearing;
        if (seat->member && (hold->node->booked_by & r->borrows))
            hold->borrowed = (uint32_t)runtime_of_pod(seat->member->pod);
        hold->headroom = seat->shape->info.stands_in;
        hold->kin = r->demands.items[seat->demand].n_stances ? first_kin + seat->demand : 0;
        hold->turn = placement->turns ? placement->turns[i] : 0;
        hold->turn += hold->turn || shape_needs_company(seat->shape) ? first_turn : 0;
        hold_assign(s, hold, seat->member);
        most--;
    }
}

void request_release(struct request *r)
{
    VEC_EACH (part, &r->parts)
        bitmap_release(&part->residents);
    if (r->slices.shape)
        shape_drop(&r->problem.cluster->shapes, r->slices.shape);
    VEC_RELEASE(&r->parts);
    VEC_RELEASE(&r->groups);
    VEC_RELEASE(&r->demands);
    VEC_RELEASE(&r->seats);
    bitmap_release(&r->home);
    rules_release(&r->rules);
}
