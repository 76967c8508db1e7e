#include "extender/dialect/status.h"

#include "extender/decode/pod_claims.h"
#include "extender/marks.h"
#include "pkg/json/build.h"
#include "pkg/kube/timestamp.h"
#include "scheduler/scheduler.h"

const struct status_words pod_group_words = {"PodGroupInitiallyScheduled", "SchedulerError"};
const struct status_words composite_words = {"CompositePodGroupInitiallyScheduled", "Invalid"};

static enum gang_phase phase_named(struct str name)
{
    for (enum gang_phase phase = 0; phase < PHASE_COUNT; phase++)
        if (str_is(name, gang_phase_name(phase)))
            return phase;
    return PHASE_UNKNOWN;
}

static uint32_t scan_count(struct scan *s)
{
    int64_t count = scan_integer(s);

    return count > 0 && count <= INT32_MAX ? (uint32_t)count : 0;
}

static void read_conditions(const struct status_words *words, struct scan *s, struct arena *arena,
                            struct group_status *status)
{
    for (struct scan_loop e = scan_array(s); scan_next(&e);) {
        struct condition condition = decode_condition(s);
        bool holds = str_is(condition.status, "True");

        if (str_is(condition.type, words->scheduled_condition))
            status->ever_scheduled = holds;
        else if (str_is(condition.type, DISRUPTION_CONDITION) && holds)
            status->disruption = scan_unescaped(condition.message, arena);
    }
}

struct group_status status_read(const struct status_words *words, struct str json,
                                struct arena *arena)
{
    struct scan s = scan_begin(json);
    struct group_status status = {0};

    for (struct scan_loop m = scan_object(&s); scan_next(&m);) {
        if (str_is(m.key, "phase")) {
            status.phase = phase_named(scan_string(&s));
        } else if (str_is(m.key, "message")) {
            status.message = scan_text(&s, arena);
        } else if (str_is(m.key, "members")) {
            status.members = scan_count(&s);
        } else if (str_is(m.key, "bound")) {
            status.bound = scan_count(&s);
        } else if (str_is(m.key, "lastRunSucceeded")) {
            status.succeeded = scan_bool(&s);
        } else if (str_is(m.key, "queuePosition")) {
            status.prospects.position = scan_count(&s);
        } else if (str_is(m.key, "estimatedStartTime")) {
            timestamp_parse(scan_string(&s), &status.prospects.start_at);
        } else if (str_is(m.key, "queuedTime")) {
            timestamp_parse(scan_string(&s), &status.queued_at);
        } else if (str_is(m.key, "resourceClaimStatuses")) {
            struct decoder d = decoder_begin(scan_raw(&s), arena);

            status.claims = decode_claim_entries(&d);
        } else if (str_is(m.key, "conditions")) {
            read_conditions(words, &s, arena, &status);
        }
    }
    return status;
}

static json_t *condition_of(const char *type, bool holds, const char *reason, const char *message,
                            struct condition stored, int64_t now_unix)
{
    const char *truth = holds ? "True" : "False";
    int64_t since = now_unix;

    if (str_is(stored.status, truth))
        timestamp_parse(stored.last_transition_time, &since);

    struct timestamp transition = timestamp_format(since);
    return build_json("{s:s, s:s, s:s, s:o, s:s}", "type", type, "status", truth, "reason", reason,
                      "message", build_text(message), "lastTransitionTime", transition.text);
}

static json_t *scheduled_condition(const struct status_words *words,
                                   const struct group_status *status, struct condition stored,
                                   int64_t now_unix)
{
    const char *reason = status->ever_scheduled           ? "Scheduled"
                         : status->phase == PHASE_INVALID ? words->invalid_reason
                                                          : "Unschedulable";

    return condition_of(words->scheduled_condition, status->ever_scheduled, reason,
                        status->ever_scheduled ? "" : status->message, stored, now_unix);
}

static json_t *disruption_condition(const struct group_status *status, struct condition stored,
                                    int64_t now_unix)
{
    bool holds = !text_is_empty(status->disruption);

    return condition_of(DISRUPTION_CONDITION, holds, holds ? PREEMPTION_REASON : "Rescheduled",
                        status->disruption, stored, now_unix);
}

