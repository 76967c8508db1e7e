/* Plans, preemption and clean-up for pods with ResourceClaims. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/rig.h"

enum { URGENT = 100, SECOND = 1000 };

static const struct member *first_member(struct stage *t, const char *group)
{
    return gang_member_after(stage_gang(t, group), NULL);
}

static void deallocate(struct stage *t, struct device_claim_info claim)
{
    claim.allocated = false;
    claim.n_consumers = claim.n_grants = 0;
    scheduler_put_device_claim(t->s, &claim);
}

static const char *add_sharers(struct stage *t, int size, int cpu, struct claim_spec spec)
{
    struct device_claim_info claim = rig_claim(t, NULL, spec);
    struct pod_info pod = {.shape = {&(struct amount){"cpu", cpu * INT64_C(1000)}, 1},
                           .group = stage_add_group(t, (struct group_info){.min_count = size})};

    scheduler_put_device_claim(t->s, &claim);
    for (int i = 0; i < size; i++)
        rig_add_pod(t, pod, claim.name);
    return pod.group;
}

/* The pool "r<rack>", for all nodes of that rack. */
static void add_rack_pool(struct stage *t, int rack, const char *sizes)
{
    struct slice_info slice = rig_slice(t, 0, sizes);
    const char *name = arena_printf(&t->arena, "r%d", rack);
    struct requirement in_rack = {false, "rack", MATCH_IN, &name, 1};

    slice.name = slice.pool = name;
    slice.reach = (struct device_reach){.choice = {&(struct selector){&in_rack, 1}, 1}};
    scheduler_put_slice(t->s, &slice);
}

static void small_cards_do_not_count_for_a_gang_that_needs_large_ones(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LLss", "ssss");
    const char *large = rig_add_gang(t, 2, 0, rig_spec(t, 2, RIG_LARGE));
    const char *huge = rig_add_gang(t, 1, 0, rig_spec(t, 3, RIG_LARGE));

    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, large), 0);
    rig_assert_says(t, large,
                    "1 of 2 fit: too few devices are free for request gpu (2 of class " RIG_DRIVER
                    ")");
    rig_assert_says(t, huge, "no node has the devices for request gpu (3 of");
    RIG_NODES(t, "LL");
    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, large), 2);
}

static void an_allocation_takes_the_place_of_the_promise_and_precedes_the_binding(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LLLL");
    const char *first = rig_add_gang(t, 1, 0, rig_spec(t, 2, NULL));

    stage_run(t, SECOND);
    const struct pod *pod = first_member(t, first)->pod;
    struct device_claim_info claim = rig_claim(t, "c0", rig_spec(t, 2, NULL));

    scheduler_bind(t->s, 1, &(struct object_ref){"ml", pod->name, .uid = pod->uid}, "n0");
    stage_run(t, SECOND);
    assert_int_equal(t->bindings, 0);
    rig_allocate(t, &claim, "n0", "n0", 0, 2);
    rig_reserve(t, &claim, pod);
    scheduler_put_device_claim(t->s, &claim);
    const char *second = rig_add_gang(t, 1, 0, rig_spec(t, 2, NULL));
    const char *third = rig_add_gang(t, 1, 0, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(t->bindings, 1);
    assert_int_equal(stage_held(t, second), 1);
    assert_int_equal(stage_held(t, third), 0);
}

static void a_local_claim_keeps_its_sharers_on_one_node(void **state)
{
    struct stage *t = *state;
    struct pod_info busy = stage_pod(t, 0, NULL);

    RIG_NODES(t, "L", "L", "L");
    busy.node = "n0";
    stage_add_pod(t, busy);
    const char *too_large = add_sharers(t, 5, 16, rig_spec(t, 1, NULL));
    const char *group = add_sharers(t, 4, 16, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, too_large), 0);
    rig_assert_says(t, too_large, "4 of 5 fit");
    assert_int_equal(stage_held(t, group), 4);
    EACH_MEMBER (m, stage_gang(t, group))
        assert_ptr_equal(m->hold->node, first_member(t, group)->hold->node);
}

