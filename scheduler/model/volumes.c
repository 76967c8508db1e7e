#include "scheduler/model/volumes.h"

#include "pkg/base/vec.h"

struct resolution {
    const struct catalog *catalog;
    struct arena *arena;
    struct shape_info *shape;
    VEC(struct node_choice) reach;
    struct volume_need *needs;
};

static struct node_choice only_node(struct arena *arena, const char *const *name)
{
    struct requirement *requirement = arena_array(arena, 1, sizeof *requirement);
    struct selector *term = arena_array(arena, 1, sizeof *term);

    *requirement = (struct requirement){true, NULL, MATCH_IN, name, 1};
    *term = (struct selector){requirement, 1};
    return (struct node_choice){term, 1};
}

static void add_need(struct resolution *r, const struct volume_need *need)
{
    for (size_t i = 0; i < r->shape->n_volume_needs; i++)
        if (volume_needs_cross(&r->needs[i], need))
            r->shape->unmodelled_claim = "claims of one class with different access modes";
    r->needs[r->shape->n_volume_needs++] = *need;
}

/* These return what is wrong with the claim, or NULL. */

static const char *add_bound(struct resolution *r, const struct claim_info *claim)
{
    const struct entry *entry = catalog_find(r->catalog, KIND_VOLUME, NULL, claim->volume);

    if (!entry)
        return "is bound to a volume that does not exist";
    for (size_t i = 0; i < entry->volume.n_reach; i++)
        VEC_PUSH(&r->reach, entry->volume.reach[i]);
    return NULL;
}

static const char *add_unbound(struct resolution *r, const struct claim_info *claim)
{
    const struct entry *entry =
        catalog_find(r->catalog, KIND_STORAGE_CLASS, NULL, claim->need.storage_class);
    const struct storage_class_info *class = entry ? &entry->storage_class : NULL;

    if (!class || !class->waits_for_consumer || claim->volume)
        return "is not bound yet";
    r->shape->provisions = true;
    if (claim->selected_node)
        VEC_PUSH(&r->reach, only_node(r->arena, &claim->selected_node));
    /* A volume that exists will do even where the class would make none. */
    bool may_take_spare = !class->provisioner || (class->allowed.n_terms && !claim->selected_node &&
                                                  catalog_has_spares(r->catalog, class->name));
    const struct entry *driver =
        catalog_find(r->catalog, KIND_STORAGE_DRIVER, NULL, class->provisioner);

    if (may_take_spare)
        add_need(r, &claim->need);
    else if (class->allowed.n_terms)
        VEC_PUSH(&r->reach, class->allowed);
    if (may_take_spare && claim->has_selector)
        r->shape->unmodelled_claim = "a claim's volume selector";
    if (driver && driver->storage_driver.reports_capacity)
        r->shape->unmodelled_claim = "storage capacity";
    return NULL;
}

static const char *add_claim(struct resolution *r, const struct pod_info *pod,
                             const struct claim_ref *ref)
{
    const struct entry *entry = catalog_find(r->catalog, KIND_CLAIM, pod->namespace, ref->name);

    if (!entry)
        return "does not exist";
    if (entry->claim.unusable)
        return "has lost its volume, or is being deleted";
    if (ref->ephemeral && !text_equal(entry->claim.owner_uid, pod->uid))
        return "was not made for this pod";
    if (entry->claim.need.modes & VOLUME_READ_WRITE_ONCE_POD)
        r->shape->unmodelled_claim = "a ReadWriteOncePod claim";
    return entry->claim.bound ? add_bound(r, &entry->claim) : add_unbound(r, &entry->claim);
}

void volumes_resolve(const struct catalog *c, const struct pod_info *pod, struct arena *arena,
                     struct shape_info *shape)
{
    struct resolution r = {c, arena, shape,
                           .needs = arena_array(arena, pod->n_claims, sizeof *r.needs)};

    /* kube-scheduler looks for two volumes for an unbound claim that is mounted twice. */
    for (size_t i = 0; i < pod->n_claims && !shape->unusable; i++) {
        const char *fault = add_claim(&r, pod, &pod->claims[i]);

        if (fault)
            shape->unusable =
                arena_printf(arena, "PersistentVolumeClaim %s %s", pod->claims[i].name, fault);
    }
    struct node_choice *reach = arena_array(arena, r.reach.len, sizeof *reach);

    VEC_EACH (choice, &r.reach)
        reach[shape->n_volume_reach++] = *choice;
    shape->volume_reach = reach;
    shape->volume_needs = r.needs;
    VEC_RELEASE(&r.reach);
}
