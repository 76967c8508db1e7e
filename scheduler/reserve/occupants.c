#include "scheduler/reserve/occupants.h"

#include "scheduler/model/match.h"
#include "scheduler/model/survey.h"
#include "scheduler/reserve/backfill.h"
#include "scheduler/reserve/runtime.h"

struct listing {
    struct scheduler *s;
    const struct request *r;
    bool hopeful, by_accelerators, evicts, preempts;
    int64_t soon; /* Unix seconds */
    occupant_vec found;
};

static bool could_be_evicted(const struct listing *l, const struct pod *pod)
{
    const struct gang *gang = l->r->gang;
    const struct gang *fate =
        pod->member && pod->member->gang->name ? member_fate(pod->member) : NULL;
    int32_t priority = fate ? fate->census.protection : pod->priority;

    if (!l->evicts || (fate && !fate->census.declared))
        return false;
    return backfill_owes(l->s, pod, gang) ? priority <= gang->census.priority
                                          : l->preempts && priority < gang->census.priority;
}

/* 0 if it has declared none, or has broken its word. */
static int64_t declared_end(const struct scheduler *s, const struct pod *pod)
{
    int64_t runtime = runtime_of_pod(pod), end = runtime ? pod->began_at + runtime : 0;

    if (pod->loan)
        end = pod->loan->record.until;
    if (end <= s->unix_seconds)
        end += OVERRUN_GRACE_SECONDS;
    return end > s->unix_seconds ? end : 0;
}

static struct stay stay_of_pod(const struct listing *l, const struct pod *pod)
{
    struct stay stay = {pod->node, pod->shape, ENDING_KNOWN, declared_end(l->s, pod)};
    int64_t now = l->s->unix_seconds;
    const struct reservation *r = &l->r->gang->reservation;
    bool lingers = l->hopeful && (!stay.ends_at || stay.ends_at > l->soon);
    bool doubted = lingers && pod->began_at <= r->doubts_up_to;

    if (pod->terminating || pod->condemned) {
        stay.ends_at = pod->leave_by;
        stay.ending = pod->leave_by > now ? ENDING_KNOWN : ENDING_DOUBTFUL;
    } else if (could_be_evicted(l, pod) && !(doubted && r->doubts_victims)) {
        stay.ends_at = now;
    } else if (doubted || (lingers && pod->outlasted)) {
        stay.ending = ENDING_DOUBTFUL;
    } else if (!stay.ends_at) {
        stay.ending = pod->endless ? ENDING_DOUBTFUL : ENDING_UNKNOWN;
    }
    return stay;
}

static struct stay stay_of_hold(const struct scheduler *s, const struct hold *hold)
{
    int64_t runtime = hold->member ? runtime_of_pod(hold->member->pod) : 0;

    return (struct stay){hold->node, hold->shape, runtime ? ENDING_KNOWN : ENDING_UNKNOWN,
                         s->unix_seconds + runtime};
}

static void add(struct listing *l, struct stay stay, struct pod *pod)
{
    if (stay.ending == ENDING_KNOWN && l->hopeful &&
        stay.ends_at > l->s->unix_seconds + HORIZON_SECONDS)
        stay.ending = ENDING_UNKNOWN;
    if (stay.ending != ENDING_KNOWN)
        stay.ends_at = stay.ending == ENDING_UNKNOWN && l->hopeful ? l->soon : INT64_MAX;
    VEC_PUSH(&l->found,
             (struct occupant){stay, pod,
                               .bulky = !l->by_accelerators || stay.shape->size.accelerators > 0 ||
                                        (pod && pod->claim_links),
                               .on_booked_node = stay.node->booked_by & l->r->gang->reservation.bit,
                               .serial = l->found.len});
}

static bool is_of_use(const struct request *r, const struct node *node)
{
    VEC_EACH (demand, &r->demands)
        if (demand_allows(demand, node->id) && match_if_empty(node, demand->shape))
            return !node->unreachable;
    return false;
}

