#include "scheduler/gang/group_claims.h"

#include "scheduler/devices/claims.h"
#include "scheduler/gang/templates.h"

/* A claim that no member names does not bring the gang to review when it changes. */
enum { LOOK_AGAIN_MS = 5000 };

#define EACH_CLAIM_ENTRY(item, gang)                                                               \
    for (size_t item##_index = 0; item##_index < (gang)->object.claims.len; item##_index++)        \
        for (const struct claim_entry *item = &(gang)->object.claims.items[item##_index]; item;    \
             item = NULL)

static const struct device_claim *claim_of(const struct scheduler *s, const struct gang *gang,
                                           const struct claim_entry *entry)
{
    return device_claim_find(&s->cluster.inventory, gang->namespace, entry->claim);
}

static const struct claim_entry *first_unmade(const struct scheduler *s, const struct gang *gang)
{
    EACH_CLAIM_ENTRY (entry, gang) {
        const struct device_claim *claim = claim_of(s, gang, entry);

        if (!claim || claim->info.terminating ||
            !text_equal(claim->info.owner_uid, gang->object.uid))
            return entry;
    }
    return NULL;
}

bool group_claims_are_made(const struct scheduler *s, const struct gang *gang)
{
    return first_unmade(s, gang) == NULL;
}

void group_claims_advance(struct scheduler *s, struct gang *gang)
{
    VEC(struct claim_entry) missing = {0};
    bool awaits = gang->census.ours && !group_claims_are_made(s, gang);

    /* Its tree may be in the queue already, and have been tried without it. */
    if (gang->making.awaits_claims && !awaits)
        gang_changed(s, gang);
    gang->making.awaits_claims = awaits;
    if (!awaits)
        return;
    EACH_CLAIM_ENTRY (entry, gang)
        if (s->cluster.inventory.support.served && !claim_of(s, gang, entry))
            VEC_PUSH(&missing, *entry);
    if (missing.len > 0)
        making_write_when_due(
            s, gang,
            (struct action){.kind = ACTION_MAKE_CLAIMS, .claims = {missing.items, missing.len}});
    else
        gang_is_due(s, gang, s->now + LOOK_AGAIN_MS);
    VEC_RELEASE(&missing);
}

void group_claims_explain(const struct scheduler *s, const struct gang *gang, struct buf *why)
{
    const struct claim_entry *entry = first_unmade(s, gang);
    const struct device_claim *claim = entry ? claim_of(s, gang, entry) : NULL;

    if (!entry)
        buf_puts(why, "its ResourceClaims have just been made");
    else if (!s->cluster.inventory.support.served)
        buf_printf(why, "its ResourceClaim %s cannot be made without the API resource.k8s.io/v1",
                   entry->claim);
    else if (claim && claim->info.terminating)
        buf_printf(why, "ResourceClaim %s is being deleted, and will then be made again",
                   entry->claim);
    else if (claim)
        buf_printf(why, "ResourceClaim %s exists, and was not made for this group", entry->claim);
    else if (gang->making.failure)
        buf_printf(why, "its ResourceClaims cannot be made: %s", gang->making.failure);
    else
        buf_printf(why, "its ResourceClaim %s has yet to be made from template %s", entry->claim,
                   entry->template);
}

void group_claims_remark(const struct scheduler *s, const struct gang *gang, struct buf *text)
{
    EACH_CLAIM_ENTRY (entry, gang) {
        const struct device_claim *claim = claim_of(s, gang, entry);

        if (claim && claim->n_links == 0 && gang->census.live > 0)
            buf_printf(text, "; no member shares claim %s, which takes resourceClaimName: %s",
                       entry->name, entry->claim);
    }
}
