/* objects: what the scheduler needs to know of a node, a pod and a group.
 *
 * These are arguments only. The scheduler copies what it keeps, so every pointer is borrowed for
 * one call. An optional string may be NULL or empty. Times named `_at` are Unix seconds, 0 if
 * unknown. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct label {
    const char *key, *value;
};

/* CPU in thousandths, everything else in units. Never negative. */
struct amount {
    const char *resource;
    int64_t value;
};

enum taint_effect { EFFECT_ANY, EFFECT_NO_SCHEDULE, EFFECT_PREFER_NO_SCHEDULE, EFFECT_NO_EXECUTE };

struct taint {
    const char *key, *value;
    enum taint_effect effect;
};

struct node_info {
    const char *name;
    const struct label *labels;
    size_t n_labels;
    const struct taint *taints;
    size_t n_taints;
    const struct amount *allocatable; /* "pods" among them */
    size_t n_allocatable;
    bool unschedulable;
    bool unreachable;    /* not Ready, or tainted so: its pods may never leave */
    bool in_maintenance; /* a condition reports a drain, maintenance or a shutdown */
    const char *const *features;
    size_t n_features;
};

enum match_operator {
    MATCH_IN,
    MATCH_NOT_IN,
    MATCH_EXISTS,
    MATCH_DOES_NOT_EXIST,
    MATCH_GREATER,
    MATCH_LESS,
    MATCH_NOTHING, /* an operator or a field that kube-scheduler would not accept */
};

struct requirement {
    bool on_node_name; /* a matchFields entry for metadata.name; `key` is unused */
    const char *key;
    enum match_operator op;
    const char *const *values;
    size_t n_values;
};

/* All requirements must hold. */
struct selector {
    const struct requirement *requirements;
    size_t n_requirements;
};

/* Nodes that match any one of the terms. */
struct node_choice {
    const struct selector *terms;
    size_t n_terms;
};

/* Some pods, and the node label whose values divide the nodes into domains. */
struct pod_term {
    bool has_selector; /* without one it matches no pod */
    struct selector selector;
    /* It covers both the listed and the selected namespaces. There is no default. */
    const char *const *namespaces;
    size_t n_namespaces;
    bool has_namespace_selector;
    struct selector namespace_selector;
    const char *topology_key;
};

/* A topology spread constraint that filters. */
struct spread {
    struct pod_term pods; /* matchLabelKeys are part of its selector */
    int32_t max_skew, min_domains;
    bool ignores_node_affinity, honours_taints;
};

/* A claim that will be bound to one of the volumes that exist, unless its class makes one where its
 * pod goes. */
struct volume_need {
    const char *storage_class;
    int64_t bytes;
    uint32_t modes; /* enum volume_mode */
};

struct toleration {
    const char *key, *value;
    enum match_operator op; /* MATCH_IN for Equal, MATCH_EXISTS, MATCH_GREATER or MATCH_LESS */
    enum taint_effect effect;
};

enum protocol { PROTOCOL_TCP, PROTOCOL_UDP, PROTOCOL_SCTP };

struct host_port {
    const char *ip; /* optional; absent means 0.0.0.0 */
    int32_t port;
    enum protocol protocol;
};

/* A claim that kube-scheduler has yet to allocate. */
struct device_demand {
    struct recipe *recipe; /* NULL once the claim for `resource` has been allocated */
    const char *shared;    /* optional: the claim, if other pods name it too */
    const char *resource;  /* optional: the extended resource that it stands in for */
};

/* What decides where a pod fits. For a bound pod with no group, only `requests`, `ports` and
 * `anti_affinity` are read. */
struct shape_info {
    const struct amount *requests; /* the pod's effective request, each resource once, no "pods" */
    size_t n_requests;
    const struct host_port *ports;
    size_t n_ports;
    const struct label *node_selector;
    size_t n_node_selector;
    bool has_node_affinity; /* required node affinity: one of `terms` must match */
    const struct selector *terms;
    size_t n_terms;
    const struct toleration *tolerations;
    size_t n_tolerations;
    const char *const *features; /* that the node must declare, if any node declares one */
    size_t n_features;
    const struct pod_term *affinity, *anti_affinity; /* the required terms */
    size_t n_affinity, n_anti_affinity;
    const struct spread *spreads;
    size_t n_spreads;
    /* Optional: names a hard constraint that only kube-scheduler can evaluate. */
    const char *unmodelled;

