/* resolve: what a pod's ResourceClaims and extended resources add to its shape. */
#pragma once

#include "scheduler/devices/claims.h"

struct resolved_devices {
    VEC(struct recipe *) stand_ins; /* for extended resources */
};

/* Fills in the device fields of `shape`, which are empty, and adds to its remarks. They are valid
 * until the result is released. With `afresh`, for a pod that would replace this one. */
struct resolved_devices devices_resolve(struct inventory *inv, const struct pod *pod, bool afresh,
                                        struct arena *arena, struct shape_info *shape);
void resolved_devices_release(struct resolved_devices *resolved);