static void add_node(struct listing *l, struct node *node)
{
    bool useful = is_of_use(l->r, node);
    size_t first = l->found.len;
    uint32_t crowd = 0;

    if (!useful && !l->r->problem.rules)
        return;
    LIST_EACH (pod, &node->pods, struct pod, on_node) {
        enum bearing bearing = rules_bearing(&l->r->problem, pod, NULL);
        bool own =
            pod->member && member_is_running(pod->member) && member_lead(pod->member) == l->r->gang;

        if (!pod->immune && !own && (bearing == BEARS_AGAINST || (useful && !bearing)))
            add(l, stay_of_pod(l, pod), pod);
    }
    LIST_EACH (hold, &node->holds, struct hold, on_node)
        if (useful && hold->gang != l->r->gang)
            add(l, stay_of_hold(l->s, hold), NULL);
    for (size_t i = first; i < l->found.len; i++)
        crowd += l->found.items[i].bulky && l->found.items[i].stay.ending == ENDING_UNKNOWN;
    for (size_t i = first; i < l->found.len; i++)
        l->found.items[i].crowd = crowd;
}

/* A gang that must keep to one domain is best off in the one that has most room already. */
static void measure_domains(struct listing *l)
{
    const struct problem *problem = &l->r->problem;
    const struct domains *domains = problem->parts ? problem_trunk(problem)->required : NULL;

    if (!domains)
        return;
    uint32_t *room = xcalloc(domains->count + 1, sizeof *room);

    VEC_EACH (demand, &l->r->demands) {
        const struct survey *survey = survey_of(&l->s->cluster, demand->shape);

        for (size_t id = 0; id < MIN(survey->n_nodes, domains->n_nodes); id++)
            if (demand->shape->size.accelerators > 0 || !l->by_accelerators)
                room[MIN(domains->of_node[id], domains->count)] += survey->room[id];
    }
    VEC_EACH (occupant, &l->found)
        occupant->room_in_domain =
            room[MIN(domain_of(domains, occupant->stay.node), domains->count)];
    free(room);
}

/* With no end known, a node empties soonest if it has few pods, and meanwhile wastes least if it is
 * full. Booked nodes get no new pods, so they never fall behind in this order. */
static int soonest_first(const void *left, const void *right)
{
    const struct occupant *a = left, *b = right;
    int order = COMPARE(a->stay.ends_at, b->stay.ends_at);

    order = order ? order : COMPARE(a->stay.ending, b->stay.ending);
    order = order ? order : COMPARE(b->room_in_domain, a->room_in_domain);
    order = order ? order : COMPARE(a->crowd, b->crowd);
    order = order ? order : COMPARE(b->on_booked_node, a->on_booked_node);
    order = order ? order
                  : COMPARE(a->stay.node->unused.accelerators, b->stay.node->unused.accelerators);
    order = order ? order : COMPARE(a->stay.node->id, b->stay.node->id);
    order = order ? order : COMPARE(b->bulky, a->bulky);
    return order ? order : COMPARE(a->serial, b->serial);
}

occupant_vec occupants_list(struct scheduler *s, const struct request *r, const stay_vec *others,
                            bool hopeful)
{
    const struct preemption *p = &r->gang->preemption;
    struct listing l = {s,
                        r,
                        hopeful,
                        .evicts = s->eviction_mode == EVICTIONS_ON && !p->blocked && !p->remark,
                        .preempts = !gang_never_preempts(r->gang),
                        .soon = s->unix_seconds + s->config.reservations.timeout_ms / 1000};

    VEC_EACH (demand, &r->demands) {
        l.by_accelerators |= demand->shape->size.accelerators > 0;
        l.evicts &= !demand->shape->info.unmodelled;
    }
    VEC_EACH (node, &s->cluster.nodes)
        if (*node)
            add_node(&l, *node);
    VEC_EACH (stay, others)
        add(&l, *stay, NULL);
    measure_domains(&l);
    VEC_SORT(&l.found, soonest_first);
    return l.found;
}
