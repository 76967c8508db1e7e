#include "scheduler/evict/candidates.h"

#include "scheduler/devices/claims.h"
#include "scheduler/gang/quota.h"
#include "scheduler/model/match.h"
#include "scheduler/reserve/backfill.h"

/* Beyond any real pod, and small enough that sums over a cluster cannot overflow. */
#define MOST_OF_ANYTHING (INT64_C(1) << 44)

struct listing {
    struct scheduler *s;
    const struct problem *problem;
    struct roster *roster;
    struct bitmap useful;        /* nodes on which room would help */
    struct bitmap tight;         /* those of them where more than accelerators may be short */
    int32_t priority;            /* the preemptor's */
    const struct gang *creditor; /* the preemptor, if backfilled pods owe it their room */
    bool only_debtors;           /* it preempts no others */
    bool shortlisted_only;
    uint64_t serial;
};

struct damage damage_of(const struct scheduler *s, const struct pod *pod)
{
    struct size size = pod->shape->size;

    return (struct damage){
        {size.accelerators + pod_claimed_accelerators(pod), MIN(size.cpu, MOST_OF_ANYTHING),
         MIN(size.memory, MOST_OF_ANYTHING)},
        pod->work_since > 0 ? MAX(s->unix_seconds - pod->work_since, 0) : 0,
    };
}

static void begin_unit(struct listing *l, int32_t priority, uint32_t crew)
{
    struct roster *roster = l->roster;

    VEC_PUSH(&roster->units, (struct unit){.first_pod = (uint32_t)roster->pods.len,
                                           .first_cover = (uint32_t)roster->covers.len,
                                           .crew = crew,
                                           .priority = priority});
}

static void add_pod(struct listing *l, struct pod *pod, bool does_work)
{
    struct unit *unit = &l->roster->units.items[l->roster->units.len - 1];

    VEC_PUSH(&l->roster->pods, pod);
    unit->n_pods++;
    if (does_work)
        damage_add(&unit->damage, damage_of(l->s, pod), 1);
    EACH_BUDGET_OF (budget, &l->s->budgets, pod) {
        VEC_PUSH(&l->roster->covers, (uint32_t)budget);
        unit->n_covers++;
    }
}

static bool is_debtor(const struct listing *l, const struct pod *pod)
{
    return l->creditor && backfill_owes(l->s, pod, l->creditor);
}

static bool yields(const struct listing *l, int32_t priority, bool debtor)
{
    return debtor ? priority <= l->priority : priority < l->priority && !l->only_debtors;
}

/* The preemptor may have affinity to it. */
static bool must_stay(const struct listing *l, const struct pod *pod)
{
    return pod->immune || rules_bearing(l->problem, pod, NULL) == BEARS_AS_ANCHOR;
}

static bool frees_room(const struct listing *l, const struct pod *pod)
{
    return bitmap_has(pod->shape->size.accelerators ? &l->useful : &l->tight, pod->node->id);
}

static bool is_of_use(const struct listing *l, const struct pod *pod)
{
    return (pod->shortlisted || !l->shortlisted_only) &&
           (frees_room(l, pod) || rules_bearing(l->problem, pod, NULL)) && !must_stay(l, pod);
}

static uint32_t crew_above(struct listing *l, const struct gang *gang);

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static uint32_t add_crew(struct listing *l, const struct gang *gang, uint32_t surplus)
{
    struct crew crew = {surplus, .parent = crew_above(l, gang) + 1};

    EACH_MEMBER (m, gang)
        if (member_is_running(m))
            damage_add(&crew.damage, damage_of(l->s, m->pod), 1);
    VEC_PUSH(&l->roster->crews, crew);
    return (uint32_t)l->roster->crews.len - 1;
}

