#include "scheduler/gang/lookups.h"

#include "scheduler/devices/resolve.h"
#include "scheduler/gang/devices.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/model/volumes.h"

void lookups_changed(struct scheduler *s, enum object_kind kind)
{
    s->claims_are_stale |= kind != KIND_NAMESPACE;
    s->cluster.openings += kind == KIND_NAMESPACE || !list_is_empty(&s->claimants);
}

void scheduler_put_namespace(struct scheduler *s, const struct namespace_info *info)
{
    catalog_put_namespace(&s->cluster.catalog, info);
    lookups_changed(s, KIND_NAMESPACE);
}

void scheduler_put_claim(struct scheduler *s, const struct claim_info *info)
{
    catalog_put_claim(&s->cluster.catalog, info);
    lookups_changed(s, KIND_CLAIM);
}

void scheduler_put_volume(struct scheduler *s, const struct volume_info *info)
{
    catalog_put_volume(&s->cluster.catalog, info);
    lookups_changed(s, KIND_VOLUME);
}

void scheduler_put_storage_class(struct scheduler *s, const struct storage_class_info *info)
{
    catalog_put_storage_class(&s->cluster.catalog, info);
    lookups_changed(s, KIND_STORAGE_CLASS);
}

void scheduler_put_storage_driver(struct scheduler *s, const struct storage_driver_info *info)
{
    catalog_put_storage_driver(&s->cluster.catalog, info);
    lookups_changed(s, KIND_STORAGE_DRIVER);
}

void scheduler_remove_object(struct scheduler *s, enum object_kind kind, const char *namespace,
                             const char *name)
{
    if (kind_is_of_devices(kind)) {
        devices_remove(s, kind, namespace, name);
        return;
    }
    catalog_remove(&s->cluster.catalog, kind, namespace, name);
    lookups_changed(s, kind);
}

void lookups_note_claims(struct scheduler *s, struct member *m, const struct pod_info *info)
{
    if (m->claimant || info->n_claims == 0 || !pod_is_pending(m->pod))
        return;
    m->claimant = xcalloc(1, sizeof *m->claimant + info->n_claims * sizeof(struct claim_ref));
    m->claimant->member = m;
    m->claimant->n_claims = info->n_claims;
    for (size_t i = 0; i < info->n_claims; i++)
        m->claimant->claims[i] = (struct claim_ref){
            intern(&s->cluster.strings, info->claims[i].name), info->claims[i].ephemeral};
    list_append(&s->claimants, &m->claimant->in_all);
}

struct shape *lookups_shape(struct scheduler *s, const struct pod *pod, const struct pod_info *info,
                            bool afresh)
{
    struct shape_info shape = info->shape;

    arena_reset(&s->scratch);
    if (info->n_claims && !afresh)
        volumes_resolve(&s->cluster.catalog, info, &s->scratch, &shape);
    struct resolved_devices devices =
        devices_resolve(&s->cluster.inventory, pod, afresh, &s->scratch, &shape);
    struct shape *resolved = shape_get(&s->cluster.shapes, &shape);

    resolved_devices_release(&devices);
    return resolved;
}

bool lookups_reshape(struct scheduler *s, struct member *m)
{
    struct pod_info pod = {.uid = m->pod->uid,
                           .namespace = m->pod->namespace,
                           .shape = m->pod->shape->plain->info,
                           .claims = m->claimant ? m->claimant->claims : NULL,
                           .n_claims = m->claimant ? m->claimant->n_claims : 0};

    if (!cluster_reshape_pod(&s->cluster, m->pod, lookups_shape(s, m->pod, &pod, false)))
        return false;
    gang_changed(s, m->gang);
    if (m->hold)
        hold_follow_claims(s, m->hold);
    return true;
}

static void reshape(struct scheduler *s, struct member *m)
{
    if (lookups_reshape(s, m) && m->hold)
        hold_recheck(s, m->hold);
}

void lookups_refresh(struct scheduler *s)
{
    if (s->resolved_epoch != s->cluster.inventory.epoch) {
        s->resolved_epoch = s->cluster.inventory.epoch;
        LIST_EACH (gang, &s->gangs, struct gang, in_all)
            LIST_EACH (m, &gang->members, struct member, in_gang)
                if (pod_is_pending(m->pod))
                    reshape(s, m);
    }
    if (!s->claims_are_stale)
        return;
    s->claims_are_stale = false;
    LIST_EACH (claimant, &s->claimants, struct claimant, in_all) {
        if (pod_is_pending(claimant->member->pod))
            reshape(s, claimant->member);
        else
            member_forget_claims(s, claimant->member);
    }
}
