#include "extender/decode/pod_claims.h"

/* Entries are matched by searching, so an absurd list must not cost quadratic time. */
enum { MOST_ENTRIES = 1024 };

struct claim_entries decode_claim_entries(struct decoder *d)
{
    struct claim_entries entries = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct claim_entry entry = {0};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, "name"))
                entry.name = decode_text(d);
            else if (str_is(m.key, "resourceClaimName"))
                entry.claim = decode_text(d);
            else if (str_is(m.key, "resourceClaimTemplateName"))
                entry.template = decode_text(d);
        }
        if (entries.len < MOST_ENTRIES)
            DECODER_APPEND(d, entries.items, entries.len, entry);
        else
            decoder_complain(d, "it has more than %d resourceClaims", MOST_ENTRIES);
    }
    return entries;
}

static const struct claim_entry *claim_entry_named(struct claim_entries entries, const char *name)
{
    for (size_t i = 0; i < entries.len; i++)
        if (text_equal(entries.items[i].name, name))
            return &entries.items[i];
    return NULL;
}

bool decode_claim_status(struct decoder *d, struct str key, struct pod_claims *claims)
{
    if (str_is(key, "resourceClaimStatuses"))
        claims->made = decode_claim_entries(d);
    else if (str_is(key, "extendedResourceClaimStatus"))
        claims->extended =
            scan_unescaped(scan_find_string(scan_raw(&d->scan), "resourceClaimName"), d->arena);
    else
        return false;
    return true;
}

static void add_ref(struct decoder *d, struct pod_info *pod, struct device_claim_ref ref)
{
    DECODER_APPEND(d, pod->device_claims, pod->n_device_claims, ref);
}

void pod_claims_finish(struct decoder *d, const struct pod_claims *claims, struct pod_info *pod)
{
    for (size_t i = 0; i < claims->wanted.len; i++) {
        const struct claim_entry *entry = &claims->wanted.items[i];
        const struct claim_entry *made = claim_entry_named(claims->made, entry->name);

        if (!text_is_empty(entry->claim))
            add_ref(d, pod, (struct device_claim_ref){.name = entry->claim});
        else if (!made || !text_is_empty(made->claim))
            add_ref(d, pod,
                    (struct device_claim_ref){made ? made->claim : NULL, .generated = true});
    }
    if (!text_is_empty(claims->extended))
        add_ref(d, pod, (struct device_claim_ref){claims->extended, .extended = true});
}
