/* devices: what drivers and administrators publish about devices. Each function fails for an object
 * with any fault, and still sets the name if there is one. The results live in `arena`. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/error.h"
#include "scheduler/device_objects.h"

/* One that fails is `unmodelled`, and can still be used. */
bool decode_device_class(struct str json, struct arena *arena, struct device_class_info *class,
                         struct error *err);
bool decode_slice(struct str json, struct arena *arena, struct slice_info *slice,
                  struct error *err);
bool decode_taint_rule(struct str json, struct arena *arena, struct taint_rule_info *rule,
                       struct error *err);