static void a_rack_wide_claim_keeps_its_sharers_in_one_rack(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, (size_t)2 * HOSTS_PER_RACK);
    add_rack_pool(t, 0, "L");
    add_rack_pool(t, 1, "L");
    const char *too_large = add_sharers(t, HOSTS_PER_RACK + 1, 64, rig_spec(t, 1, NULL));
    const char *groups[3];

    for (size_t i = 0; i < COUNT_OF(groups); i++)
        groups[i] = add_sharers(t, 3, 64, rig_spec(t, 1, NULL));
    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, too_large), 0);
    assert_int_equal(stage_held(t, groups[2]), 0);
    for (size_t i = 0; i < 2; i++)
        EACH_MEMBER (m, stage_gang(t, groups[i]))
            assert_int_equal(m->hold->node->id / HOSTS_PER_RACK, i);
}

static void a_claim_has_at_most_256_consumers(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, HOSTS_PER_RACK);
    add_rack_pool(t, 0, "LL");
    const char *over = add_sharers(t, MOST_CLAIM_CONSUMERS + 1, 1, rig_spec(t, 1, NULL));
    const char *full = add_sharers(t, MOST_CLAIM_CONSUMERS, 1, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, over), 0);
    rig_assert_says(t, over, "can be reserved for at most 256 pods");
    assert_int_equal(stage_held(t, full), MOST_CLAIM_CONSUMERS);
}

static void a_pool_is_counted_once_for_all_its_nodes(void **state)
{
    struct stage *t = *state;

    stage_add_nodes(t, HOSTS_PER_RACK);
    add_rack_pool(t, 0, "LLLLLL");
    const char *too_large = rig_add_gang(t, 4, 0, rig_spec(t, 2, NULL));
    const char *first = rig_add_gang(t, 2, 0, rig_spec(t, 2, NULL));
    const char *second = rig_add_gang(t, 3, 0, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, too_large), 0);
    assert_int_equal(stage_held(t, first), 2);
    assert_int_equal(stage_held(t, second), 0);
    rig_assert_says(t, second, "2 of 3 fit: too few devices are free for request gpu");
}

static void the_group_with_fewest_devices_goes_and_the_room_waits_for_its_claims(void **state)
{
    struct stage *t = *state;
    struct group_info whole = {.min_count = 2, .disruption_mode = DISRUPTION_ALL};
    struct pod_info dear = {.group = stage_add_group(t, whole)};
    struct pod_info cheap = {.group = stage_add_group(t, whole)};

    RIG_NODES(t, "LLLL", "LLLL", "LL", "LL");
    rig_add_runner(t, dear, 0, 0, 4);
    rig_add_runner(t, dear, 1, 0, 4);
    struct device_claim_info claims[] = {rig_add_runner(t, cheap, 2, 0, 2),
                                         rig_add_runner(t, cheap, 3, 0, 2)};
    const char *urgent = rig_add_gang(t, 1, URGENT, rig_spec(t, 2, NULL));

    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len, 2);
    assert_string_equal(t->evicted.items[0]->member->gang->name, cheap.group);
    stage_remove_evicted(t);
    stage_run(t, 60 * SECOND);
    assert_int_equal(stage_held(t, urgent), 1);
    assert_int_equal(stage_usable(t, urgent), 0);
    deallocate(t, claims[0]);
    deallocate(t, claims[1]);
    stage_run(t, SECOND);
    assert_int_equal(stage_usable(t, urgent), 1);
    assert_int_equal(t->evicted.len + t->releases, 0);
}

static void a_shared_device_comes_free_only_with_all_its_consumers(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "L", "L");
    for (size_t node = 0; node < 2; node++) {
        struct device_claim_info claim = rig_add_runner(t, (struct pod_info){0}, node, 0, 1);
        struct pod_info other = {.node = stage_host(t, node), .priority = node ? 0 : URGENT};

        rig_reserve(t, &claim, rig_add_pod(t, other, claim.name));
        scheduler_put_device_claim(t->s, &claim);
    }
    const char *pair = rig_add_gang(t, 2, URGENT, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len + stage_held(t, pair), 0);
    rig_add_gang(t, 1, URGENT, rig_spec(t, 1, NULL));
    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len, 2);
    VEC_EACH (victim, &t->evicted)
        assert_string_equal((*victim)->node->name, "n1");
}

