#include "scheduler/devices/room.h"

#include "pkg/base/testing/test.h"
#include "scheduler/model/match.h"
#include "scheduler/testing/rig.h"

#define GIB(n) ((int64_t)(n)*1000 << 30)

static const struct shape *shape_for(struct stage *t, struct claim_spec spec)
{
    struct device_claim_info claim = rig_claim(t, NULL, spec);

    scheduler_put_device_claim(t->s, &claim);
    return rig_add_pod(t, (struct pod_info){0}, claim.name)->shape;
}

static struct node *first_node(const struct stage *t)
{
    return t->s->cluster.nodes.items[0];
}

static uint32_t room_for(struct stage *t, struct claim_spec spec)
{
    return match_room(first_node(t), shape_for(t, spec));
}

static uint32_t room_for_option(struct stage *t, struct device_option option)
{
    option.device_class = RIG_DRIVER;
    return room_for(
        t, (struct claim_spec){&(struct device_request){"gpu", &option, 1}, .n_requests = 1});
}

static void be_1_34(struct stage *t)
{
    scheduler_support_devices(t->s, (struct device_support){true, .uses_partial_pools = true});
}

static bool guesses(struct stage *t, struct claim_spec spec)
{
    return shape_for(t, spec)->info.guesses;
}

/* One node, whose devices each draw 1 of `budget`, if that is not 0, and have 10 to share out. */
static void add_drawing_node(struct stage *t, const char *sizes, bool shareable, int64_t budget)
{
    static const struct counter_amount one = {"bus", "lanes", 1};
    static const struct device_capacity ten = {.name = "bandwidth", .value = 10};
    struct slice_info slice = rig_slice(t, 0, sizes);

    for (size_t i = 0; i < slice.n_devices; i++) {
        struct device_info *device = (struct device_info *)&slice.devices[i];

        device->consumes = &one;
        device->n_consumes = budget > 0;
        device->capacities = &ten;
        device->n_capacities = 1;
        device->shareable = shareable;
    }
    slice.counters = &(struct counter_amount){"bus", "lanes", budget};
    slice.n_counters = 1;
    stage_add_nodes(t, 1);
    scheduler_put_slice(t->s, &slice);
}

static struct device_option shares(struct stage *t, int count, int64_t size)
{
    struct amount *asked = ARENA_COPY(&t->arena, (&(struct amount){"bandwidth", size}), 1);

    return (struct device_option){.device_class = RIG_DRIVER, .capacities = asked, 1, count};
}

static void give_share(struct stage *t, int device, int64_t size)
{
    struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));

    rig_allocate(t, &claim, stage_host(t, 0), NULL, device, 1);
    struct device_grant *grant = (struct device_grant *)claim.grants;

    grant->consumed = &(struct amount){"bandwidth", size};
    grant->n_consumed = grant->shared = true;
    scheduler_put_device_claim(t->s, &claim);
}

static void only_free_devices_that_match_count(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LLLLLsss");
    assert_int_equal(room_for(t, rig_spec(t, 2, NULL)), 4);
    assert_int_equal(room_for(t, rig_spec(t, 2, RIG_LARGE)), 2);
    assert_int_equal(room_for(t, rig_spec(t, 0, RIG_LARGE)), 1);
    rig_add_runner(t, (struct pod_info){0}, 0, 3, 2);
    assert_int_equal(room_for(t, rig_spec(t, 2, RIG_LARGE)), 1);
    assert_int_equal(room_for(t, rig_spec(t, 0, RIG_LARGE)), 0);
    assert_true(match_if_empty(first_node(t), shape_for(t, rig_spec(t, 0, RIG_LARGE))));
    assert_true(room_for_option(t, (struct device_option){.count = 8, .admin = true}) > 1);
    assert_int_equal(room_for_option(t, (struct device_option){.count = 9, .admin = true}), 0);
}

static void only_the_latest_complete_generation_is_offered(void **state)
{
    struct stage *t = *state;
    struct slice_info next = rig_slice(t, 0, "ss");

    RIG_NODES(t, "ssssssss");
    next.name = "next";
    next.generation = next.slice_count = 2;
    scheduler_put_slice(t->s, &next);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 0);
    be_1_34(t);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 2);
    assert_int_equal(room_for(t, rig_spec(t, 0, NULL)), 0);
    next.name = "with-the-same-names";
    scheduler_put_slice(t->s, &next);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 0);
    scheduler_remove_object(t->s, KIND_SLICE, NULL, next.name);
    scheduler_remove_object(t->s, KIND_SLICE, NULL, "next");
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 8);
}

