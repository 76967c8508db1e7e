/* devices: keeps the inventory up to date, and what depends on it. Its other functions are in
 * scheduler.h. */
#pragma once

#include "scheduler/devices/claims.h"
#include "scheduler/gang/gang.h"

/* For KIND_DEVICE_CLASS to KIND_DEVICE_CLAIM. */
void devices_remove(struct scheduler *s, enum object_kind kind, const char *namespace,
                    const char *name);
void devices_begin_list(struct scheduler *s, enum object_kind kind);
void devices_end_list(struct scheduler *s, enum object_kind kind);

/* Call when the claim has come to mean something else for the pods that name it. */
void devices_follow_claim(struct scheduler *s, struct device_claim *claim);
/* Checks the holds on the nodes whose devices have changed. */
void devices_check_nodes(struct scheduler *s);
/* The watch shows every claim of the member, which has a hold, allocated and reserved for it. A
 * pod that is bound any sooner may never start. */
bool devices_are_ready(const struct scheduler *s, const struct member *m);
/* A firm plan keeps its members' claims allocated, even where they hold no room now. Those devices
 * count as taken, so the member seems to fit there beside a booking that is waiting for them. */
bool devices_are_kept_without_hold(const struct member *m, const struct node *node);
/* For a trial: the claims that the gang's pending members name must stay (1), or need not (-1). */
void devices_keep_claims(const struct gang *gang, int sign);

static inline bool kind_is_of_devices(enum object_kind kind)
{
    return kind >= KIND_DEVICE_CLASS && kind <= KIND_DEVICE_CLAIM;
}
