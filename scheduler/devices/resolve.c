#include "scheduler/devices/resolve.h"

/* The search for devices goes one call deeper for each claim and device. */
enum { MOST_DEMANDS = 32 };

struct resolution {
    struct inventory *inventory;
    const struct pod *pod;
    bool afresh;
    struct arena *arena;
    struct shape_info *shape;
    struct device_demand *demands;
    struct node_choice *reach;
};

static void doubt(struct resolution *r, const char *what)
{
    if (what && !r->shape->guesses) {
        r->shape->unmodelled_claim = what;
        r->shape->guesses = true;
    }
}

static void study_request(struct resolution *r, const struct ingredient *request, bool stands_in)
{
    for (size_t i = 0; i < request->n_options; i++) {
        const struct choice_of_devices *option = &request->options[i];
        const struct traits *traits = filter_traits(option->filter);

        if (!option->filter->class->exists && !r->shape->unusable)
            r->shape->unusable =
                arena_printf(r->arena, "DeviceClass %s of request %s does not exist",
                             option->filter->class->keyed.key.ptr, request->name);
        doubt(r, traits->doubt);
        if (option_is_misread(option))
            doubt(r, "a request for all devices that is not the first of firstAvailable");
        if (option->count == 0)
            doubt(r, option->constraints ? "a constraint on a request for all devices"
                                         : traits->doubt_if_all);
        r->shape->provisions |= traits->waits_to_bind;
        if (!traits->remote || option->filter->admin)
            continue;
        r->shape->devices_span = true;
        if (stands_in || request->n_options > 1 || option->count == 0 || option->constraints ||
            (option->count > 1 && traits->shareable))
            doubt(r, "more than a plain count of devices that several nodes share");
    }
}

static void add_demand(struct resolution *r, struct device_demand demand)
{
    if (r->shape->n_device_demands == MOST_DEMANDS) {
        doubt(r, "so many claims in one pod");
        return;
    }
    r->demands[r->shape->n_device_demands++] = demand;
    r->shape->devices_span |= demand.shared != NULL;
    if (!demand.recipe)
        return;
    doubt(r, demand.recipe->unmodelled);
    for (size_t i = 0; i < demand.recipe->n_requests; i++)
        study_request(r, &demand.recipe->requests[i], demand.resource != NULL);
}

static void add_allocation(struct resolution *r, const struct device_claim *claim)
{
    if (claim->info.reach.n_terms > 0)
        r->reach[r->shape->n_device_reach++] = claim->info.reach;
    for (size_t i = 0; i < claim->n_grants; i++) {
        const struct device *device = claim->grants[i].berth->device;

        r->shape->provisions |= device && device->info.waits_to_bind;
    }
}

/* Those that keep the claim come first, and then those that have named it longest. */
static bool is_one_too_many(const struct claim_link *link)
{
    const struct device_claim *claim = link->claim;
    uint32_t ahead = claim->n_present;

    if (link->present || claim->n_links <= MOST_CLAIM_CONSUMERS || claim->info.of_native_group ||
        claim->info.has_other_consumer)
        return false;
    EACH_LINK_TO (other, claim) {
        if (other == link || ahead >= MOST_CLAIM_CONSUMERS)
            break;
        ahead += !other->present;
    }
    return ahead >= MOST_CLAIM_CONSUMERS;
}

static bool is_being_released(const struct device_claim *claim)
{
    return claim->idle.abandoned && !claim->idle.overdue;
}

/* Returns what is wrong with the claim, or NULL. */
static const char *add_claim(struct resolution *r, const struct claim_link *link)
{
    const struct device_claim *claim = link->claim;
    bool owned = text_equal(claim->info.owner_uid, r->pod->uid);

    if (!claim->exists)
        return "does not exist";
    if (r->afresh && (owned || claim->n_links == 1)) {
        add_demand(r, (struct device_demand){.recipe = claim->recipe});
        return NULL;
    }
    if (claim->info.terminating)
        return "is being deleted";
    if (link->generated && !owned && !claim->info.of_native_group)
        return "was not made for this pod";
    if (is_one_too_many(link))
        return "can be reserved for at most 256 pods, and more than that name it";
    if (is_being_released(claim))
        return "was allocated for an attempt that failed, and is being released";
    if (claim->info.allocated)
        add_allocation(r, claim);
    else
        add_demand(r, (struct device_demand){claim->recipe, .shared = claim->n_links > 1
                                                                          ? claim->keyed.key.ptr
                                                                          : NULL});
    return NULL;
}

