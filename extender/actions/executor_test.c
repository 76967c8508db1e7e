#include "extender/actions/executor.h"

#include "extender/actions/task.h"
#include "extender/defaults.h"
#include "pkg/base/alloc.h"
#include "pkg/json/testing/literal.h"
#include "pkg/kube/testing/api.h"

#define POD_PATH "/api/v1/namespaces/ns/pods/p"
#define BUDGETS_PATH "/apis/policy/v1/namespaces/ns/poddisruptionbudgets"
#define POD_IDENTITY "'name':'p','namespace':'ns','uid':'u'"

static struct telemetry telemetry;
static struct watch_position budgets_seen;
static struct executor executor;
static size_t log_read; /* how much of the log belongs to earlier actions */

static void before_run(void *data)
{
    (void)data;
}

static void refuse_action(void *data, const struct action *action)
{
    (void)data;
    fail_msg("an inactive scheduler asked for action %d", action->kind);
}

static int setup(void **state)
{
    struct driver_hooks hooks = {.before_run = before_run, .carry_out = refuse_action};

    if (api_setup(state) != 0)
        return -1;
    api_connect((struct kube_client_options){0});
    sandbox_log_debug();
    telemetry_init(&telemetry);
    executor = (struct executor){
        .client = api.client,
        .driver = driver_new(sandbox_loop(), &(struct scheduler_config){0}, hooks, &telemetry),
        .telemetry = &telemetry,
        .budgets_seen = &budgets_seen,
    };
    return 0;
}

static int teardown(void **state)
{
    kube_client_close(api.client);
    api.client = NULL;
    driver_close(executor.driver);
    return api_teardown(state);
}

/* The action is about the pod ns/p with the UID u. */
static void start(struct action action)
{
    action.pod = (struct object_ref){"ns", "p", .uid = "u"};
    log_read = strlen(sandbox_log());
    executor_start(&executor, &action);
}

/* Answers the last request of an action, whose result then shows in the log. */
static void finish(struct api_request request, int status, const char *body, const char *result)
{
    api_reply(request, status, body);
    AWAIT(kube_client_pending(api.client, KUBE_LANE_URGENT) == 0);
    assert_contains(sandbox_log() + log_read, arena_printf(sandbox_arena(), "result=%s", result));
}

static void assert_body_has(struct api_request request, const char *part)
{
    assert_contains(request.body, literal_json(sandbox_arena(), "%s", part).ptr);
}

static void a_mark_is_one_write_for_one_uid(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_MARK, .eviction = {0xAB, 4, 9}, .text = "why"});
    struct api_request request = api_expect("PATCH " POD_PATH "/status ");

    assert_contains(request.head, KUBE_STRATEGIC_PATCH);
    assert_body_has(request, "'uid':'u','annotations':{'muster.dev/eviction':'{\\'v\\':1,");
    assert_body_has(request, "'type':'DisruptionTarget','status':'True',"
                             "'reason':'PreemptionByScheduler','message':'why'");
    finish(request, 200, "{}", "done");
}

static void taking_a_mark_back_undoes_both_halves(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_MARK});
    struct api_request request = api_expect("PATCH " POD_PATH "/status ");

    assert_body_has(request, "'uid':'u','annotations':{'muster.dev/eviction':null}");
    assert_body_has(request, "'type':'DisruptionTarget','status':'False'");
    finish(request, 200, "{}", "done");
}

static void a_delete_names_the_uid_and_no_grace_period(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_DELETE});
    struct api_request request = api_expect("DELETE " POD_PATH " ");

    assert_json_equal(str_of(request.body),
                      "{'apiVersion':'v1','kind':'DeleteOptions','preconditions':{'uid':'u'}}");
    finish(request, 200, "{}", "done");
}

static void an_eviction_deletes_only_what_it_could_mark(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_EVICT});
    finish(api_expect("PATCH "), 500, "{}", "unsure");

    start((struct action){.kind = ACTION_EVICT});
    api_reply(api_expect("PATCH "), 200, "{}");
    finish(api_expect("DELETE "), 200, "{}", "done");
}

static void evictions_leave_room_in_the_lane_and_end_with_the_client(void **state)
{
    (void)state;
    for (int i = 0; i < 2 * KUBE_URGENT_IN_FLIGHT; i++)
        start((struct action){.kind = ACTION_DELETE});
    assert_in_range(kube_client_pending(api.client, KUBE_LANE_URGENT), 1,
                    KUBE_URGENT_IN_FLIGHT - 1);

    kube_client_close(api.client);
    api.client = NULL;
    assert_null(executor.evictions.first);
    assert_int_equal(executor.evictions.under_way, 0);
}

static void an_eviction_that_has_waited_too_long_is_not_sent(void **state)
{
    struct pod_info pod = {.uid = "u", .namespace = "ns", .name = "p", .node = "n1", .group = "g"};
    struct scheduler *s = driver_enter(executor.driver);

    (void)state;
    scheduler_put_pod(s, &pod);
    scheduler_set_active(s, true);
    scheduler_wind_down(s);
    while (!executor.evictions.first)
        start((struct action){.kind = ACTION_MARK});
    executor.evictions.first->deadline_ms -= ACTION_TIMEOUT_MS;
    size_t under_way = executor.evictions.under_way;

    api_reply(api_expect("PATCH "), 200, "{}");
    AWAIT(!executor.evictions.first);
    assert_contains(sandbox_log(), "waited too long");
    assert_int_equal(kube_client_pending(api.client, KUBE_LANE_URGENT), under_way - 1);
}

