/* Random work and random faults, with the promises checked after every step. When the faults stop,
 * everything that can start must start. MUSTER_SEEDS=FIRST-LAST chooses other seeds, and
 * a single seed is traced. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/world.h"

enum { DEFAULT_SEEDS = 1000, HAPPENINGS = 60 };

static int pick(struct world *w, int low, int high)
{
    return rng_between(&w->rng, low, high);
}

static bool chance(struct world *w, int percent)
{
    return rng_percent(&w->rng, percent);
}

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

static struct traits random_traits(struct world *w)
{
    struct traits traits = {.gpu = 1 << pick(w, 0, 3),
                            .cpu = pick(w, 0, 4),
                            .priority = 10 * pick(w, 0, 2),
                            .grace_ms = SECONDS(pick(w, 0, 5)),
                            .picky = chance(w, 15),
                            .never_preempts = chance(w, 25),
                            .recreated = chance(w, 60),
                            .guarded = chance(w, 20)};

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

static void submit_gang(struct world *w, struct world_group *parent, struct traits traits)
{
    int size = pick(w, 1, parent ? 3 : 5), rule = pick(w, 0, 15);
    bool by_annotation = !parent && chance(w, 30);
    struct world_group *group = add_group_like(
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
static void submit_tree(struct world *w, struct world_group *parent, struct traits traits)
{
    int children = pick(w, 1, 3 - (parent != NULL));
    struct world_group *group = add_group_like(
        w, (struct world_group){.min = chance(w, 65) ? children : pick(w, 0, children),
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

static void disturb_pod(struct world *w, struct world_pod *pod)
{
    struct traits replacement = pod->now.traits;

    pod->now.disrupted |= is_running(&pod->now) && chance(w, 30);
    if (is_running(&pod->now) && chance(w, 50))
        end_pod(w, pod, chance(w, 50) ? POD_SUCCEEDED : POD_FAILED);
    else
        delete_pod(w, pod);
    replacement.unbindable = false;
    if (pod->now.group && !pod->ever_succeeded && chance(w, 70))
        add_pod(w, pod->now.group, replacement, NOWHERE);
}

static void finish_group(struct world *w, const struct world_group *group)
{
    EACH_POD (pod, w)
        if (is_within(pod->now.group, group) && is_running(&pod->now))
            end_pod(w, pod, POD_SUCCEEDED);
}

static void disturb_group(struct world *w, struct world_group *group)
{
    if (group->by_annotation || chance(w, 50)) {
        finish_group(w, group);
        return;
    }
    if (!group->exists || chance(w, 20)) {
        group->exists = !group->exists;
        group->uid[0] = (char)(group->uid[0] == 'z' ? 'a' : group->uid[0] + group->exists);
    } else if (group->min > 0 && !group->composite) {
        group->min = pick(w, 1, 5);
    }
    group_changed(w, group);
}

static void disturb_node(struct world *w, int node)
{
    struct traits intruder = {.gpu = 1, .foreign = true, .immune = chance(w, 50)};

    if (chance(w, 30)) {
        /* Only into room that no Binding is heading for: that race is nobody's to win. */
        if (w->requests.len == 0 && !w->stalled[KIND_POD] && room_on(w, node, intruder, true) > 0) {
            add_pod(w, NULL, intruder, node);
            while (deliver_event(w))
                continue;
        }
        return;
    }
    if (chance(w, 30))
        w->nodes[node].exists = !w->nodes[node].exists;
    else
        w->nodes[node].cordoned = !w->nodes[node].cordoned;
    node_changed(w, node);
}

/* Chance alone rarely hits the moment between two deletions. */
static void kill_during_eviction(struct world *w)
{
    int before = w->evictions;

    add_pod(w, NULL, (struct traits){.gpu = 8, .priority = 30}, NOWHERE);
    for (int64_t limit = w->now + 200; w->evictions == before && w->now < limit;)
        world_step(w, limit);
    kill_muster(w);
}