static void add_claims(struct resolution *r)
{
    if (r->pod->awaits_claim && !r->afresh)
        r->shape->unusable = "its ResourceClaim has yet to be made from the template";
    EACH_LINK_OF (link, r->pod) {
        const char *fault = link->named && !r->shape->unusable ? add_claim(r, link) : NULL;

        /* Naming a claim that is the pod's alone would give each member a shape of its own. */
        if (fault && !r->afresh && link->generated)
            r->shape->unusable = arena_printf(r->arena, "the pod's own ResourceClaim %s", fault);
        else if (fault && !r->afresh)
            r->shape->unusable = arena_printf(r->arena, "ResourceClaim %s %s",
                                              strchr(link->claim->keyed.key.ptr, '/') + 1, fault);
    }
}

static const struct device_claim *find_extended_claim(const struct resolution *r)
{
    EACH_LINK_OF (link, r->pod)
        if (link->claim->info.for_extended && link->claim->info.allocated && link->present &&
            !is_being_released(link->claim) && !r->afresh)
            return link->claim;
    return NULL;
}

static void add_extended(struct resolution *r, struct resolved_devices *resolved)
{
    const struct device_claim *made = find_extended_claim(r);

    for (size_t i = 0; i < r->shape->n_requests; i++) {
        const struct amount *request = &r->shape->requests[i];
        const struct device_class *class = device_class_for(r->inventory, request->resource);

        if (!class || request->value == 0)
            continue;
        struct device_option option = {.device_class = class->keyed.key.ptr,
                                       .count = request->value};
        struct claim_spec spec = {&(struct device_request){request->resource, &option, 1},
                                  .n_requests = 1};
        bool implicit = !text_equal(class->extended_resource, request->resource);
        /* 1.34 lets a pod have such a resource on any node, and allocates nothing for it. */
        bool ignored = implicit && inventory_is_of_1_34(r->inventory);
        struct recipe *recipe = made || ignored ? NULL : recipe_get(r->inventory, &spec);

        VEC_PUSH(&resolved->stand_ins, recipe);
        add_demand(r, (struct device_demand){recipe, .resource = request->resource});
        if (r->pod->init_asks_extended)
            doubt(r, "an init container's extended resources that devices stand in for");
        /* The API server drops a stated name while the feature is off, but cannot drop this one. */
        if (implicit)
            doubt(r, "whether kube-scheduler knows a DeviceClass's implicit resource name");
    }
    if (made)
        add_allocation(r, made);
}

struct resolved_devices devices_resolve(struct inventory *inv, const struct pod *pod, bool afresh,
                                        struct arena *arena, struct shape_info *shape)
{
    struct resolved_devices resolved = {0};
    size_t n_links = 0, n_named = 0;

    EACH_LINK_OF (link, pod) {
        n_links++;
        n_named += link->named;
    }
    if (!inv->support.served) {
        if (n_named > 0 || pod->awaits_claim)
            shape->unmodelled_claim = "resource claims";
        return resolved;
    }
    struct resolution r = {inv,
                           pod,
                           afresh,
                           arena,
                           shape,
                           arena_array(arena, MOST_DEMANDS, sizeof *r.demands),
                           arena_array(arena, n_links, sizeof *r.reach)};

    shape->device_demands = r.demands;
    shape->device_reach = r.reach;
    bool usable = !shape->unusable;

    add_claims(&r);
    add_extended(&r, &resolved);
    shape->unusable_devices = usable && shape->unusable;
    return resolved;
}

void resolved_devices_release(struct resolved_devices *resolved)
{
    VEC_EACH (recipe, &resolved->stand_ins)
        recipe_drop(*recipe);
    VEC_RELEASE(&resolved->stand_ins);
}