static void requests_are_solved_together(void **state)
{
    struct stage *t = *state;
    struct device_option options[] = {*rig_spec(t, 2, RIG_LARGE).requests->options,
                                      *rig_spec(t, 2, NULL).requests->options};
    struct device_request requests[] = {*rig_spec(t, 1, NULL).requests,
                                        *rig_spec(t, 1, RIG_LARGE).requests};
    struct device_constraint on_size = {.attribute = RIG_DRIVER "/gb"};

    RIG_NODES(t, "Lsss");
    assert_int_equal(room_for(t, (struct claim_spec){requests, .n_requests = 2}), 1);
    assert_int_equal(room_for(t, (struct claim_spec){requests, 2, &on_size, .n_constraints = 1}),
                     0);
    requests[0] = (struct device_request){"gpu", options, 2};
    assert_int_equal(room_for(t, (struct claim_spec){requests, .n_requests = 1}), 2);
    assert_int_equal(room_for(t, (struct claim_spec){requests, 1, &on_size, .n_constraints = 1}),
                     1);
    on_size.distinct = true;
    assert_int_equal(room_for(t, (struct claim_spec){requests, 1, &on_size, .n_constraints = 1}),
                     1);
}

static void taints_come_from_slices_and_from_rules(void **state)
{
    struct stage *t = *state;
    struct slice_info slice = rig_slice(t, 0, "ssss");
    struct taint broken = {"broken", NULL, EFFECT_NO_SCHEDULE};
    struct device_option tolerant = {
        .tolerations = &(struct toleration){"broken", .op = MATCH_EXISTS}, 1, .count = 1};

    stage_add_nodes(t, 1);
    ((struct device_info *)slice.devices)->taints = &broken;
    ((struct device_info *)slice.devices)->n_taints = 1;
    scheduler_put_slice(t->s, &slice);
    scheduler_put_taint_rule(t->s, &(struct taint_rule_info){"r", true, .device = "d1", broken});
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 2);
    assert_int_equal(room_for(t, rig_spec(t, 0, NULL)), 0);
    assert_int_equal(room_for_option(t, tolerant), 4);
    scheduler_remove_object(t->s, KIND_TAINT_RULE, NULL, "r");
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 3);
}

static void partitions_share_their_counters(void **state)
{
    struct stage *t = *state;
    struct slice_info slice = rig_slice(t, 0, "Lss");
    struct counter_amount whole = {"card", "memory", GIB(80)}, half = {"card", "memory", GIB(40)};

    for (size_t i = 0; i < slice.n_devices; i++) {
        ((struct device_info *)slice.devices)[i].consumes = i ? &half : &whole;
        ((struct device_info *)slice.devices)[i].n_consumes = 1;
    }
    slice.counters = &whole;
    slice.n_counters = 1;
    stage_add_nodes(t, 1);
    scheduler_put_slice(t->s, &slice);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 1);
    assert_int_equal(room_for(t, rig_spec(t, 2, NULL)), 1);
    rig_add_runner(t, (struct pod_info){0}, 0, 1, 1);
    assert_int_equal(room_for(t, rig_spec(t, 1, RIG_LARGE)), 0);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 1);
}

static void capacity_is_consumed_as_its_policy_says(void **state)
{
    static const int64_t sizes[] = {GIB(10), GIB(40)};
    static const struct {
        struct device_capacity policy;
        int64_t asked;
        uint32_t room;
    } cases[] = {
        {{0}, 0, 1},
        {{0}, GIB(30), 2},
        {{.has_default = true, .by_default = GIB(10)}, 0, 8},
        {{.valid_values = sizes, 2}, GIB(11), 2},
        {{.valid_values = sizes, 2}, GIB(41), 0},
        {{.has_range = true, .min = GIB(20)}, GIB(1), 4},
        {{.has_range = true, .min = GIB(10), .step = GIB(15)}, GIB(11), 3},
        {{.has_range = true, .min = GIB(10), GIB(20), GIB(15)}, GIB(11), 0},
    };
    struct stage *t = *state;
    struct slice_info slice = rig_slice(t, 0, "L");
    struct device_info *device = (struct device_info *)slice.devices;

    stage_add_nodes(t, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct device_capacity capacity = cases[i].policy;
        struct amount asked = {"memory", cases[i].asked};

        capacity.name = "memory";
        capacity.value = GIB(80);
        device->capacities = &capacity;
        device->n_capacities = device->shareable = true;
        scheduler_put_slice(t->s, &slice);
        assert_int_equal(
            room_for_option(
                t, (struct device_option){.capacities = &asked, asked.value > 0, .count = 1}),
            cases[i].room);
    }
}

