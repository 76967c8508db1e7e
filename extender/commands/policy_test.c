#include "extender/commands/policy.h"

#include "pkg/base/testing/test.h"

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct policy read_args(const char *const *args)
{
    struct policy policy = {0};
    struct error err;

    assert_true(policy_from_serve_args(&policy, args, &err));
    return policy;
}

static void the_daemons_settings_hold_unless_a_flag_is_given(void **state)
{
    struct policy daemons = read_args(
        ARGS("serve", "--listen", "127.0.0.1:1", "--scheduler-name", "a", "--scheduler-name=b",
             "--trust-group-priority", "--evictions", "paused", "--pdb-mode=strict",
             "--recovery-timeout=1m", "--ignore-resource=example.com/x", "--not-invented-yet=1"));
    struct policy policy = read_args(ARGS("--scheduler-name=b", "--evictions=on"));
    struct scheduler_config scheduler = {0};
    struct pod_decode_options pods = {0};

    (void)state;
    policy_adopt(&policy, &daemons);
    policy_configure(&policy, &scheduler, &pods);
    assert_int_equal(policy_evictions(&policy), EVICTIONS_ON);
    assert_true(scheduler.strict_budgets && scheduler.trust_group_priority);
    assert_int_equal(scheduler.recovery_timeout_ms, 60 * 1000);
    assert_int_equal(pods.n_ignored_resources, 1);
    assert_int_equal(scheduler.n_scheduler_names, 2);
    assert_true(policy_serves(&policy, "a") && !policy_serves(&policy, "muster"));
}

static void the_defaults_are_those_that_the_scheduler_is_tested_with(void **state)
{
    struct policy policy = read_args(ARGS("serve"));
    struct scheduler_config scheduler = {0};

    (void)state;
    policy_configure(&policy, &scheduler, &(struct pod_decode_options){0});
    assert_int_equal(scheduler.recovery_timeout_ms, DEFAULT_RECOVERY_TIMEOUT_MS);
    assert_int_equal(scheduler.reservations.timeout_ms, DEFAULT_RESERVATION_TIMEOUT_MS);
    assert_int_equal(scheduler.reservations.most, DEFAULT_MOST_RESERVATIONS);
}

static void a_bad_setting_is_named(void **state)
{
    struct error err;

    (void)state;
    assert_false(policy_from_serve_args(&(struct policy){0}, ARGS("", "-", "--pdb-mode"), &err));
    assert_string_equal(err.text, "--pdb-mode: needs a value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_daemons_settings_hold_unless_a_flag_is_given),
        cmocka_unit_test(the_defaults_are_those_that_the_scheduler_is_tested_with),
        cmocka_unit_test(a_bad_setting_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
