#include "scheduler/devices/claims.h"

#include "scheduler/model/shape_copy.h"

const struct device_claim *device_claim_find(const struct inventory *inv, const char *namespace,
                                             const char *name)
{
    char *key = xasprintf("%s/%s", namespace, name);
    const struct device_claim *claim = map_get(&inv->claims, str_of(key));

    free(key);
    return claim && claim->exists ? claim : NULL;
}

static struct device_claim *need_claim(struct inventory *inv, const char *namespace,
                                       const char *name)
{
    struct str key = inventory_key(inv, namespace, name, NULL);
    struct device_claim *claim = map_get(&inv->claims, key);

    if (!claim) {
        claim = keyed_add(&inv->claims, key, sizeof *claim);
        list_init(&claim->links);
    }
    return claim;
}

static void collect(struct inventory *inv, struct device_claim *claim)
{
    if (!claim->exists && list_is_empty(&claim->links))
        keyed_remove(&inv->claims, claim);
}

static bool is_reserved_for(const struct device_claim *claim, const struct pod *pod)
{
    for (size_t i = 0; i < claim->info.n_consumers; i++)
        if (text_equal(claim->info.consumers[i], pod->uid))
            return true;
    return false;
}

static void set_present(struct claim_link *link, bool present)
{
    link->claim->n_present = link->claim->n_present + present - link->present;
    link->present = present;
}

static void find_presence(struct claim_link *link)
{
    set_present(link, (link->pod->bound && link->named) || is_reserved_for(link->claim, link->pod));
}

static bool has_bound_consumer(const struct device_claim *claim)
{
    EACH_LINK_TO (link, claim)
        if (link->present && link->pod->bound)
            return true;
    return false;
}

/* Only those that no running pod has need watching. */
static void note_idleness(struct inventory *inv, struct device_claim *claim)
{
    bool idle = claim->info.allocated && !claim->info.has_other_consumer;

    if (idle && !has_bound_consumer(claim)) {
        list_append(&inv->idle_claims, &claim->idle.in_all);
        return;
    }
    list_remove(&claim->idle.in_all);
    claim->idle = (struct idleness){.writing = claim->idle.writing};
}

static struct claim_link *need_link(struct pod *pod, struct device_claim *claim)
{
    struct claim_link **end = &pod->claim_links;

    for (; *end; end = &(*end)->next)
        if ((*end)->claim == claim)
            return *end;
    *end = xcalloc(1, sizeof **end);
    **end = (struct claim_link){claim, .pod = pod};
    list_append(&claim->links, &(*end)->in_claim);
    claim->n_links++;
    return *end;
}

static void drop_link(struct inventory *inv, struct claim_link *link)
{
    struct claim_link **at = &link->pod->claim_links;
    struct device_claim *claim = link->claim;

    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    set_present(link, false);
    list_remove(&link->in_claim);
    free(link);
    claim->n_links--;
    note_idleness(inv, claim);
    collect(inv, claim);
}

static bool is_at_a_limit(const struct device_claim *claim)
{
    return claim->n_links == 2 || claim->n_links > MOST_CLAIM_CONSUMERS;
}

bool pod_link_claims(struct cluster *c, struct pod *pod, const struct device_claim_ref *refs,
                     size_t n_refs)
{
    bool active = pod->phase == POD_ACTIVE, affects_others = false;

    pod->awaits_claim = false;
    EACH_LINK_OF (link, pod)
        link->named = false;
    for (size_t i = 0; active && i < n_refs; i++) {
        pod->awaits_claim |= text_is_empty(refs[i].name);
        if (text_is_empty(refs[i].name))
            continue;
        struct device_claim *claim = need_claim(&c->inventory, pod->namespace, refs[i].name);
        uint32_t before = claim->n_links;
        struct claim_link *link = need_link(pod, claim);

        link->named = !refs[i].extended;
        link->generated = refs[i].generated;
        affects_others |= claim->n_links != before && is_at_a_limit(claim);
    }
    for (struct claim_link *link = pod->claim_links, *next = NULL; link; link = next) {
        next = link->next;
        if (link->named || (active && text_equal(link->claim->info.owner_uid, pod->uid)))
            continue;
        affects_others |= is_at_a_limit(link->claim);
        drop_link(&c->inventory, link);
    }
    pod_keep_claims(c, pod);
    return affects_others;
}

bool pod_unlink_claims(struct cluster *c, struct pod *pod)
{
    bool affects_others = false;

    for (struct claim_link *link = pod->claim_links, *next = NULL; link; link = next) {
        next = link->next;
        affects_others |= is_at_a_limit(link->claim);
        drop_link(&c->inventory, link);
    }
    return affects_others;
}

void pod_keep_claims(struct cluster *c, struct pod *pod)
{
    EACH_LINK_OF (link, pod) {
        find_presence(link);
        note_idleness(&c->inventory, link->claim);
    }
}

int64_t pod_claimed_accelerators(const struct pod *pod)
{
    int64_t sum = 0;

    EACH_LINK_OF (link, pod) {
        const struct device_claim *claim = link->claim;
        int64_t position = 0;

        if (!link->present || claim->info.for_extended)
            continue;
        /* What does not divide evenly goes to the first few. */
        EACH_LINK_TO (other, claim) {
            if (other == link || position >= claim->accelerators % claim->n_present)
                break;
            position += other->present;
        }
        sum += claim->accelerators / claim->n_present +
               (position < claim->accelerators % claim->n_present);
    }
    return sum;
}

