/* constraints: the parts of a pod's spec, other than resources, that rule nodes out. */
#pragma once

#include "extender/decode/features.h"
#include "extender/decode/pod_terms.h"

/* All zero is a pod that may run anywhere. */
struct constraints {
    struct shape_info shape;
    struct pod_terms terms;
    struct feature_uses features;
    struct claim_ref *claims; /* an ephemeral one has its volume's name so far */
    size_t n_claims;
};

/* Reads the member `key` of a pod's spec if it is a constraint, and otherwise leaves it unread. */
void decode_constraint(struct decoder *d, struct str key, struct constraints *c);
/* Reads a container's ports, and appends those that are on the host. hostNetwork needs no rule:
 * the API server fills in each hostPort of such a pod. */
void decode_host_ports(struct decoder *d, struct constraints *c);
/* Sets `claims`, and `shape` without its requests. Call it once. */
void constraints_finish(struct decoder *d, struct constraints *c, const struct metadata *meta,
                        struct pod_info *pod);

/* Of a node or a device. An effect that is not known reads as EFFECT_ANY. */
struct taint decode_taint(struct decoder *d);
/* Leaves out those that are not understood. */
const struct toleration *decode_tolerations(struct decoder *d, size_t *n_tolerations);
