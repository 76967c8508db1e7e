/* resources: lists of exact quantities by name, and a pod's effective request as kube-scheduler
 * works it out. All zero is the empty list, and a resource that a list lacks is zero. */
#pragma once

#include "extender/decode/decoder.h"
#include "pkg/kube/quantity.h"

struct resource {
    struct str name;
    struct quantity quantity;
};

struct resources {
    struct resource *items;
    size_t len;
};

/* Each reads one value, and raises `list` to what it finds there. */
void decode_resources(struct decoder *d, struct resources *list);
/* The value is an object with `requests` in it. */
void decode_requests(struct decoder *d, struct resources *list);

void resources_raise(struct decoder *d, struct resources *list, struct resource resource);
void resources_add(struct decoder *d, struct resources *list, const struct resources *each,
                   int32_t times);

/* Rounded up, without what is zero or what no scheduler counts. Only a node keeps "pods", and an
 * extended resource that it lists as zero. */
struct amount *resources_to_amounts(struct decoder *d, const struct resources *list, bool of_node,
                                    size_t *n_amounts);

/* What the kubelet reports, which differs from the spec during a resize. */
struct granted {
    struct str container; /* empty for the pod as a whole */
    bool reported;
    struct resources resources; /* the larger of actual and allocated */
};

enum container_role { CONTAINER_MAIN, CONTAINER_INIT, CONTAINER_SIDECAR };

struct container {
    struct str name;
    enum container_role role;
    struct resources requests;
};

struct pod_resources {
    const struct container *containers; /* init containers and sidecars keep their order */
    size_t n_containers;
    struct resources pod_level, overhead;

    const struct granted *grants;
    size_t n_grants;
    struct granted pod_level_grant;
    bool resize_infeasible;
};

/* What is granted counts only for a pod that is `bound`. */
struct resources effective_request(struct decoder *d, const struct pod_resources *pod, bool bound);