static void hold_back_evictions(struct world *w)
{
    set_eviction_mode(w, chance(w, 50) ? EVICTIONS_PAUSED : EVICTIONS_DRY_RUN);
    /* Long enough for a commit or a broken gang to run out of time. */
    if (chance(w, 30))
        world_run(w, SECONDS(90));
}

static void cause_fault(struct world *w)
{
    int fault = pick(w, 0, 6 + w->by_claims);

    if (fault == 0)
        kill_muster(w);
    else if (fault == 1)
        kill_during_eviction(w);
    else if (fault == 2)
        kill_kube_scheduler(w);
    else if (fault == 3 && w->active)
        set_contact(w, false);
    else if (fault == 4)
        w->stalled[pick(w, 0, WATCH_COUNT - 1)] = true;
    else if (fault == 5)
        hold_back_evictions(w);
    else if (fault == 7)
        w->claim_controller_down = w->claims_ever_lingered = true;
    else
        w->fault_percent = pick(w, 10, 60);
}

static void end_faults(struct world *w)
{
    if (!w->scheduler)
        start_muster(w);
    else if (!w->active)
        set_contact(w, true);
    memset(w->stalled, 0, sizeof w->stalled);
    w->kube_scheduler_down = w->claim_controller_down = false;
    w->fault_percent = 0;
    set_eviction_mode(w, EVICTIONS_ON);
}

static void happen(struct world *w)
{
    int roll = pick(w, 0, 99);

    if (roll < 16 || w->n_groups == 0)
        submit_gang(w, NULL, random_traits(w));
    else if (roll < 22)
        submit_tree(w, NULL, random_traits(w));
    else if (roll < 28)
        add_pod(w, NULL, random_traits(w), NOWHERE);
    else if (roll < 43)
        disturb_pod(w, &w->pods[w->n_pods - 1 - (size_t)pick(w, 0, MIN((int)w->n_pods - 1, 12))]);
    else if (roll < 58)
        disturb_group(w, &w->groups[pick(w, 0, (int)w->n_groups - 1)]);
    else if (roll < 64)
        disturb_node(w, pick(w, 0, (int)w->n_nodes - 1));
    else if (roll < 80)
        cause_fault(w);
    else
        end_faults(w);
    /* Mostly too soon for the last happening to have played out. */
    world_run(w, chance(w, 75)   ? pick(w, 0, 30)
                 : chance(w, 80) ? pick(w, 30, 3000)
                                 : SECONDS(pick(w, 3, 90)));
}

/* Leaves only pods that nothing but room keeps from starting. */
static void remove_lasting_faults(struct world *w)
{
    end_faults(w);
    for (int node = 0; node < (int)w->n_nodes; node++) {
        w->nodes[node].repels_picky = false;
        node_changed(w, node);
    }
    EACH_POD (pod, w)
        pod->now.traits.unbindable = false;
    w->is_at_rest = true;
}

static int room_for(const struct world *w, struct traits traits)
{
    int room = 0;

    for (int node = 0; node < (int)w->n_nodes; node++)
        if (w->nodes[node].exists && !w->nodes[node].cordoned)
            room += room_on(w, node, traits, false);
    return room;
}

static void check_nothing_waits_in_vain(struct world *w, const struct world_pod *pod)
{
    const struct world_group *group = pod->now.group;
    int alike = 0;

    world_expect(w, pod->now.nominated == NOWHERE, "%s keeps a nomination", pod->now.name);
    /* For the rest, a rebuild is the judge. */
    if (group &&
        (!group->exists || group->parent || group->terms.n_roles || group->terms.n_min_resources ||
         group->in_one_rack || pod->now.traits.apart || needs_company(pod->now.traits)))
        return;
    EACH_POD (other, w)
        alike += other->now.group == group && is_pending(&other->now) &&
                 !needs_company(other->now.traits) &&
                 other->now.traits.gpu <= pod->now.traits.gpu &&
                 other->now.traits.cpu <= pod->now.traits.cpu;
    int need = group ? MAX(group->min - running_in(w, group), 1) : 1;
    world_expect(w, MIN(alike, room_for(w, pod->now.traits)) < need, "%s waits though it fits: %s",
                 pod->now.name, pod->refusal);
}

