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
    scheduler_support_devices(t->s, (struct device_support){true, .uses_partial_pools = true});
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
        RIG_TEST(a_broad_pod_waits_for_a_narrow_one_that_it_would_rob),
        RIG_TEST(a_promise_that_must_wait_keeps_only_what_it_could_use),
        RIG_TEST(a_selector_is_evaluated_once_for_each_device),
        RIG_TEST(a_costly_selector_is_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
