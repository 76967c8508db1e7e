/* claims: ResourceClaims, the devices that they hold, and the pods that name them. */
#pragma once

#include "scheduler/devices/recipe.h"

struct grant {
    struct device_claim *claim;
    struct berth *berth;
    struct list in_berth;
    bool shared;
    const struct amount *consumed;
    size_t n_consumed;
};

/* Between a pod that has not finished and a claim. */
struct claim_link {
    struct device_claim *claim;
    struct pod *pod;
    struct claim_link *next; /* of the pod */
    struct list in_claim;
    bool named;     /* the pod says so; otherwise it only owns the claim */
    bool generated; /* as in device_claim_ref */
    bool present;   /* the pod keeps the claim allocated */
    uint32_t lifts;
};

/* Muster's own dealings with an allocation that nobody uses. See gang/strands.h. */
struct idleness {
    struct list in_all;
    int64_t stranded_at, leaving_since;
    bool ours;      /* a pod of our schedulers has been seen to name it */
    bool abandoned; /* it is to be released, and no pod is bound with it */
    bool overdue;   /* it should have gone by now, so nobody counts on that */
    bool writing;
    uint8_t failures;
    int64_t write_at;
};

struct device_claim {
    struct keyed keyed;
    bool exists;                   /* otherwise pods only name it */
    struct device_claim_info info; /* without `spec` and `grants` */
    struct recipe *recipe;
    struct grant *grants;
    size_t n_grants;
    int64_t accelerators;
    struct list links;
    uint32_t n_links, n_present;
    struct idleness idle;

    /* During a trial. */
    uint32_t lifts, lifted_links, keepers;
    struct arena storage;
};

#define EACH_LINK_OF(item, pod)                                                                    \
    for (struct claim_link *item = (pod)->claim_links; item; item = item->next)

#define EACH_LINK_TO(item, claim) LIST_EACH (item, &(claim)->links, struct claim_link, in_claim)

/* NULL if it does not exist. */
const struct device_claim *device_claim_find(const struct inventory *inv, const char *namespace,
                                             const char *name);
struct device_claim *device_claim_put(struct cluster *c, const struct device_claim_info *info);
/* The record stays for as long as pods name it. */
void device_claim_remove(struct cluster *c, struct str key);
/* Logs a change on the nodes that could use its devices. */
void device_claim_note_use(struct cluster *c, const struct device_claim *claim);

/* Makes the pod's links match `refs`. A pod that has finished has none. Both return
 * whether a claim has begun or ceased to be shared, or is near its limit of consumers. */
bool pod_link_claims(struct cluster *c, struct pod *pod, const struct device_claim_ref *refs,
                     size_t n_refs);
bool pod_unlink_claims(struct cluster *c, struct pod *pod);
/* Call when the pod has been bound. */
void pod_keep_claims(struct cluster *c, struct pod *pod);
/* Its part of the accelerators in the claims that it keeps allocated. */
int64_t pod_claimed_accelerators(const struct pod *pod);

/* For a trial: the pod comes (1) or goes (-1) as a consumer. This tells no cache. */
void claim_link_charge(struct claim_link *link, int sign);
/* Whether the claim's devices are taken, as far as the trial goes. */
bool device_claim_holds(const struct device_claim *claim);

/* Its consumers have gone, and the claim controller has yet to deallocate it. */
static inline bool device_claim_is_draining(const struct device_claim *claim)
{
    return claim->info.allocated && !claim->info.has_other_consumer && claim->n_present == 0 &&
           (claim->info.n_consumers > 0 || (claim->info.terminating && !claim->info.unprotected));
}

/* Its devices can be counted on to come free. */
static inline bool device_claim_is_leaving(const struct device_claim *claim)
{
    return (claim->idle.abandoned || device_claim_is_draining(claim)) && !claim->idle.overdue;
}