static void devices_stand_in_only_where_the_resource_is_absent(void **state)
{
    struct stage *t = *state;
    struct pod_info pod = {.shape = {&(struct amount){"example.com/gpu", 2}, 1}};
    struct node_info counted = stage_node(t, 0);
    const struct amount allocatable[] = {{"example.com/gpu", 2}, {"pods", 110}};

    RIG_NODES(t, "ssssss");
    const struct pod *asker = stage_add_pod(t, pod);

    assert_int_equal(match_room(first_node(t), asker->shape), 0);
    scheduler_put_device_class(
        t->s, &(struct device_class_info){RIG_DRIVER, .extended_resource = "example.com/gpu"});
    scheduler_set_active(t->s, false);
    stage_run(t, 1);
    assert_int_equal(match_room(first_node(t), asker->shape), 3);
    counted.allocatable = allocatable;
    counted.n_allocatable = COUNT_OF(allocatable);
    scheduler_put_node(t->s, &counted);
    assert_int_equal(match_room(first_node(t), asker->shape), 1);
}

static void a_resource_listed_as_zero_stops_devices_standing_in_only_in_1_34(void **state)
{
    struct stage *t = *state;
    struct node_info node = stage_node(t, 0);
    const struct amount allocatable[] = {{"example.com/gpu", 0}, {"pods", 110}};

    RIG_NODES(t, "ss");
    scheduler_put_device_class(
        t->s, &(struct device_class_info){RIG_DRIVER, .extended_resource = "example.com/gpu"});
    node.allocatable = allocatable;
    node.n_allocatable = COUNT_OF(allocatable);
    scheduler_put_node(t->s, &node);
    const struct pod *asker =
        stage_add_pod(t, (struct pod_info){.shape = {&(struct amount){"example.com/gpu", 1}, 1}});

    assert_int_equal(match_room(first_node(t), asker->shape), 2);
    be_1_34(t);
    assert_int_equal(match_room(first_node(t), asker->shape), 0);
}

static void an_implicit_resource_name_needs_no_device_in_1_34(void **state)
{
    struct stage *t = *state;
    struct amount asked = {"deviceclass.resource.kubernetes.io/" RIG_DRIVER, 3};
    struct pod_info pod = {.shape = {&asked, 1}};

    RIG_NODES(t, "ss");
    assert_int_equal(match_room(first_node(t), stage_add_pod(t, pod)->shape), 0);
    be_1_34(t);
    const struct shape *shape = stage_add_pod(t, pod)->shape;

    assert_true(shape->info.guesses && match_room(first_node(t), shape) > 0);
}

static void a_taint_rule_may_have_a_class_and_selectors(void **state)
{
    struct stage *t = *state;
    const char *selector = RIG_LARGE, *small = "!(" RIG_LARGE ")";
    struct taint_rule_info rule = {"r", true, .taint = {"broken", NULL, EFFECT_NO_SCHEDULE},
                                   .selectors = &selector, 1};

    RIG_NODES(t, "Lss");
    scheduler_put_taint_rule(t->s, &rule);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 2);
    selector = "device.attributes['a.io'].absent";
    scheduler_put_taint_rule(t->s, &rule);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 3);
    assert_false(guesses(t, rig_spec(t, 1, NULL)));
    selector = "[1, 2].isSorted()";
    scheduler_put_taint_rule(t->s, &rule);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 3);
    assert_true(guesses(t, rig_spec(t, 1, NULL)));
    rule.n_selectors = 0;
    rule.device_class = "small";
    scheduler_put_taint_rule(t->s, &rule);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 3);
    scheduler_put_device_class(t->s, &(struct device_class_info){"small", .selectors = &small, 1});
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 1);
}

