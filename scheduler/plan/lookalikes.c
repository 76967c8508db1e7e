#include "scheduler/plan/lookalikes.h"

#include "scheduler/gang/tree.h"
#include "scheduler/model/neighbours.h"
#include "scheduler/reserve/runtime.h"

static bool asks_only_for_room(const struct shape *shape)
{
    return shape == shape->plain && !shape_needs_company(shape) && !shape->info.n_anti_affinity &&
           !shape->info.unmodelled;
}

static bool has_no_past(const struct gang *gang)
{
    const struct preemption *p = &gang->preemption;
    const struct reservation *r = &gang->reservation;

    return gang->plan.state == PLAN_NONE && list_is_empty(&gang->holds) && !gang->commit.id &&
           !gang->wait.setbacks && !gang->wait.rest_until && !gang_claims(gang) && !p->remark &&
           !p->blocked && !p->next_round_at && p->victims.len == 0 && !r->bit && !r->lapses &&
           r->ending < ENDING_DOUBTFUL;
}

/* All its pods wait, are needed and rank alike, and there is no gate to lift. */
static bool is_plain(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return c->obstacle == OBSTACLE_NONE && c->asleep > 0 && c->expected == c->live &&
           c->behind_gate == 0 && c->protection == c->priority &&
           (gang->name ? c->need == c->live : c->live == 1) && !gang->tree.composite &&
           !gang->tree.parent && !tree_has_topology(gang) && !c->terms.n_roles &&
           !c->terms.n_min_resources;
}

struct likeness likeness_of(const struct scheduler *s, const struct gang *gang)
{
    const struct census *c = &gang->census;

    if (s->rehearsing || !is_plain(gang) || !has_no_past(gang) ||
        !asks_only_for_room(c->eldest->pod->shape))
        return (struct likeness){0};
    const struct shape *shape = c->eldest->pod->shape;
    int64_t runtime = runtime_of_gang(gang);

    EACH_MEMBER (m, gang)
        if (pod_is_pending(m->pod) &&
            (m->pod->shape != shape || !m->confirmed || m->absent || m->refused_until ||
             m->pod->immune || m->claimant || m->pod->claim_links ||
             list_is_linked(&m->as_nominee) || (c->need == 0 && !member_is_asleep(m))))
            return (struct likeness){0};
    return (struct likeness){{shape->serial, c->priority, c->need, gang_never_preempts(gang)},
                             runtime ? runtime : INT64_MAX};
}

bool likeness_equal(const struct likeness *a, const struct likeness *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static bool is_repelled_by(const struct scheduler *s, const struct gang *gang,
                           const struct shape *shape)
{
    for (size_t i = 0; i < shape->info.n_anti_affinity; i++)
        EACH_MEMBER (m, gang)
            if (term_selects(&s->cluster, &shape->info.anti_affinity[i], m->pod))
                return true;
    return false;
}

bool lookalikes_may_lead(const struct scheduler *s, const struct gang *gang)
{
    LIST_EACH (shape, &s->cluster.shapes.repelling, struct shape, as_repelling)
        if (shape->n_charged > 0 && is_repelled_by(s, gang, shape))
            return false;
    return true;
}

static struct str ask_of(const void *gang)
{
    const struct likeness *likeness = &((const struct gang *)gang)->wait.likeness;

    return (struct str){(const char *)&likeness->ask, sizeof likeness->ask};
}

struct map lookalikes_begin(const struct scheduler *s)
{
    return map_make(ask_of, s->config.seed);
}

void lookalikes_note_misfit(struct map *misfits, struct gang *gang)
{
    if (!gang->wait.likeness.runtime)
        return;
    struct gang *earlier = map_get(misfits, ask_of(gang));

    if (earlier)
        map_remove(misfits, earlier);
    map_add(misfits, gang);
}

bool lookalikes_follow(const struct scheduler *s, struct map *misfits, struct gang *gang)
{
    int64_t runtime = gang->wait.likeness.runtime;
    struct gang *leader = runtime ? map_get(misfits, ask_of(gang)) : NULL;

    /* Shorter work may backfill where longer work may not. */
    while (leader && leader->wait.likeness.runtime > runtime)
        leader = leader->wait.leader;
    if (!leader || (!leader->wait.leader && !lookalikes_may_lead(s, leader)))
        return false;
    list_remove(&gang->contending);
    list_append(&leader->followers, &gang->contending);
    gang->wait.leader = leader;
    lookalikes_note_misfit(misfits, gang);
    return true;
}
