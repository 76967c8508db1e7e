#include "scheduler/model/node.h"

#include <assert.h>

#include "scheduler/devices/room.h"

static struct stock *find_stock(const struct node *node, const char *interned)
{
    VEC_EACH (stock, &node->stocks)
        if (stock->resource == interned)
            return stock;
    return NULL;
}

static struct stock *need_stock(struct node *node, struct interner *strings, const char *interned)
{
    struct stock *stock = find_stock(node, interned);

    if (stock)
        return stock;
    VEC_PUSH(&node->stocks, (struct stock){.resource = intern(strings, interned)});
    return &node->stocks.items[node->stocks.len - 1];
}

/* Pods may name resources that the node lacks; those entries must not pile up. */
static void prune_stocks(struct node *node, struct interner *strings)
{
    size_t kept = 0;

    VEC_EACH (stock, &node->stocks) {
        if (stock->listed || stock->taken)
            node->stocks.items[kept++] = *stock;
        else
            intern_drop(strings, stock->resource);
    }
    node->stocks.len = kept;
}

/* Only ever compared, so wrapping on absurd requests is harmless, and it undoes itself. */
static void add_size(struct size *to, struct size size, int64_t times)
{
    to->accelerators += size.accelerators * times;
    to->cpu = (int64_t)((uint64_t)to->cpu + (uint64_t)size.cpu * (uint64_t)times);
    to->memory = (int64_t)((uint64_t)to->memory + (uint64_t)size.memory * (uint64_t)times);
}

static struct size allocatable_size(const struct node *node)
{
    struct amount *amounts = xcalloc(node->stocks.len, sizeof *amounts);

    for (size_t i = 0; i < node->stocks.len; i++)
        amounts[i] =
            (struct amount){node->stocks.items[i].resource, node->stocks.items[i].allocatable};
    struct size size = size_of(amounts, node->stocks.len);
    free(amounts);
    return size;
}

