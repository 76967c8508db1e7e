#include "scheduler/gang/devices.h"

#include "scheduler/devices/room.h"
#include "scheduler/gang/ledger.h"
#include "scheduler/gang/lookups.h"
#include "scheduler/gang/strands.h"

void devices_check_nodes(struct scheduler *s)
{
    struct cluster *c = &s->cluster;

    while (c->inventory.changed.len > 0) {
        struct node *node = c->nodes.items[c->inventory.changed.items[--c->inventory.changed.len]];

        if (node && !list_is_empty(&node->holds))
            ledger_check_node(s, node);
    }
}

static void offer_changed(struct scheduler *s)
{
    s->cluster.openings += s->cluster.inventory.epoch != s->resolved_epoch;
    devices_check_nodes(s);
}

void scheduler_support_devices(struct scheduler *s, struct device_support support)
{
    struct inventory *inv = &s->cluster.inventory;

    if (inv->support.served == support.served &&
        inv->support.uses_partial_pools == support.uses_partial_pools)
        return;
    inv->support = support;
    inv->epoch++;
    pools_review_all(&s->cluster);
    strands_changed(s);
    offer_changed(s);
}

void scheduler_put_device_class(struct scheduler *s, const struct device_class_info *info)
{
    device_class_put(&s->cluster, info);
    offer_changed(s);
}

void scheduler_put_slice(struct scheduler *s, const struct slice_info *info)
{
    slice_put(&s->cluster, info);
    offer_changed(s);
}

void scheduler_put_taint_rule(struct scheduler *s, const struct taint_rule_info *info)
{
    taint_rule_put(&s->cluster, info);
    offer_changed(s);
}

/* All holds follow before any is judged: until then, the claim's devices are counted twice. */
void devices_follow_claim(struct scheduler *s, struct device_claim *claim)
{
    EACH_LINK_TO (link, claim) {
        struct member *m = link->pod->member;

        if (m && pod_is_pending(m->pod)) {
            lookups_reshape(s, m);
            gang_touch(s, m->gang);
        }
    }
    EACH_LINK_TO (link, claim)
        if (link->pod->member && link->pod->member->hold)
            hold_recheck(s, link->pod->member->hold);
    devices_check_nodes(s);
}

void scheduler_put_device_claim(struct scheduler *s, const struct device_claim_info *info)
{
    struct device_claim *claim = device_claim_put(&s->cluster, info);

    if (list_is_linked(&claim->idle.in_all))
        strands_changed(s);
    devices_follow_claim(s, claim);
}

static void remove_claim(struct scheduler *s, struct str key)
{
    struct device_claim *claim = map_get(&s->cluster.inventory.claims, key);
    bool stays = claim && claim->n_links > 0;

    device_claim_remove(&s->cluster, key);
    if (stays)
        devices_follow_claim(s, claim);
}

static void remove_by_key(struct scheduler *s, enum object_kind kind, struct str key)
{
    if (kind == KIND_DEVICE_CLASS)
        device_class_remove(&s->cluster, key);
    else if (kind == KIND_SLICE)
        slice_remove(&s->cluster, key);
    else if (kind == KIND_TAINT_RULE)
        taint_rule_remove(&s->cluster, key);
    else
        remove_claim(s, key);
    offer_changed(s);
}

void devices_remove(struct scheduler *s, enum object_kind kind, const char *namespace,
                    const char *name)
{
    char *key = kind == KIND_DEVICE_CLAIM ? xasprintf("%s/%s", namespace, name) : xstrdup(name);

    remove_by_key(s, kind, str_of(key));
    free(key);
}

static const struct map *records_of(const struct inventory *inv, enum object_kind kind)
{
    if (kind == KIND_DEVICE_CLASS || kind == KIND_SLICE)
        return kind == KIND_SLICE ? &inv->slices : &inv->classes;
    return kind == KIND_TAINT_RULE ? &inv->taint_rules : &inv->claims;
}

void devices_begin_list(struct scheduler *s, enum object_kind kind)
{
    MAP_EACH (record, records_of(&s->cluster.inventory, kind), struct keyed)
        record->listed = false;
}

void devices_end_list(struct scheduler *s, enum object_kind kind)
{
    VEC(char *) gone = {0};

    MAP_EACH (record, records_of(&s->cluster.inventory, kind), struct keyed)
        if (!record->listed)
            VEC_PUSH(&gone, xstrdup(record->key.ptr));
    VEC_EACH (key, &gone) {
        remove_by_key(s, kind, str_of(*key));
        free(*key);
    }
    VEC_RELEASE(&gone);
}

bool devices_are_ready(const struct scheduler *s, const struct member *m)
{
    if (!s->cluster.inventory.support.served)
        return true;
    EACH_LINK_OF (link, m->pod) {
        const struct device_claim *claim = link->claim;

        if (link->named &&
            (!claim->info.allocated || claim->idle.abandoned || claim->idle.writing ||
             !(link->present || claim->info.has_other_consumer)))
            return false;
    }
    return !m->pod->awaits_claim && !devices_are_wanted(m->hold->node, m->hold->shape);
}

void devices_keep_claims(const struct gang *gang, int sign)
{
    EACH_MEMBER (m, gang)
        EACH_LINK_OF (link, m->pod)
            if (pod_is_pending(m->pod) && !device_claim_is_leaving(link->claim))
                link->claim->keepers += (uint32_t)sign;
}

bool devices_are_kept_without_hold(const struct member *m, const struct node *node)
{
    if (m->hold && m->hold->node == node)
        return false;
    EACH_LINK_OF (link, m->pod)
        if (list_is_linked(&link->claim->idle.in_all) && !link->claim->idle.abandoned)
            return true;
    return false;
}
