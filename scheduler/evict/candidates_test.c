/* Which pods are weighed, what a victim inside a tree costs, and who goes with it. */
#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"

enum { CHILDREN = 3, RIVAL_SIZE = 2 };

static void add_running(struct stage *t, struct group_info group, int size)
{
    struct pod_info pod = stage_pod(t, 8, NULL);

    group.min_count = size;
    pod.group = stage_add_group(t, group);
    for (int i = 0; i < size; i++) {
        pod.node = stage_host(t, t->n_nodes);
        stage_add_nodes(t, 1);
        stage_add_pod(t, pod);
    }
}

/* A tree of three children of one pod, and an `all` gang of two, fill the cluster. */
static const struct victim_case {
    const char *name;
    int min_children;
    enum disruption_mode mode;
    int wanted;
    size_t from_tree, from_rival;
} victim_cases[] = {
    {"a child that the tree needs costs the tree's work", 3, DISRUPTION_SINGLE, 1, 0, 2},
    {"a surplus child costs only its own", 2, DISRUPTION_SINGLE, 1, 1, 0},
    {"the surplus does not cover two", 2, DISRUPTION_SINGLE, 2, 0, 2},
    {"a basic tree needs one child", 0, DISRUPTION_SINGLE, 1, 1, 0},
    {"an all tree has no surplus", 2, DISRUPTION_ALL, 1, 0, 2},
    {"an all tree goes whole", 2, DISRUPTION_ALL, 3, 3, 0},
    {"a tree that is broken anyway gives the rest", 3, DISRUPTION_SINGLE, 3, 3, 0},
};

static void a_victim_costs_what_its_tree_loses(void **state)
{
    for (const struct victim_case *c = victim_cases; c < victim_cases + COUNT_OF(victim_cases);
         c++) {
        stage_set_up(state);
        struct stage *t = *state;
        struct pod_info urgent = stage_pod(t, 8, NULL);
        size_t from_tree = 0;

        stage_add_group(t, (struct group_info){.name = "root",
                                               .composite = true,
                                               .min_count = c->min_children,
                                               .disruption_mode = c->mode});
        for (int i = 0; i < CHILDREN; i++)
            add_running(t, (struct group_info){.parent = "root"}, 1);
        add_running(t, (struct group_info){.disruption_mode = DISRUPTION_ALL}, RIVAL_SIZE);
        urgent.priority = 10;
        stage_add_gang(t, (struct group_info){0}, c->wanted, urgent);
        stage_run(t, 1000);
        VEC_EACH (victim, &t->evicted)
            from_tree += (*victim)->node->id < CHILDREN;
        if (from_tree != c->from_tree || t->evicted.len - from_tree != c->from_rival)
            fail_msg("%s: %zu of %zu victims are the tree's", c->name, from_tree, t->evicted.len);
        stage_tear_down(state);
    }
}

static struct pod_info asking(struct stage *t, int gpu, int cpu)
{
    struct amount requests[] = {{"nvidia.com/gpu", gpu}, {"cpu", cpu * INT64_C(1000)}};

    return (struct pod_info){
        .shape = {.requests = arena_copy(&t->arena, requests, 2, sizeof *requests),
                  .n_requests = 2}};
}

/* On a node of 8 GPUs and 64 CPUs, a pod of 30 CPUs came before one of 8 GPUs and 2 CPUs. */
static const struct bystander_case {
    const char *name;
    int pods, gpu, cpu, nominated_cpu;
    size_t weighed, evicted;
} bystander_cases[] = {
    {"only GPUs are short", 1, 8, 32, 0, 1, 1},
    {"CPUs are short until the GPUs' pod goes", 1, 8, 34, 0, 2, 1},
    {"CPUs are short even then", 1, 8, 35, 0, 2, 2},
    {"CPUs are short only for all members together", 2, 4, 20, 0, 2, 2},
    {"CPUs are short beside a nominated pod", 1, 8, 32, 10, 2, 2},
    {"no GPU is wanted", 1, 0, 40, 0, 2, 1},
};

static void a_pod_without_accelerators_is_weighed_where_it_may_help(void **state)
{
    for (const struct bystander_case *c = bystander_cases;
         c < bystander_cases + COUNT_OF(bystander_cases); c++) {
        stage_set_up(state);
        struct stage *t = *state;
        struct pod_info web = asking(t, 0, 30), batch = asking(t, 8, 2);
        struct pod_info urgent = asking(t, c->gpu, c->cpu);

        stage_add_nodes(t, 1);
        web.node = batch.node = stage_host(t, 0);
        stage_add_pod(t, web);
        stage_add_pod(t, batch);
        urgent.priority = 10;
        if (c->nominated_cpu) {
            struct pod_info other = stage_describe(t, asking(t, 0, c->nominated_cpu));

            other.scheduler_name = "another";
            other.priority = urgent.priority;
            other.nominated_node = web.node;
            scheduler_put_pod(t->s, &other);
        }
        const char *name = stage_add_gang(t, (struct group_info){0}, c->pods, urgent);

        stage_run(t, 1000);
        size_t weighed = stage_gang(t, name)->preemption.n_candidates;

        if (weighed != c->weighed || t->evicted.len != c->evicted)
            fail_msg("%s: %zu weighed, %zu evicted", c->name, weighed, t->evicted.len);
        stage_tear_down(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_victim_costs_what_its_tree_loses),
        cmocka_unit_test(a_pod_without_accelerators_is_weighed_where_it_may_help),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