static bool update_stocks(struct node *node, struct interner *strings, const struct node_info *info)
{
    bool changed = false;

    add_size(&node->unused, allocatable_size(node), -1);
    for (size_t i = 0; i < info->n_allocatable; i++) {
        const char *resource = intern(strings, info->allocatable[i].resource);

        need_stock(node, strings, resource);
        intern_drop(strings, resource);
    }
    VEC_EACH (stock, &node->stocks) {
        size_t i = 0;

        while (i < info->n_allocatable &&
               !text_equal(info->allocatable[i].resource, stock->resource))
            i++;
        bool listed = i < info->n_allocatable;
        int64_t value = listed ? info->allocatable[i].value : 0;

        changed |= value != stock->allocatable || listed != stock->listed;
        stock->listed = listed;
        stock->allocatable = value;
    }
    prune_stocks(node, strings);

    struct size size = allocatable_size(node);
    add_size(&node->unused, size, 1);
    /* Machines of one type report slightly different memory, so keep only its magnitude. */
    node->kind = (struct size){size.accelerators + (node->bay ? node->bay->accelerators : 0),
                               size.cpu / 1000, 64 - __builtin_clzll((uint64_t)size.memory | 1)};
    return changed;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

static void release_markings(struct node *node, struct interner *strings)
{
    VEC_EACH (label, &node->labels) {
        intern_drop(strings, label->key);
        intern_drop(strings, label->value);
    }
    VEC_EACH (taint, &node->taints) {
        intern_drop(strings, taint->key);
        intern_drop(strings, taint->value);
    }
    VEC_EACH (feature, &node->features)
        intern_drop(strings, *feature);
    VEC_RELEASE(&node->features);
    VEC_RELEASE(&node->labels);
    VEC_RELEASE(&node->taints);
}

static bool same_markings(const struct node *a, const struct node *b)
{
    if (a->labels.len != b->labels.len || a->taints.len != b->taints.len ||
        a->features.len != b->features.len)
        return false;
    for (size_t i = 0; i < a->features.len; i++)
        if (a->features.items[i] != b->features.items[i])
            return false;
    for (size_t i = 0; i < a->labels.len; i++) {
        const struct label *x = &a->labels.items[i], *y = &b->labels.items[i];

        if (x->key != y->key || x->value != y->value)
            return false;
    }
    for (size_t i = 0; i < a->taints.len; i++) {
        const struct taint *x = &a->taints.items[i], *y = &b->taints.items[i];

        if (x->key != y->key || x->value != y->value || x->effect != y->effect)
            return false;
    }
    return a->unschedulable == b->unschedulable && a->unreachable == b->unreachable &&
           a->in_maintenance == b->in_maintenance;
}

static bool update_markings(struct node *node, struct interner *strings,
                            const struct node_info *info)
{
    struct node old = *node;

    node->labels = (__typeof__(node->labels)){xcalloc(info->n_labels, sizeof(struct label)),
                                              .cap = info->n_labels};
    node->taints = (__typeof__(node->taints)){0};
    node->unschedulable = info->unschedulable;
    node->unreachable = info->unreachable;
    node->in_maintenance = info->in_maintenance;
    node->features = (__typeof__(node->features)){0};
    for (size_t i = 0; i < info->n_features; i++)
        VEC_PUSH(&node->features, intern(strings, info->features[i]));
    for (size_t i = 0; i < info->n_labels; i++) {
        const struct label *l = &info->labels[i];

        VEC_PUSH(&node->labels, (struct label){intern(strings, l->key), intern(strings, l->value)});
    }
    VEC_SORT(&node->labels, compare_labels);
    for (size_t i = 0; i < info->n_taints; i++) {
        const struct taint *t = &info->taints[i];

        if (t->effect == EFFECT_NO_SCHEDULE || t->effect == EFFECT_NO_EXECUTE)
            VEC_PUSH(&node->taints,
                     (struct taint){intern(strings, t->key), intern(strings, t->value), t->effect});
    }
    bool changed = !same_markings(node, &old);
    release_markings(&old, strings);
    return changed;
}

bool node_update(struct node *node, struct interner *strings, const struct node_info *info)
{
    bool changed = update_stocks(node, strings, info);

    return update_markings(node, strings, info) || changed;
}

void node_release(struct node *node, struct interner *strings)
{
    release_markings(node, strings);
    VEC_EACH (stock, &node->stocks)
        intern_drop(strings, stock->resource);
    VEC_RELEASE(&node->stocks);
    VEC_RELEASE(&node->port_users);
    VEC_RELEASE(&node->promised);
}

const char *node_label(const struct node *node, const char *key)
{
    struct label wanted = {.key = key};

    if (node->labels.len == 0)
        return NULL;
    const struct label *found =
        bsearch(&wanted, node->labels.items, node->labels.len, sizeof wanted, compare_labels);
    return found ? found->value : NULL;
}

static void charge_ports(struct node *node, const struct shape *shape, int count)
{
    for (; count > 0; count--)
        VEC_PUSH(&node->port_users, shape);
    for (size_t i = node->port_users.len; count < 0 && i-- > 0;) {
        if (node->port_users.items[i] == shape) {
            node->port_users.items[i] = node->port_users.items[--node->port_users.len];
            count++;
        }
    }
    assert(count == 0);
}

static void charge_devices(struct node *node, const struct shape *shape, int count)
{
    size_t at = 0;

    while (at < node->promised.len && node->promised.items[at].shape != shape)
        at++;
    if (at == node->promised.len)
        VEC_PUSH(&node->promised, (struct promise){shape, 0});
    assert((int64_t)node->promised.items[at].count + count >= 0);
    if ((node->promised.items[at].count += (uint32_t)count) == 0)
        node->promised.items[at] = node->promised.items[--node->promised.len];
}

void node_charge(struct node *node, struct interner *strings, const struct shape *shape, int count)
{
    bool any_unlisted = false;

    for (size_t i = 0; i < shape->info.n_requests; i++) {
        const struct amount *request = &shape->info.requests[i];
        struct stock *stock = need_stock(node, strings, request->resource);

        stock->taken += (__typeof__(stock->taken))request->value * count;
        assert(stock->taken >= 0);
        any_unlisted |= !stock->listed;
    }
    add_size(&node->unused, shape->size, -count);
    if (shape->info.n_ports)
        charge_ports(node, shape, count);
    if (shape->info.n_device_demands)
        charge_devices(node, shape, count);
    if (count < 0 && any_unlisted)
        prune_stocks(node, strings);
}

bool node_has_resource(const struct node *node, const char *resource)
{
    VEC_EACH (stock, &node->stocks)
        if (stock->allocatable > 0 && text_equal(stock->resource, resource))
            return true;
    return false;
}

void node_add_devices(struct node *node, int64_t all, int64_t in_use)
{
    node->kind.accelerators += all;
    node->unused.accelerators += all - in_use;
}

/* In 1.34 they do not where the node lists the resource as 0, as after a device plugin has gone. */
static bool devices_stand_in(const struct shape *shape, const char *resource, bool listed)
{
    EACH_DEVICE_DEMAND (demand, shape)
        if (text_equal(demand->resource, resource))
            return !listed || !demand->recipe || !inventory_is_of_1_34(demand->recipe->inventory);
    return false;
}

/* node_room_for, up to `most`. This is the innermost step of every search, so it divides only when
 * the request is what sets the limit. */
static inline uint32_t room_up_to(const struct node *node, const struct shape *shape, size_t index,
                                  bool if_empty, uint32_t most)
{
    const struct amount *request = &shape->info.requests[index];
    const struct stock *stock = find_stock(node, request->resource);
    int64_t wanted = 0;

    if ((!stock || stock->allocatable == 0) &&
        devices_stand_in(shape, request->resource, stock && stock->listed))
        return most;
    if (!stock || (!if_empty && stock->taken >= stock->allocatable))
        return 0;
    int64_t left = stock->allocatable - (if_empty ? 0 : (int64_t)stock->taken);

    if (left < request->value)
        return 0;
    if (!__builtin_mul_overflow(request->value, most, &wanted) && wanted <= left)
        return most;
    return (uint32_t)(left / request->value);
}

uint32_t node_room_for(const struct node *node, const struct shape *shape, size_t index,
                       bool if_empty)
{
    return room_up_to(node, shape, index, if_empty, MOST_ROOM);
}

static bool ports_clash(const struct shape_info *a, const struct shape_info *b)
{
    for (const struct host_port *x = a->ports; x < a->ports + a->n_ports; x++)
        for (const struct host_port *y = b->ports; y < b->ports + b->n_ports; y++)
            if (x->port == y->port && x->protocol == y->protocol &&
                (!*x->ip || !*y->ip || text_equal(x->ip, y->ip)))
                return true;
    return false;
}

uint32_t node_room(const struct node *node, const struct shape *shape)
{
    uint32_t room = shape->info.n_ports ? 1 : MOST_ROOM;

    for (size_t i = 0; room && i < shape->info.n_requests; i++)
        room = room_up_to(node, shape, i, false, room);
    if (room && shape->info.n_ports) {
        VEC_EACH (user, &node->port_users)
            if (ports_clash(&shape->info, &(*user)->info))
                return 0;
    }
    return room && shape->info.n_device_demands ? devices_room(node, shape, room, false) : room;
}
