#include "extender/decode/testing/pods.h"
#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/testing/test.h"
#include "pkg/json/testing/literal.h"

#define LEGACY "pod-group.scheduling.sigs.k8s.io"
#define KOORD "gang.scheduling.koordinator.sh/"
#define KUEUE "kueue.x-k8s.io/pod-group-"
#define YUNIKORN "yunikorn.apache.org/"
#define VOLCANO_LINK "'scheduling.k8s.io/group-name':'g'"
#define KOORD_GANG "'" KOORD "name':'g','" KOORD "min-available':'2',"
#define MIN_MEMBER "scheduling.volcano.sh/group-min-member"
#define APP "'applicationId':'app'"
/* In an annotation's value, ` stands for a quote. */
#define TASKS(own, list)                                                                           \
    "'" YUNIKORN "task-group-name':'" own "','" YUNIKORN "task-groups':'" list "'"
#define TWO_TASKS                                                                                  \
    "[{`name`:`a`,`minMember`:1,`minResource`:{`cpu`:`500m`}},{`name`:`none`,`minMember`:0},"      \
    "{`name`:`b`,`minMember`:3,`minResource`:{`cpu`:1,`x.io/gpu`:`2`}}]"

struct pod_case {
    const char *labels, *annotations, *want;
};

static struct pod_info pod_of(struct arena *arena, const struct pod_case *c)
{
    struct buf metadata = {0};

    buf_printf(&metadata, "'labels':{%s},'annotations':{", c->labels);
    for (const char *at = c->annotations; *at; at++)
        buf_printf(&metadata, "%s%c", *at == '`' ? "\\" : "", *at == '`' ? '"' : *at);
    buf_puts(&metadata, "}");
    struct pod_info pod = decoded_pod(arena, buf_text(&metadata), "", "");

    buf_release(&metadata);
    return pod;
}

static const char *summary_of(struct arena *arena, const struct pod_info *pod)
{
    const struct terms_info *terms = &pod->terms;
    const char *text = arena_printf(arena, "%s/%s", pod->group_kind, pod->group);

    if (pod->min_count)
        text = arena_printf(arena, "%s min %d", text, pod->min_count);
    if (pod->role)
        text = arena_printf(arena, "%s as %s", text, pod->role);
    for (size_t i = 0; i < terms->n_roles; i++)
        text =
            arena_printf(arena, "%s %s:%d", text, terms->roles[i].name, terms->roles[i].min_count);
    if (terms->n_min_resources)
        text = arena_printf(arena, "%s %s", text,
                            amounts_text(arena, terms->min_resources, terms->n_min_resources));
    if (terms->parent)
        text = arena_printf(arena, "%s in %s of %d", text, terms->parent, terms->parent_min_count);
    if (terms->placement_timeout_ms)
        text = arena_printf(arena, "%s %dms", text, (int)terms->placement_timeout_ms);
    return terms->caveat ? arena_printf(arena, "%s; %s", text, terms->caveat) : text;
}

