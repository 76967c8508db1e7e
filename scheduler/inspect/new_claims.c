/* What exists already, and what Kubernetes' volume controller does with a new claim, before any
 * pod is scheduled. */
#include "scheduler/devices/claims.h"
#include "scheduler/gang/gang.h"
#include "scheduler/inspect.h"
#include "scheduler/model/volumes.h"

bool inspect_has_object(const struct scheduler *s, enum object_kind kind, const char *namespace,
                        const char *name)
{
    if (kind == KIND_DEVICE_CLAIM)
        return device_claim_find(&s->cluster.inventory, namespace, name) != NULL;
    return catalog_find(&s->cluster.catalog, kind, namespace, name) != NULL;
}

bool inspect_knows_devices(const struct scheduler *s)
{
    return s->cluster.inventory.support.served;
}

const char *inspect_group_uid(struct scheduler *s, const struct group_info *group)
{
    const struct gang *gang =
        gang_find(s, &(struct object_ref){group->namespace, group->name, NULL, group->kind});

    return gang ? gang->object.uid : NULL;
}

static bool is_reserved_for(const struct volume_info *volume, const struct claim_info *claim)
{
    return text_equal(volume->reserved_name, claim->name) &&
           text_equal(volume->reserved_namespace, claim->namespace);
}

static bool is_smaller(const struct volume_info *a, const struct volume_info *b)
{
    return a->offer.bytes != b->offer.bytes ? a->offer.bytes < b->offer.bytes
                                            : strcmp(a->name, b->name) < 0;
}

/* One that is reserved for it comes first, and then the smallest. NULL if there is none. */
static const struct volume_info *find_volume(const struct catalog *catalog,
                                             const struct claim_info *claim, bool any_will_do)
{
    const struct volume_info *best = NULL;

    EACH_ENTRY (entry, catalog, KIND_VOLUME) {
        const struct volume_info *volume = &entry->volume;

        if (!text_is_empty(claim->volume) && !text_equal(claim->volume, volume->name))
            continue;
        if (is_reserved_for(volume, claim) && volume->offer.bytes >= claim->need.bytes)
            return volume;
        if (any_will_do && volume->available && volume_meets(&volume->offer, &claim->need) &&
            (!best || is_smaller(volume, best)))
            best = volume;
    }
    return best;
}

static void put_bound(struct scheduler *s, struct claim_info claim, const char *volume)
{
    claim.volume = volume;
    claim.bound = true;
    scheduler_put_claim(s, &claim);
    catalog_take_volume(&s->cluster.catalog, volume);
}

static void provision(struct scheduler *s, const struct claim_info *claim,
                      const struct storage_class_info *class)
{
    /* No real volume has a space in its name. */
    char *name = xasprintf("new of %s", class->name);
    struct volume_info volume = {name, .reach = &class->allowed,
                                 .n_reach = class->allowed.n_terms > 0};

    scheduler_put_volume(s, &volume);
    put_bound(s, *claim, name);
    free(name);
}

enum claim_guess inspect_add_claim(struct scheduler *s, const struct claim_info *claim)
{
    const struct catalog *catalog = &s->cluster.catalog;
    const struct entry *entry =
        catalog_find(catalog, KIND_STORAGE_CLASS, NULL, claim->need.storage_class);
    const struct storage_class_info *class = entry ? &entry->storage_class : NULL;
    bool names_volume = !text_is_empty(claim->volume);
    bool waits = class && class->waits_for_consumer && !names_volume;

    if (inspect_has_object(s, KIND_CLAIM, claim->namespace, claim->name))
        return GUESS_NONE;
    const struct volume_info *volume = find_volume(catalog, claim, !waits);

    if (volume) {
        bool guessed = claim->has_selector && !names_volume && volume->available;

        put_bound(s, *claim, volume->name);
        return guessed ? GUESS_SELECTED : GUESS_NONE;
    }
    if (waits || names_volume || !class || !class->provisioner) {
        scheduler_put_claim(s, claim);
        return GUESS_NONE;
    }
    provision(s, claim, class);
    return GUESS_PROVISIONED;
}
