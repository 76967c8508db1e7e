/* workload: which pods a manifest would lead to, and how many. It asks no cluster. */
#pragma once

#include <stdint.h>

#include "extender/ask/manifest.h"

/* More than Kubernetes supports in a cluster. */
enum { MOST_PODS_OF_A_WORKLOAD = 150 * 1000 };

/* A setting under which most pods are created only once the first has started. */
struct staging {
    const char *why; /* NULL if there is none */
    uint32_t at_once;
};

struct pod_template {
    const struct manifest *workload;
    json_t *pod;      /* a Pod with only what its controller would send; no namespace */
    const char *stem; /* of its pods' names */
    uint32_t count;
    bool of_set; /* the workload is a StatefulSet */
    struct staging staging;
    const json_t *source; /* in the workload */
};

/* All zero is empty. It owns what its items point to, but for the manifests. */
struct pod_templates {
    struct pod_template *items;
    size_t len, cap;
    VEC(const char *) warnings;
    struct arena arena;
};

/* Appends the templates of the manifest, if it has any. */
bool workload_read(const struct manifest *workload, struct pod_templates *out, struct error *err);
/* A copy that the caller owns, without a namespace and without what a server had added, if it came
 * from `kubectl get`. `out` gets the warnings. */
json_t *workload_as_applied(const struct manifest *manifest, struct pod_templates *out);
/* That of the copy `index`. Only a Pod's and a StatefulSet's are those of the real pods. */
const char *workload_pod_name(const struct pod_template *template, uint32_t index,
                              struct arena *arena);
bool workload_is_built_in(const struct manifest *m);
/* Its name, or else its generateName; NULL if it has neither. */
const char *workload_name(const struct manifest *workload);
void pod_templates_release(struct pod_templates *templates);