void claim_link_charge(struct claim_link *link, int sign)
{
    if (link->present && (sign < 0 ? link->lifts++ : --link->lifts) == 0)
        link->claim->lifted_links -= (uint32_t)sign;
}

bool device_claim_holds(const struct device_claim *claim)
{
    if (claim->keepers > 0 || claim->info.has_other_consumer)
        return true;
    return claim->lifts == 0 &&
           (claim->lifted_links == 0 || claim->lifted_links < claim->n_present);
}

static void add_grants(struct inventory *inv, struct device_claim *claim,
                       const struct device_claim_info *info)
{
    struct arena *arena = &claim->storage;

    claim->n_grants = info->allocated ? info->n_grants : 0;
    claim->grants = arena_array(arena, claim->n_grants, sizeof *claim->grants);
    claim->accelerators = 0;
    for (size_t i = 0; i < claim->n_grants; i++) {
        const struct device_grant *from = &info->grants[i];
        struct amount *consumed = ARENA_COPY(arena, from->consumed, from->n_consumed);
        struct grant *grant = &claim->grants[i];

        for (size_t j = 0; j < from->n_consumed; j++)
            consumed[j].resource = arena_text(arena, consumed[j].resource);
        *grant = (struct grant){claim, berth_get(inv, from->driver, from->pool, from->device),
                                .shared = from->shared, consumed, from->n_consumed};
        list_append(&grant->berth->grants, &grant->in_berth);
        claim->accelerators += devices_are_accelerators(from->driver);
    }
}

static void fill(struct inventory *inv, struct device_claim *claim,
                 const struct device_claim_info *info)
{
    struct arena *arena = &claim->storage;
    const char **consumers = ARENA_COPY(arena, info->consumers, info->n_consumers);

    for (size_t i = 0; i < info->n_consumers; i++)
        consumers[i] = arena_text(arena, consumers[i]);
    claim->info = *info;
    claim->info.uid = arena_text(arena, info->uid);
    claim->info.namespace = arena_text(arena, info->namespace);
    claim->info.name = arena_text(arena, info->name);
    claim->info.version = arena_text(arena, info->version);
    claim->info.owner_uid = arena_text(arena, info->owner_uid);
    claim->info.reach = node_choice_copy(arena, &info->reach);
    claim->info.consumers = consumers;
    claim->info.first_consumer = arena_text(arena, info->first_consumer);
    claim->info.spec = (struct claim_spec){0};
    claim->info.grants = NULL;
    claim->recipe = recipe_get(inv, &info->spec);
    add_grants(inv, claim, info);
}

static bool same_grants(const struct device_claim *a, const struct device_claim *b)
{
    for (size_t i = 0; i < a->n_grants && a->n_grants == b->n_grants; i++)
        if (a->grants[i].berth != b->grants[i].berth || a->grants[i].shared)
            return false;
    return a->n_grants == b->n_grants;
}

void device_claim_note_use(struct cluster *c, const struct device_claim *claim)
{
    const struct device *last = NULL;

    for (size_t i = 0; i < claim->n_grants; i++) {
        const struct device *device = claim->grants[i].berth->device;

        if (device && !(last && last->slice == device->slice && !device->slice->per_device &&
                        device_is_remote(last) == device_is_remote(device)))
            pools_note_use(c, last = device);
    }
}

/* With NULL, it ceases to exist. */
static void replace(struct cluster *c, struct device_claim *claim,
                    const struct device_claim_info *info)
{
    struct inventory *inv = &c->inventory;
    struct device_claim old = *claim;

    for (size_t i = 0; i < old.n_grants; i++)
        list_remove(&old.grants[i].in_berth);
    claim->storage = (struct arena){0};
    claim->info = (struct device_claim_info){0};
    claim->recipe = NULL;
    claim->n_grants = 0;
    claim->exists = claim->keyed.listed = info != NULL;
    if (!info || !text_equal(old.info.uid, info->uid))
        note_idleness(inv, claim);
    if (info)
        fill(inv, claim, info);
    if (!same_grants(&old, claim)) {
        device_claim_note_use(c, &old);
        device_claim_note_use(c, claim);
        c->openings += old.n_grants > 0;
    }
    for (size_t i = 0; i < old.n_grants; i++)
        berth_drop(inv, old.grants[i].berth);
    recipe_drop(old.recipe);
    arena_release(&old.storage);
    EACH_LINK_TO (link, claim)
        find_presence(link);
    note_idleness(inv, claim);
}

struct device_claim *device_claim_put(struct cluster *c, const struct device_claim_info *info)
{
    struct device_claim *claim = need_claim(&c->inventory, info->namespace, info->name);
    struct pod *owner =
        text_is_empty(info->owner_uid) ? NULL : cluster_find_pod(c, info->owner_uid);

    /* The pod's status names the claim only later. */
    if (owner && owner->phase == POD_ACTIVE && text_equal(owner->namespace, info->namespace))
        need_link(owner, claim);
    replace(c, claim, info);
    return claim;
}

void device_claim_remove(struct cluster *c, struct str key)
{
    struct device_claim *claim = map_get(&c->inventory.claims, key);

    if (!claim)
        return;
    replace(c, claim, NULL);
    collect(&c->inventory, claim);
}