    /* The scheduler works out the rest from the pod's claims. */
    const struct node_choice *volume_reach; /* each must hold */
    size_t n_volume_reach;
    const struct volume_need *volume_needs;
    size_t n_volume_needs;
    const struct device_demand *device_demands;
    size_t n_device_demands;
    const struct node_choice *device_reach; /* of the claims that are allocated; each must hold */
    size_t n_device_reach;
    bool devices_span;            /* what it gets depends on pods that are on other nodes */
    bool guesses;                 /* Muster cannot predict its devices; `unmodelled` says why */
    const char *unusable;         /* optional: why no node will do */
    bool unusable_devices;        /* that is about a ResourceClaim */
    const char *unmodelled_claim; /* optional; stands in for `unmodelled` */
    bool provisions; /* kube-scheduler waits for a volume or a device before it makes the bind call
                      */
    /* It stands for pods that do not exist yet, and so tolerates all but Kubernetes' own taints. */
    bool stands_in;
};

struct claim_ref {
    const char *name;
    bool ephemeral; /* the pod must own it */
};

/* An entry of spec.resourceClaims. As it is written, it has one of the last two. */
struct claim_entry {
    const char *name, *claim, *template;
};

struct claim_entries {
    const struct claim_entry *items;
    size_t len;
};

/* What an entry of a pod's spec.resourceClaims comes to. One that needs no claim is left out. */
struct device_claim_ref {
    const char *name; /* of the ResourceClaim; NULL until it has been made from its template */
    bool generated;   /* from a template, so the pod or its native group must own it */
    bool extended;    /* from status.extendedResourceClaimStatus instead */
};

/* Node labels that keep a group together. Both are optional. */
struct topology_info {
    const char *required;
    const char *preferred; /* separated by commas alone, from narrowest to widest */
};

/* What a gang member's Binding leaves on the pod, so that commits outlive the process. */
struct commit_record {
    uint64_t id;  /* 0: the pod has no record */
    uint64_t run; /* shared by all members of one run of the gang; may be 0 */
    uint32_t size;
    uint32_t group_size; /* in a tree: how many of those are in the pod's own group; may be 0 */
    uint32_t collected;  /* members of this run that succeeded and have been deleted */
    /* Optional UID of the next member of the commit. While that pod exists unbound, the commit is
     * provably incomplete; a mere count could not tell that from members deleted since. */
    const char *awaits;
    /* The gang lost members at `lost_at`, when its minimum was `whole`. */
    int64_t lost_at;
    uint32_t whole;
    bool broken;   /* incomplete, whether or not a member is left to point at */
    bool excused;  /* on a member that has ended: the gang has done without it, or replaced it */
    int64_t mends; /* a later Binding in a run: losses up to this time were made good */
    /* With `mends`: the latest failure then known, by its node's clock; 1 if there was none. */
    int64_t last_failure;
};

/* What every member of an `all` group carries before the first of them is deleted. */
struct eviction_record {
    uint64_t id;   /* 0: the pod has no record */
    uint32_t size; /* how many pods carry it */
    int64_t at;    /* pods created after this are not meant */
};

/* What the Binding of a backfilled pod leaves on it: it was let into reserved room `at` that time,
 * on its word that it would have ended by `until`. */
struct backfill_record {
    int64_t at, until; /* 0: the pod has no record */
};

enum pod_phase { POD_ACTIVE, POD_SUCCEEDED, POD_FAILED };
/* From the least protective to the most. */
enum disruption_mode {
    DISRUPTION_UNSET,
    DISRUPTION_SINGLE,
    DISRUPTION_ELASTIC, /* members above the minimum may go singly, and the rest only together */
    DISRUPTION_ALL,
};

