/* Devices on a large cluster. It prints what each step cost; MUSTER_NODES sets the size. */
#include <malloc.h>
#include <time.h>

#include "pkg/base/testing/test.h"
#include "scheduler/testing/rig.h"

enum { GPUS = 8, KINDS_OF_REQUEST = 50, UPDATES = 100, URGENT = 10 };

static size_t n_nodes = 256;

struct meter {
    clock_t began;
    double bytes;
};

static struct meter meter_now(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (struct meter){clock(), (double)(heap.uordblks + heap.hblkhd)};
}

/* The sanitizers have a heap of their own, which shows as 0. */
static void report(const char *step, struct meter since)
{
    struct meter now = meter_now();

    print_message("%-52s %6.0f ms %6.1f MiB\n", step,
                  (double)(now.began - since.began) * 1000 / CLOCKS_PER_SEC,
                  (now.bytes - since.bytes) / (1 << 20));
}

/* With the attributes that NVIDIA's driver publishes. */
static void publish(struct stage *t, size_t node, int version)
{
    struct arena kept = t->arena;

    t->arena = (struct arena){0};
    struct slice_info slice = rig_slice(t, node, "LLLLLLLL");

    for (size_t i = 0; i < GPUS; i++) {
        struct device_info *device = (struct device_info *)&slice.devices[i];
        const struct cel_field fields[] = {
            device->fields[0],
            {"type", CEL_STRING, "gpu"},
            {"uuid", CEL_STRING, arena_printf(&t->arena, "GPU-%036zu", node * GPUS + i)},
            {"productName", CEL_STRING, "NVIDIA H100 80GB HBM3"},
            {"brand", CEL_STRING, "Nvidia"},
            {"architecture", CEL_STRING, "Hopper"},
            {"cudaComputeCapability", CEL_VERSION, "9.0.0"},
            {"driverVersion", CEL_VERSION, "570.86.15"},
            {"cudaDriverVersion", CEL_VERSION, "12.8.0"},
            {"resource.kubernetes.io/pcieRoot", CEL_STRING,
             arena_printf(&t->arena, "pci%zu", i / 2)},
            {"resource.kubernetes.io/pciBusID", CEL_STRING, arena_printf(&t->arena, "bus%zu", i)},
            {"memory", CEL_QUANTITY, "80Gi"},
        };

        device->fields = ARENA_COPY(&t->arena, fields, COUNT_OF(fields));
        device->n_fields = COUNT_OF(fields);
        device->capacities = ARENA_COPY(&t->arena, &(struct device_capacity){.name = "memory"}, 1);
        device->n_capacities = 1;
    }
    slice.version = arena_printf(&t->arena, "%d", version);
    scheduler_put_slice(t->s, &slice);
    arena_release(&t->arena);
    t->arena = kept;
}

static void publish_all(struct stage *t)
{
    stage_add_nodes(t, n_nodes);
    struct meter start = meter_now();

    for (size_t node = 0; node < n_nodes; node++)
        publish(t, node, 1);
    report("list the slices", start);
}

static void a_large_gang_finds_free_devices(void **state)
{
    struct stage *t = *state;

    publish_all(t);
    const char *gang = rig_add_gang(t, (int)n_nodes / 5, 0, rig_spec(t, GPUS, RIG_LARGE));
    struct meter start = meter_now();

    stage_run(t, 200);
    report("plan a fifth of the nodes", start);
    assert_int_equal(stage_held(t, gang), n_nodes / 5);
}

static void a_large_gang_preempts_for_devices(void **state)
{
    struct stage *t = *state;

    publish_all(t);
    struct meter start = meter_now();

    for (size_t i = 0; i < n_nodes * GPUS; i++)
        rig_add_runner(t, (struct pod_info){0}, i / GPUS, (int)(i % GPUS), 1);
    report("give each device to a pod", start);
    rig_add_gang(t, (int)n_nodes / 50, URGENT, rig_spec(t, GPUS, RIG_LARGE));
    start = meter_now();
    stage_run(t, 60000);
    report("preempt for a fiftieth of the nodes", start);
    assert_int_equal(t->evicted.len, n_nodes / 50 * GPUS);
}

static void a_changed_slice_costs_little_however_many_requests_wait(void **state)
{
    struct stage *t = *state;
    const struct inventory *inv = &t->s->cluster.inventory;

    publish_all(t);
    struct meter start = meter_now();

    for (int i = 0; i < KINDS_OF_REQUEST; i++) {
        const char *selector = arena_printf(&t->arena, RIG_LARGE " && %d >= 0", i);

        rig_add_gang(t, 2, 0, rig_spec(t, GPUS + 1, selector));
    }
    stage_run(t, 1000);
    report("refuse 50 gangs, each with its own selector", start);
    start = meter_now();
    uint64_t work = inv->work;

    for (size_t node = 0; node < UPDATES; node++) {
        publish(t, node % n_nodes, 2);
        stage_run(t, 10);
    }
    report("change 100 slices meanwhile, one by one", start);
    /* A look at every device, for each request after each change, would be four times this. */
    assert_in_range(inv->work - work, 1, n_nodes * GPUS * UPDATES * KINDS_OF_REQUEST / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_large_gang_finds_free_devices),
        RIG_TEST(a_large_gang_preempts_for_devices),
        RIG_TEST(a_changed_slice_costs_little_however_many_requests_wait),
    };
    const char *size = getenv("MUSTER_NODES");

    n_nodes = size ? strtoul(size, NULL, 10) : n_nodes;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
