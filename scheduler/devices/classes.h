/* classes: DeviceClasses, and selectors with their verdict on each device. */
#pragma once

#include "scheduler/devices/slices.h"

/* One expression, for all that use it. */
struct device_selector {
    struct keyed keyed;
    size_t references;
    bool compiled;
    struct cel_program *program; /* NULL if Muster cannot evaluate it */
    char *refusal;               /* why not */
    VEC(uint8_t) verdicts;       /* by device id: 1 + enum cel_verdict, or 0 */
    uint64_t evaluations, steps;
};

struct device_class {
    struct keyed keyed;
    size_t references; /* by filters, which may name one that is not there */
    bool exists;
    int64_t created_at;
    struct selector_set selectors;
    const char *extended_resource, *unmodelled; /* interned; both are optional */
};

struct selector_set selectors_get(struct inventory *inv, const char *const *expressions, size_t n);
void selectors_drop(struct inventory *inv, struct selector_set *set);
/* The first verdict that is not CEL_YES, except that a later CEL_NO outranks CEL_UNKNOWN. `why` is
 * optional, and is set for CEL_FAILS and CEL_UNKNOWN. */
enum cel_verdict selectors_judge(struct inventory *inv, const struct selector_set *set,
                                 const struct device *device, struct error *why);
/* Its id is about to be used for another device. */
void selectors_forget_device(struct inventory *inv, uint32_t id);

void device_class_put(struct cluster *c, const struct device_class_info *info);
void device_class_remove(struct cluster *c, struct str name);
struct device_class *device_class_get(struct inventory *inv, const char *name);
void device_class_drop(struct inventory *inv, struct device_class *class);
/* The class whose devices stand in for an extended resource on nodes that lack it, or NULL. */
const struct device_class *device_class_for(const struct inventory *inv, const char *resource);
