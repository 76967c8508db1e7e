/* Random work and random faults, with the promises checked after every step. When the faults stop,
 * everything that can start must start. MUSTER_SEEDS=FIRST-LAST chooses other seeds, and
 * a single seed is traced. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/story.h"

enum { DEFAULT_SEEDS = 2000, HAPPENINGS = 60, LEAST_OF_EACH_CASE = 3 };

/* Each has a case that the default range lacks. They have no extras, so that a new extra leaves
 * their stories as they are. */
static const uint64_t pinned_seeds[] = {
    3085, /* a member that backfills is moved to another reserved node */
    4139, /* a preemptor and a senior gang both want the last reservation */
    1074, /* a broken tree claims room for a member that fills no role */
    4901, /* a preemptor's room is beside reserved room */
    5629, /* a child's minimum falls, and leaves room held for the wrong role */
    5932, /* a child finishes a broken commit while its tree is short */
    5958, /* the replacement of a lost member has another shape, and lacks its claim */
    7289, /* a run ends while its surplus is being bound */
};

static bool is_pinned(uint64_t seed)
{
    for (size_t i = 0; i < COUNT_OF(pinned_seeds); i++)
        if (seed == pinned_seeds[i])
            return true;
    return false;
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
    check_no_start_is_late(w);
}

/* Leaves only pods that nothing but room keeps from starting. */
static void remove_lasting_faults(struct world *w)
{
    w->crash_prone = w->with.flaky_api = w->with.untimely_losses = false;
    end_faults(w);
    for (int node = 0; node < (int)w->n_nodes; node++) {
        w->nodes[node].repels_picky = false;
        node_changed(w, node);
    }
    EACH_POD (pod, w)
        pod->now.traits.unbindable = false;
    w->is_at_rest = true;
}

static void check_at_rest(struct world *w)
{
    world_run(w, SECONDS(4 * 3600));
    check_no_group_is_half_evicted(w);
    check_no_claim_is_stranded(w);
    world_expect(w, count_holds(w) == 0 && w->requests.len == 0, "it does not come to rest");
    check_against_rebuild(w);
    check_all_that_can_start_has(w);
}

static bool draw_extra(struct world *w, struct rng *rng, const char *name)
{
    bool chosen = rng_percent(rng, 25);

    if (chosen)
        world_trace(w, "extra: %s", name);
    return chosen;
}

/* A few at a time, since each hides some of what the others would show. A new one goes last. */
static void choose_extras(struct world *w)
{
    struct rng own = {~w->seed};

    if (is_pinned(w->seed))
        return;
#define DRAW(name) w->with.name = draw_extra(w, &own, #name)
    DRAW(gates);
    DRAW(disks);
    DRAW(templates);
    DRAW(group_claims);
    DRAW(classes);
    DRAW(bad_objects);
    DRAW(opaque_pods);
    DRAW(changing_budget);
    DRAW(relists);
    DRAW(slow_api);
    DRAW(late_writes);
    DRAW(crashes);
    DRAW(clean_stops);
    DRAW(flaky_api);
    DRAW(rising_priorities);
    DRAW(sudden_pauses);
    DRAW(untimely_losses);
    DRAW(eviction_line);
    w->with.group_claims &= w->by_claims;
}

static void set_scene(struct world *w)
{
    w->by_claims = w->seed % 3 == 0;
    choose_extras(w);
    w->config.recovery_timeout_ms = SECONDS(chance(w, 50) ? 20 : 600);
    w->config.strict_budgets = chance(w, w->with.changing_budget ? 80 : 30);
    if (w->seed % 2)
        w->config.reservations = (struct reservation_config){
            SECONDS(chance(w, 50) ? 0 : pick(w, 1, 30)), SECONDS(pick(w, 20, 120)),
            (uint32_t)pick(w, 1, MOST_RESERVERS)};
    else /* The checks of reservations rank gangs by their pods alone. */
        w->config.trust_group_priority = w->with.classes && chance(w, 50);
    w->budget = pick(w, 0, 2);
    add_nodes(w, pick(w, 1, 5), 8, 16);
    add_nodes(w, pick(w, 0, 3), 4, 8);
    /* Enough that kube-scheduler offers only a sample. With devices, that takes long. */
    if (chance(w, w->by_claims && !is_pinned(w->seed) ? 1 : 5))
        add_nodes(w, 130, 8, 16);
    for (size_t node = 0; node < w->n_nodes; node++) {
        w->nodes[node].repels_picky = chance(w, 40);
        w->nodes[node].has_disk = w->with.disks && chance(w, 70);
    }
    restart_muster(w);
    w->crash_prone = w->with.crashes;
}

static void simulate(uint64_t seed, bool traced, struct coverage *coverage)
{
    struct world *w = world_new(seed);

    w->traced = traced;
    set_scene(w);
    for (int i = 0; i < HAPPENINGS; i++)
        happen(w);
    remove_lasting_faults(w);
    check_at_rest(w);
    for (size_t i = 0; i < w->n_groups; i++)
        finish_group(w, &w->groups[i]);
    check_at_rest(w);
    coverage_add(coverage, &w->coverage);
    world_free(w);
}

static void promises_hold_under_random_faults(void **state)
{
    const char *range = getenv("MUSTER_SEEDS");
    char *rest = NULL;
    uint64_t first = range ? strtoull(range, &rest, 10) : 1;
    uint64_t last = !range ? DEFAULT_SEEDS : *rest ? strtoull(rest + 1, NULL, 10) : first;
    struct coverage coverage = {0};

    (void)state;
    for (uint64_t seed = first; seed <= last; seed++)
        simulate(seed, range && !*rest, &coverage);
    if (!range)
        assert_int_equal(coverage_gaps(&coverage, LEAST_OF_EACH_CASE), 0);
}

static void promises_hold_in_rare_cases(void **state)
{
    struct coverage coverage = {0};

    (void)state;
    for (size_t i = 0; !getenv("MUSTER_SEEDS") && i < COUNT_OF(pinned_seeds); i++)
        simulate(pinned_seeds[i], false, &coverage);
}

/* Keeping a whole stack for each allocation takes a sixth of the time. ASAN_OPTIONS overrides this.
 */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "malloc_context_size=3:quarantine_size_mb=16";
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(promises_hold_under_random_faults),
                                       cmocka_unit_test(promises_hold_in_rare_cases)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