static void check_at_rest(struct world *w)
{
    world_run(w, SECONDS(4 * 3600));
    check_no_group_is_half_evicted(w);
    check_no_claim_is_stranded(w);
    world_expect(w, count_holds(w) == 0 && w->requests.len == 0, "it does not come to rest");
    check_against_rebuild(w);
    EACH_POD (pod, w)
        if (is_pending(&pod->now))
            check_nothing_waits_in_vain(w, pod);
}

static void simulate(uint64_t seed, bool traced, int *notices, int *overruns)
{
    struct world *w = world_new(seed);

    w->traced = traced;
    w->by_claims = seed % 3 == 0;
    w->config.recovery_timeout_ms = SECONDS(chance(w, 50) ? 20 : 600);
    w->config.strict_budgets = chance(w, 30);
    if (seed % 2)
        w->config.reservations = (struct reservation_config){
            SECONDS(chance(w, 50) ? 0 : pick(w, 1, 30)), SECONDS(pick(w, 20, 120)),
            (uint32_t)pick(w, 1, MOST_RESERVERS)};
    w->budget = pick(w, 0, 2);
    add_nodes(w, pick(w, 1, 5), 8, 16);
    add_nodes(w, pick(w, 0, 3), 4, 8);
    /* Enough that kube-scheduler offers only a sample. */
    if (chance(w, 5))
        add_nodes(w, 130, 8, 16);
    for (size_t node = 0; node < w->n_nodes; node++)
        w->nodes[node].repels_picky = chance(w, 40);
    restart_muster(w);
    for (int i = 0; i < HAPPENINGS; i++)
        happen(w);
    remove_lasting_faults(w);
    check_at_rest(w);
    for (size_t i = 0; i < w->n_groups; i++)
        finish_group(w, &w->groups[i]);
    check_at_rest(w);
    for (size_t i = 0; i < NOTICE_COUNT; i++)
        notices[i] += w->notices[i];
    *overruns += w->overruns;
    world_free(w);
}

static void promises_hold_under_random_faults(void **state)
{
    const char *range = getenv("MUSTER_SEEDS");
    char *rest = NULL;
    uint64_t first = range ? strtoull(range, &rest, 10) : 1;
    uint64_t last = !range ? DEFAULT_SEEDS : *rest ? strtoull(rest + 1, NULL, 10) : first;
    int notices[NOTICE_COUNT] = {0}, overruns = 0;

    (void)state;
    for (uint64_t seed = first; seed <= last; seed++)
        simulate(seed, first == last, notices, &overruns);
    /* A simulation that never reaches the hard cases proves nothing about them. */
    for (size_t i = 0; !range && i < NOTICE_COUNT; i++)
        if (notices[i] < 10)
            fail_msg("notice %zu came only %d times", i, notices[i]);
    if (!range && overruns < 10)
        fail_msg("only %d pods were evicted for an overrun", overruns);
}

/* Each has a case that the default range lacks. */
static void promises_hold_in_rare_cases(void **state)
{
    static const uint64_t seeds[] = {
        3085, /* a member that backfills is moved to another reserved node */
        4139, /* a preemptor and a senior gang both want the last reservation */
        1074, /* a broken tree claims room for a member that fills no role */
        4901, /* a preemptor's room is beside reserved room */
        5629, /* a child's minimum falls, and leaves room held for the wrong role */
        5932, /* a child finishes a broken commit while its tree is short */
        5958, /* the replacement of a lost member has another shape, and lacks its claim */
        7289, /* a run ends while its surplus is being bound */
    };
    int notices[NOTICE_COUNT] = {0}, overruns = 0;

    (void)state;
    for (size_t i = 0; !getenv("MUSTER_SEEDS") && i < COUNT_OF(seeds); i++)
        simulate(seeds[i], false, notices, &overruns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(promises_hold_under_random_faults),
                                       cmocka_unit_test(promises_hold_in_rare_cases)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
