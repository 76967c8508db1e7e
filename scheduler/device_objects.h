/* device_objects: what the scheduler needs to know of Dynamic Resource Allocation. The rules of
 * objects.h hold here too. Quantities are in thousandths. */
#pragma once

#include "pkg/cel/cel.h"
#include "scheduler/objects.h"

enum {
    MOST_CLAIM_CONSUMERS = 256,
    MOST_CLAIM_DEVICES = 32,
    MOST_CLAIM_CONSTRAINTS = 32,
};

struct device_support {
    bool served;             /* classes, slices and claims are all being watched */
    bool uses_partial_pools; /* kube-scheduler 1.34 does; later ones wait for every slice */
};

/* A DeviceClass. */
struct device_class_info {
    const char *name;
    int64_t created_at;
    const char *const *selectors; /* CEL */
    size_t n_selectors;
    const char *extended_resource; /* optional */
    const char *unmodelled;        /* optional: names a selector of an unknown type */
};

/* The nodes from which a device can be used. With neither field set, all. */
struct device_reach {
    const char *node;
    struct node_choice choice;
};

/* What a device that can be shared hands out. */
struct device_capacity {
    const char *name;
    int64_t value;
    bool has_default, has_range;
    int64_t by_default;
    const int64_t *valid_values; /* ascending */
    size_t n_valid_values;
    int64_t min, max, step; /* of the range; the last two are 0 if absent */
};

struct counter_amount {
    const char *set, *name;
    int64_t value;
};

struct device_info {
    const char *name;
    const struct cel_field *fields; /* attributes and capacities, for selectors */
    size_t n_fields;
    const struct device_capacity *capacities;
    size_t n_capacities;
    const struct taint *taints; /* only NoSchedule and NoExecute */
    size_t n_taints;
    const struct counter_amount *consumes;
    size_t n_consumes;
    struct device_reach reach; /* only in a slice that is `per_device` */
    bool shareable, binds_to_node;
    bool waits_to_bind;     /* it has binding conditions */
    const char *unmodelled; /* optional: names a feature that bears on its allocation */
};

/* A ResourceSlice. */
struct slice_info {
    const char *name;
    const char *version; /* optional: the same version is not read twice */
    const char *driver, *pool;
    int64_t generation, slice_count;
    bool per_device;
    struct device_reach reach;
    const struct device_info *devices;
    size_t n_devices;
    const struct counter_amount *counters;
    size_t n_counters;
};

/* A DeviceTaintRule. */
struct taint_rule_info {
    const char *name;
    bool applies;                       /* its effect is NoSchedule or NoExecute */
    const char *driver, *pool, *device; /* each is optional */
    struct taint taint;
    bool lacks_selector;
    /* Only Kubernetes 1.34 has these. All are optional. */
    const char *device_class;
    const char *const *selectors; /* CEL */
    size_t n_selectors;
};

/* One way to meet a request. */
struct device_option {
    const char *name; /* NULL unless it is one of `firstAvailable` */
    const char *device_class;
    const char *const *selectors; /* CEL */
    size_t n_selectors;
    const struct toleration *tolerations;
    size_t n_tolerations;
    const struct amount *capacities;
    size_t n_capacities;
    int64_t count; /* 0: all that match */
    bool admin;
};

struct device_request {
    const char *name;
    const struct device_option *options; /* in order of preference */
    size_t n_options;
};

struct device_constraint {
    const char *attribute;
    bool distinct;
    const char *const *requests; /* "request" or "request/option"; none means all */
    size_t n_requests;
};

struct claim_spec {
    const struct device_request *requests;
    size_t n_requests;
    const struct device_constraint *constraints;
    size_t n_constraints;
    /* Optional: names a request, mode, selector or constraint of an unknown type. Leave out what is
     * unknown, so that the rest asks for no more than the whole. */
    const char *unmodelled;
};

/* One device of an allocation. Those with admin access are left out. */
struct device_grant {
    const char *driver, *pool, *device;
    bool shared; /* it has a share ID, and takes only `consumed` */
    const struct amount *consumed;
    size_t n_consumed;
};

/* A ResourceClaim. */
struct device_claim_info {
    const char *uid, *namespace, *name;
    const char *version;   /* its resourceVersion */
    const char *owner_uid; /* optional: of its controller */
    bool terminating;
    bool unprotected;     /* it lacks the finalizer that makes the claim controller deallocate it */
    bool of_native_group; /* Kubernetes reserves it for a whole PodGroup, which owns it */
    bool for_extended;    /* kube-scheduler made it for its owner's extended resources */
    struct claim_spec spec;

    bool allocated;
    bool by_scheduler; /* it was kube-scheduler that wrote the allocation */
    const struct device_grant *grants;
    size_t n_grants;
    struct node_choice reach;     /* no terms means every node */
    const char *const *consumers; /* the UIDs of the pods in reservedFor */
    size_t n_consumers;
    const char *first_consumer; /* optional: the name of the first of them */
    bool has_other_consumer;    /* one that is no pod */
};
