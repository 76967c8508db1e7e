#include "scheduler/testing/stage.h"

#include <time.h>

#include "pkg/base/testing/test.h"
#include "scheduler/testing/succeed.h"

static const char *const namespaces[] = {"ml"};

int stage_set_up(void **state)
{
    static const char *const names[] = {"muster"};
    struct stage *t = xcalloc(1, sizeof *t);

    t->s = scheduler_new(&(struct scheduler_config){
        names, 1, 1, DEFAULT_PLACEMENT_TIMEOUT_MS, DEFAULT_COMMIT_TIMEOUT_MS,
        .recovery_timeout_ms = DEFAULT_RECOVERY_TIMEOUT_MS});
    t->now = 1000 * 1000;
    scheduler_set_time(t->s, t->now, t->now / 1000);
    scheduler_set_active(t->s, true);
    *state = t;
    return 0;
}

int stage_tear_down(void **state)
{
    struct stage *t = *state;

    scheduler_free(t->s);
    VEC_RELEASE(&t->groups);
    VEC_RELEASE(&t->evicted);
    arena_release(&t->arena);
    free(t);
    return 0;
}

static void *keep(struct stage *t, const void *data, size_t size)
{
    return memcpy(arena_array(&t->arena, 1, size), data, size);
}

const char *stage_host(struct stage *t, size_t index)
{
    return arena_printf(&t->arena, "n%zu", index);
}

struct node_info stage_node(struct stage *t, size_t index)
{
    static const struct amount allocatable[] = {
        {"nvidia.com/gpu", 8}, {"cpu", 64 * 1000}, {"pods", 110}};
    struct label labels[] = {
        {"host", stage_host(t, index)},
        {"rack", arena_printf(&t->arena, "r%zu", index / HOSTS_PER_RACK)},
        {"zone", arena_printf(&t->arena, "z%zu", index / HOSTS_PER_RACK % ZONES)}};

    return (struct node_info){labels[0].value, keep(t, labels, sizeof labels), COUNT_OF(labels),
                              .allocatable = allocatable, .n_allocatable = COUNT_OF(allocatable)};
}

void stage_add_nodes(struct stage *t, size_t count)
{
    for (; count > 0; count--) {
        struct node_info node = stage_node(t, t->n_nodes++);

        scheduler_put_node(t->s, &node);
    }
}

const char *stage_add_group(struct stage *t, struct group_info info)
{
    info.uid = info.name = info.name ? info.name : arena_printf(&t->arena, "g%zu", t->groups.len);
    info.namespace = namespaces[0];
    VEC_PUSH(&t->groups, info);
    scheduler_put_group(t->s, &info);
    return info.name;
}

struct pod_info stage_describe(struct stage *t, struct pod_info info)
{
    info.uid = info.name = info.uid ? info.uid : arena_printf(&t->arena, "p%zu", t->n_pods++);
    info.namespace = info.namespace ? info.namespace : namespaces[0];
    info.scheduler_name = "muster";
    info.unschedulable = !info.node;
    return info;
}

struct pod *stage_add_pod(struct stage *t, struct pod_info info)
{
    info = stage_describe(t, info);
    scheduler_put_pod(t->s, &info);
    return cluster_find_pod(&t->s->cluster, info.uid);
}

const char *stage_add_gang(struct stage *t, struct group_info info, int size, struct pod_info pod)
{
    info.min_count = size;
    pod.group = stage_add_group(t, info);
    for (int i = 0; i < size; i++)
        stage_add_pod(t, pod);
    return pod.group;
}

struct pod_info stage_pod(struct stage *t, int gpu, const char *app)
{
    struct amount requests[] = {{"nvidia.com/gpu", gpu}, {"cpu", 1000}};
    struct label labels[] = {{"team", "research"}, {"tier", "batch"}, {"app", app}};

    return (struct pod_info){
        .shape = {.requests = keep(t, requests, sizeof requests), .n_requests = COUNT_OF(requests)},
        .labels = keep(t, labels, sizeof labels),
        .n_labels = COUNT_OF(labels) - !app};
}

const struct pod_term *stage_term(struct stage *t, const char *app, const char *topology_key)
{
    struct requirement is_app = {false, "app", MATCH_IN, keep(t, &app, sizeof app), 1};
    struct pod_term term = {
        true, {keep(t, &is_app, sizeof is_app), 1}, namespaces, 1, .topology_key = topology_key};

    return keep(t, &term, sizeof term);
}

static void read_group(struct stage *t, const struct action *action)
{
    const struct group_info *found = NULL;

    VEC_EACH (group, &t->groups)
        found = text_equal(group->name, action->group.name) ? group : found;
    scheduler_group_read(t->s, &action->group, action->ticket, WRITE_DONE, found);
}

static void carry_out(struct stage *t, const struct action *action)
{
    t->bindings += action->kind == ACTION_BIND;
    if (action->kind == ACTION_EVICT || action->kind == ACTION_DELETE)
        VEC_PUSH(&t->evicted, cluster_find_pod(&t->s->cluster, action->pod.uid));
    t->releases += action->kind == ACTION_RELEASE_CLAIM;
    if (action->kind == ACTION_READ_GROUP)
        read_group(t, action);
    else
        succeed(t->s, action);
}

void stage_run(struct stage *t, int64_t duration_ms)
{
    for (int64_t end = t->now + duration_ms; t->now < end;) {
        clock_t began = clock();
        int64_t due = scheduler_run(t->s);
        double took_ms = (double)(clock() - began) * 1000 / CLOCKS_PER_SEC;

        t->cpu_ms += took_ms;
        t->longest_run_ms = MAX(t->longest_run_ms, took_ms);
        for (const struct action *action; (action = scheduler_next_action(t->s)); due = t->now)
            carry_out(t, action);
        t->now = MIN(MAX(due, t->now + 1), end);
        scheduler_set_time(t->s, t->now, t->now / 1000);
    }
}

void stage_remove_evicted(struct stage *t)
{
    VEC_EACH (pod, &t->evicted)
        scheduler_remove_pod(t->s, (*pod)->uid);
    t->evicted.len = 0;
}

struct gang *stage_gang(struct stage *t, const char *name)
{
    struct gang *gang = gang_find(t->s, &(struct object_ref){namespaces[0], .name = name});

    assert_non_null(gang);
    return gang;
}

size_t stage_held(struct stage *t, const char *name)
{
    const struct gang *gang = stage_gang(t, name);
    size_t n = 0;

    EACH_MEMBER (m, gang)
        n += m->hold != NULL;
    return n;
}

size_t stage_usable(struct stage *t, const char *name)
{
    const struct gang *gang = stage_gang(t, name);
    size_t n = 0;

    EACH_MEMBER (m, gang)
        n += m->hold && hold_is_usable(m->hold);
    return n;
}
