/* admission: an object as the API server would store it. Defaults, plugins and webhooks all change
 * where a pod fits, so the server is asked in a dry run, which stores nothing. Where it cannot be,
 * the defaults that every cluster has are applied here. */
#pragma once

#include "extender/ask/manifest.h"
#include "extender/ask/snapshot.h"

/* The owner sets the first three. */
struct admission {
    struct snapshot *snapshot;
    const struct manifests *applied; /* with it, and so perhaps not in the cluster yet */
    bool local;
    json_t *classes; /* the cluster's PriorityClasses, once needed */
};

/* Replaces or completes `*object`, a pod, a group or a claim with its namespace set. If the cluster
 * would turn it away, by quota or by policy, sets `*refusal`. Fails if it is invalid. */
bool admission_admit(struct admission *admission, size_t feed, json_t **object,
                     const char **refusal, struct error *err);
/* Fails if the server finds a Job, a Deployment or the like invalid. */
bool admission_check_workload(struct admission *admission, json_t *workload, struct error *err);
void admission_release(struct admission *admission);
