/* Occupants are taken off their nodes in the order of their going, and a search by halves finds the
 * fewest that must go. */
#include "scheduler/reserve/soonest.h"

#include "scheduler/devices/claims.h"
#include "scheduler/gang/strands.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/attempt.h"
#include "scheduler/plan/capacity.h"
#include "scheduler/plan/lift.h"

struct future {
    struct scheduler *s;
    struct request request;
    occupant_vec occupants;
    size_t gone;
    struct placement placement; /* the last that worked */
    uint64_t work;
};

static void charge(struct future *f, const struct occupant *occupant, int sign)
{
    if (!occupant->pod) {
        node_charge(occupant->stay.node, &f->s->cluster.strings, occupant->stay.shape, sign);
        return;
    }
    cluster_try_pod(&f->s->cluster, occupant->pod, sign);
    rules_count_pod(f->request.problem.rules, occupant->pod, sign);
}

static void set_gone(struct future *f, size_t gone)
{
    while (f->gone < gone)
        charge(f, &f->occupants.items[f->gone++], -1);
    while (f->gone > gone)
        charge(f, &f->occupants.items[--f->gone], 1);
    VEC_EACH (demand, &f->request.demands)
        survey_forget(demand->shape);
}

static bool fits_without(struct future *f, size_t gone)
{
    const struct problem *problem = &f->request.problem;

    set_gone(f, gone);
    if (place_upper_bound(problem) < problem->need)
        return false;
    struct placement placement = place(problem);
    bool fits = placement.placed >= problem->need;

    f->work += placement.work;
    placement_release(fits ? &f->placement : &placement);
    if (fits)
        f->placement = placement;
    return fits;
}

/* SIZE_MAX if not even all would do. */
static size_t fewest_to_go(struct future *f)
{
    size_t low = 0, high = 0, all = f->occupants.len;

    while (!fits_without(f, high)) {
        if (high == all)
            return SIZE_MAX;
        low = high + 1;
        high = MIN(4 * low, all);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (fits_without(f, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}

static void describe_room(const struct future *f, size_t gone, struct soonest *found)
{
    const struct request *r = &f->request;
    size_t most = problem_is_tree(&r->problem) ? SIZE_MAX : r->problem.need;
    struct bitmap nodes = {0};

    for (size_t i = 0; i < r->seats.len && found->bookings.len < most; i++) {
        struct node *node = f->placement.nodes[i];

        if (!node)
            continue;
        VEC_PUSH(&found->bookings, (struct booking){node, shape_share(r->seats.items[i].shape)});
        bitmap_put(&nodes, node->id, true);
    }
    for (size_t i = 0; i < gone; i++) {
        const struct occupant *occupant = &f->occupants.items[i];

        if (!bitmap_has(&nodes, occupant->stay.node->id))
            continue;
        found->in_way++;
        if (!found->holds_until && occupant->stay.ending == ENDING_KNOWN &&
            occupant->stay.ends_at > f->s->unix_seconds)
            found->holds_until = occupant->stay.ends_at;
        if (occupant->bulky)
            found->ending = MAX(found->ending, occupant->stay.ending);
    }
    bitmap_release(&nodes);
}

static void charge_stays(struct scheduler *s, const stay_vec *stays, int sign)
{
    VEC_EACH (stay, stays)
        cluster_try_charge(&s->cluster, stay->node, stay->shape, sign);
}

static bool is_passing(const struct scheduler *s, struct device_claim *claim,
                       const struct gang *gang)
{
    EACH_LINK_TO (link, claim) {
        const struct member *m = link->pod->member;

        if (m && m->owned && member_lead(m) != gang)
            return true;
    }
    return device_claim_is_leaving(claim) || strands_will_release(s, claim);
}

/* A claim is allocated before its pod is on a node, and stays so for a moment after the pod has
 * ended. No occupant stands for it then, and it must not be taken for one that stays for ever. */
static void charge_passing_claims(struct scheduler *s, const struct gang *gang, int sign)
{
    LIST_EACH (claim, &s->cluster.inventory.idle_claims, struct device_claim, idle.in_all)
        if (is_passing(s, claim, gang))
            claim->lifts -= (uint32_t)sign;
}

/* As fewest_to_go. It lists the occupants, and leaves the cluster as it was. */
static size_t look_ahead(struct future *f, const stay_vec *others, bool hopeful)
{
    struct scheduler *s = f->s;
    const struct gang *gang = f->request.gang;

    charge_stays(s, others, 1);
    charge_nominees(s, gang, 1);
    f->occupants = occupants_list(s, &f->request, others, hopeful);
    charge_passing_claims(s, gang, -1);
    size_t gone = fewest_to_go(f);

    charge_passing_claims(s, gang, 1);
    set_gone(f, 0);
    charge_nominees(s, gang, -1);
    charge_stays(s, others, -1);
    return gone;
}

static bool may_lack_overdue_devices(const struct scheduler *s, const struct request *r)
{
    VEC_EACH (demand, &r->demands)
        if (demand->shape->info.n_device_demands || demand->shape->info.n_device_reach)
            return strands_are_overdue(s);
    return false;
}

struct soonest soonest_find(struct scheduler *s, struct gang *gang, const stay_vec *others,
                            bool hopeful)
{
    struct future f = {s, .request = {.gang = gang}};
    struct request *r = &f.request;
    uint64_t visits = s->cluster.survey_visits;
    uint32_t need = request_fill(s, r, attempt_includes);
    struct soonest found = {r->seats.len ? ENDING_NONE : ENDING_MOOT, .exact = true};

    request_close(s, r, MAX(need, 1));
    r->problem.only_need = r->problem.rough = true;
    request_prepare(s, r);
    bool has_capacity = r->seats.len && !capacity_is_short(s, r, BESIDE_NOTHING, &f.work);
    size_t gone = has_capacity ? look_ahead(&f, others, hopeful) : SIZE_MAX;

    if (gone != SIZE_MAX) {
        found.ending = gone ? f.occupants.items[gone - 1].stay.ending : ENDING_KNOWN;
        found.at = gone ? f.occupants.items[gone - 1].stay.ends_at : s->unix_seconds;
    }
    if (found.ending <= ENDING_UNKNOWN)
        describe_room(&f, gone, &found);
    VEC_EACH (demand, &r->demands) {
        found.exact &= !demand->shape->info.unmodelled && !r->rules.inexact;
        if (gone == SIZE_MAX && demand->shape->info.unusable)
            found.ending = ENDING_MOOT;
    }
    if (gone == SIZE_MAX && has_capacity && may_lack_overdue_devices(s, r))
        found.ending = ENDING_MOOT;
    found.work = f.work + r->rules.work + 2 * f.occupants.len + s->cluster.survey_visits - visits;
    placement_release(&f.placement);
    VEC_RELEASE(&f.occupants);
    request_release(r);
    return found;
}