static void a_taint_rule_without_a_selector_covers_everything_only_in_1_34(void **state)
{
    struct stage *t = *state;
    struct taint broken = {"broken", NULL, EFFECT_NO_SCHEDULE};

    RIG_NODES(t, "ss");
    scheduler_put_taint_rule(
        t->s, &(struct taint_rule_info){"r", true, .taint = broken, .lacks_selector = true});
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 2);
    be_1_34(t);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 0);
}

static void one_request_takes_a_device_twice_only_in_1_34(void **state)
{
    struct stage *t = *state;

    add_drawing_node(t, "s", true, 0);
    assert_int_equal(room_for_option(t, shares(t, 2, 2)), 0);
    be_1_34(t);
    assert_int_equal(room_for_option(t, shares(t, 2, 2)), 2);
}

static void shares_draw_counters_once_but_in_1_34_each_for_its_own_pod(void **state)
{
    struct stage *t = *state;

    add_drawing_node(t, "ss", true, 1);
    give_share(t, 0, 4);
    assert_int_equal(room_for_option(t, shares(t, 1, 2)), 3);
    be_1_34(t);
    assert_int_equal(room_for_option(t, shares(t, 1, 2)), 8);
    assert_int_equal(room_for_option(t, shares(t, 2, 2)), 0);
}

static void all_leaves_out_a_device_that_has_too_little_left(void **state)
{
    struct stage *t = *state;

    be_1_34(t);
    add_drawing_node(t, "ss", true, 1);
    assert_int_equal(room_for_option(t, shares(t, 0, 5)), 0);
    give_share(t, 0, 6);
    struct device_option all = shares(t, 0, 5);
    struct claim_spec spec = {&(struct device_request){"nic", &all, 1}, .n_requests = 1};

    assert_int_equal(room_for(t, spec), 2);
    assert_true(match_if_empty(first_node(t), shape_for(t, spec)));
}

static void admin_access_draws_counters_for_its_own_pod_only(void **state)
{
    struct stage *t = *state;

    add_drawing_node(t, "sss", false, 2);
    assert_true(room_for_option(t, (struct device_option){.count = 2, .admin = true}) > 3);
    assert_int_equal(room_for_option(t, (struct device_option){.count = 3, .admin = true}), 0);
    rig_add_runner(t, (struct pod_info){0}, 0, 0, 1);
    assert_int_equal(room_for_option(t, (struct device_option){.count = 2, .admin = true}), 0);
}

static void admin_access_uses_capacity_for_its_own_pod_only(void **state)
{
    struct stage *t = *state;
    struct device_option watch = shares(t, 1, 5), use = shares(t, 1, 2);
    struct device_request requests[] = {{"watch", &watch, 1}, {"use", &use, 1}};

    watch.admin = true;
    add_drawing_node(t, "s", true, 0);
    assert_int_equal(room_for(t, (struct claim_spec){requests, .n_requests = 2}), 2);
    use = shares(t, 1, 6);
    assert_int_equal(room_for(t, (struct claim_spec){requests, .n_requests = 2}), 0);
}

static void an_overdrawn_counter_stops_devices_that_draw_another(void **state)
{
    struct stage *t = *state;
    struct slice_info slice = rig_slice(t, 0, "ss");
    struct counter_amount drawn[] = {{"card", "cores", 2}, {"card", "memory", 2}};
    struct counter_amount budgets[] = {drawn[0], drawn[1]};

    for (size_t i = 0; i < slice.n_devices; i++) {
        ((struct device_info *)slice.devices)[i].consumes = &drawn[i];
        ((struct device_info *)slice.devices)[i].n_consumes = 1;
    }
    slice.counters = budgets;
    slice.n_counters = COUNT_OF(budgets);
    stage_add_nodes(t, 1);
    scheduler_put_slice(t->s, &slice);
    rig_add_runner(t, (struct pod_info){0}, 0, 0, 1);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 1);
    budgets[0].value = 1;
    scheduler_put_slice(t->s, &slice);
    assert_int_equal(room_for(t, rig_spec(t, 1, NULL)), 0);
}

