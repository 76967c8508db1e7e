/* policy: the flags of `serve` that change what Muster decides. The commands that predict its
 * decisions take the same ones. */
#pragma once

#include "extender/commands/flags.h"
#include "extender/decode/pod.h"
#include "scheduler/scheduler.h"

enum setting {
    SETTING_SCHEDULER_NAME,
    SETTING_RECOVERY_TIMEOUT,
    SETTING_EVICTIONS,
    SETTING_CONTROL_CONFIGMAP,
    SETTING_DEFAULT_DISRUPTION_MODE,
    SETTING_PDB_MODE,
    SETTING_TRUST_GROUP_PRIORITY,
    SETTING_IGNORE_RESOURCE,
    SETTING_DISABLE_DIALECT,
    SETTING_RESERVE_AFTER,
    SETTING_RESERVATION_TIMEOUT,
    SETTING_MAX_RESERVATIONS,
    SETTING_COUNT,
};

struct policy {
    struct flag_list scheduler_names, ignored_resources, disabled_dialects;
    const char *evictions, *control_configmap, *default_disruption_mode, *pdb_mode;
    const char *reserve_after, *max_reservations;
    int64_t recovery_timeout_ms, reservation_timeout_ms;
    bool trust_group_priority;
    bool given[SETTING_COUNT]; /* on the command line */
};

/* Entries for a table of flags. */
#define RESERVATION_FLAGS(policy)                                                                  \
    policy_flag(policy, SETTING_RESERVE_AFTER), policy_flag(policy, SETTING_RESERVATION_TIMEOUT),  \
        policy_flag(policy, SETTING_MAX_RESERVATIONS)
#define POLICY_FLAGS(policy)                                                                       \
    policy_flag(policy, SETTING_SCHEDULER_NAME), policy_flag(policy, SETTING_RECOVERY_TIMEOUT),    \
        policy_flag(policy, SETTING_EVICTIONS), policy_flag(policy, SETTING_CONTROL_CONFIGMAP),    \
        policy_flag(policy, SETTING_DEFAULT_DISRUPTION_MODE),                                      \
        policy_flag(policy, SETTING_PDB_MODE), policy_flag(policy, SETTING_TRUST_GROUP_PRIORITY),  \
        policy_flag(policy, SETTING_IGNORE_RESOURCE),                                              \
        policy_flag(policy, SETTING_DISABLE_DIALECT), RESERVATION_FLAGS(policy)

struct flag policy_flag(struct policy *policy, enum setting setting);

/* Fills a zeroed policy from the arguments of `serve`, which end with NULL. Other flags are passed
 * over. The result points into `args`. */
bool policy_from_serve_args(struct policy *policy, const char *const *args, struct error *err);
/* Takes from `daemons` each setting that was not given, and all its scheduler names. */
void policy_adopt(struct policy *policy, struct policy *daemons);
bool policy_serves(const struct policy *policy, const char *scheduler_name);

/* These are for a policy that has been parsed, and their results point into it. */
void policy_configure(const struct policy *policy, struct scheduler_config *scheduler,
                      struct pod_decode_options *pods);
enum eviction_mode policy_evictions(const struct policy *policy);
