/* device_claims: the ResourceClaims that a submission brings, itself or by way of templates. */
#pragma once

#include "extender/forecast/submission.h"

/* What each pod of a template gets for an entry of its spec.resourceClaims. */
struct device_source {
    const char *named;      /* a claim that it may share; or else */
    struct claim_spec spec; /* that of a claim of its own */
};

struct device_sources {
    struct device_source *items; /* in the snapshot's arena */
    size_t len;
};

/* Adds the claims that Muster would make for the group, unless they exist. */
bool device_claims_for_group(struct submission *submission, const struct group_info *group,
                             struct error *err);
/* `pod` is a template's, as it was admitted. */
bool device_claims_find_sources(struct submission *submission, const json_t *pod,
                                struct device_sources *sources, struct error *err);
/* Adds the claims that are made for this one pod, and makes it refer to them. */
void device_claims_give(struct snapshot *snapshot, struct device_sources sources,
                        struct pod_info *pod);