static void devices_of_a_pool_are_freed_from_any_of_its_nodes(void **state)
{
    struct stage *t = *state;
    struct device_claim_info claims[3];

    stage_add_nodes(t, HOSTS_PER_RACK);
    add_rack_pool(t, 0, "LLL");
    for (int i = 0; i < 3; i++) {
        struct pod_info pod = {.node = stage_host(t, 5 + (size_t)i), .priority = i};

        claims[i] = rig_claim(t, NULL, rig_spec(t, 1, NULL));
        rig_allocate(t, &claims[i], "r0", NULL, i, 1);
        rig_reserve(t, &claims[i], rig_add_pod(t, pod, claims[i].name));
        scheduler_put_device_claim(t->s, &claims[i]);
    }
    const char *urgent = rig_add_gang(t, 2, URGENT, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len, 2);
    assert_int_equal(t->evicted.items[0]->priority + t->evicted.items[1]->priority, 1);
    stage_remove_evicted(t);
    deallocate(t, claims[0]);
    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, urgent), 2);
    assert_int_equal(stage_usable(t, urgent), 0);
    deallocate(t, claims[1]);
    stage_run(t, SECOND);
    assert_int_equal(stage_usable(t, urgent), 2);
}

static void gangs_that_cannot_be_predicted_take_turns_and_evict_nothing(void **state)
{
    static const char unknown[] = "isURL(device.driver)";
    struct stage *t = *state;

    RIG_NODES(t, "LL", "LL", "LLL");
    rig_add_runner(t, (struct pod_info){0}, 2, 0, 3);
    const char *urgent = rig_add_gang(t, 1, URGENT, rig_spec(t, 3, unknown));
    const char *first = rig_add_gang(t, 2, 0, rig_spec(t, 1, unknown));
    const char *second = rig_add_gang(t, 2, 0, rig_spec(t, 1, unknown));

    stage_run(t, SECOND);
    assert_int_equal(stage_held(t, first), 2);
    assert_int_equal(stage_held(t, second), 0);
    rig_assert_says(t, second, "Muster cannot predict a device selector");
    stage_run(t, DEFAULT_PLACEMENT_TIMEOUT_MS);
    assert_int_equal(stage_held(t, second), 2);
    assert_int_equal(t->evicted.len, 0);
    rig_assert_says(t, urgent, "never preempt");
}

static void only_what_kube_scheduler_stranded_for_our_pods_is_released(void **state)
{
    static const struct {
        bool by_scheduler, has_other_consumer, named_by_a_runner, named_by_a_stranger;
        size_t releases;
    } cases[] = {
        {true, .releases = 1},
        {false, .releases = 0},
        {true, .has_other_consumer = true},
        {true, .named_by_a_runner = true},
        {true, .named_by_a_stranger = true},
    };
    struct stage *t = *state;

    RIG_NODES(t, "LLLLL");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));
        struct pod_info other = stage_describe(
            t, (struct pod_info){.node = cases[i].named_by_a_runner ? "n0" : NULL,
                                 .device_claims = &(struct device_claim_ref){.name = claim.name},
                                 .n_device_claims = 1});

        rig_add_pod(t, (struct pod_info){.group = "too-few", .min_count = 99}, claim.name);
        other.scheduler_name = "another";
        if (cases[i].named_by_a_runner || cases[i].named_by_a_stranger)
            scheduler_put_pod(t->s, &other);
        rig_allocate(t, &claim, "n0", "n0", (int)i, 1);
        claim.by_scheduler = cases[i].by_scheduler;
        claim.has_other_consumer = cases[i].has_other_consumer;
        scheduler_put_device_claim(t->s, &claim);
        t->releases = 0;
        stage_run(t, cases[i].releases ? SECOND : 60 * SECOND);
        assert_int_equal(t->releases, cases[i].releases);
        deallocate(t, claim);
    }
}

