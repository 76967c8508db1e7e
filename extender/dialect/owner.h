/* owner: gangs that have no group object. Their pods carry GANG_ANNOTATION, and the workload that
 * makes the pods stands in for the group. */
#pragma once

#include "extender/dialect/dialect.h"
#include "extender/dialect/membership.h"

#define GANG_ANNOTATION "muster.dev/gang"
#define JOB_KIND "Job"
#define JOB_SET_KIND "JobSet"
#define STATEFUL_SET_KIND "StatefulSet"
#define LEADER_WORKER_SET_KIND "LeaderWorkerSet"
#define JOB_SET_API_GROUP "jobset.x-k8s.io"
#define LEADER_WORKER_PREFIX "leaderworkerset.sigs.k8s.io/"

extern const struct dialect job_dialect, job_set_dialect, stateful_set_dialect;

membership_reader owner_read_pod;
/* A minimum on the pod must not stand in for its owner, which alone knows of a parent. */
void owner_defer_minimum(struct pod_info *pod);
/* For a pod that has GANG_ANNOTATION. */
membership_reader leader_worker_set_read_pod;
/* What keeps all of a Job's pods but the first from being created, or NULL. */
const char *job_staging(const struct metadata *job, struct arena *arena);

#define ORDERED_READY_STAGING                                                                      \
    "the StatefulSet creates each pod only once the last is ready, so the gang never gathers; "    \
    "set podManagementPolicy: Parallel"
#define LEADER_READY_STAGING                                                                       \
    "with startupPolicy: LeaderReady no worker is created until the leader runs; set "             \
    "LeaderCreated"
#define EXCLUSIVE_STAGING(annotation)                                                              \
    "with the annotation " annotation " no other pod is created until the first is bound; use "    \
    "muster.dev/required-topology on the pod template in its place"
#define LEADER_WORKER_EXCLUSIVE LEADER_WORKER_PREFIX "exclusive-topology"

/* The rest is for the dialects above. */

#define MISPLACED_CAVEAT                                                                           \
    "the annotation " GANG_ANNOTATION " has no effect here; move it to the pod template"

struct owner {
    struct decoder d;
    struct metadata meta;
    struct str spec, status;
    struct group_info group;
};

struct owner owner_begin(struct str json, const char *kind, struct arena *arena);
/* The metadata of `spec.template`. */
struct metadata owner_template(struct decoder *d, struct str spec);
bool owner_asks_for_gang(const struct metadata *meta, struct arena *arena);
/* Whether pods with this metadata belong to their owner's gang. */
bool owner_gets_gang(const struct metadata *pods, struct arena *arena);
/* The caveat if the owner has an annotation that works only on its pods, or NULL. */
const char *owner_misplacement(const struct metadata *owner, const struct metadata *pods,
                               struct arena *arena);
/* For a workload with one pod template. */
bool owner_declines(struct str json);
int32_t owner_count(struct owner *o, struct str object, const char *key, int32_t fallback);
/* For a workload with one pod template, which should have `size` pods now. */
void owner_set_size(struct owner *o, int32_t size);
bool owner_end(struct owner *o, struct group_info *group, struct error *err);