static void a_block_changes_one_annotation(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_BLOCK, .blocked_spec = 0xCD});
    struct api_request request = api_expect("PATCH " POD_PATH "/status ");

    assert_json_equal(str_of(request.body),
                      "{'metadata':{'uid':'u','annotations':{'muster.dev/preemption-blocked':"
                      "'{\\'v\\':1,\\'spec\\':\\'00000000000000cd\\'}'}}}");
    finish(request, 200, "{}", "done");
}

static void a_check_passes_only_for_the_same_pod_still_waiting(void **state)
{
    static const struct {
        int status;
        const char *body, *want;
    } cases[] = {
        {200, "{'metadata':{" POD_IDENTITY "}}", "done"},
        {200, "{'metadata':{'name':'p','namespace':'ns','uid':'newer'}}", "gone"},
        {200, "{'metadata':{" POD_IDENTITY "},'spec':{'nodeName':'n1'}}", "gone"},
        {200, "{'metadata':{" POD_IDENTITY "},'status':{'phase':'Failed'}}", "gone"},
        {200, "{'metadata':{" POD_IDENTITY ",'deletionTimestamp':'2024-01-01T00:00:00Z'}}", "gone"},
        {404, "{}", "gone"},
        {200, "{'metadata':{" POD_IDENTITY "},'spec':{'nodeN", "unsure"},
        {200, "<html>", "unsure"},
        {500, "{}", "unsure"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start((struct action){.kind = ACTION_CHECK_POD});
        finish(api_expect("GET " POD_PATH " "), cases[i].status, cases[i].body, cases[i].want);
    }
}

static void budgets_count_as_read_only_from_a_whole_list(void **state)
{
    static const struct {
        int status;
        const char *body, *want;
    } cases[] = {
        {200, "{'items':[]}", "done"},
        {200, "{'items':[{'metadata':{" POD_IDENTITY "}}]}", "done"},
        {200, "{'items':[{}]}", "unsure"},
        {200, "{'items':[],", "unsure"},
        {200, "{}", "unsure"},
        {403, "{'kind':'Status','message':'User cannot list resource x'}", "refused"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start((struct action){.kind = ACTION_READ_BUDGETS});
        finish(api_expect("GET " BUDGETS_PATH " "), cases[i].status, cases[i].body, cases[i].want);
    }
    assert_contains(sandbox_log(), "missing permission to list poddisruptionbudgets");
}

static void a_list_of_budgets_is_void_if_the_watch_has_started_over(void **state)
{
    (void)state;
    start((struct action){.kind = ACTION_READ_BUDGETS});
    watch_position_begin_list(&budgets_seen);
    finish(api_expect(BUDGETS_PATH), 200, "{'items':[]}", "unsure");
}

static void an_evicted_pod_gets_its_own_event_and_is_counted_by_cause(void **state)
{
    static const char *const reasons[CAUSE_COUNT] = {
        [CAUSE_PREEMPTION] = "'reason':'Preempted'",
        [CAUSE_RELEASE] = "'reason':'Evicted'",
        [CAUSE_OVERRUN] = "'reason':'Evicted'",
        [CAUSE_UNDO] = "'reason':'Evicted'",
    };

    (void)state;
    for (enum eviction_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        start((struct action){.kind = ACTION_NOTICE,
                              .notice = NOTICE_POD_EVICTED,
                              .group = {"ns", "g", "group-uid"},
                              .cause = cause,
                              .seconds = 8,
                              .publish = true});
        struct api_request request = api_expect("POST /api/v1/namespaces/ns/events ");

        assert_body_has(request, "'kind':'Pod','namespace':'ns','name':'p','uid':'u'");
        assert_body_has(request, reasons[cause]);
        assert_int_equal(telemetry.evicted_pods[cause], 1);
        assert_int_equal((int)telemetry.lost_accelerator_seconds[cause], 8);
    }
}

static void every_notice_has_an_event_for_the_group(void **state)
{
    (void)state;
    for (enum notice notice = 0; notice < NOTICE_COUNT; notice++) {
        if (notice == NOTICE_POD_EVICTED)
            continue;
        start((struct action){.kind = ACTION_NOTICE,
                              .notice = notice,
                              .group = {"ns", "g", "group-uid"},
                              .violations = 3,
                              .publish = true});
        struct api_request request = api_expect("/events ");

        assert_body_has(request, "'kind':'PodGroup','namespace':'ns','name':'g'");
        api_reply(request, 201, "{}");
    }
    assert_int_equal(telemetry.budget_violations, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_mark_is_one_write_for_one_uid, setup, teardown),
        cmocka_unit_test_setup_teardown(taking_a_mark_back_undoes_both_halves, setup, teardown),
        cmocka_unit_test_setup_teardown(a_delete_names_the_uid_and_no_grace_period, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(an_eviction_deletes_only_what_it_could_mark, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(evictions_leave_room_in_the_lane_and_end_with_the_client,
                                        setup, teardown),
        cmocka_unit_test_setup_teardown(an_eviction_that_has_waited_too_long_is_not_sent, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(a_block_changes_one_annotation, setup, teardown),
        cmocka_unit_test_setup_teardown(a_check_passes_only_for_the_same_pod_still_waiting, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(budgets_count_as_read_only_from_a_whole_list, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(a_list_of_budgets_is_void_if_the_watch_has_started_over,
                                        setup, teardown),
        cmocka_unit_test_setup_teardown(an_evicted_pod_gets_its_own_event_and_is_counted_by_cause,
                                        setup, teardown),
        cmocka_unit_test_setup_teardown(every_notice_has_an_event_for_the_group, setup, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
