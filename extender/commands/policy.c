#include "extender/commands/policy.h"

#include "extender/collections.h"
#include "extender/commands/command.h"
#include "extender/control.h"
#include "extender/defaults.h"
#include "extender/dialect/annotations.h"
#include "pkg/base/duration.h"
#include "pkg/base/vec.h"

static bool check_extended_resource(const char *name, struct error *err)
{
    return strchr(name, '/') ||
           error_set(err, "\"%s\" is not an extended resource such as example.com/widget", name);
}

static bool check_disruption_mode(const char *mode, struct error *err)
{
    return disruption_mode_named(mode) != DISRUPTION_UNSET ||
           error_set(err, "\"%s\" is not single, elastic or all", mode);
}

static bool check_pdb_mode(const char *mode, struct error *err)
{
    return text_equal(mode, "prefer") || text_equal(mode, "strict") ||
           error_set(err, "\"%s\" is not prefer or strict", mode);
}

static bool check_evictions(const char *name, struct error *err)
{
    enum eviction_mode mode;

    return eviction_mode_parse(str_of(name), &mode, err);
}

static bool parse_threshold(const char *text, int64_t *ms, struct error *err)
{
    *ms = 0;
    return text_equal(text, "0") || text_equal(text, "0s") || duration_parse(text, ms, err);
}

static bool check_threshold(const char *text, struct error *err)
{
    return parse_threshold(text, &(int64_t){0}, err);
}

static bool check_max_reservations(const char *text, struct error *err)
{
    return (*text && !text[strspn(text, "0123456789")] &&
            strtoul(text, NULL, 10) <= MOST_RESERVATIONS) ||
           error_set(err, "\"%s\" is not a whole number from 0 to %d", text, MOST_RESERVATIONS);
}

struct flag policy_flag(struct policy *policy, enum setting setting)
{
    struct flag flags[SETTING_COUNT] = {
        [SETTING_SCHEDULER_NAME] = scheduler_name_flag(&policy->scheduler_names),
        [SETTING_RECOVERY_TIMEOUT] =
            {.name = "recovery-timeout",
             .placeholder = "DURATION",
             .help =
                 "End a broken gang's claim on room after this long; in mode all, evict the rest.",
             .fallback = "10m",
             .duration_ms = &policy->recovery_timeout_ms},
        [SETTING_EVICTIONS] =
            {.name = "evictions",
             .placeholder = "on|paused|dry-run",
             .help =
                 "Paused begins no eviction. A dry run deletes nothing, and says what it would.",
             .fallback = "on",
             .check = check_evictions,
             .text = &policy->evictions},
        [SETTING_CONTROL_CONFIGMAP] = {.name = "control-configmap",
                                       .placeholder = "NAMESPACE/NAME",
                                       .help = "Its key " CONTROL_KEY
                                               " can make --evictions stricter without a restart.",
                                       .fallback = DEFAULT_CONTROL_CONFIGMAP,
                                       .check = control_check_reference,
                                       .text = &policy->control_configmap},
        [SETTING_DEFAULT_DISRUPTION_MODE] =
            {.name = "default-disruption-mode",
             .placeholder = "single|elastic|all",
             .help = "For a group that states none: lose any pod, only surplus pods, or go whole.",
             .fallback = "single",
             .check = check_disruption_mode,
             .text = &policy->default_disruption_mode},
        [SETTING_PDB_MODE] = {.name = "pdb-mode",
                              .placeholder = "prefer|strict",
                              .help = "Violate as few PodDisruptionBudgets as possible, or none.",
                              .fallback = "prefer",
                              .check = check_pdb_mode,
                              .text = &policy->pdb_mode},
        [SETTING_TRUST_GROUP_PRIORITY] =
            {.name = "trust-group-priority",
             .help = "Let a PodGroup's priority class outrank its pods' priority.",
             .on = &policy->trust_group_priority},
        [SETTING_IGNORE_RESOURCE] =
            {.name = "ignore-resource",
             .placeholder = "NAME",
             .help = "An extended resource that kube-scheduler is set to ignore.",
             .check = check_extended_resource,
             .list = &policy->ignored_resources},
        [SETTING_DISABLE_DIALECT] =
            {.name = "disable-dialect",
             .placeholder = "NAME",
             .help = "Neither read nor write these group objects, such as volcano's.",
             .check = dialect_check_name,
             .list = &policy->disabled_dialects},
        [SETTING_RESERVE_AFTER] =
            {.name = "reserve-after",
             .placeholder = "DURATION",
             .help = "A gang that has waited this long reserves room. With 0s, it does so at once.",
             .fallback = "1h",
             .check = check_threshold,
             .text = &policy->reserve_after},
        [SETTING_RESERVATION_TIMEOUT] =
            {.name = "reservation-timeout",
             .placeholder = "DURATION",
             .help = "Give up a reservation that gets no nearer to its start for this long.",
             .fallback = "6h",
             .duration_ms = &policy->reservation_timeout_ms},
        [SETTING_MAX_RESERVATIONS] =
            {.name = "max-reservations",
             .placeholder = "N",
             .help = "How many gangs may reserve room at a time. With 0, none does.",
             .fallback = "4",
             .check = check_max_reservations,
             .text = &policy->max_reservations},
    };

