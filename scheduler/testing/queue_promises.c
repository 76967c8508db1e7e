/* What must be true of reservations and backfill. Only the bookings are read from the scheduler:
 * who ranks behind whom, and what fits beside them, is worked out here. */
#include "scheduler/gang/ledger.h"
#include "scheduler/reserve/bookings.h"
#include "scheduler/testing/world.h"

enum { GRACE_SECONDS = 10, MOST_TIMEOUTS = 8 };

/* Of all the pods that a tree has ever had, or of one pod that has no group. */
struct history {
    int lowest, highest;
    int64_t first_made, last_made, first_served_at;
};

static struct history history_of(const struct world *w, const struct world_group *group,
                                 const struct world_pod *lone)
{
    struct history h = {INT32_MAX, 0, INT64_MAX, 0, TIME_NEVER};

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        if (group ? root_of(pod->now.group) != root_of(group) : pod != lone)
            continue;
        h.lowest = MIN(h.lowest, pod->now.traits.priority);
        h.highest = MAX(h.highest, pod->now.traits.priority);
        h.first_made = MIN(h.first_made, pod->now.created_at);
        h.last_made = MAX(h.last_made, pod->now.created_at);
        h.first_served_at = MIN(h.first_served_at, pod->served_at ? pod->served_at : TIME_NEVER);
    }
    return h;
}

static struct world_group *group_of(struct world *w, const struct gang *gang)
{
    return &w->groups[index_in(gang->name)];
}

static void check_reservation(struct world *w, const struct gang *gang, int64_t last_change)
{
    const struct reservation_config *config = &w->config.reservations;
    struct history h = history_of(w, group_of(w, gang), NULL);

    world_expect(w, w->now / 1000 - h.first_made >= config->after_ms / 1000, "%s reserves too soon",
                 gang->key);
    world_expect(w, gang->census.need > 0 && gang->tree.lead == gang, "%s reserves without need",
                 gang->key);
    world_expect(w,
                 gang->reservation.bookings.len <= gang->census.ready + gang->census.need ||
                     gang->tree.composite || gang->census.terms.n_min_resources,
                 "%s reserves more than it has pods for", gang->key);
    world_expect(w,
                 !w->active || w->now <= MAX(last_change, gang->reservation.since) +
                                             (MOST_TIMEOUTS + 1) * config->timeout_ms,
                 "the reservation of %s is overdue", gang->key);
}

static void note_bookings(struct world *w, const struct gang *gang, struct reserved_room *room)
{
    struct reserved_room now = {group_of(w, gang), w->now, .set_back = gang->wait.setbacks > 0};

    VEC_EACH (booking, &gang->reservation.bookings) {
        int node = index_in(booking->node->name);

        now.gpu[node] += (int)booking->shape->size.accelerators;
        now.cpu[node] += (int)(booking->shape->size.cpu / 1000);
        world_expect(w, now.gpu[node] <= w->nodes[node].gpu && now.cpu[node] <= w->nodes[node].cpu,
                     "%s reserves more than n%d has", gang->key, node);
    }
    if (room->serial != gang->reservation.serial || room->set_back != now.set_back) {
        *room = now;
        VEC_EACH (booking, &gang->reservation.bookings)
            world_trace(w, "%s reserves room on %s", gang->name, booking->node->name);
    }
    room->serial = gang->reservation.serial;
    room->latest_start = MAX(room->latest_start, gang->reservation.start_at);
}

/* Beyond doubt: all the pods that it has ever had fit on the nodes that were always open. */
static bool fits_an_empty_cluster(const struct world *w, const struct world_group *group)
{
    bool closed[MOST_NODES] = {0};
    int gpu = 1, cpu = 1, missing = 0;

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        struct traits traits = pod->now.traits;

        if (traits.immune && pod->now.node != NOWHERE)
            closed[pod->now.node] = true;
        if (pod->now.group != group)
            continue;
        if (traits.apart || needs_company(traits) || traits.picky || traits.disk)
            return false;
        gpu = MAX(gpu, traits.gpu);
        cpu = MAX(cpu, traits.cpu);
        missing++;
    }
    for (size_t n = 0; n < w->n_nodes; n++)
        if (!closed[n] && !w->nodes[n].ever_gone && !w->nodes[n].ever_cordoned)
            missing -= MIN(w->nodes[n].gpu / gpu, w->nodes[n].cpu / cpu);
    return missing <= 0 && !group->composite && !group->parent && !group->in_one_rack &&
           !group->terms.n_roles && !group->terms.n_min_resources;
}