static void all_may_leave_out_a_tainted_device_that_is_used_up(void **state)
{
    struct stage *t = *state;
    struct taint broken = {"broken", NULL, EFFECT_NO_SCHEDULE};
    struct slice_info slice = rig_slice(t, 0, "ss");
    struct device_info *first = (struct device_info *)slice.devices;

    first->capacities = &(struct device_capacity){.name = "bandwidth", .value = 10};
    first->taints = &broken;
    first->n_capacities = first->n_taints = first->shareable = true;
    stage_add_nodes(t, 1);
    scheduler_put_slice(t->s, &slice);
    assert_int_equal(room_for(t, rig_spec(t, 0, NULL)), 0);
    give_share(t, 0, 1);
    assert_int_equal(room_for(t, rig_spec(t, 0, NULL)), 1);
    assert_true(match_if_empty(first_node(t), shape_for(t, rig_spec(t, 0, NULL))));
}

static void a_supply_that_nothing_uses_up_has_no_end(void **state)
{
    struct stage *t = *state;
    struct inventory *inv = &t->s->cluster.inventory;
    struct device_option options[] = {shares(t, 1, 3), shares(t, 1, 0), shares(t, 1, 3)};

    options[2].admin = true;
    add_drawing_node(t, "s", true, 0);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct filter *filter = filter_get(inv, &options[i]);

        assert_int_equal(devices_supply(first_node(t), filter, MOST_ROOM), i ? MOST_ROOM : 3);
        filter_drop(filter);
    }
}

static void a_flawed_pool_on_any_node_makes_muster_guess(void **state)
{
    struct stage *t = *state;
    struct slice_info first = rig_slice(t, 1, "s"), second = first;

    RIG_NODES(t, "ss", "s");
    assert_false(guesses(t, rig_spec(t, 0, NULL)));
    first.slice_count = second.slice_count = 2;
    scheduler_put_slice(t->s, &first);
    assert_true(guesses(t, rig_spec(t, 0, NULL)));
    second.name = "second";
    scheduler_put_slice(t->s, &second);
    assert_false(guesses(t, rig_spec(t, 1, NULL)));
    be_1_34(t);
    assert_true(guesses(t, rig_spec(t, 1, NULL)));
    second.n_devices = 0;
    scheduler_put_slice(t->s, &second);
    assert_false(guesses(t, rig_spec(t, 0, NULL)));
    second.reach.node = stage_host(t, 0);
    scheduler_put_slice(t->s, &second);
    assert_true(guesses(t, rig_spec(t, 0, NULL)));
    scheduler_remove_object(t->s, KIND_SLICE, NULL, first.name);
    scheduler_remove_object(t->s, KIND_SLICE, NULL, second.name);
    assert_false(guesses(t, rig_spec(t, 0, NULL)));
    RIG_NODES(t, "ssssssssssssssssssssssssssssssssL");
    assert_true(guesses(t, rig_spec(t, 0, NULL)));
    assert_false(guesses(t, rig_spec(t, 0, RIG_LARGE)));
}

static void all_is_a_guess_under_a_constraint_or_as_a_fallback_in_1_34(void **state)
{
    struct stage *t = *state;
    struct claim_spec spec = rig_spec(t, 0, NULL);
    struct device_option options[] = {*rig_spec(t, 1, RIG_LARGE).requests->options,
                                      *spec.requests->options};
    struct claim_spec fallback = {&(struct device_request){"gpu", options, 2}, .n_requests = 1};

    RIG_NODES(t, "ss");
    spec.constraints = &(struct device_constraint){.attribute = RIG_DRIVER "/gb"};
    spec.n_constraints = 1;
    assert_true(guesses(t, spec));
    rig_add_runner(t, (struct pod_info){0}, 0, 1, 1);
    assert_true(!guesses(t, fallback) && room_for(t, fallback) == 0);
    be_1_34(t);
    assert_true(guesses(t, fallback) && room_for(t, fallback) == 1);
}

static void a_broad_pod_waits_for_a_narrow_one_that_it_would_rob(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "Ls", "sL");
    const struct shape *any = shape_for(t, rig_spec(t, 1, NULL));
    const struct shape *large = shape_for(t, rig_spec(t, 1, RIG_LARGE));

    for (size_t id = 0; id < 2; id++) {
        struct node *node = t->s->cluster.nodes.items[id];

        node_charge(node, &t->s->cluster.strings, any, 1);
        assert_int_equal(node_room(node, large), 1);
        node_charge(node, &t->s->cluster.strings, large, 1);
        assert_int_equal(node_room(node, any), 0);
        assert_true(devices_may_go_first(node, large));
        assert_int_equal(devices_may_go_first(node, any), id == 1);
        node_charge(node, &t->s->cluster.strings, any, -1);
        node_charge(node, &t->s->cluster.strings, large, -1);
    }
}

