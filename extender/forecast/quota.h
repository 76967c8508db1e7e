/* quota: how many copies of a pod the ResourceQuotas of its namespace admit. A dry run tries only
 * one, and a gang whose last pods are never created waits for ever. It counts pods and requests,
 * not limits, and passes over quotas that have scopes. */
#pragma once

#include "extender/ask/snapshot.h"

struct allowance {
    const char *namespace, *quota, *key;
    int64_t left;
};

/* All zero has read nothing yet. */
struct quotas {
    VEC(const char *) namespaces;
    VEC(struct allowance) allowances;
};

/* Lowers `*count` to what is admitted, and charges for that many. If it did lower it, sets
 * `*refusal`. */
bool quotas_charge(struct quotas *quotas, struct snapshot *snapshot, const struct pod_info *pod,
                   uint32_t *count, const char **refusal, struct error *err);
void quotas_release(struct quotas *quotas);