struct status_basis status_basis_of(struct str json)
{
    struct str status = scan_find(json, "status");

    return (struct status_basis){
        .version = metadata_find_string(json, "resourceVersion"),
        .conditions = scan_find(status, "conditions"),
        .status = status,
    };
}

static json_t *conditions_of(const struct status_words *words, struct status_basis basis,
                             const struct group_status *status, int64_t now_unix)
{
    struct scan s = scan_begin(basis.conditions);
    struct condition scheduled = {0}, disruption = {0};
    bool disrupted = !text_is_empty(status->disruption);
    json_t *conditions = json_array();

    /* A merge patch replaces a list whole, so the others' entries are sent back. */
    for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
        struct str entry = scan_raw(&s);
        struct scan fields = scan_begin(entry);
        struct condition condition = decode_condition(&fields);

        if (str_is(condition.type, words->scheduled_condition))
            scheduled = condition;
        else if (str_is(condition.type, DISRUPTION_CONDITION) &&
                 (disrupted || str_is(condition.status, "True")))
            disruption = condition;
        else
            json_array_append_new(conditions,
                                  json_loadb(entry.ptr, entry.len, JSON_ALLOW_NUL, NULL));
    }
    json_array_insert_new(conditions, 0, scheduled_condition(words, status, scheduled, now_unix));
    if (disrupted || disruption.type.len)
        json_array_insert_new(conditions, 1, disruption_condition(status, disruption, now_unix));
    return conditions;
}

json_t *status_patch_conditions(const struct status_words *words, struct status_basis basis,
                                const struct group_status *status, int64_t now_unix)
{
    json_t *conditions = conditions_of(words, basis, status, now_unix);
    json_t *stored = basis.conditions.len ? json_loadb(basis.conditions.ptr, basis.conditions.len,
                                                       JSON_ALLOW_NUL, NULL)
                                          : NULL;
    bool unchanged = json_equal(conditions, stored);

    json_decref(stored);
    if (unchanged) {
        json_decref(conditions);
        return NULL;
    }
    return build_json("{s:{s:o}, s:{s:o}}", "metadata", "resourceVersion", build_str(basis.version),
                      "status", "conditions", conditions);
}

static json_t *claim_statuses(struct claim_entries claims)
{
    json_t *statuses = json_array();

    for (size_t i = 0; i < claims.len; i++)
        json_array_append_new(statuses,
                              build_json("{soso}", "name", build_text(claims.items[i].name),
                                         "resourceClaimName", build_text(claims.items[i].claim)));
    return statuses;
}

/* With no `value`, the field is removed if it is there. */
static void set_optional(json_t *fields, struct status_basis basis, const char *key, json_t *value)
{
    if (value || scan_find(basis.status, key).len > 0)
        json_object_set_new(fields, key, value ? value : json_null());
}

static json_t *time_or_nothing(int64_t unix_seconds)
{
    struct timestamp time = timestamp_format(unix_seconds);

    return unix_seconds ? build_text(time.text) : NULL;
}

json_t *status_patch(const struct status_words *words, struct status_basis basis,
                     const struct group_status *status, int64_t now_unix)
{
    json_t *fields =
        build_json("{s:s, s:o, s:I, s:I, s:o, s:o}", "phase", gang_phase_name(status->phase),
                   "message", build_text(status->message), "members", (json_int_t)status->members,
                   "bound", (json_int_t)status->bound, "lastRunSucceeded",
                   status->succeeded ? json_true() : json_null(), "conditions",
                   conditions_of(words, basis, status, now_unix));
    uint32_t position = status->prospects.position;

    set_optional(fields, basis, "queuePosition", position ? json_integer(position) : NULL);
    set_optional(fields, basis, "estimatedStartTime", time_or_nothing(status->prospects.start_at));
    set_optional(fields, basis, "queuedTime", time_or_nothing(status->queued_at));
    set_optional(fields, basis, "resourceClaimStatuses",
                 status->claims.len ? claim_statuses(status->claims) : NULL);
    return build_json("{s:{s:o}, s:o}", "metadata", "resourceVersion", build_str(basis.version),
                      "status", fields);
}
