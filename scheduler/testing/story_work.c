/* What users submit. */
#include "scheduler/testing/story.h"

/* Honest, silent or lying. Half of the worlds that have reservations are rich in backfill. */
static struct traits with_runtime(struct world *w, struct traits traits)
{
    bool rich = w->seed % 4 == 1;

    if (!w->config.reservations.most)
        return traits;
    if (rich && chance(w, 80))
        traits.priority = 0;
    traits.runtime = !chance(w, rich ? 95 : 50) ? 0
                     : chance(w, 50)            ? pick(w, 1, 20)
                                                : pick(w, 60, 400);
    if (chance(w, 60))
        traits.lasts = pick(w, 1, traits.runtime ? traits.runtime : 200);
    else if (chance(w, 30))
        traits.lasts = traits.runtime + pick(w, 1, 100);
    traits.endless = !traits.lasts && chance(w, 10);
    return traits;
}

struct traits random_traits(struct world *w)
{
    struct traits traits = {.gpu = 1 << pick(w, 0, 3),
                            .cpu = pick(w, 0, 4),
                            .priority = 10 * pick(w, 0, 2),
                            .grace_ms = SECONDS(pick(w, 0, 5)),
                            .picky = chance(w, 15),
                            .never_preempts = chance(w, 25),
                            .recreated = chance(w, 60),
                            .guarded = chance(w, 20)};

    if (w->with.rising_priorities)
        traits.priority += 4 * (int)w->n_groups;
    traits.guarded |= w->with.changing_budget && chance(w, 50);
    traits.gated = w->with.gates && chance(w, 60);
    if (w->with.gates && chance(w, 15))
        traits.withheld_ms = pick(w, 1, chance(w, 50) ? 100 : SECONDS(60));
    if (w->with.disks && chance(w, 40))
        traits.disk = (enum disk)pick(w, DISK_IN_RACK, DISK_LOCAL);
    traits.opaque = w->with.opaque_pods && chance(w, traits.picky ? 70 : 10);
    return with_runtime(w, traits);
}

static enum disruption_mode random_mode(struct world *w)
{
    return (enum disruption_mode)pick(w, DISRUPTION_SINGLE, DISRUPTION_ALL);
}

static struct terms_info random_terms(struct world *w)
{
    static const struct role_minimum head = {"head", .min_count = 1};
    static const struct amount declared = {"nvidia.com/gpu", 10};

    return (struct terms_info){&head, chance(w, 15), &declared, chance(w, 10) && !w->by_claims,
                               .caveat = chance(w, 5) ? "the queue is ignored" : NULL};
}

/* A tree comes from a template as a whole, or not at all. */
static struct world_group *submit_group(struct world *w, struct world_group like)
{
    if (like.by_annotation)
        return add_group_like(w, like);
    like.from_template =
        like.parent ? like.parent->from_template : w->with.templates && chance(w, 50);
    like.wants_claim = w->with.group_claims && !like.composite && chance(w, 30);
    like.unreadable = w->with.bad_objects && !like.composite && !like.parent && chance(w, 15);
    like.priority_class = w->with.classes && chance(w, 30) ? "high" : NULL;
    w->coverage.sights[SAW_BAD_OBJECT] += like.unreadable;
    return add_group_like(w, like);
}

void submit_gang(struct world *w, struct world_group *parent, struct traits traits)
{
    int size = pick(w, 1, parent ? 3 : 5), rule = pick(w, 0, 15);
    bool by_annotation = !parent && chance(w, 30);
    struct world_group *group = submit_group(
        w, (struct world_group){.min = chance(w, 70) ? size : pick(w, by_annotation, size),
                                .mode = random_mode(w),
                                .by_annotation = by_annotation,
                                .shows_prospects = w->config.reservations.most > 0,
                                .in_one_rack = chance(w, 15),
                                .prefers_racks = chance(w, 10),
                                .terms = random_terms(w),
                                .parent = parent});

    for (int i = 0; i < size; i++) {
        struct traits own = chance(w, 10) ? random_traits(w) : traits;

        own.unbindable = chance(w, 3);
        own.role = i == size - 1 ? "head" : "worker";
        own.apart = rule == 0;
        own.spreads = rule == 1;
        own.leads = rule == 2 || (rule == 3 && i == size - 1);
        own.follows = rule == 2 || (rule == 3 && !own.leads);
        add_pod(w, group, own, NOWHERE);
        world_run(w, pick(w, 0, 1) * (chance(w, 5) ? SECONDS(3) : 4));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most two deep */
void submit_tree(struct world *w, struct world_group *parent, struct traits traits)
{
    int children = pick(w, 1, 3 - (parent != NULL));
    struct world_group *group =
        submit_group(w, (struct world_group){.min = chance(w, 65) ? children : pick(w, 0, children),
                                             .mode = random_mode(w),
                                             .composite = true,
                                             .shows_prospects = w->config.reservations.most > 0,
                                             .in_one_rack = chance(w, 15),
                                             .prefers_racks = chance(w, 10),
                                             .parent = parent});

    while (children-- > 0) {
        traits.gpu = 1 << pick(w, 0, 2);
        if (!parent && chance(w, 20))
            submit_tree(w, group, traits);
        else
            submit_gang(w, group, traits);
    }
}

void finish_group(struct world *w, const struct world_group *group)
{
    EACH_POD (pod, w)
        if (is_within(pod->now.group, group) && is_running(&pod->now))
            end_pod(w, pod, POD_SUCCEEDED);
}
