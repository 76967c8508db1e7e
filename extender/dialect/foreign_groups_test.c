#include "extender/decode/testing/pods.h"
#include "extender/dialect/coscheduling.h"
#include "extender/dialect/status.h"
#include "extender/dialect/volcano.h"
#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/build.h"
#include "pkg/json/scan.h"
#include "pkg/json/testing/literal.h"

#define THEIR_VERDICT "'conditions':[{'type':'Unschedulable','status':'True','transitionID':'1f'}]"

static struct str object_of(struct arena *arena, const char *spec, const char *status)
{
    return literal_json(arena,
                        "{'metadata':{'namespace':'ns','name':'g','uid':'u','resourceVersion':'7'},"
                        "'spec':{%s},'status':{%s}}",
                        spec, status);
}

static struct group_info decoded(struct arena *arena, const struct dialect *dialect,
                                 const char *spec)
{
    struct group_info group;
    struct error err;

    assert_true(dialect->decode(object_of(arena, spec, ""), arena, &group, &err));
    return group;
}

/* Empty if there is nothing to write. */
static struct str patch_of(struct arena *arena, const struct dialect *dialect, struct str object,
                           struct group_status status, int64_t now)
{
    json_t *patch = dialect->status_patch(status_basis_of(object), &status, now);
    struct buf text = {0};

    if (!patch)
        return str_of("");
    build_finish(patch, &text);
    struct str copy = str_of(arena_str(arena, buf_str(&text)));

    buf_release(&text);
    return copy;
}

static void the_names_of_a_quota_are_not_resources(void **state)
{
    struct terms_info terms =
        decoded(*state, &volcano_dialect,
                "'minResources':{'count/pods':'2','pods':'2','cpu':'1','requests.cpu':'1',"
                "'limits.cpu':'9','requests.x.io/gpu':4,'limits.x.io/gpu':4,'requests.storage':1}")
            .terms;

    assert_string_equal(amounts_text(*state, terms.min_resources, terms.n_min_resources),
                        "cpu=1000 x.io/gpu=4");
}