/* A composite's work is lost too when it loses a child that it needs. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static uint32_t crew_above(struct listing *l, const struct gang *gang)
{
    struct gang *parent = gang->tree.parent;

    if (!parent || gang->census.share.need > 0 || parent->census.share.need > 0)
        return NO_CREW;
    if (parent->listed_serial != l->serial) {
        parent->listed_serial = l->serial;
        parent->listed_crew = add_crew(
            l, parent, parent->census.whole_children - MAX(parent->census.min_children, 1));
    }
    return parent->listed_crew;
}

static bool may_go_whole(const struct listing *l, const struct gang *gang)
{
    bool debtor = false;

    EACH_MEMBER (m, gang) {
        if (member_is_running(m) && must_stay(l, m->pod))
            return false;
        debtor |= member_is_running(m) && is_debtor(l, m->pod);
    }
    return yields(l, gang->census.protection, debtor);
}

static void add_whole_gang(struct listing *l, struct gang *gang)
{
    if (!may_go_whole(l, gang))
        return;
    begin_unit(l, gang->census.protection, crew_above(l, gang));
    EACH_MEMBER (m, gang)
        if (member_is_running(m))
            add_pod(l, m->pod, !gang->loss.proven);
}

static bool is_essential(const struct quota *quota, const struct member *m)
{
    size_t role = quota_role(quota, m);

    return role < quota->n_roles && quota->open[role] >= 0;
}

/* How many of the gang's members may go singly, and take no work with them but their own. */
static uint32_t surplus_of(const struct gang *gang)
{
    const struct census *c = &gang->census;

    if (c->need > 0 || gang->tree.composite || c->disruption_mode == DISRUPTION_ALL)
        return 0;
    struct quota quota = quota_of(gang, 0);
    uint32_t surplus = c->min > 0 ? c->running + c->succeeded - c->min
                                  : c->running - (gang->tree.parent && c->running > 0);

    /* One count stands for all roles, so it is that of the role with the fewest to spare. */
    for (size_t role = 0; role < quota.n_roles; role++)
        if (quota.open[role] < 0 && quota.roles[role].min_count > 0)
            surplus = MIN(surplus, (uint32_t)-quota.open[role]);
    return surplus;
}

static void add_members_singly(struct listing *l, struct gang *gang)
{
    const struct census *c = &gang->census;
    struct quota quota = quota_of(gang, 0);
    bool is_crew = c->need == 0 && (c->min > 0 || gang->tree.parent);
    bool elastic = is_crew && c->disruption_mode == DISRUPTION_ELASTIC;
    bool together = elastic && may_go_whole(l, gang);
    uint32_t surplus = surplus_of(gang);
    uint32_t crew = is_crew ? add_crew(l, gang, surplus) : NO_CREW;

    if (together)
        l->roster->crews.items[crew].together = true;
    EACH_MEMBER (m, gang) {
        int32_t priority = c->has_class_priority || together ? c->protection : m->pod->priority;
        bool essential = is_crew && is_essential(&quota, m);

        if (!member_is_running(m) ||
            !(together || (yields(l, priority, is_debtor(l, m->pod)) && is_of_use(l, m->pod))))
            continue;
        /* If the rest cannot go, no choice may reach below the minimum. */
        if (elastic && !together && (essential || surplus == 0))
            continue;
        surplus -= surplus > 0;
        begin_unit(l, priority, crew);
        add_pod(l, m->pod, c->need == 0);
        l->roster->units.items[l->roster->units.len - 1].essential = essential;
    }
}

static void consider(struct listing *l, struct pod *pod)
{
    struct gang *gang = pod->member && pod->member->gang->name ? member_fate(pod->member) : NULL;

    if (!pod_is_running(pod) || (pod->member && pod->member->doomed) || !is_of_use(l, pod))
        return;
    if (!gang) {
        if (yields(l, pod->priority, is_debtor(l, pod))) {
            begin_unit(l, pod->priority, NO_CREW);
            add_pod(l, pod, true);
        }
        return;
    }
    if (gang->listed_serial == l->serial)
        return;
    gang->listed_serial = l->serial;
    if (!gang_may_lose_members(l->s, gang))
        return;
    if (gang->census.disruption_mode != DISRUPTION_SINGLE && surplus_of(gang) == 0)
        add_whole_gang(l, gang);
    else
        add_members_singly(l, gang);
}

/* At most the accelerators that evictions could leave free. */
static int64_t most_accelerators(const struct listing *l, const struct node *node, uint64_t *work)
{
    bool trusts = l->s->config.trust_group_priority;
    int64_t accelerators = node->unused.accelerators;

    if (l->shortlisted_only && node->n_departing == 0)
        return MAX(accelerators, 0);
    LIST_EACH (pod, &node->pods, struct pod, on_node) {
        if (pod->shape->size.accelerators == 0)
            break;
        /* A trusted class may put a member below its own priority. */
        bool classed = trusts && pod->member && pod->member->gang->census.has_class_priority;

        if (pod->priority < l->priority || pod->leave_by || classed || l->creditor)
            accelerators += pod->shape->size.accelerators;
        ++*work;
    }
    return MAX(accelerators, 0);
}

