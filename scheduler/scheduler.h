/* scheduler: every decision that Muster makes. Events and the time go in, actions come out.
 *
 * It does no I/O, reads no clock and has no global state. The caller's loop is:
 *
 *     scheduler_set_time, then any events and calls;
 *     scheduler_run, then scheduler_next_action until it returns NULL;
 *     sleep until something happens or the time that scheduler_run returned.
 *
 * Bindings are decided only inside scheduler_run. Report callers that have hung up
 * (scheduler_call_lost) just before it, and no Binding goes out for a call that nobody awaits. */
#pragma once

#include "pkg/base/str.h"
#include "scheduler/actions.h"
#include "scheduler/device_objects.h"

#define TIME_NEVER INT64_MAX

enum {
    DEFAULT_PLACEMENT_TIMEOUT_MS = 20 * 1000,
    DEFAULT_COMMIT_TIMEOUT_MS = 60 * 1000,
    DEFAULT_RECOVERY_TIMEOUT_MS = 10 * 60 * 1000,
    DEFAULT_RESERVATION_TIMEOUT_MS = 6 * 60 * 60 * 1000,
    DEFAULT_MOST_RESERVATIONS = 4,
    MOST_RESERVATIONS = 32,
    /* No bind call waits for an answer longer than this plus the commit timeout and one write. */
    LONGEST_PARK_MS = 180 * 1000,
    /* A gang that needs more bind calls parked at once is refused. */
    LARGEST_QUORUM = 10000,
    DEEPEST_TREE = 4,    /* in groups, from the root to the one that has the pods */
    LARGEST_TREE = 1024, /* in groups */
    MOST_PREFERRED_LEVELS = 8,
    MOST_ROLES = 64,
};

struct reservation_config {
    int64_t after_ms;   /* a gang that has waited this long reserves room */
    int64_t timeout_ms; /* a reservation that gets no nearer to its start for this long lapses */
    uint32_t most;      /* at a time; 0 turns them off */
};

struct scheduler_config {
    const char *const *scheduler_names; /* must outlive the scheduler */
    size_t n_scheduler_names;
    uint64_t seed;                /* random: hashes and commit ids come from it */
    int64_t placement_timeout_ms; /* a plan ends when no further member arrives for this long */
    int64_t commit_timeout_ms;    /* an incomplete commit is undone after this long */
    int64_t recovery_timeout_ms;  /* a broken gang's claim ends, and an `all` gang is released */
    enum disruption_mode default_disruption_mode; /* unset means single */
    bool trust_group_priority;
    bool strict_budgets; /* never evict beyond what a budget allows */
    struct reservation_config reservations;
    bool unobserved; /* nobody reads why gangs wait, so that is not kept up to date */
};

/* Paused, Muster still finishes an `all` group that it has begun. A dry run deletes nothing. */
enum eviction_mode { EVICTIONS_ON, EVICTIONS_PAUSED, EVICTIONS_DRY_RUN, EVICTION_MODE_COUNT };

struct scheduler;

struct scheduler *scheduler_new(const struct scheduler_config *config);
void scheduler_free(struct scheduler *s);

/* `now_ms` is monotonic and above 0. `unix_seconds` is only compared with objects' timestamps. */
void scheduler_set_time(struct scheduler *s, int64_t now_ms, int64_t unix_seconds);
/* The scheduler starts inactive. Activate it once its view of the cluster is complete, and
 * deactivate it when that view can no longer be trusted or the process is ending: it then fails
 * the parked calls and starts no write. */
void scheduler_set_active(struct scheduler *s, bool active);
/* For a process that is about to end: drops the plans and refuses all pods, and from then on writes
 * only to clear its nominations. Deactivate it once none is left. */
void scheduler_wind_down(struct scheduler *s);
/* While it winds down: how many pending pods may still show a nomination of Muster's. */
size_t scheduler_nominations_left(const struct scheduler *s);
/* The scheduler starts with evictions on. */
void scheduler_set_eviction_mode(struct scheduler *s, enum eviction_mode mode);
/* Does a bounded amount of work. Returns when to run again: now, later or TIME_NEVER. */
int64_t scheduler_run(struct scheduler *s);
/* The action and its strings are valid until the next call of this function. Carrying it out may
 * call any other function here; run again afterwards if it did. */
const struct action *scheduler_next_action(struct scheduler *s);

/* What the watches see. */

enum object_kind {
    KIND_NODE,
    KIND_POD,
    KIND_GROUP,
    KIND_BUDGET,
    KIND_PRIORITY_CLASS,
    KIND_DEVICE_CLASS,
    KIND_SLICE,
    KIND_TAINT_RULE,
    KIND_DEVICE_CLAIM,
    KIND_NAMESPACE,
    KIND_CLAIM,
    KIND_VOLUME,
    KIND_STORAGE_CLASS,
    KIND_STORAGE_DRIVER,
    KIND_COUNT
};

void scheduler_put_node(struct scheduler *s, const struct node_info *info);
void scheduler_remove_node(struct scheduler *s, const char *name);
/* Put the last state of a deleted pod before removing it: how it ended matters. */
void scheduler_put_pod(struct scheduler *s, const struct pod_info *info);
void scheduler_remove_pod(struct scheduler *s, const char *uid);
void scheduler_put_group(struct scheduler *s, const struct group_info *info);
void scheduler_remove_group(struct scheduler *s, const struct object_ref *group);
/* Users are told `cause`, and not that a missing group of this kind does not exist. NULL ends that.
 */
