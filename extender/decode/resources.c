#include "extender/decode/resources.h"

#include "pkg/base/alloc.h"

/* Lists are searched in order, so an absurd one must not cost quadratic time. */
enum { MOST_RESOURCES = 256 };

typedef struct quantity combine_fn(struct quantity a, struct quantity b);

static struct resource *find(const struct resources *list, struct str name)
{
    for (size_t i = 0; i < list->len; i++)
        if (str_equal(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

static void combine_one(struct decoder *d, struct resources *list, struct resource resource,
                        combine_fn *combine)
{
    struct resource *known = find(list, resource.name);

    if (known)
        known->quantity = combine(known->quantity, resource.quantity);
    else if (list->len < MOST_RESOURCES)
        DECODER_APPEND(d, list->items, list->len, resource);
    else
        decoder_complain(d, "more than %d resources are named", MOST_RESOURCES);
}

static void combine_all(struct decoder *d, struct resources *list, const struct resources *other,
                        combine_fn *combine)
{
    for (size_t i = 0; i < other->len; i++)
        combine_one(d, list, other->items[i], combine);
}

void resources_raise(struct decoder *d, struct resources *list, struct resource resource)
{
    combine_one(d, list, resource, quantity_max);
}

void resources_add(struct decoder *d, struct resources *list, const struct resources *each,
                   int32_t times)
{
    for (size_t i = 0; i < each->len; i++) {
        struct resource all = {each->items[i].name, quantity_times(each->items[i].quantity, times)};

        combine_one(d, list, all, quantity_add);
    }
}

void decode_resources(struct decoder *d, struct resources *list)
{
    struct scan *s = &d->scan;

    for (struct scan_loop m = scan_object(s); scan_next(&m);) {
        struct str text = scan_peek(s) == SCAN_NUMBER ? scan_raw(s) : scan_string(s);
        struct resource resource = {
            .name = str_of(bounded_name(d->arena, scan_unescaped(m.key, d->arena)))};

        if (quantity_parse(text, &resource.quantity) && resource.quantity.nanos >= 0)
            combine_one(d, list, resource, quantity_max);
        else
            decoder_complain(d, "the quantity of %.*s is not valid", STR_ARG(resource.name));
    }
}

void decode_requests(struct decoder *d, struct resources *list)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "requests"))
            decode_resources(d, list);
}

static bool may_be_pod_level(struct str name)
{
    return str_is(name, "cpu") || str_is(name, "memory") || str_starts_with(name, "hugepages-");
}

static bool is_counted(struct str name)
{
    return may_be_pod_level(name) || str_is(name, "ephemeral-storage") ||
           str_starts_with(name, "attachable-volumes-") || memchr(name.ptr, '/', name.len);
}

struct amount *resources_to_amounts(struct decoder *d, const struct resources *list, bool of_node,
                                    size_t *n_amounts)
{
    struct amount *amounts = arena_array(d->arena, list->len, sizeof *amounts);

    *n_amounts = 0;
    for (size_t i = 0; i < list->len; i++) {
        const struct resource *r = &list->items[i];
        int64_t value = str_is(r->name, "cpu") ? quantity_thousandths(r->quantity)
                                               : quantity_units(r->quantity);
        bool says_something =
            value > 0 || (of_node && value == 0 && memchr(r->name.ptr, '/', r->name.len));

        if (says_something && (is_counted(r->name) || (of_node && str_is(r->name, "pods"))))
            amounts[(*n_amounts)++] = (struct amount){arena_str(d->arena, r->name), value};
    }
    return amounts;
}

/* While a resize is under way, the node must have room for both the old and the new size. */
static struct resources during_resize(struct decoder *d, const struct pod_resources *pod,
                                      struct resources spec, const struct granted *grant)
{
    struct resources larger = {0};

    if (!grant || !grant->reported)
        return spec;
    combine_all(d, &larger, &grant->resources, quantity_max);
    if (!pod->resize_infeasible)
        combine_all(d, &larger, &spec, quantity_max);
    return larger;
}

static const struct granted *grant_of(const struct pod_resources *pod, struct str container)
{
    for (size_t i = 0; i < pod->n_grants; i++)
        if (str_equal(pod->grants[i].container, container))
            return &pod->grants[i];
    return NULL;
}

static struct resources request_of_containers(struct decoder *d, const struct pod_resources *pod,
                                              bool bound)
{
    struct resources running = {0}, sidecars = {0}, init_peak = {0};

    for (size_t i = 0; i < pod->n_containers; i++) {
        const struct container *c = &pod->containers[i];

        if (c->role == CONTAINER_INIT) {
            for (size_t j = 0; j < c->requests.len; j++) {
                struct resource need = c->requests.items[j];
                const struct resource *beside = find(&sidecars, need.name);

                if (beside)
                    need.quantity = quantity_add(need.quantity, beside->quantity);
                combine_one(d, &init_peak, need, quantity_max);
            }
            continue;
        }
        struct resources need =
            during_resize(d, pod, c->requests, bound ? grant_of(pod, c->name) : NULL);
        combine_all(d, &running, &need, quantity_add);
        if (c->role == CONTAINER_SIDECAR)
            combine_all(d, &sidecars, &need, quantity_add);
    }
    combine_all(d, &running, &init_peak, quantity_max);
    return running;
}

static struct quantity second(struct quantity a, struct quantity b)
{
    (void)a;
    return b;
}

struct resources effective_request(struct decoder *d, const struct pod_resources *pod, bool bound)
{
    struct resources total = request_of_containers(d, pod, bound);
    struct resources pod_level =
        during_resize(d, pod, pod->pod_level, bound ? &pod->pod_level_grant : NULL);

    for (size_t i = 0; i < pod_level.len; i++) {
        struct resource stated = pod_level.items[i];

        if (may_be_pod_level(stated.name) && find(&pod->pod_level, stated.name))
            combine_one(d, &total, stated, second);
    }
    combine_all(d, &total, &pod->overhead, quantity_add);
    return total;
}
