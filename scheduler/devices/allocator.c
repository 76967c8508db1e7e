#include "scheduler/devices/allocator.h"

/* kube-scheduler gives up too, after some seconds for each node. */
enum { MOST_SETBACKS = 4000 };

/* The node's devices that one filter accepts. */
struct shortlist {
    const struct filter *filter;
    struct device **devices;
    size_t len;
    bool several_slices, guessed, has_shareable;
    struct shortlist *next;
};

struct pick {
    struct device *device; /* NULL stands for a shared claim that is settled */
    const struct filter *filter;
    const char *shared;
    uint32_t constraints;
    bool swallowed, draws_counters;
    struct pick *before, *spare;
};

/* Where the search for one pod stands. */
struct cursor {
    const struct shape *shape;
    const struct device_demand *demand;
    size_t request, depth;
    uint32_t n_picked; /* for this claim; they are the latest */
};

/* Only in 1.34 may one request take several shares of one device. */
static bool may_repeat(const struct allocator *a, const struct device *device)
{
    return device->info.shareable && inventory_is_of_1_34(a->inventory);
}

/* All shares of a device draw its counters once. In 1.34 each does, but only for its own pod. */
static bool would_draw_counters(const struct allocator *a, const struct device *device)
{
    return device->shares == 0 || inventory_is_of_1_34(a->inventory);
}

static void draw_counters(const struct device *device, int sign)
{
    for (size_t i = 0; i < device->info.n_consumes; i++)
        if (device->counters[i])
            device->counters[i]->left -= sign * device->info.consumes[i].value;
}

static void load_share(struct device *device, const struct grant *grant)
{
    device->shares++;
    for (size_t i = 0; i < device->info.n_capacities; i++)
        for (size_t j = 0; j < grant->n_consumed; j++)
            if (text_equal(grant->consumed[j].resource, device->info.capacities[i].name))
                device->left[i] -= MIN(grant->consumed[j].value, device->left[i]);
}

static void load(const struct inventory *inv, struct device *device, bool if_empty)
{
    device->taken = device->coveted = false;
    device->shares = device->admins = 0;
    for (size_t i = 0; device->info.shareable && i < device->info.n_capacities; i++)
        device->left[i] = device->info.capacities[i].value;
    LIST_EACH (grant, &device->berth->grants, struct grant, in_berth) {
        if (if_empty || !device_claim_holds(grant->claim))
            continue;
        if (grant->shared && device->info.shareable)
            load_share(device, grant);
        else
            device->taken = true;
    }
    bool has_drawn = device->taken || (device->shares > 0 && !inventory_is_of_1_34(inv));

    for (size_t i = 0; has_drawn && i < device->info.n_consumes; i++) {
        struct counter *counter = device->counters[i];

        if (!counter)
            continue;
        device->slice->overdrawn |= device->info.consumes[i].value > counter->left;
        counter->left -= MIN(device->info.consumes[i].value, counter->left);
    }
}

static size_t load_pool(const struct inventory *inv, const struct pool *pool, bool if_empty)
{
    size_t n = 0;

    VEC_EACH (slice, &pool->slices) {
        (*slice)->overdrawn = false;
        for (size_t i = 0; i < (*slice)->n_counters; i++)
            (*slice)->counters[i].left = (*slice)->counters[i].amount.value;
    }
    EACH_DEVICE_OF (device, pool) {
        load(inv, device, if_empty);
        n++;
    }
    return n;
}

struct allocator allocator_begin(struct inventory *inv, const struct node *node, bool if_empty)
{
    struct allocator a = {inv, node, if_empty, .setbacks = MOST_SETBACKS};
    size_t most = 0;

    arena_reset(&inv->scratch);
    if (!node->bay)
        return a;
    VEC_EACH (pool, &node->bay->pools)
        most += load_pool(inv, *pool, if_empty);
    a.devices = arena_array(&inv->scratch, most, sizeof(struct device *));
    EACH_DEVICE_AT (device, node) {
        device->position = (uint32_t)a.n_devices;
        a.devices[a.n_devices++] = device;
    }
    inv->work += most;
    return a;
}

