#include "scheduler/devices/allocator.h"

/* kube-scheduler gives up too, after some seconds for each node. */
enum { MOST_SETBACKS = 4000 };

/* The node's devices that one filter accepts. */
struct shortlist {
    const struct filter *filter;
    struct device **devices;
    size_t len;
    bool several_slices, guessed;
    bool has_tainted; /* beside those */
    struct shortlist *next;
};

struct pick {
    struct device *device; /* NULL stands for a shared claim that is settled */
    const struct filter *filter;
    const char *shared;
    uint32_t constraints;
    bool swallowed;
    struct pick *before, *spare;
};

/* Where the search for one pod stands. */
struct cursor {
    const struct shape *shape;
    const struct device_demand *demand;
    size_t request, depth;
    uint32_t n_picked; /* for this claim; they are the latest */
};

static bool is_in_use(const struct device *device)
{
    return device->taken || device->shares > 0;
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

static void load(struct device *device, bool if_empty)
{
    device->taken = device->coveted = false;
    device->shares = 0;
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
    for (size_t i = 0; is_in_use(device) && i < device->info.n_consumes; i++)
        if (device->counters[i])
            device->counters[i]->left -=
                MIN(device->info.consumes[i].value, device->counters[i]->left);
}

static size_t load_pool(const struct pool *pool, bool if_empty)
{
    size_t n = 0;

    VEC_EACH (slice, &pool->slices)
        for (size_t i = 0; i < (*slice)->n_counters; i++)
            (*slice)->counters[i].left = (*slice)->counters[i].amount.value;
    EACH_DEVICE_OF (device, pool) {
        load(device, if_empty);
        n++;
    }
    return n;
}

struct allocator allocator_begin(struct inventory *inv, const struct node *node, bool if_empty)
{
    struct allocator a = {inv, node, .setbacks = MOST_SETBACKS};
    size_t most = 0;

    arena_reset(&inv->scratch);
    if (!node->bay)
        return a;
    VEC_EACH (pool, &node->bay->pools)
        most += load_pool(*pool, if_empty);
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

        list->has_tainted |= fitness == FITS_BUT_TAINTED;
        list->guessed |= fitness == FITS_PERHAPS;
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

static bool is_available(const struct device *device, const struct filter *filter)
{
    const struct device_info *info = &device->info;

    if (device->taken && !filter->admin)
        return false;
    for (size_t i = 0; device->shares == 0 && i < info->n_consumes; i++)
        if (info->consumes[i].value > device->counters[i]->left)
            return false;
    for (size_t i = 0; info->shareable && i < info->n_capacities; i++)
        if (filter_consumes(filter, &info->capacities[i]) > device->left[i])
            return false;
    return true;
}

static void occupy(const struct pick *pick, int sign)
{
    struct device *device = pick->device;

    if (!device || (pick->filter && pick->filter->admin))
        return;
    if (sign > 0 && !is_in_use(device))
        draw_counters(device, 1);
    if (pick->swallowed || !device->info.shareable) {
        device->taken = sign > 0;
    } else {
        device->shares += (uint32_t)sign;
        for (size_t i = 0; i < device->info.n_capacities; i++)
            device->left[i] -= sign * filter_consumes(pick->filter, &device->info.capacities[i]);
    }
    if (sign < 0 && !is_in_use(device))
        draw_counters(device, -1);
}

static void push(struct allocator *a, struct pick pick)
{
    struct pick **spare = a->last ? &a->last->spare : &a->first;

    *spare = *spare ? *spare : arena_array(&a->inventory->scratch, 1, sizeof pick);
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

uint32_t allocator_drain(struct allocator *a, struct filter *filter, uint32_t most)
{
    const struct shortlist *list = shortlist_of(a, filter);
    uint32_t n = 0;

    for (size_t i = 0; i < list->len; i++)
        for (; n < most && is_available(list->devices[i], filter); n++)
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

    if (at->n_picked == MOST_CLAIM_DEVICES || !is_available(device, option->filter))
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
    for (size_t i = from; i + left <= list->len && a->setbacks > 0; i++) {
        a->inventory->work++;
        if (!may_pick(a, &at, option, list->devices[i]))
            continue;
        push(a,
             (struct pick){list->devices[i], option->filter, .constraints = option->constraints});
        if (pick_devices(a, next, option, i + 1, left - 1))
            return true;
        allocator_undo(a, mark);
        a->setbacks -= a->setbacks > 0;
    }
    return false;
}

static bool has_flawed_pool(const struct node *node)
{
    VEC_EACH (pool, &node->bay->pools)
        if ((*pool)->flawed)
            return true;
    return false;
}

/* 0 if the option is certain to fail, even beside no other request. */
static size_t count_wanted(struct allocator *a, const struct choice_of_devices *option)
{
    const struct shortlist *list = shortlist_of(a, option->filter);
    size_t wanted = option->count, available = 0;

    if (list->len == 0)
        return 0;
    if (wanted == 0 && !list->guessed && (list->has_tainted || has_flawed_pool(a->node)))
        return 0;
    if (wanted == 0)
        wanted = list->guessed ? 1 : list->len;
    for (size_t i = 0; i < list->len && available < wanted; i++)
        available += is_available(list->devices[i], option->filter);
    return available == wanted ? wanted : 0;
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
        size_t wanted = count_wanted(a, &request->options[i]);

        if (wanted > 0 && pick_devices(a, at, &request->options[i], 0, wanted))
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

            while (tried < request->n_options && count_wanted(a, &request->options[tried]) == 0)
                tried++;
            if (tried == request->n_options)
                return request;
        }
    }
    return NULL;
}

bool allocator_add_pod(struct allocator *a, const struct shape *shape)
{
    a->unmet = find_hopeless(a, shape);
    return !a->unmet && meet_claim(a, (struct cursor){shape, .demand = shape->info.device_demands});
}