void scheduler_set_unreadable(struct scheduler *s, const char *group_kind, const char *cause);
void scheduler_put_budget(struct scheduler *s, const struct budget_info *info);
void scheduler_remove_budget(struct scheduler *s, const char *namespace, const char *name);
void scheduler_put_priority_class(struct scheduler *s, const struct priority_class_info *info);
void scheduler_remove_priority_class(struct scheduler *s, const char *name);
void scheduler_put_namespace(struct scheduler *s, const struct namespace_info *info);
void scheduler_put_claim(struct scheduler *s, const struct claim_info *info);
void scheduler_put_volume(struct scheduler *s, const struct volume_info *info);
void scheduler_put_storage_class(struct scheduler *s, const struct storage_class_info *info);
void scheduler_put_storage_driver(struct scheduler *s, const struct storage_driver_info *info);
/* Until devices are served, pods' ResourceClaims are left to kube-scheduler. */
void scheduler_support_devices(struct scheduler *s, struct device_support support);
void scheduler_put_device_class(struct scheduler *s, const struct device_class_info *info);
void scheduler_put_slice(struct scheduler *s, const struct slice_info *info);
void scheduler_put_taint_rule(struct scheduler *s, const struct taint_rule_info *info);
void scheduler_put_device_claim(struct scheduler *s, const struct device_claim_info *info);
/* For KIND_DEVICE_CLASS and those after it. Only the two kinds of claim have a `namespace`. */
void scheduler_remove_object(struct scheduler *s, enum object_kind kind, const char *namespace,
                             const char *name);
/* Ending a list removes every object of the kind that was not put since it last began. Groups are
 * listed one `group_kind` at a time; for other objects that is NULL. */
void scheduler_begin_list(struct scheduler *s, enum object_kind kind, const char *group_kind);
void scheduler_end_list(struct scheduler *s, enum object_kind kind, const char *group_kind);

/* What kube-scheduler asks. Only an active scheduler may be asked. */

/* Sets `allowed[i]` for each of `nodes`. Returns NULL if any is allowed; otherwise the reason,
 * valid until the next call into the scheduler. */
const char *scheduler_filter(struct scheduler *s, const struct pod_info *info,
                             const struct str *nodes, size_t n_nodes, bool *allowed);
/* Sets `scores[i]`, from 0 to 10, for each of `nodes`. */
void scheduler_prioritize(struct scheduler *s, const struct pod_info *pod, const struct str *nodes,
                          size_t n_nodes, uint8_t *scores);

struct preempt_candidate {
    const char *node;
    const char *const *victim_uids;
    size_t n_victims;
};

/* Sets `allowed[i]` for each candidate that stock preemption may act on, with all its victims. */
void scheduler_preempt(struct scheduler *s, const struct pod_info *info,
                       const struct preempt_candidate *candidates, size_t n_candidates,
                       bool *allowed);
/* `call` is not 0 and never reused. One ACTION_ANSWER follows, unless the call is lost first. */
void scheduler_bind(struct scheduler *s, uint64_t call, const struct object_ref *ref,
                    const char *node);
void scheduler_call_lost(struct scheduler *s, uint64_t call, const char *pod_uid);

/* How actions ended. `detail` is optional and says what went wrong. */

/* For ACTION_BIND, WRITE_DONE means that the pod is on the action's node, whoever put it there. */
void scheduler_write_done(struct scheduler *s, enum action_kind kind, const char *pod_uid,
                          enum write_result result, const char *detail);
/* An action of an eviction may wait before it is sent, and be no longer wanted by then. One that is
 * never sent has no result. */
bool scheduler_eviction_is_wanted(const struct scheduler *s, const struct action *action);
void scheduler_eviction_sent(struct scheduler *s, const struct action *action);
void scheduler_eviction_unsent(struct scheduler *s, const struct action *action,
                               const char *detail);
/* WRITE_DONE comes with `found`; WRITE_GONE means that no such object exists. */
void scheduler_group_read(struct scheduler *s, const struct object_ref *group, uint64_t ticket,
                          enum write_result result, const struct group_info *found);
void scheduler_check_done(struct scheduler *s, uint64_t ticket, enum write_result result);
void scheduler_group_written(struct scheduler *s, const struct object_ref *group,
                             enum write_result result, const char *detail);
void scheduler_claim_released(struct scheduler *s, const struct object_ref *ref,
                              enum write_result result);
void scheduler_status_written(struct scheduler *s, const struct object_ref *group,
                              enum write_result result);

/* What the metrics show. */

enum hold_reason {
    HOLD_PROVISIONAL,
    HOLD_PLACEMENT,
    HOLD_COMMIT,
    HOLD_PREEMPTION,
    HOLD_REPAIR,
    HOLD_MIN_RESOURCES,
    HOLD_RESERVATION,
    HOLD_REASON_COUNT
};

struct scheduler_stats {
    size_t nodes, pods;
    size_t gangs[PHASE_COUNT];
    size_t parked_calls;
    size_t broken_gangs;
    size_t partly_bound_gangs; /* some members run, fewer than the minimum */
    enum eviction_mode eviction_mode;
    size_t held_pods[HOLD_REASON_COUNT];
    int64_t held_accelerators[HOLD_REASON_COUNT];
    size_t reservations;
    int64_t idle_reserved_accelerators;
    double oldest_wait_seconds;
};

void scheduler_get_stats(const struct scheduler *s, struct scheduler_stats *stats);
/* Those that are free, and kept so for reservations. Far cheaper than all the stats. */
int64_t scheduler_idle_reserved_accelerators(const struct scheduler *s);
/* "Gathering", "Waiting" and so on; "" for PHASE_UNKNOWN. */
const char *gang_phase_name(enum gang_phase phase);