/* The minimum must include this many members of one role. */
struct role_minimum {
    const char *name;
    int32_t min_count;
    bool implicit;    /* users do not know of it; they are told only how many members count */
    int64_t since_at; /* members created before this do not have the role */
};

/* What else a group's object, or its pods, may say of it. All is optional. Where the object says
 * nothing of some point, the pods count. */
struct terms_info {
    const struct role_minimum *roles; /* at most MOST_ROLES; the minimum is at least their sum */
    size_t n_roles;
    /* All that it will ask for, of which pods that do not exist yet may be most. It starts only if
     * there is room for that, and the room is kept for a time. No "pods". */
    const struct amount *min_resources;
    size_t n_min_resources;
    enum disruption_mode fallback_mode; /* if neither the object nor a pod states one */
    int64_t placement_timeout_ms, recovery_timeout_ms;
    int64_t max_runtime_seconds; /* of each pod; only an object's counts */
    bool min_omits_successes;    /* the minimum falls by itself as members succeed */
    /* A composite that has no object, and how many children it needs. */
    const char *parent, *parent_kind;
    int32_t parent_min_count;
    const char *caveat; /* what Muster ignores; users are told in the status and by an event */
    const char *hint;   /* told while too few members exist: a setting that may keep them so */
};

struct pod_info {
    const char *uid, *namespace, *name;
    const char *scheduler_name;
    const char *node;           /* optional: spec.nodeName */
    const char *nominated_node; /* optional: status.nominatedNodeName */
    bool nomination_is_ours;    /* it is the one that ACTION_WAKE wrote */
    enum pod_phase phase;
    bool terminating;
    bool gated;         /* by someone else */
    bool behind_gate;   /* that is Muster's to lift */
    bool unschedulable; /* PodScheduled is False: kube-scheduler has tried the pod and put it by */
    int32_t priority;
    int64_t created_at, finished_at;
    struct shape_info shape;
    const struct claim_ref *claims; /* its PersistentVolumeClaims */
    size_t n_claims;
    const struct device_claim_ref *device_claims; /* read for every pod that has not finished */
    size_t n_device_claims;
    bool init_asks_extended; /* an init container that is no sidecar has an extended resource */

    const struct label *labels;
    size_t n_labels;
    bool never_preempts;
    bool immune;    /* a static, mirror or DaemonSet pod */
    bool disrupted; /* DisruptionTarget is True */
    bool preempted; /* and its reason is PreemptionByScheduler */
    int64_t started_at, checkpoint_at;
    int64_t grace_ends_at; /* the deletion timestamp */
    struct eviction_record eviction;
    int64_t max_runtime_seconds; /* from its start; 0 if it declares none */
    bool endless;                /* a service, which is not expected to end */
    struct backfill_record backfill;
    uint64_t blocked_spec; /* what ACTION_BLOCK wrote, or 0 */

    const char *group;             /* optional: the name of its group in `namespace` */
    const char *group_template;    /* optional: says to users what Muster makes its group from */
    const char *group_kind;        /* see group_info */
    struct topology_info topology; /* for what its group's object does not state */
    /* For a group that has no object. */
    int32_t min_count; /* 0: not stated */
    enum disruption_mode disruption_mode;
    struct commit_record commit;
    /* Optional: what could not be read. Such a pod is never placed, and its group says why. */
    const char *problem;
    const char *role; /* optional */
    struct terms_info terms;
};

enum gang_phase {
    PHASE_UNKNOWN,
    PHASE_GATHERING,  /* too few members exist */
    PHASE_WAITING,    /* for room */
    PHASE_PREEMPTING, /* room is held, and other pods are leaving it */
    PHASE_PLACING,    /* room is held; kube-scheduler is accepting members */
    PHASE_COMMITTING, /* Bindings have gone out, and too few have landed */
    PHASE_RUNNING,
    PHASE_DEGRADED, /* some members run, fewer than the minimum */
    PHASE_FINISHED,
    PHASE_INVALID, /* members or settings contradict each other */
    PHASE_COUNT,
};

