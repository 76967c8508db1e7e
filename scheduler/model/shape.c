#include "scheduler/model/shape.h"

#include <assert.h>

#include "pkg/base/alloc.h"
#include "scheduler/devices/allocator.h"
#include "scheduler/model/shape_copy.h"
#include "scheduler/model/survey.h"

/* More than any node has, and small enough that sums over a whole cluster cannot overflow. */
#define MOST_ACCELERATORS (INT64_C(1) << 32)

bool resource_is_accelerator(const char *resource)
{
    static const char *const words[] = {"gpu", "mig-", "tpu",  "neuron", "gaudi", "npu",
                                        "xpu", "ipu",  "fpga", "Ascend", "i915",  "mlu"};
    const char *name = strchr(resource, '/');

    /* Shares of a card's memory or cores are counted in units that would swamp whole cards. */
    if (!name || strstr(name, "mem") || strstr(name, "cores"))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

struct size size_of(const struct amount *amounts, size_t n_amounts)
{
    struct size size = {0};

    for (const struct amount *a = amounts; a && a < amounts + n_amounts; a++) {
        if (text_equal(a->resource, "cpu"))
            size.cpu = a->value;
        else if (text_equal(a->resource, "memory"))
            size.memory = a->value;
        else if (resource_is_accelerator(a->resource))
            size.accelerators =
                MIN(size.accelerators + MIN(a->value, MOST_ACCELERATORS), MOST_ACCELERATORS);
    }
    return size;
}

int size_compare(struct size a, struct size b)
{
    if (a.accelerators != b.accelerators)
        return COMPARE(a.accelerators, b.accelerators);
    return a.cpu != b.cpu ? COMPARE(a.cpu, b.cpu) : COMPARE(a.memory, b.memory);
}

static void copy_requests(struct shape *shape, struct interner *strings,
                          const struct shape_info *from)
{
    struct amount *requests = arena_array(&shape->storage, from->n_requests + 1, sizeof *requests);
    size_t n = 0;

    for (size_t i = 0; i < from->n_requests; i++)
        if (request_counts(&from->requests[i]))
            requests[n++] = (struct amount){intern(strings, from->requests[i].resource),
                                            from->requests[i].value};
    requests[n++] = (struct amount){intern(strings, "pods"), 1};
    shape->info.requests = requests;
    shape->info.n_requests = n;
    shape->size = size_of(requests, n);
}

static struct str shape_key(const void *item)
{
    return ((const struct shape *)item)->key;
}

void shape_table_init(struct shape_table *table, struct interner *strings, uint64_t seed)
{
    *table = (struct shape_table){.shapes = map_make(shape_key, seed), .strings = strings};
    list_init(&table->repelling);
}

void shape_table_release(struct shape_table *table)
{
    assert(table->shapes.len == 0);
    map_release(&table->shapes);
    buf_release(&table->key);
}

static void adopt_recipes(struct shape *shape)
{
    EACH_DEVICE_DEMAND (demand, shape)
        if (recipe_share(demand->recipe) && !demand->resource)
            shape->size.accelerators += demand->recipe->accelerators;
}

static struct shape *find_or_add(struct shape_table *table, const struct shape_info *info)
{
    shape_write_key(&table->key, info);
    struct shape *shape = map_get(&table->shapes, buf_str(&table->key));

    if (!shape) {
        shape = xcalloc(1, sizeof *shape);
        shape->key = (struct str){arena_str(&shape->storage, buf_str(&table->key)), table->key.len};
        shape->info = *info;
        shape->serial = ++table->serial;
        copy_requests(shape, table->strings, info);
        shape_copy_constraints(&shape->storage, &shape->info);
        adopt_recipes(shape);
        map_add(&table->shapes, shape);
    }
    return shape_share(shape);
}

static struct shape *get_plain(struct shape_table *table, struct shape_info info)
{
    info.n_volume_reach = info.n_volume_needs = info.n_device_demands = info.n_device_reach = 0;
    info.unusable = info.unmodelled_claim = NULL;
    info.provisions = info.devices_span = info.guesses = info.unusable_devices = false;
    struct shape *shape = find_or_add(table, &info);

    shape->plain = shape;
    if (info.n_anti_affinity)
        list_append(&table->repelling, &shape->as_repelling);
    return shape;
}

struct shape *shape_get(struct shape_table *table, const struct shape_info *info)
{
    if (!info->n_volume_reach && !info->n_volume_needs && !info->provisions &&
        !info->n_device_demands && !info->n_device_reach && text_is_empty(info->unusable) &&
        text_is_empty(info->unmodelled_claim))
        return get_plain(table, *info);
    struct shape *shape = find_or_add(table, info);

    if (!shape->plain)
        shape->plain = get_plain(table, *info);
    return shape;
}

static void shape_free(struct shape_table *table, struct shape *shape)
{
    map_remove(&table->shapes, shape);
    list_remove(&shape->as_repelling);
    survey_forget(shape);
    for (size_t i = 0; i < shape->info.n_requests; i++)
        intern_drop(table->strings, shape->info.requests[i].resource);
    EACH_DEVICE_DEMAND (demand, shape)
        recipe_drop(demand->recipe);
    arena_release(&shape->storage);
    free(shape);
}

void shape_drop(struct shape_table *table, struct shape *shape)
{
    if (!shape || --shape->references > 0)
        return;
    if (shape->plain != shape && --shape->plain->references == 0)
        shape_free(table, shape->plain);
    shape_free(table, shape);
}
