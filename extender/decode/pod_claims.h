/* pod_claims: which ResourceClaims a pod or a group uses. The spec has entries, and the status
 * names the claim that was made for each entry with a template. */
#pragma once

#include "extender/decode/decoder.h"

/* All zero is a pod without claims. */
struct pod_claims {
    struct claim_entries wanted, made;
    const char *extended; /* the claim that stands in for its extended resources */
};

/* Reads spec.resourceClaims or status.resourceClaimStatuses. */
struct claim_entries decode_claim_entries(struct decoder *d);
/* Reads the member `key` of a pod's status if it is about claims, and says whether it is. */
bool decode_claim_status(struct decoder *d, struct str key, struct pod_claims *claims);
/* Sets `device_claims`. */
void pod_claims_finish(struct decoder *d, const struct pod_claims *claims, struct pod_info *pod);