static uint64_t most_room(const struct node *node, const struct demand *demand,
                          int64_t accelerators)
{
    int64_t each = demand->shape->size.accelerators;
    bool counts = each > 0 && !node->bay && demand->shape->info.n_device_demands == 0;
    uint64_t room = counts ? MIN((uint64_t)(accelerators / each), demand->count) : demand->count;

    return room && demand_allows(demand, node->id) && match_if_empty(node, demand->shape) ? room
                                                                                          : 0;
}

/* Whether up to that many of the request's pods could lack nothing on the node but accelerators.
 * Then its other pods, which are most of a cluster's, need not be weighed. */
static bool lacks_only_accelerators(const struct node *node, const struct request *r, uint64_t pods,
                                    int64_t accelerators)
{
    bool all_want_some = true;

    VEC_EACH (demand, &r->demands)
        all_want_some &= demand->shape->size.accelerators > 0;
    pods = all_want_some ? MIN(pods, (uint64_t)accelerators) : pods;
    VEC_EACH (demand, &r->demands) {
        const struct shape_info *info = &demand->shape->info;

        if (node->bay || info->n_device_demands || info->n_ports)
            return false;
        for (size_t i = 0; i < info->n_requests; i++)
            if (node_room_for(node, demand->shape, i, false) < pods &&
                !resource_is_accelerator(info->requests[i].resource))
                return false;
    }
    return true;
}

/* Bounds the room that evictions could make. That is far cheaper than a roster, and turns most
 * hopeless preemptors away. */
static bool find_useful_nodes(struct listing *l, const struct request *r, uint64_t *work)
{
    uint64_t pods = 0, *totals = xcalloc(r->demands.len, sizeof *totals);

    VEC_EACH (node, &l->s->cluster.nodes) {
        int64_t accelerators = *node ? most_accelerators(l, *node, work) : 0;
        uint64_t here = 0;

        for (size_t d = 0; *node && d < r->demands.len; d++) {
            uint64_t room = most_room(*node, &r->demands.items[d], accelerators);

            totals[d] += room;
            here += room;
        }
        *work += r->demands.len;
        /* On a booked node, victims would make room for the reservation first. */
        if (here == 0 || ((*node)->booked_by & r->respects))
            continue;
        bitmap_put(&l->useful, (*node)->id, true);
        bitmap_put(&l->tight, (*node)->id, !lacks_only_accelerators(*node, r, here, accelerators));
    }
    /* The search will charge these, whatever they ask for. */
    LIST_EACH (m, &l->s->nominees, struct member, as_nominee) {
        const struct node *node = cluster_find_node(&l->s->cluster, str_of(m->nomination));

        if (node)
            bitmap_put(&l->tight, node->id, bitmap_has(&l->useful, node->id));
    }
    for (size_t d = 0; d < r->demands.len; d++)
        pods += MIN(totals[d], r->demands.items[d].count);
    free(totals);
    return pods >= r->problem.need;
}

bool candidates_are_barred(const struct request *r, struct buf *why)
{
    /* Slices are a tenant's word, pass no quota, and may land where its pods cannot. */
    bool barred = r->rules.inexact || r->slices.count > 1;

    if (why && r->rules.inexact)
        buf_printf(why, "it cannot preempt, because Muster %s", r->rules.inexact);
    else if (why && barred)
        buf_puts(why, "it cannot preempt, because its minResources is for pods that do not exist");
    return barred;
}

uint64_t candidates_list(struct scheduler *s, const struct request *r, bool shortlisted_only,
                         struct roster *roster)
{
    struct listing l = {s,
                        &r->problem,
                        roster,
                        .priority = r->gang->census.priority,
                        .creditor = backfill_is_owed(s, r->gang) ? r->gang : NULL,
                        .only_debtors = r->gang->census.need > 0 && gang_never_preempts(r->gang),
                        .shortlisted_only = shortlisted_only,
                        .serial = ++s->serial};
    uint64_t work = 0;

    budgets_sort(&s->budgets);
    VEC_EACH (budget, &s->budgets.sorted)
        VEC_PUSH(&roster->allowances, budget_allowance(*budget, s->now));
    bool hopeful = !candidates_are_barred(r, NULL) && find_useful_nodes(&l, r, &work);

    VEC_EACH (node, &s->cluster.nodes) {
        if (!hopeful || !*node || !(r->problem.rules || bitmap_has(&l.useful, (*node)->id)))
            continue;
        if (shortlisted_only && (*node)->n_departing == 0)
            continue;
        LIST_EACH (pod, &(*node)->pods, struct pod, on_node) {
            if (!r->problem.rules && !frees_room(&l, pod))
                break;
            consider(&l, pod);
            work++;
        }
    }
    bitmap_release(&l.useful);
    bitmap_release(&l.tight);
    return work;
}