static void lone_pods_are_packed_by_their_devices(void **state)
{
    const struct str nodes[] = {STR("n0"), STR("n1")};
    struct stage *t = *state;
    struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));
    uint8_t scores[COUNT_OF(nodes)];

    RIG_NODES(t, "LLLL", "LLLL");
    rig_add_runner(t, (struct pod_info){0}, 1, 0, 2);
    scheduler_put_device_claim(t->s, &claim);
    scheduler_prioritize(
        t->s, &(struct pod_info){.uid = rig_add_pod(t, (struct pod_info){0}, claim.name)->uid},
        nodes, COUNT_OF(nodes), scores);
    assert_true(scores[1] > scores[0]);
}

static void the_claim_of_a_pod_that_was_deleted_unbound_ends_no_reservation(void **state)
{
    struct stage *t = *state;
    struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));

    t->s->config.reservations = (struct reservation_config){0, 600 * SECOND, 1};
    RIG_NODES(t, "L");
    scheduler_put_device_claim(t->s, &claim);
    const struct pod *pod = rig_add_pod(t, (struct pod_info){.priority = URGENT}, claim.name);

    stage_run(t, 1);
    rig_allocate(t, &claim, "n0", "n0", 0, 1);
    claim.by_scheduler = true;
    scheduler_put_device_claim(t->s, &claim);
    const struct gang *gang = stage_gang(t, rig_add_gang(t, 1, 0, rig_spec(t, 1, NULL)));

    stage_run(t, SECOND);
    assert_int_equal(gang->reservation.bookings.len, 1);
    scheduler_remove_pod(t->s, pod->uid);
    stage_run(t, 1);
    assert_int_equal(gang->reservation.bookings.len, 1);
}

static void an_allocation_that_comes_late_does_not_carry_a_plan_into_reserved_room(void **state)
{
    struct stage *t = *state;
    struct device_claim_info claim = rig_claim(t, "c0", rig_spec(t, 1, NULL));

    t->s->config.reservations = (struct reservation_config){0, 600 * SECOND, 1};
    RIG_NODES(t, "LL", "s");
    const char *junior = rig_add_gang(t, 1, 0, rig_spec(t, 1, NULL));
    const char *senior = rig_add_gang(t, 1, URGENT, rig_spec(t, 2, NULL));

    rig_add_runner(t, (struct pod_info){.priority = URGENT}, 0, 0, 1);
    stage_run(t, SECOND);
    assert_int_equal(stage_gang(t, senior)->reservation.bookings.len, 1);
    assert_string_equal(first_member(t, junior)->hold->node->name, "n1");
    /* From an attempt that an earlier plan had steered to n0. */
    rig_allocate(t, &claim, "n0", "n0", 1, 1);
    claim.by_scheduler = true;
    scheduler_put_device_claim(t->s, &claim);
    stage_run(t, 15 * SECOND);
    assert_true(t->releases > 0);
    deallocate(t, claim);
    stage_run(t, SECOND);
    assert_string_equal(first_member(t, junior)->hold->node->name, "n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(small_cards_do_not_count_for_a_gang_that_needs_large_ones),
        RIG_TEST(an_allocation_takes_the_place_of_the_promise_and_precedes_the_binding),
        RIG_TEST(a_local_claim_keeps_its_sharers_on_one_node),
        RIG_TEST(a_rack_wide_claim_keeps_its_sharers_in_one_rack),
        RIG_TEST(a_claim_has_at_most_256_consumers),
        RIG_TEST(a_pool_is_counted_once_for_all_its_nodes),
        RIG_TEST(the_group_with_fewest_devices_goes_and_the_room_waits_for_its_claims),
        RIG_TEST(a_shared_device_comes_free_only_with_all_its_consumers),
        RIG_TEST(devices_of_a_pool_are_freed_from_any_of_its_nodes),
        RIG_TEST(gangs_that_cannot_be_predicted_take_turns_and_evict_nothing),
        RIG_TEST(only_what_kube_scheduler_stranded_for_our_pods_is_released),
        RIG_TEST(lone_pods_are_packed_by_their_devices),
        RIG_TEST(the_claim_of_a_pod_that_was_deleted_unbound_ends_no_reservation),
        RIG_TEST(an_allocation_that_comes_late_does_not_carry_a_plan_into_reserved_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