static int coveted_first(const void *left, const void *right)
{
    const struct device *a = *(struct device *const *)left, *b = *(struct device *const *)right;

    return a->coveted != b->coveted ? COMPARE(b->coveted, a->coveted)
                                    : COMPARE(a->position, b->position);
}

static void sort_shortlist(struct shortlist *list)
{
    if (list->several_slices)
        qsort(list->devices, list->len, sizeof(struct device *), coveted_first);
}

static struct shortlist *shortlist_of(struct allocator *a, const struct filter *filter)
{
    struct shortlist *list = a->shortlists;

    while (list && list->filter != filter)
        list = list->next;
    if (list)
        return list;
    list = arena_array(&a->inventory->scratch, 1, sizeof *list);
    *list = (struct shortlist){
        filter, arena_array(&a->inventory->scratch, a->n_devices, sizeof(struct device *)),
        .next = a->shortlists};
    for (size_t i = 0; i < a->n_devices; i++) {
        enum fitness fitness = filter_judge(filter, a->devices[i]);

        list->guessed |= fitness == FITS_PERHAPS;
        list->has_shareable |= fitness != FITS_NOT && a->devices[i]->info.shareable;
        if (fitness < FITS_PERHAPS)
            continue;
        list->devices[list->len++] = a->devices[i];
        list->several_slices |= a->devices[i]->slice != list->devices[0]->slice;
    }
    sort_shortlist(list);
    return a->shortlists = list;
}

