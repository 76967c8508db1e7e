#include "scheduler/devices/room.h"

/* Beyond this many kinds of pod, only the narrowest-first order is tried. */
enum { MOST_ROTATED = 4 };

/* Pods that ask for the same devices. */
struct kind {
    const struct shape *shape;
    uint32_t count;
    size_t breadth;
    bool is_subject;
};

struct replay {
    struct allocator allocator;
    struct kind *kinds;
    const struct shape **order; /* twice round, so that every rotation is a run */
    size_t n_kinds;
    struct kind *subject;
};

static struct inventory *inventory_for(const struct node *node, const struct shape *shape)
{
    EACH_DEVICE_DEMAND (demand, shape)
        if (demand_applies(demand, node))
            return demand->recipe->inventory;
    return NULL;
}

bool devices_are_wanted(const struct node *node, const struct shape *shape)
{
    return inventory_for(node, shape) != NULL;
}

bool devices_asked_alike(const struct shape *one, const struct shape *other)
{
    const struct shape_info *a = &one->info, *b = &other->info;

    for (size_t i = 0; i < a->n_device_demands && a->n_device_demands == b->n_device_demands; i++)
        if (a->device_demands[i].recipe != b->device_demands[i].recipe ||
            !text_equal(a->device_demands[i].shared, b->device_demands[i].shared) ||
            !text_equal(a->device_demands[i].resource, b->device_demands[i].resource))
            return false;
    return a->n_device_demands == b->n_device_demands;
}

static void add_kind(struct replay *r, const struct shape *shape, uint32_t count)
{
    size_t k = 0;

    while (k < r->n_kinds && !devices_asked_alike(r->kinds[k].shape, shape))
        k++;
    if (k == r->n_kinds)
        r->kinds[r->n_kinds++] = (struct kind){shape, .is_subject = k == 0};
    r->kinds[k].count += count;
}

static int narrowest_first(const void *left, const void *right)
{
    const struct kind *a = left, *b = right;
    int order = COMPARE(a->breadth, b->breadth);

    order = order ? order : size_compare(b->shape->size, a->shape->size);
    return order ? order : COMPARE(a->shape->serial, b->shape->serial);
}

static struct replay replay_begin(const struct node *node, const struct shape *shape, bool if_empty)
{
    struct inventory *inv = inventory_for(node, shape);
    struct replay r = {.allocator = allocator_begin(inv, node, if_empty)};

    r.kinds = arena_array(&inv->scratch, node->promised.len + 1, sizeof *r.kinds);
    add_kind(&r, shape, 0);
    VEC_EACH (promise, &node->promised)
        if (!if_empty && devices_are_wanted(node, promise->shape))
            add_kind(&r, promise->shape, promise->count);
    for (size_t k = 0; k < r.n_kinds && r.n_kinds > 1; k++)
        r.kinds[k].breadth = allocator_breadth(&r.allocator, r.kinds[k].shape);
    qsort(r.kinds, r.n_kinds, sizeof *r.kinds, narrowest_first);
    r.order = arena_array(&inv->scratch, 2 * r.n_kinds, sizeof(struct shape *));
    for (size_t k = 0; k < r.n_kinds; k++) {
        r.order[k] = r.order[k + r.n_kinds] = r.kinds[k].shape;
        r.subject = r.kinds[k].is_subject ? &r.kinds[k] : r.subject;
    }
    return r;
}

static uint32_t add_pods(struct replay *r, const struct shape *shape, uint32_t most)
{
    uint32_t n = 0;

    while (n < most && allocator_add_pod(&r->allocator, shape))
        n++;
    return n;
}

/* Replays the promised pods from the kind `first` on, with as many as fit of `*extra` more of the
 * subject. Leaves that number in `*extra`, and returns whether all the promised ones were served.
 */
static bool play(struct replay *r, size_t first, uint32_t *extra)
{
    const struct pick *mark = r->allocator.last;
    uint32_t wanted = *extra;
    bool served = true;

    *extra = 0;
    for (size_t i = 0; i < r->n_kinds && served; i++) {
        const struct kind *kind = &r->kinds[(first + i) % r->n_kinds];

        if (r->n_kinds > 1)
            allocator_covet(&r->allocator, r->order + first + i + 1, r->n_kinds - i - 1);
        served = add_pods(r, kind->shape, kind->count) == kind->count;
        if (served && kind->is_subject)
            *extra = add_pods(r, kind->shape, wanted);
    }
    allocator_undo(&r->allocator, mark);
    return served;
}

static size_t n_orders(const struct replay *r)
{
    return r->n_kinds <= MOST_ROTATED ? r->n_kinds : 1;
}

static bool serves_the_promised(struct replay *r)
{
    for (size_t first = 0; first < n_orders(r); first++)
        if (play(r, first, &(uint32_t){0}))
            return true;
    return false;
}

/* Some are waiting for devices that are still being cleared, and have first call on any that do. */
static uint32_t room_behind_the_promised(struct replay *r, uint32_t most)
{
    allocator_covet(&r->allocator, &r->subject->shape, 1);
    for (const struct kind *kind = r->kinds; kind < r->kinds + r->n_kinds; kind++)
        if (add_pods(r, kind->shape, kind->count) < kind->count)
            allocator_swallow(&r->allocator, kind->shape);
    return add_pods(r, r->subject->shape, most);
}

static uint32_t room_in(struct replay *r, uint32_t most)
{
    uint32_t best = 0;

    if (r->n_kinds > 1 && !serves_the_promised(r))
        return room_behind_the_promised(r, most);
    for (size_t first = 0; first < n_orders(r) && best < most; first++) {
        uint32_t extra = most;

        while (!play(r, first, &extra) && extra > best)
            extra--;
        best = MAX(best, extra);
    }
    return best;
}

uint32_t devices_room(const struct node *node, const struct shape *shape, uint32_t most,
                      bool if_empty)
{
    if (!devices_are_wanted(node, shape))
        return most;
    struct replay r = replay_begin(node, shape, if_empty);

    return room_in(&r, most);
}

const struct ingredient *devices_unmet(const struct node *node, const struct shape *shape,
                                       bool if_empty)
{
    if (devices_room(node, shape, 1, if_empty) > 0)
        return NULL;
    struct replay r = replay_begin(node, shape, if_empty);

    room_behind_the_promised(&r, MOST_ROOM);
    return r.allocator.unmet;
}

bool devices_may_go_first(const struct node *node, const struct shape *shape)
{
    if (node->promised.len < 2 || !devices_are_wanted(node, shape))
        return true;
    struct replay r = replay_begin(node, shape, false);

    if (r.n_kinds < 2 || r.subject->count == 0 || !serves_the_promised(&r))
        return true;
    size_t subject = (size_t)(r.subject - r.kinds);

    allocator_covet(&r.allocator, r.order + subject + 1, r.n_kinds - 1);
    r.subject->count--;
    return allocator_add_pod(&r.allocator, shape) && serves_the_promised(&r);
}

uint32_t devices_supply(const struct node *node, struct filter *filter, uint32_t most)
{
    struct allocator a = allocator_begin(filter->inventory, node, false);

    return allocator_drain(&a, filter, most);
}