static const void *owner_of(const struct world_pod *pod)
{
    return pod->now.group ? (const void *)pod->now.group : pod;
}

static struct cleared_room *find_cleared(const struct world *w, const void *owner, int node)
{
    VEC_EACH (room, &w->cleared)
        if (room->owner == owner && room->node == node)
            return room;
    return NULL;
}

/* A hold's clock starts anew when its victims have left. */
static void note_cleared_room(struct world *w, const struct hold *hold)
{
    struct cleared_room now = {owner_of(&w->pods[index_in(hold->member->pod->name)]),
                               index_in(hold->node->name), hold->since};
    struct cleared_room *known = find_cleared(w, now.owner, now.node);

    if (known)
        *known = now;
    else
        VEC_PUSH(&w->cleared, now);
}

/* kube-scheduler allocates devices before it calls, and that cannot be taken back. */
static int64_t when_given_room(const struct world *w, const struct world_pod *pod)
{
    const struct member *m = cluster_find_pod(&w->scheduler->cluster, pod->now.name)->member;
    const struct cleared_room *cleared = find_cleared(w, owner_of(pod), pod->assumed);
    int64_t at = cleared ? cleared->since : m->hold ? pod->held.since : 0;

    return w->by_claims ? MIN(at, pod->assumed_at) : at;
}

/* The hold's own time starts again when its gang's minimum is met. */
static void note_holds(struct world *w)
{
    for (struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++) {
        const struct pod *known = cluster_find_pod(&w->scheduler->cluster, pod->now.name);
        const struct hold *hold = known && known->member ? known->member->hold : NULL;

        if (!known || !known->condemned)
            pod->condemned_at = 0;
        else if (!pod->condemned_at)
            pod->condemned_at = w->now;
        if (hold && (hold->node->booked_by & ~hold->gang->reservation.bit))
            pod->last_in_way_at = w->now;
        if (!hold)
            pod->held = (struct held_room){0};
        else if (!pod->held.since || pod->held.node != hold->node->id)
            pod->held = (struct held_room){hold->since, w->now, hold->node->id};
        /* A hold that was made for an allocation keeps its date if the Binding must be retried. */
        if (hold && w->by_claims && pod->assumed == index_in(hold->node->name))
            pod->held.since = MIN(pod->held.since, pod->assumed_at);
    }
}

void note_displacement(struct world *w, const struct world_pod *displaced)
{
    EACH_POD (pod, w) {
        if (!pod->held.since || owner_of(pod) != owner_of(displaced))
            continue;
        const struct pod *known = cluster_find_pod(&w->scheduler->cluster, pod->now.name);

        pod->held.moved_at = MAX(pod->held.moved_at, known->member->hold->since);
    }
}

/* While reserved room is held for a pod that declares its run time, its end is known, and keeps
 * moving. */
static int64_t last_news_of(const struct world_pod *pod)
{
    int64_t runtime = SECONDS(pod->now.traits.runtime);

    return MAX(MAX(pod->changed_at, pod->gone_at), runtime ? pod->last_in_way_at : 0) + runtime;
}