#define EACH_SHORTLIST_FOR(item, a, shape)                                                         \
    EACH_DEVICE_DEMAND (item##_demand, shape)                                                      \
        EACH_OPTION_IN (item##_option, item##_demand->recipe)                                      \
            for (struct shortlist *item = demand_applies(item##_demand, (a)->node)                 \
                                              ? shortlist_of(a, item##_option->filter)             \
                                              : NULL;                                              \
                 item; item = NULL)

void allocator_covet(struct allocator *a, const struct shape *const *shapes, size_t n_shapes)
{
    for (size_t i = 0; i < a->n_devices; i++)
        a->devices[i]->coveted = false;
    for (size_t s = 0; s < n_shapes; s++)
        EACH_SHORTLIST_FOR (list, a, shapes[s])
            for (size_t i = 0; i < list->len; i++)
                list->devices[i]->coveted = true;
    for (struct shortlist *list = a->shortlists; list; list = list->next)
        sort_shortlist(list);
}

size_t allocator_breadth(struct allocator *a, const struct shape *shape)
{
    size_t n = 0;

    allocator_covet(a, &shape, 1);
    for (size_t i = 0; i < a->n_devices; i++)
        n += a->devices[i]->coveted;
    allocator_covet(a, NULL, 0);
    return n;
}

static bool is_available(const struct allocator *a, const struct device *device,
                         const struct filter *filter)
{
    const struct device_info *info = &device->info;

    if ((device->taken || device->admins > 0) && !filter->admin)
        return false;
    for (size_t i = 0; i < info->n_consumes && would_draw_counters(a, device); i++)
        if (device->slice->overdrawn || info->consumes[i].value > device->counters[i]->left)
            return false;
    for (size_t i = 0; info->shareable && i < info->n_capacities; i++)
        if (filter_consumes(filter, &info->capacities[i]) > device->left[i])
            return false;
    return true;
}

static bool is_for_admin(const struct pick *pick)
{
    return pick->filter && pick->filter->admin;
}

static void occupy(const struct pick *pick, int sign)
{
    struct device *device = pick->device;

    if (!device)
        return;
    if (pick->draws_counters)
        draw_counters(device, sign);
    if (is_for_admin(pick) && !device->info.shareable) {
        device->admins += (uint32_t)sign;
    } else if (pick->swallowed || !device->info.shareable) {
        device->taken = sign > 0;
    } else {
        device->shares += (uint32_t)sign;
        for (size_t i = 0; i < device->info.n_capacities; i++)
            device->left[i] -= sign * filter_consumes(pick->filter, &device->info.capacities[i]);
    }
}

static void push(struct allocator *a, struct pick pick)
{
    struct pick **spare = a->last ? &a->last->spare : &a->first;

    *spare = *spare ? *spare : arena_array(&a->inventory->scratch, 1, sizeof pick);
    pick.draws_counters = pick.device && would_draw_counters(a, pick.device);
    pick.before = a->last;
    pick.spare = (*spare)->spare;
    a->last = *spare;
    *a->last = pick;
    occupy(&pick, 1);
}

void allocator_undo(struct allocator *a, const struct pick *last)
{
    for (; a->last != last; a->last = a->last->before)
        occupy(a->last, -1);
}

void allocator_swallow(struct allocator *a, const struct shape *shape)
{
    EACH_SHORTLIST_FOR (list, a, shape)
        for (size_t i = 0; i < list->len && !list->filter->admin; i++)
            if (!list->devices[i]->taken)
                push(a, (struct pick){list->devices[i], .swallowed = true});
}

static bool is_inexhaustible(const struct device *device, const struct filter *filter)
{
    for (size_t i = 0; i < device->info.n_capacities; i++)
        if (filter_consumes(filter, &device->info.capacities[i]) > 0)
            return false;
    return device->info.shareable && device->info.n_consumes == 0 && !device->taken;
}

uint32_t allocator_drain(struct allocator *a, struct filter *filter, uint32_t most)
{
    const struct shortlist *list = shortlist_of(a, filter);
    uint32_t n = 0;

    for (size_t i = 0; i < list->len; i++)
        if (filter->admin || is_inexhaustible(list->devices[i], filter))
            return most;
    for (size_t i = 0; i < list->len; i++)
        for (; n < most && is_available(a, list->devices[i], filter); n++)
            push(a, (struct pick){list->devices[i], .filter = filter});
    return n;
}

static const struct cel_field *attribute_of(const struct device *device, const char *name)
{
    const char *driver = device->slice->pool->driver, *bare = NULL;

    if (str_starts_with(str_of(name), driver) && name[strlen(driver)] == '/')
        bare = name + strlen(driver) + 1;
    for (int qualified = 1; qualified >= 0; qualified--)
        for (size_t i = 0; (qualified || bare) && i < device->info.n_fields; i++)
            if (device->info.fields[i].kind != CEL_QUANTITY &&
                text_equal(device->info.fields[i].name, qualified ? name : bare))
                return &device->info.fields[i];
    return NULL;
}

static bool obeys(const struct allocator *a, const struct cursor *at, size_t constraint,
                  const struct device *device)
{
    const struct device_constraint *rule = &at->demand->recipe->constraints[constraint];
    const struct cel_field *own = attribute_of(device, rule->attribute);
    const struct pick *pick = a->last;

    for (uint32_t i = 0; own && i < at->n_picked; i++, pick = pick->before) {
        if (!(pick->constraints >> constraint & 1))
            continue;
        const struct cel_field *other = attribute_of(pick->device, rule->attribute);
        bool same = other->kind == own->kind && other->text == own->text;

        if (same == rule->distinct)
            return false;
        if (same)
            break;
    }
    return own != NULL;
}

static bool may_pick(const struct allocator *a, const struct cursor *at,
                     const struct choice_of_devices *option, const struct device *device)
{
    const struct pick *pick = a->last;

    if (at->n_picked == MOST_CLAIM_DEVICES || !is_available(a, device, option->filter))
        return false;
    /* Admin access takes nothing from others, but a claim gets no device twice. */
    for (uint32_t i = 0; !device->info.shareable && i < at->n_picked; i++, pick = pick->before)
        if (pick->device == device)
            return false;
    for (size_t i = 0; i < at->demand->recipe->n_constraints; i++)
        if ((option->constraints >> i & 1) && !obeys(a, at, i, device))
            return false;
    return true;
}

static bool meet_request(struct allocator *a, struct cursor at);

/* Picks `left` more, from the devices at `from` and after. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by the claims of a pod and the devices of a claim */
static bool pick_devices(struct allocator *a, struct cursor at,
                         const struct choice_of_devices *option, size_t from, size_t left)
{
    const struct shortlist *list = shortlist_of(a, option->filter);
    const struct pick *mark = a->last;
    struct cursor next = at;

    if (left == 0) {
        next.request++;
        next.depth++;
        return meet_request(a, next);
    }
    next.n_picked++;
    for (size_t i = from; i + (list->has_shareable ? 1 : left) <= list->len && a->setbacks > 0;
         i++) {
        a->inventory->work++;
        if (!may_pick(a, &at, option, list->devices[i]))
            continue;
        push(a,
             (struct pick){list->devices[i], option->filter, .constraints = option->constraints});
        if (pick_devices(a, next, option, i + !may_repeat(a, list->devices[i]), left - 1))
            return true;
        allocator_undo(a, mark);
        a->setbacks -= a->setbacks > 0;
    }
    return false;
}

static bool has_flawed_pool(const struct node *node)
{
    VEC_EACH (pool, &node->bay->pools)
        if ((*pool)->lacks_slices || (*pool)->repeats_a_name)
            return true;
    return false;
}

/* "All" leaves out a shareable device that other pods have left too little of. */
static bool is_one_of_all(const struct allocator *a, const struct filter *filter,
                          const struct device *device)
{
    for (size_t i = 0; device->info.shareable && i < device->info.n_capacities; i++) {
        const struct device_capacity *capacity = &device->info.capacities[i];
        int64_t left = device->left[i];

        for (const struct pick *pick = a->last; pick && pick != a->before_pod; pick = pick->before)
            left += pick->device == device ? filter_consumes(pick->filter, capacity) : 0;
        if (filter_consumes(filter, capacity) > left)
            return false;
    }
    return filter_judge(filter, device) != FITS_NOT;
}

static bool could_take_all(const struct allocator *a, const struct filter *filter)
{
    size_t n = 0;

    for (size_t i = 0; i < a->n_devices; i++) {
        if (!is_one_of_all(a, filter, a->devices[i]))
            continue;
        if (!filter_accepts(filter, a->devices[i]) || !is_available(a, a->devices[i], filter))
            return false;
        n++;
    }
    return n > 0 && !has_flawed_pool(a->node);
}

/* NOLINTNEXTLINE(misc-no-recursion): see pick_devices */
static bool pick_all(struct allocator *a, struct cursor at, const struct choice_of_devices *option)
{
    const struct pick *mark = a->last;
    size_t i = 0;

    for (; i < a->n_devices; i++) {
        if (!is_one_of_all(a, option->filter, a->devices[i]))
            continue;
        if (!may_pick(a, &at, option, a->devices[i]))
            break;
        push(a, (struct pick){a->devices[i], option->filter, .constraints = option->constraints});
        at.n_picked++;
    }
    if (i == a->n_devices && a->setbacks > 0 && pick_devices(a, at, option, 0, 0))
        return true;
    allocator_undo(a, mark);
    a->setbacks -= a->setbacks > 0;
    return false;
}

/* 0 for all. Where Muster does not know which those are, it hopes that one will do. That goes for
 * an empty node's shareable devices too: there may be fewer to take once others have shares. */
static size_t count_of(struct allocator *a, const struct choice_of_devices *option)
{
    if (option->count > 0)
        return option->count;
    const struct shortlist *list = shortlist_of(a, option->filter);

    return list->guessed || (a->if_empty && list->has_shareable) || option_is_misread(option);
}

/* False if the option is certain to fail, even beside no further request. */
static bool is_promising(struct allocator *a, const struct choice_of_devices *option)
{
    const struct shortlist *list = shortlist_of(a, option->filter);
    size_t wanted = count_of(a, option), available = 0;

    if (wanted == 0)
        return could_take_all(a, option->filter);
    for (size_t i = 0; i < list->len && available < wanted; i++)
        if (is_available(a, list->devices[i], option->filter))
            available += may_repeat(a, list->devices[i]) ? wanted : 1;
    return available >= wanted;
}

static bool is_settled(const struct allocator *a, const struct device_demand *demand)
{
    for (const struct pick *pick = a->last; demand->shared && pick; pick = pick->before)
        if (text_equal(pick->shared, demand->shared))
            return true;
    return !demand_applies(demand, a->node);
}

/* NOLINTNEXTLINE(misc-no-recursion): see pick_devices */
static bool meet_claim(struct allocator *a, struct cursor at)
{
    const struct shape_info *info = &at.shape->info;
    const struct pick *mark = a->last;

    while (at.demand < info->device_demands + info->n_device_demands && is_settled(a, at.demand))
        at.demand++;
    if (at.demand == info->device_demands + info->n_device_demands)
        return true;
    if (at.demand->shared)
        push(a, (struct pick){.shared = at.demand->shared});
    if (meet_request(a, (struct cursor){at.shape, at.demand, .depth = at.depth}))
        return true;
    allocator_undo(a, mark);
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): see pick_devices */
static bool meet_request(struct allocator *a, struct cursor at)
{
    if (at.request == at.demand->recipe->n_requests) {
        at.demand++;
        return meet_claim(a, at);
    }
    const struct ingredient *request = &at.demand->recipe->requests[at.request];

    if (!a->unmet || at.depth > a->unmet_depth) {
        a->unmet = request;
        a->unmet_depth = at.depth;
    }
    for (size_t i = 0; i < request->n_options; i++) {
        const struct choice_of_devices *option = &request->options[i];
        size_t count = count_of(a, option);

        if (is_promising(a, option) &&
            (count > 0 ? pick_devices(a, at, option, 0, count) : pick_all(a, at, option)))
            return true;
    }
    return false;
}

/* Otherwise the search would try every way to meet the requests that come before it. */
static const struct ingredient *find_hopeless(struct allocator *a, const struct shape *shape)
{
    EACH_DEVICE_DEMAND (demand, shape) {
        if (is_settled(a, demand))
            continue;
        for (size_t r = 0; r < demand->recipe->n_requests; r++) {
            const struct ingredient *request = &demand->recipe->requests[r];
            size_t tried = 0;

            while (tried < request->n_options && !is_promising(a, &request->options[tried]))
                tried++;
            if (tried == request->n_options)
                return request;
        }
    }
    return NULL;
}

/* Admin access uses up devices, counters and capacity for the rest of its pod, but for no other. */
static void drop_admin_picks(struct allocator *a)
{
    const struct pick *end = a->last, *earliest = NULL;

    for (const struct pick *pick = end; pick != a->before_pod; pick = pick->before)
        earliest = is_for_admin(pick) ? pick : earliest;
    if (!earliest)
        return;
    allocator_undo(a, earliest->before);
    for (const struct pick *pick = earliest; pick != end->spare; pick = pick->spare)
        if (!is_for_admin(pick))
            push(a, *pick);
}

/* See would_draw_counters. */
static void return_counters_of_shares(struct allocator *a)
{
    for (struct pick *pick = a->last; pick != a->before_pod; pick = pick->before) {
        if (pick->draws_counters && pick->device->info.shareable) {
            draw_counters(pick->device, -1);
            pick->draws_counters = false;
        }
    }
}

bool allocator_add_pod(struct allocator *a, const struct shape *shape)
{
    a->before_pod = a->last;
    a->unmet = find_hopeless(a, shape);
    if (a->unmet || !meet_claim(a, (struct cursor){shape, .demand = shape->info.device_demands}))
        return false;
    drop_admin_picks(a);
    if (inventory_is_of_1_34(a->inventory))
        return_counters_of_shares(a);
    return true;
}
