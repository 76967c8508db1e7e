/* Steering, and calls that come between an event and the run that follows it. */
#include "scheduler/verbs/steer.h"

#include "pkg/base/testing/test.h"
#include "scheduler/testing/rig.h"

struct planned {
    struct pod_info infos[3];
    struct gang *gang;
};

/* Room is held for two of three members. Only the surplus one prefers racks. */
static struct planned plan_gang(struct stage *t)
{
    struct pod_info pod = stage_pod(t, 8, NULL);
    struct planned planned;

    stage_add_nodes(t, 2);
    pod.group = stage_add_group(t, (struct group_info){.min_count = 2});
    for (size_t i = 0; i < COUNT_OF(planned.infos); i++) {
        pod.topology.preferred = i == 2 ? "rack,zone" : NULL;
        planned.infos[i] = stage_describe(t, pod);
        scheduler_put_pod(t->s, &planned.infos[i]);
    }
    stage_run(t, 1);
    stage_add_nodes(t, 2);
    stage_run(t, 1);
    planned.gang = stage_gang(t, pod.group);
    assert_int_equal(planned.gang->plan.state, PLAN_FIRM);
    return planned;
}

static bool is_steered_to(struct stage *t, const struct pod_info *pod, const char *node)
{
    bool allowed = false;

    scheduler_filter(t->s, pod, (struct str[]){str_of(node)}, 1, &allowed);
    return allowed;
}

static void calls_that_follow_the_plan_leave_the_review_to_the_run(void **state)
{
    struct stage *t = *state;
    struct planned p = plan_gang(t);

    for (uint64_t i = 0; i < 2; i++) {
        const struct pod *pod = cluster_find_pod(&t->s->cluster, p.infos[i].uid);
        const char *node = pod->member->hold->node->name;
        struct object_ref ref = pod_ref(pod);

        assert_true(is_steered_to(t, &p.infos[i], node));
        scheduler_bind(t->s, i + 1, &ref, node);
    }
    assert_int_equal(p.gang->census.parked, 0);
    stage_run(t, 10);
    assert_int_equal(t->bindings, 2);
}

/* The census borrows from members, so the sanitizer would see a stale one being read. */
static void a_call_after_a_member_has_left_gets_a_new_census(void **state)
{
    struct stage *t = *state;
    struct planned p = plan_gang(t);

    scheduler_remove_pod(t->s, p.infos[2].uid);
    assert_true(is_steered_to(t, &p.infos[0], stage_host(t, 3)));
    assert_int_equal(p.gang->census.live, 2);
}

static void an_old_allocation_does_not_let_a_member_into_reserved_room(void **state)
{
    struct stage *t = *state;
    struct device_claim_info claims[2];
    const struct pod *surplus = NULL;

    t->s->config.reservations = (struct reservation_config){0, 600000, 1};
    RIG_NODES(t, "LL", "s");
    rig_add_runner(t, (struct pod_info){.priority = 100}, 0, 0, 1);
    rig_add_gang(t, 1, 100, rig_spec(t, 2, NULL));
    const char *junior = stage_add_group(t, (struct group_info){.min_count = 1});

    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        claims[i] = rig_claim(t, NULL, rig_spec(t, 1, NULL));
        scheduler_put_device_claim(t->s, &claims[i]);
        surplus = rig_add_pod(t, (struct pod_info){.group = junior}, claims[i].name);
        stage_run(t, 1000);
    }
    struct node *reserved = cluster_find_node(&t->s->cluster, str_of("n0"));

    assert_true(reserved->booked_by && !surplus->member->hold);
    rig_allocate(t, &claims[1], "n0", "n0", 1, 1);
    claims[1].by_scheduler = true;
    scheduler_put_device_claim(t->s, &claims[1]);
    scheduler_settle(t->s);
    assert_int_equal(steer(t->s, surplus->member, &(struct offer){.nodes = &reserved, .len = 1}),
                     1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(calls_that_follow_the_plan_leave_the_review_to_the_run),
        STAGE_TEST(a_call_after_a_member_has_left_gets_a_new_census),
        RIG_TEST(an_old_allocation_does_not_let_a_member_into_reserved_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