static void a_spec_is_honoured_or_reported(void **state)
{
    static const struct {
        const struct dialect *dialect;
        const char *spec;
        size_t n_roles;
        const char *caveat, *problem;
    } cases[] = {
        {&volcano_dialect, "'minMember':3,'minTaskMember':{'a':1,'b':2,'c':0},'queue':'default'", 2,
         NULL, NULL},
        {&volcano_dialect, "'minTaskMember':{'a':1,'b':2},'minMember':2", 0,
         "Muster ignores spec.minTaskMember (as Volcano does when it exceeds minMember)", NULL},
        {&volcano_dialect, "'queue':'ml','subGroupPolicy':[{}],'networkTopology':null,'x':null", 0,
         "Muster ignores spec.queue (it has no queues), and spec.subGroupPolicy", NULL},
        {&volcano_dialect, "'minTaskMember':{'a':-1}", 0, NULL,
         "an entry of spec.minTaskMember must not be negative"},
        {&coscheduling_dialect, "'minMember':2,'scheduleTimeoutSeconds':0", 0, NULL, NULL},
        {&coscheduling_dialect, "'scheduleTimeoutSeconds':600", 0,
         "Muster ignores spec.scheduleTimeoutSeconds beyond 180s", NULL},
        {&coscheduling_dialect, "'minMember':-1", 0, NULL, "spec.minMember must not be negative"},
        {&coscheduling_dialect, "'minResources':{'cpu':'much'}", 0, NULL,
         "the quantity of cpu is not valid"},
        {&legacy_coscheduling_dialect, "'minMember':'2'", 0, NULL,
         "the field minMember has the wrong type"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct group_info group = decoded(*state, cases[i].dialect, cases[i].spec);

        assert_case(cases[i].spec, group.terms.caveat, cases[i].caveat);
        assert_case(cases[i].spec, group.problem, cases[i].problem);
        assert_int_equal(group.terms.n_roles, cases[i].n_roles);
        assert_int_equal(group.terms.fallback_mode, DISRUPTION_ELASTIC);
    }
}

static void phases_are_those_of_the_dialect(void **state)
{
    static const struct {
        const char *stored;
        struct group_status status;
        const char *volcano, *coscheduling; /* NULL: nothing is written */
    } cases[] = {
        {"", {.phase = PHASE_GATHERING}, "Inqueue", "Pending"},
        {"'phase':'Pending'", {.phase = PHASE_GATHERING}, "Inqueue", NULL},
        {"", {.phase = PHASE_INVALID}, "Inqueue", "Pending"},
        {"", {.phase = PHASE_PREEMPTING, .members = 2}, "Inqueue", "Scheduling"},
        {"", {.phase = PHASE_RUNNING, .members = 2, .bound = 2}, "Running", "Running"},
        {"", {.phase = PHASE_DEGRADED, .members = 1, .bound = 1}, "Unknown", "Unknown"},
        {"", {.phase = PHASE_FINISHED, .n_succeeded = 2}, "Completed", "Finished"},
        {"", {.phase = PHASE_FINISHED, .n_succeeded = 1, .n_failed = 1}, "Inqueue", "Failed"},
        {"'phase':'Running'", {.phase = PHASE_FINISHED}, "Inqueue", "Pending"},
        {"'phase':'Completed'", {.phase = PHASE_FINISHED}, NULL, "Pending"},
        {"'phase':'Finished'", {.phase = PHASE_FINISHED}, "Inqueue", NULL},
        {"'phase':'Pending'," THEIR_VERDICT, {.phase = PHASE_GATHERING}, NULL, NULL},
        {THEIR_VERDICT, {.phase = PHASE_GATHERING, .members = 1}, "Inqueue", "Pending"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct dialect *dialects[] = {&volcano_dialect, &coscheduling_dialect};
        const char *want[] = {cases[i].volcano, cases[i].coscheduling};

        for (size_t k = 0; k < COUNT_OF(dialects); k++) {
            struct str patch = patch_of(*state, dialects[k], object_of(*state, "", cases[i].stored),
                                        cases[i].status, 0);

            assert_case(arena_printf(*state, "case %zu of %s", i, dialects[k]->group_kind),
                        arena_str(*state, scan_find_string(scan_find(patch, "status"), "phase")),
                        want[k]);
        }
    }
}

static void a_volcano_status_keeps_other_conditions_and_is_written_once(void **state)
{
    struct group_status status = {PHASE_RUNNING, .members = 2, .bound = 2, .message = "fine"};
    struct str stored = object_of(
        *state, "", "'failed':1,'conditions':[{'type':'Other'},{'type':'Unschedulable'}]");
    struct str patch = patch_of(*state, &volcano_dialect, stored, status, 60);

    assert_json_equal(
        patch, "{'metadata':{'resourceVersion':'7'},'status':{'phase':'Running','running':2,"
               "'succeeded':null,'failed':null,'conditions':[{'type':'Other'},"
               "{'type':'Scheduled','status':'True','transitionID':'muster','message':'fine',"
               "'reason':'Running','lastTransitionTime':'1970-01-01T00:01:00Z'}]}}");
    assert_int_equal(patch_of(*state, &volcano_dialect, patch, status, 120).len, 0);
}

static void past_64_tasks_only_the_total_counts(void **state)
{
    const char *tasks = "'t1':1";

    for (int count = 2; count <= 65; count++) {
        tasks = arena_printf(*state, "%s,'t%d':1", tasks, count);
        struct group_info group =
            decoded(*state, &volcano_dialect,
                    arena_printf(*state, "'minMember':%d,'minTaskMember':{%s}", count, tasks));

        assert_int_equal(group.min_count, count);
        assert_int_equal(group.terms.n_roles, count > 64 ? 0 : count);
        assert_int_equal(group.terms.caveat != NULL, count > 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_names_of_a_quota_are_not_resources),
        cmocka_unit_test(a_spec_is_honoured_or_reported),
        cmocka_unit_test(past_64_tasks_only_the_total_counts),
        cmocka_unit_test(phases_are_those_of_the_dialect),
        cmocka_unit_test(a_volcano_status_keeps_other_conditions_and_is_written_once),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