static void a_promise_that_must_wait_keeps_only_what_it_could_use(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LLss");
    rig_add_runner(t, (struct pod_info){0}, 0, 0, 1);
    const struct shape *waiting = shape_for(t, rig_spec(t, 2, RIG_LARGE));

    node_charge(first_node(t), &t->s->cluster.strings, waiting, 1);
    assert_int_equal(room_for(t, rig_spec(t, 1, RIG_LARGE)), 0);
    assert_int_equal(room_for(t, rig_spec(t, 1, "!(" RIG_LARGE ")")), 2);
    node_charge(first_node(t), &t->s->cluster.strings, waiting, -1);
}

static void a_selector_is_evaluated_once_for_each_device(void **state)
{
    struct stage *t = *state;
    struct slice_info changed = rig_slice(t, 0, "LLL");

    RIG_NODES(t, "Lss");
    for (int count = 1; count <= 3; count++)
        assert_int_equal(room_for(t, rig_spec(t, count, RIG_LARGE)), count == 1);
    const struct device_selector *selector =
        map_get(&t->s->cluster.inventory.selectors, STR(RIG_LARGE));

    assert_int_equal(selector->evaluations, 3);
    scheduler_put_slice(t->s, &changed);
    assert_int_equal(room_for(t, rig_spec(t, 1, RIG_LARGE)), 3);
    assert_int_equal(selector->evaluations, 6);
}

static void a_costly_selector_is_given_up(void **state)
{
#define TEN "[0,1,2,3,4,5,6,7,8,9]"
    static const char costly[] = TEN ".all(a, " TEN ".all(b, " TEN ".all(c, a + b + c >= 0)))";
    struct stage *t = *state;

    for (int i = 0; i < 200; i++)
        RIG_NODES(t, "ssssssss");
    assert_true(shape_for(t, rig_spec(t, 1, costly))->info.guesses);
    const struct device_selector *selector =
        map_get(&t->s->cluster.inventory.selectors, str_of(costly));

    assert_in_range(selector->evaluations, 1, 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_free_devices_that_match_count),
        RIG_TEST(only_the_latest_complete_generation_is_offered),
        RIG_TEST(requests_are_solved_together),
        RIG_TEST(taints_come_from_slices_and_from_rules),
        RIG_TEST(partitions_share_their_counters),
        RIG_TEST(capacity_is_consumed_as_its_policy_says),
        RIG_TEST(devices_stand_in_only_where_the_resource_is_absent),
        RIG_TEST(a_resource_listed_as_zero_stops_devices_standing_in_only_in_1_34),
        RIG_TEST(an_implicit_resource_name_needs_no_device_in_1_34),
        RIG_TEST(a_taint_rule_may_have_a_class_and_selectors),
        RIG_TEST(a_taint_rule_without_a_selector_covers_everything_only_in_1_34),
        RIG_TEST(one_request_takes_a_device_twice_only_in_1_34),
        RIG_TEST(shares_draw_counters_once_but_in_1_34_each_for_its_own_pod),
        RIG_TEST(all_leaves_out_a_device_that_has_too_little_left),
        RIG_TEST(admin_access_draws_counters_for_its_own_pod_only),
        RIG_TEST(admin_access_uses_capacity_for_its_own_pod_only),
        RIG_TEST(an_overdrawn_counter_stops_devices_that_draw_another),
        RIG_TEST(all_may_leave_out_a_tainted_device_that_is_used_up),
        RIG_TEST(a_supply_that_nothing_uses_up_has_no_end),
        RIG_TEST(a_flawed_pool_on_any_node_makes_muster_guess),
        RIG_TEST(all_is_a_guess_under_a_constraint_or_as_a_fallback_in_1_34),
        RIG_TEST(a_broad_pod_waits_for_a_narrow_one_that_it_would_rob),
        RIG_TEST(a_promise_that_must_wait_keeps_only_what_it_could_use),
        RIG_TEST(a_selector_is_evaluated_once_for_each_device),
        RIG_TEST(a_costly_selector_is_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
