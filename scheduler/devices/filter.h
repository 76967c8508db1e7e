/* filter: which devices will do for a request, and how much it takes of one that is shared.
 * Filters are counted and never change, so equal ones have equal pointers. */
#pragma once

#include "scheduler/devices/classes.h"

/* What the devices that it matches have in common, across the cluster. */
struct traits {
    uint64_t epoch;
    bool local, remote; /* some are; see device_is_remote */
    bool binds_to_node, waits_to_bind, shareable;
    char *doubt;        /* optional: what Muster cannot predict about it */
    char *doubt_if_all; /* optional: the same, for a request for all that match */
};

struct filter {
    struct keyed keyed;
    size_t references;
    struct inventory *inventory;
    struct device_class *class;
    struct selector_set selectors;
    struct toleration *tolerations;
    struct amount *capacities;
    size_t n_tolerations, n_capacities;
    bool admin;
    struct traits traits;
    VEC(uint8_t) findings; /* by pool id: what it adds to the traits */
    struct arena storage;
};

enum fitness {
    FITS_NOT,
    FITS_BUT_TAINTED,
    FITS_PERHAPS, /* a selector is beyond Muster, which then hopes for the best */
    FITS,
};

struct filter *filter_get(struct inventory *inv, const struct device_option *option);
void filter_drop(struct filter *filter);
/* By the selectors alone, its class's first. `why` is as for selectors_judge. */
enum cel_verdict filter_selects(const struct filter *filter, const struct device *device,
                                struct error *why);
/* Whether the device would do if nobody had it. */
enum fitness filter_judge(const struct filter *filter, const struct device *device);
/* What one allocation consumes of a capacity of a device that fits. */
int64_t filter_consumes(const struct filter *filter, const struct device_capacity *capacity);
/* Valid until the inventory changes. See traits.c. */
const struct traits *filter_traits(struct filter *filter);

static inline bool filter_accepts(const struct filter *filter, const struct device *device)
{
    return filter_judge(filter, device) >= FITS_PERHAPS;
}
