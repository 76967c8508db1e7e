/* claims: the PersistentVolumeClaims that a submission brings, itself or by way of controllers. */
#pragma once

#include "extender/ask/snapshot.h"
#include "extender/forecast/workload.h"

/* The owner sets the first two. */
struct claims {
    struct snapshot *snapshot;
    const struct manifests *applied;
    json_t *classes; /* the cluster's StorageClasses, once needed */
};

/* How each pod of a template comes by one of its claims. */
struct claim_source {
    enum { CLAIM_SHARED, CLAIM_EPHEMERAL, CLAIM_OF_SET } kind;
    const char *name; /* of a shared claim, or else of the volume */
    struct claim_info claim;
};

struct claim_sources {
    struct claim_source *items; /* in the snapshot's arena */
    size_t len;
};

/* `object` is a claim, or a template of one. The result lives in the snapshot's arena. */
bool claims_read(struct claims *claims, const json_t *object, const char *namespace,
                 const char *name, struct claim_info *claim, struct error *err);
/* Adds it to the snapshot, unless it exists. */
void claims_add(struct claims *claims, const struct claim_info *claim);
/* `pod` is the template's, as it was admitted. */
bool claims_find_sources(struct claims *claims, const struct pod_template *template,
                         const json_t *pod, struct claim_sources *sources, struct error *err);
/* Adds the claims that are made for this one pod, and makes it refer to them. */
void claims_give(struct claims *claims, const struct pod_template *template,
                 struct claim_sources sources, struct pod_info *pod);
void claims_release(struct claims *claims);
