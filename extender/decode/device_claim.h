/* device_claim: ResourceClaims, and the templates for them. The results live in `arena`. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/error.h"
#include "scheduler/device_objects.h"

#define CLAIM_FINALIZER "resource.kubernetes.io/delete-protection"

/* After a failure, a claim that has a name and a namespace can still be used: it is `unmodelled`,
 * holds the devices that could be read, and counts as in use. */
bool decode_device_claim(struct str json, struct arena *arena, struct device_claim_info *claim,
                         struct error *err);