void check_reservations(struct world *w)
{
    const struct scheduler *s = w->scheduler;
    int64_t last_change = s->active_since;
    uint32_t count = 0;

    note_holds(w);
    LIST_EACH (gang, &s->holders, struct gang, holding)
        EACH_HOLD (hold, gang)
            if (hold->clearing && hold->member)
                note_cleared_room(w, hold);
    for (size_t i = 0; i < MOST_RESERVERS; i++)
        if (w->reserved[i].group && !(s->reservations.in_use & 1U << i))
            w->reserved[i] = (struct reserved_room){0};
    LIST_EACH (gang, &s->queue.gangs, struct gang, queued)
        if (gang->name && gang->reservation.ending == ENDING_NONE)
            world_expect(w, !fits_an_empty_cluster(w, group_of(w, gang)),
                         "%s is told that it could never fit", gang->key);
    for (size_t i = 0; s->reservations.in_use && i < w->n_pods; i++)
        last_change = MAX(last_change, last_news_of(&w->pods[i]));
    EACH_RESERVER (gang, s, s->reservations.in_use) {
        int slot = __builtin_ctz(gang->reservation.bit);

        world_expect(w, ++count <= w->config.reservations.most && slot < MOST_RESERVERS,
                     "there are too many reservations");
        note_bookings(w, gang, &w->reserved[slot]);
        if (w->due > w->now)
            check_reservation(w, gang, last_change);
    }
}

/* Beyond doubt, when it was given its room. */
static bool ranks_behind(const struct world *w, const struct world_pod *pod, int64_t given_at,
                         const struct reserved_room *room)
{
    struct history own = history_of(w, pod->now.group, pod);
    struct history senior = history_of(w, room->group, NULL);

    if (own.first_served_at <= given_at || root_of(pod->now.group) == root_of(room->group))
        return false;
    return own.highest < senior.lowest ||
           (own.highest == senior.lowest && own.first_made > senior.last_made && !room->set_back);
}

static bool fits_beside(const struct world *w, const struct world_pod *pod, int64_t given_at,
                        const struct reserved_room *room)
{
    int node = pod->assumed;
    /* A preemptor's search counts on the room of pods that are leaving. */
    bool counts_on_leavers = !pod->now.traits.never_preempts;
    int gpu = w->nodes[node].gpu - room->gpu[node], cpu = w->nodes[node].cpu - room->cpu[node];

    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++) {
        if (other->seen.node == node && other->seen.exists && other->seen.phase == POD_ACTIVE &&
            other->placed_at && other->placed_at < given_at &&
            !(counts_on_leavers && other->now.terminating)) {
            /* The watch of claims may show an end before that of pods does. */
            if (!w->by_claims || (other->now.exists && other->now.phase == POD_ACTIVE))
                gpu -= other->now.traits.gpu;
            cpu -= other->now.traits.cpu;
        }
    }
    return (!room->gpu[node] && !room->cpu[node]) ||
           (pod->now.traits.gpu <= MAX(gpu, 0) && pod->now.traits.cpu <= MAX(cpu, 0));
}

void check_reserved_room(const struct world *w, const struct action *binding,
                         const struct world_pod *pod)
{
    int64_t runtime = pod->now.traits.runtime, given_at = when_given_room(w, pod);

    world_expect(w,
                 !binding->backfill.until ||
                     (runtime && binding->backfill.until == w->now / 1000 + runtime),
                 "%s is backfilled on other terms than it declared", pod->now.name);
    for (const struct reserved_room *room = w->reserved; room < w->reserved + MOST_RESERVERS;
         room++) {
        if (!room->group || room->since >= given_at || !ranks_behind(w, pod, given_at, room) ||
            fits_beside(w, pod, given_at, room))
            continue;
        world_expect(w, binding->backfill.until, "%s takes the room of %s", pod->now.name,
                     room->group->name);
        world_expect(w, given_at / 1000 + runtime <= room->latest_start,
                     "%s is backfilled, and would delay %s", pod->now.name, room->group->name);
    }
}

bool goes_with_an_overrun(const struct world *w, const struct world_pod *pod)
{
    const struct world_group *fate = fate_of(pod->now.group);

    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
        if ((other == pod ||
             (fate && fate->mode >= DISRUPTION_ELASTIC && is_within(other->now.group, fate))) &&
            other->now.backfill.until && w->now / 1000 >= other->now.backfill.until + GRACE_SECONDS)
            return true;
    return false;
}