static void each_dialect_names_its_group(void **state)
{
    static const struct pod_case cases[] = {
        {"'scheduling.x-k8s.io/pod-group':'g'", "", "PodGroup.scheduling.x-k8s.io/g"},
        {"'" LEGACY "':'g'", "", "PodGroup.scheduling.sigs.k8s.io/g"},
        {"'" LEGACY "/name':'g','" LEGACY "/min-available':'3'", KOORD_GANG "'a':''",
         "CoschedulingGang/g min 3"},
        {"'volcano.sh/task-spec':'label'", VOLCANO_LINK ",'volcano.sh/task-spec':'ps'",
         "PodGroup.scheduling.volcano.sh/g as ps"},
        {"'volcano.sh/task-spec':'head','ray.io/node-type':'head'", VOLCANO_LINK,
         "PodGroup.scheduling.volcano.sh/g as head head:1"},
        {"'spark-role':'driver','" KUEUE "name':'k'",
         VOLCANO_LINK ",'volcano.sh/preemptable':'true'",
         "PodGroup.scheduling.volcano.sh/g as leader leader:1"},
        {"", VOLCANO_LINK ",'volcano.sh/preemptable':'false'",
         "PodGroup.scheduling.volcano.sh/g; Muster ignores the annotation volcano.sh/preemptable"},
        {"'" KUEUE "name':'g'", "'" KUEUE "total-count':'4'", "KueuePodGroup/g min 4"},
        {"", "'" KUEUE "name':'g','" KUEUE "total-count':'4','muster.dev/min-count':'2'",
         "KueuePodGroup/g min 2"},
        {"", KOORD_GANG "'" KOORD "groups':'[`ns/z`,`ns/a`,`ns/z`]','" KOORD "waiting-time':'1m'",
         "KoordinatorGang/g min 2 in a+g+z of 3 60000ms"},
        {"", KOORD_GANG "'" KOORD "groups':'[`ns/g`]','" KOORD "waiting-time':'0s'",
         "KoordinatorGang/g min 2"},
        {"", KOORD_GANG "'" KOORD "waiting-time':'1h','" KOORD "mode':'NonStrict'",
         "KoordinatorGang/g min 2 180000ms; Muster ignores the annotation " KOORD
         "waiting-time beyond 180s, and the annotation " KOORD "mode"},
        {"", VOLCANO_LINK ",'" MIN_MEMBER "':'2','muster.dev/min-count':'2'",
         "PodGroup.scheduling.volcano.sh/g; Muster ignores the pods' annotation "
         "muster.dev/min-count (their group's object has the minimum)"},
        {APP, TASKS("b", TWO_TASKS), "YuniKornApplication/app min 4 as b a:1 b:3"},
        {APP, TASKS("a", "[{`Name`:`a`,`minmember`:2,`tolerations`:[{}],`labels`:{`a`:`b`}}]"),
         "YuniKornApplication/app min 2 as a a:2"},
        {APP, TASKS("a", "[{`name`:`a`,`minMember`:2,`minResources`:{`cpu`:1}}]"),
         "YuniKornApplication/app min 2 as a a:2; Muster ignores the task groups' field "
         "minResources"},
        {APP ",'queue':'root.ml'", "'" YUNIKORN "app-id':'x','" YUNIKORN "task-group-name':'b'",
         "YuniKornApplication/x as b; Muster ignores the YuniKorn queue (it has no queues)"},
        {"'spark-app-selector':'s','spark-role':'driver'", TASKS("a", TWO_TASKS),
         "YuniKornApplication/s min 1 as a a:1 cpu=3500 x.io/gpu=6"},
        {"'spark-app-selector':'s','spark-role':'executor'", TASKS("b", TWO_TASKS),
         "YuniKornApplication/s min 1 as b cpu=3500 x.io/gpu=6"},
        {APP, TASKS("a", TWO_TASKS) ",'muster.dev/min-count':'1'",
         "YuniKornApplication/app min 1 as a cpu=3500 x.io/gpu=6"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pod_info pod = pod_of(*state, &cases[i]);

        assert_case(cases[i].want, pod.problem, NULL);
        assert_case(cases[i].labels, summary_of(*state, &pod), cases[i].want);
        assert_int_equal(pod.terms.fallback_mode, DISRUPTION_ELASTIC);
    }
}

static void a_slip_is_a_problem(void **state)
{
    static const struct pod_case cases[] = {
        {"'scheduling.x-k8s.io/pod-group':''", "", "label scheduling.x-k8s.io/pod-group is empty"},
        {"", "'scheduling.k8s.io/group-name':''", "scheduling.k8s.io/group-name is empty"},
        {"'" LEGACY "/name':'g'", "", "need each other"},
        {"'" LEGACY "/min-available':'2'", "", "need each other"},
        {"'" LEGACY "/name':'g','" LEGACY "/min-available':'two'", "", "not \"two\""},
        {"'" KUEUE "name':'g'", "", "need each other"},
        {"", "'" KUEUE "total-count':'2'", "need each other"},
        {"'" KUEUE "name':'g'", "'" KUEUE "total-count':'0'", "at least 1, not \"0\""},
        {"", "'" KOORD "name':'g'", "need each other"},
        {"", "'" KOORD "min-available':'2','" KOORD "groups':'[`ns/a`]'", "need each other"},
        {"", KOORD_GANG "'" KOORD "groups':'ns/a,ns/b'", "not a JSON array of strings"},
        {"", KOORD_GANG "'" KOORD "groups':'[1]'", "not a JSON array of strings"},
        {"", KOORD_GANG "'" KOORD "groups':'[`other/a`]'", "has \"other/a\""},
        {"", KOORD_GANG "'" KOORD "groups':'[`ns/`]'", "written as ns/NAME"},
        {"", KOORD_GANG "'" KOORD "waiting-time':'60'", "such as 90s, not \"60\""},
        {"", TASKS("a", TWO_TASKS), "need the label " YUNIKORN "app-id"},
        {APP, TASKS("c", TWO_TASKS), "has no task group \"c\""},
        {APP, TASKS("a", ""), "is not a JSON array"},
        {APP, TASKS("a", "{`name`:`a`}"), "is not a JSON array"},
        {APP, TASKS("a", "[{`name`:`a`},]"), "is not a JSON array"},
        {APP, TASKS("a", "[{`minMember`:1}]"), "a task group has no name"},
        {APP, TASKS("a", "[{`name`:`a`,`minMembers`:4}]"), "task group \"a\" has no minMember"},
        {APP, TASKS("a", "[{`name`:`a`,`minMember`:`2`}]"), "minMember has the wrong type"},
        {APP, TASKS("a", "[{`name`:`a`,`minMember`:-2}]"), "minMember must not be negative"},
        {APP, TASKS("a", "[{`name`:`a`,`minResource`:{`cpu`:`x`}}]"), "quantity of cpu"},
        {APP, TASKS("a", "[{`name`:`a`,`minMember`:1},{`name`:`a`}]"), "two task groups are named"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = pod_of(*state, &cases[i]).problem;

        if (!problem || !strstr(problem, cases[i].want))
            fail_msg("case %zu: wanted %s, got %s", i, cases[i].want, problem ? problem : "none");
    }
}

static void a_pod_in_no_task_group_is_told_so(void **state)
{
    const struct pod_case nameless = {APP, "'" YUNIKORN "task-groups':'" TWO_TASKS "'", NULL};

    assert_non_null(strstr(pod_of(*state, &nameless).terms.hint, YUNIKORN "task-group-name"));
}

static void huge_task_groups_saturate(void **state)
{
    const struct pod_case huge = {
        APP ",'spark-role':'driver'",
        TASKS("a", "[{`name`:`a`,`minMember`:0},"
                   "{`name`:`b`,`minMember`:2147483647,`minResource`:{`memory`:`7Ei`}}]"),
        NULL};
    struct pod_info pod = pod_of(*state, &huge);

    assert_int_equal(pod.terms.min_resources[0].value, INT64_MAX);
}

static struct pod_info pod_with_long_names(struct arena *arena, const char *pattern, char last)
{
    struct buf annotations = {0};

    for (const char *at = pattern; *at; at++)
        buf_printf(&annotations, "%*c", *at == '*' ? 50 * 1000 : 1, *at == '*' ? last : *at);
    struct pod_info pod = pod_of(arena, &(struct pod_case){APP, buf_text(&annotations), NULL});

    buf_release(&annotations);
    assert_null(pod.problem);
    return pod;
}

static void assert_short_and_distinct(const char *one, const char *other)
{
    assert_in_range(strlen(one), 1, 253);
    assert_string_not_equal(one, other);
}

static void overlong_names_are_cut_and_still_match(void **state)
{
    const char *volcano = "'scheduling.k8s.io/group-name':'*','volcano.sh/task-spec':'*'";
    const char *koordinator = KOORD_GANG "'" KOORD "groups':'[`ns/*`]'";
    const char *yunikorn = TASKS("*", "[{`name`:`*`,`minMember`:2}]");
    struct pod_info a = pod_with_long_names(*state, volcano, 'a');
    struct pod_info b = pod_with_long_names(*state, volcano, 'b');
    struct pod_info task = pod_with_long_names(*state, yunikorn, 'a');

    assert_short_and_distinct(a.group, b.group);
    assert_short_and_distinct(a.role, b.role);
    assert_short_and_distinct(pod_with_long_names(*state, koordinator, 'a').terms.parent,
                              pod_with_long_names(*state, koordinator, 'b').terms.parent);
    assert_string_equal(task.role, a.role);
    assert_string_equal(task.terms.roles[0].name, a.role);
}

static void other_pods_are_in_no_group(void **state)
{
    const struct pod_case plain = {APP ",'spark-role':'driver','kueue.x-k8s.io/queue-name':'q'",
                                   "'volcano.sh/task-spec':'a','" MIN_MEMBER "':'1'", NULL};
    struct pod_info pod = pod_of(*state, &plain);

    assert_null(pod.group);
    assert_null(pod.problem);
    assert_int_equal(pod.terms.n_roles, 0);
}

static void past_64_task_groups_only_the_total_counts(void **state)
{
    const char *tasks = "{`name`:`t1`,`minMember`:1}";

    for (int count = 2; count <= 65; count++) {
        tasks = arena_printf(*state, "%s,{`name`:`t%d`,`minMember`:1}", tasks, count);
        struct pod_case c = {APP, .annotations = arena_printf(*state, TASKS("t1", "[%s]"), tasks)};
        struct pod_info pod = pod_of(*state, &c);

        assert_int_equal(pod.min_count, count);
        assert_int_equal(pod.terms.n_roles, count > 64 ? 0 : count);
        assert_int_equal(pod.terms.caveat != NULL, count > 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_names_its_group),
        cmocka_unit_test(a_slip_is_a_problem),
        cmocka_unit_test(a_pod_in_no_task_group_is_told_so),
        cmocka_unit_test(huge_task_groups_saturate),
        cmocka_unit_test(past_64_task_groups_only_the_total_counts),
        cmocka_unit_test(overlong_names_are_cut_and_still_match),
        cmocka_unit_test(other_pods_are_in_no_group),
    };

    return cmocka_run_group_tests(tests, literal_arena_setup, literal_arena_teardown);
}
