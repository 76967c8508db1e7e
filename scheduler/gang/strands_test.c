/* Claims that stay allocated with no pod running on them. */
#include "scheduler/gang/strands.h"

#include "pkg/base/testing/test.h"
#include "scheduler/testing/rig.h"

enum { URGENT = 100, SECOND = 1000 };

static void a_claim_that_stays_allocated_stops_no_preemption_of_others(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LLL");
    for (int i = 0; i < 2; i++) {
        struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));

        rig_allocate(t, &claim, "n0", "n0", i, 1);
        claim.terminating = claim.unprotected = true;
        claim.by_scheduler = i == 0; /* a stage's releases have no effect */
        scheduler_put_device_claim(t->s, &claim);
    }
    rig_add_runner(t, (struct pod_info){0}, 0, 2, 1);
    stage_run(t, 600 * SECOND);
    assert_true(t->releases > 0);
    rig_add_gang(t, 1, URGENT, rig_spec(t, 1, NULL));
    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len, 1);
}

static void a_deleted_claim_is_released_only_if_the_controller_will_not(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "LL");
    for (int reserved = 0; reserved <= 1; reserved++) {
        struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));
        struct pod *pod = rig_add_pod(t, (struct pod_info){0}, claim.name);

        rig_allocate(t, &claim, "n0", "n0", reserved, 1);
        if (reserved)
            rig_reserve(t, &claim, pod);
        claim.terminating = claim.by_scheduler = true;
        scheduler_put_device_claim(t->s, &claim);
        stage_run(t, 60 * SECOND);
        assert_int_equal(t->releases > 0, reserved);
    }
}

/* Every node has a runner. Returns the preemptor, ten minutes after its victim has left. */
static const char *preempt_with_no_claim_controller(struct stage *t)
{
    for (size_t node = 0; node < t->n_nodes; node++)
        rig_add_runner(t, (struct pod_info){0}, node, 0, 1);
    const char *urgent = rig_add_gang(t, 1, URGENT, rig_spec(t, 1, NULL));

    stage_run(t, SECOND);
    assert_int_equal(t->evicted.len, 1);
    stage_remove_evicted(t);
    stage_run(t, 600 * SECOND);
    return urgent;
}

static void no_more_go_while_the_claim_controller_is_down(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "L", "L");
    const char *urgent = preempt_with_no_claim_controller(t);

    assert_int_equal(t->evicted.len + stage_held(t, urgent), 0);
    rig_assert_says(t, urgent, "check kube-controller-manager");
}

static void a_claim_that_is_overdue_does_not_make_a_gang_impossible(void **state)
{
    struct stage *t = *state;

    t->s->config.reservations = (struct reservation_config){0, INT64_C(600) * SECOND, 1};
    RIG_NODES(t, "L");
    assert_null(strstr(rig_status(t, preempt_with_no_claim_controller(t)), "empty cluster"));
}

static void an_overdue_claim_hides_no_gang_from_autoscalers(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "L", "L", "L", "s");
    struct device_claim_info claim = rig_add_runner(t, (struct pod_info){0}, 3, 0, 1);

    scheduler_remove_pod(t->s, claim.consumers[0]);
    stage_run(t, 200 * SECOND);
    const char *group = stage_add_group(t, (struct group_info){.min_count = 4});

    for (int i = 0; i < 4; i++) {
        struct device_claim_info own = rig_claim(t, NULL, rig_spec(t, 1, RIG_LARGE));
        struct pod_info pod = stage_pod(t, i == 0, NULL);

        scheduler_put_device_claim(t->s, &own);
        pod.group = group;
        pod.behind_gate = true;
        rig_add_pod(t, pod, own.name);
    }
    stage_run(t, 5 * SECOND);
    struct gang *gang = stage_gang(t, group);

    assert_true(gang->gate.opens || gang->census.behind_gate == 0);
}

static void the_place_of_a_failed_attempt_does_not_make_a_gang_impossible(void **state)
{
    struct stage *t = *state;

    RIG_NODES(t, "L", "LL");
    const char *group = stage_add_group(t, (struct group_info){.min_count = 2});

    /* Both claims are tied to a node that has room for only one member. */
    for (int i = 0; i < 2; i++) {
        struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));
        struct pod_info pod = stage_pod(t, 8, NULL);

        pod.group = group;
        rig_add_pod(t, pod, claim.name);
        rig_allocate(t, &claim, "n1", "n1", i, 1);
        claim.by_scheduler = true;
        scheduler_put_device_claim(t->s, &claim);
    }
    t->s->config.reservations = (struct reservation_config){0, INT64_C(600) * SECOND, 1};
    stage_run(t, 600 * SECOND);
    assert_true(strands_are_overdue(t->s));
    assert_null(strstr(rig_status(t, group), "empty cluster"));
}

static void time_without_contact_makes_no_claim_overdue(void **state)
{
    struct stage *t = *state;
    struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, 1, NULL));

    RIG_NODES(t, "L");
    rig_add_pod(t, (struct pod_info){.group = "too-few", .min_count = 2}, claim.name);
    rig_allocate(t, &claim, "n0", "n0", 0, 1);
    claim.by_scheduler = true;
    scheduler_put_device_claim(t->s, &claim);
    stage_run(t, SECOND);
    scheduler_set_active(t->s, false);
    stage_run(t, 300 * SECOND);
    scheduler_set_active(t->s, true);
    stage_run(t, 10 * SECOND);
    assert_false(strands_are_overdue(t->s));
    stage_run(t, 300 * SECOND);
    assert_true(strands_are_overdue(t->s));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_claim_that_stays_allocated_stops_no_preemption_of_others),
        RIG_TEST(a_deleted_claim_is_released_only_if_the_controller_will_not),
        RIG_TEST(no_more_go_while_the_claim_controller_is_down),
        RIG_TEST(a_claim_that_is_overdue_does_not_make_a_gang_impossible),
        RIG_TEST(an_overdue_claim_hides_no_gang_from_autoscalers),
        RIG_TEST(the_place_of_a_failed_attempt_does_not_make_a_gang_impossible),
        RIG_TEST(time_without_contact_makes_no_claim_overdue),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