/* When a gang that waits for room can expect it. Each field is 0 where it is not known. */
struct queue_prospects {
    uint32_t position; /* among the gangs that wait, from 1 */
    int64_t start_at;
};

/* What users are told about a group. */
struct group_status {
    enum gang_phase phase;
    bool ever_scheduled; /* never reverts */
    uint32_t members;    /* pending, gated and bound */
    uint32_t bound;
    const char *message;
    const char *disruption; /* optional: why its members are being evicted */
    bool succeeded;         /* a child's last run ended well, so its siblings do not wait for it */
    uint32_t n_succeeded, n_failed; /* of the pods that exist */
    struct claim_entries claims;    /* those of group_info, once all have been made */
    struct queue_prospects prospects;
    int64_t queued_at; /* its age in the queue, if it waits or has been preempted */
};

struct group_info {
    const char *uid, *namespace, *name;
    /* Optional. Groups of different kinds may share a name. Users see it, and it means nothing
     * else here. */
    const char *kind;
    bool composite;                   /* its members are groups; the same for all of a kind */
    const char *parent, *parent_kind; /* optional: a composite in `namespace` */
    const char *parent_uid;           /* optional: another object of that name is not its parent */
    struct topology_info topology;
    int64_t generation, created_at;
    int32_t min_count; /* of pods, or of a composite's children; 0: the basic policy */
    enum disruption_mode disruption_mode;
    const char *priority_class; /* optional */
    bool never_preempts;
    bool made;                  /* by ACTION_MAKE_GROUP */
    bool shows_prospects;       /* its status has a place for them, and for `queued_at` */
    struct group_status status; /* as stored, so that a restart rewrites nothing */
    const char *problem;        /* optional: what could not be read */
    struct terms_info terms;
    struct claim_entries
        claims;           /* to be made from `template` and named `claim`; they never change */
    const char *only_for; /* optional: a scheduler; unless that is ours, this is no group */
};

struct priority_class_info {
    const char *name;
    int32_t value;
    bool never_preempts;
};

/* A PodDisruptionBudget. */
struct budget_info {
    const char *namespace, *name;
    bool has_selector; /* without one it covers nothing; an empty one covers the namespace */
    struct selector selector;
    int32_t allowed; /* 0 while the status lags behind the spec */
    const char *const *disrupted_pods;
    size_t n_disrupted_pods;
};

struct namespace_info {
    const char *name;
    const struct label *labels;
    size_t n_labels;
};

enum volume_mode {
    VOLUME_READ_WRITE_ONCE = 1 << 0,
    VOLUME_READ_ONLY_MANY = 1 << 1,
    VOLUME_READ_WRITE_MANY = 1 << 2,
    VOLUME_READ_WRITE_ONCE_POD = 1 << 3,
    VOLUME_BLOCK = 1 << 4,
};

/* A PersistentVolumeClaim. */
struct claim_info {
    const char *namespace, *name;
    const char *owner_uid;     /* optional: of its controller */
    const char *volume;        /* optional: spec.volumeName */
    bool bound;                /* to `volume`, and the binding is complete */
    bool unusable;             /* lost, or being deleted */
    const char *selected_node; /* optional: for which a volume is being provisioned */
    struct volume_need need;
    bool has_selector;
};

/* A PersistentVolume. */
struct volume_info {
    const char *name;
    struct volume_need offer;
    bool available;                  /* for any claim */
    const struct node_choice *reach; /* each must hold */
    size_t n_reach;
    size_t n_by_labels; /* the last of those, which kube-scheduler checks only once it is bound */
    const char *reserved_namespace, *reserved_name; /* optional: a claim that it waits for */
};

struct storage_class_info {
    const char *name;
    bool waits_for_consumer;
    const char *provisioner;    /* optional: without one, only volumes that exist will do */
    struct node_choice allowed; /* for provisioning; no terms means anywhere */
};

/* A CSIDriver. */
struct storage_driver_info {
    const char *name;
    bool reports_capacity;
};
