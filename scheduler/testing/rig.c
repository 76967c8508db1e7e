#include "scheduler/testing/rig.h"

#include "pkg/base/testing/test.h"
#include "scheduler/gang/report.h"

#define KEEP(t, ...) ARENA_COPY(&(t)->arena, &(__VA_ARGS__), 1)

int rig_set_up(void **state)
{
    stage_set_up(state);
    struct stage *t = *state;

    scheduler_support_devices(t->s, (struct device_support){.served = true});
    scheduler_put_device_class(t->s, &(struct device_class_info){.name = RIG_DRIVER});
    return 0;
}

struct slice_info rig_slice(struct stage *t, size_t node, const char *sizes)
{
    const char *host = stage_host(t, node);
    struct device_info *devices = arena_array(&t->arena, strlen(sizes), sizeof *devices);

    for (size_t i = 0; sizes[i]; i++)
        devices[i] = (struct device_info){
            arena_printf(&t->arena, "d%zu", i),
            KEEP(t, (struct cel_field){"gb", CEL_INT, sizes[i] == 'L' ? "80" : "40"}),
            .n_fields = 1};
    return (struct slice_info){host,
                               NULL,
                               RIG_DRIVER,
                               host,
                               1,
                               1,
                               .reach = {.node = host},
                               devices,
                               .n_devices = strlen(sizes)};
}

void rig_add_nodes(struct stage *t, const char *const *sizes)
{
    for (; *sizes; sizes++) {
        struct slice_info slice = rig_slice(t, t->n_nodes, *sizes);

        stage_add_nodes(t, 1);
        scheduler_put_slice(t->s, &slice);
    }
}

struct claim_spec rig_spec(struct stage *t, int count, const char *selector)
{
    struct device_option option = {NULL, RIG_DRIVER, KEEP(t, selector), selector != NULL,
                                   .count = count};

    return (struct claim_spec){KEEP(t, (struct device_request){"gpu", KEEP(t, option), 1}),
                               .n_requests = 1};
}

struct device_claim_info rig_claim(struct stage *t, const char *name, struct claim_spec spec)
{
    name = name ? name : arena_printf(&t->arena, "c%zu", t->n_pods++);
    return (struct device_claim_info){name, "ml", name, "1", .spec = spec};
}

void rig_allocate(struct stage *t, struct device_claim_info *claim, const char *pool,
                  const char *node, int first, int count)
{
    struct device_grant *grants = arena_array(&t->arena, (size_t)count, sizeof *grants);
    struct requirement on_node = {true, NULL, MATCH_IN, KEEP(t, node), 1};

    for (int i = 0; i < count; i++)
        grants[i] = (struct device_grant){RIG_DRIVER, pool,
                                          .device = arena_printf(&t->arena, "d%d", first + i)};
    claim->allocated = claim->by_scheduler = true;
    claim->grants = grants;
    claim->n_grants = (size_t)count;
    claim->reach =
        (struct node_choice){KEEP(t, (struct selector){KEEP(t, on_node), 1}), node != NULL};
}

void rig_reserve(struct stage *t, struct device_claim_info *claim, const struct pod *pod)
{
    const char **consumers = arena_array(&t->arena, claim->n_consumers + 1, sizeof *consumers);

    for (size_t i = 0; i < claim->n_consumers; i++)
        consumers[i] = claim->consumers[i];
    consumers[claim->n_consumers++] = arena_text(&t->arena, pod->uid);
    claim->consumers = consumers;
}

struct pod *rig_add_pod(struct stage *t, struct pod_info like, const char *claim)
{
    like.device_claims = KEEP(t, (struct device_claim_ref){.name = claim});
    like.n_device_claims = 1;
    return stage_add_pod(t, like);
}

const char *rig_add_gang(struct stage *t, int size, int priority, struct claim_spec spec)
{
    const char *group = stage_add_group(t, (struct group_info){.min_count = size});

    for (int i = 0; i < size; i++) {
        struct device_claim_info claim = rig_claim(t, NULL, spec);

        scheduler_put_device_claim(t->s, &claim);
        rig_add_pod(t, (struct pod_info){.group = group, .priority = priority}, claim.name);
    }
    return group;
}

struct device_claim_info rig_add_runner(struct stage *t, struct pod_info like, size_t node,
                                        int first, int count)
{
    struct device_claim_info claim = rig_claim(t, NULL, rig_spec(t, count, NULL));

    like.node = stage_host(t, node);
    rig_allocate(t, &claim, like.node, like.node, first, count);
    rig_reserve(t, &claim, rig_add_pod(t, like, claim.name));
    scheduler_put_device_claim(t->s, &claim);
    return claim;
}

const char *rig_status(struct stage *t, const char *name)
{
    struct buf text = {0};

    report_describe(t->s, stage_gang(t, name), 0, &text);
    const char *status = arena_text(&t->arena, buf_text(&text));

    buf_release(&text);
    return status;
}

void rig_assert_says(struct stage *t, const char *name, const char *words)
{
    if (!strstr(rig_status(t, name), words))
        fail_msg("\"%s\" lacks \"%s\"", rig_status(t, name), words);
}