    flags[setting].given = &policy->given[setting];
    return flags[setting];
}

bool policy_from_serve_args(struct policy *policy, const char *const *args, struct error *err)
{
    const struct flag flags[] = {POLICY_FLAGS(policy), {0}};
    VEC(const char *) ours = {0};

    for (; *args; args++) {
        const char *attached = NULL;
        const struct flag *flag = **args == '-' ? flags_find(flags, *args, &attached) : NULL;

        if (flag)
            VEC_PUSH(&ours, *args);
        if (flag && !flag->on && !attached && args[1])
            VEC_PUSH(&ours, *++args);
    }
    VEC_PUSH(&ours, NULL);
    enum flags_outcome outcome = flags_parse(flags, ours.items, err);

    VEC_RELEASE(&ours);
    if (outcome == FLAGS_HELP)
        error_set(err, "they ask for help");
    return outcome == FLAGS_PARSED;
}

bool policy_serves(const struct policy *policy, const char *scheduler_name)
{
    for (size_t i = 0; i < policy->scheduler_names.len; i++)
        if (text_equal(policy->scheduler_names.items[i], scheduler_name))
            return true;
    return false;
}

void policy_adopt(struct policy *policy, struct policy *daemons)
{
    struct flag_list *names = &policy->scheduler_names;

    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        struct flag to = policy_flag(policy, setting), from = policy_flag(daemons, setting);

        if (policy->given[setting])
            continue;
        if (to.text)
            *to.text = *from.text;
        else if (to.list)
            *to.list = *from.list;
        else if (to.on)
            *to.on = *from.on;
        else
            *to.duration_ms = *from.duration_ms;
    }
    /* The pods of all its names stand in one queue. */
    for (size_t i = 0; i < daemons->scheduler_names.len && names->len < FLAG_LIST_CAPACITY; i++)
        if (!policy_serves(policy, daemons->scheduler_names.items[i]))
            names->items[names->len++] = daemons->scheduler_names.items[i];
}

static struct reservation_config reservations_of(const struct policy *policy)
{
    struct reservation_config config = {.timeout_ms = policy->reservation_timeout_ms,
                                        .most =
                                            (uint32_t)strtoul(policy->max_reservations, NULL, 10)};
    struct error checked_already;

    parse_threshold(policy->reserve_after, &config.after_ms, &checked_already);
    return config;
}

void policy_configure(const struct policy *policy, struct scheduler_config *scheduler,
                      struct pod_decode_options *pods)
{
    scheduler->scheduler_names = policy->scheduler_names.items;
    scheduler->n_scheduler_names = policy->scheduler_names.len;
    scheduler->recovery_timeout_ms = policy->recovery_timeout_ms;
    scheduler->trust_group_priority = policy->trust_group_priority;
    scheduler->strict_budgets = text_equal(policy->pdb_mode, "strict");
    scheduler->default_disruption_mode = disruption_mode_named(policy->default_disruption_mode);
    scheduler->reservations = reservations_of(policy);
    pods->ignored_resources = policy->ignored_resources.items;
    pods->n_ignored_resources = policy->ignored_resources.len;
    pods->disabled_dialects =
        (struct dialect_names){policy->disabled_dialects.items, policy->disabled_dialects.len};
}

enum eviction_mode policy_evictions(const struct policy *policy)
{
    enum eviction_mode mode = EVICTIONS_ON;
    struct error checked_already;

    eviction_mode_parse(str_of(policy->evictions), &mode, &checked_already);
    return mode;
}
