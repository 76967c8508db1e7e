/* A notice becomes a log record, a count and, if it is to be published, an Event. */
#include <inttypes.h>
#include <time.h>

#include "extender/actions/task.h"
#include "pkg/base/log.h"
#include "pkg/json/build.h"
#include "pkg/kube/timestamp.h"

/* Status writes queue behind events, and matter more. */
enum { MOST_EVENTS_UNDER_WAY = 1000 };
/* The pods of one large victim must not crowd out the events that explain the whole. */
enum { KEPT_FROM_EVICTED_PODS = 100 };

static const struct collection events = {"/api/v1", "v1", "Event", .resource = "events"};

static const struct wording {
    const char *log_message;
    const char *event_reason;
    bool is_warning;
} wordings[NOTICE_COUNT] = {
    [NOTICE_WAITING] = {"gang waits", "Unschedulable", true},
    [NOTICE_PLANNED] = {"gang planned", "Planned", false},
    [NOTICE_PLAN_REFUSED] = {"plan refused", "PlanDropped", true},
    [NOTICE_PLAN_STALLED] = {"plan stalled", "PlanDropped", true},
    [NOTICE_PLAN_OUTDATED] = {"plan outdated", "PlanDropped", false},
    [NOTICE_PLAN_DISPLACED] = {"plan displaced", "PlanDropped", false},
    [NOTICE_STARTED] = {"gang started", "Scheduled", false},
    [NOTICE_COMMIT_RECOVERED] = {"commit recovered", "CommitRecovered", true},
    [NOTICE_COMMIT_UNDONE] = {"commit undone", "CommitUndone", true},
    [NOTICE_PREEMPTING] = {"preempting", "Preempting", false},
    [NOTICE_WOULD_PREEMPT] = {"would preempt", "WouldPreempt", false},
    [NOTICE_PREEMPTION_ENDED] = {"preemption ended", "PreemptionEnded", false},
    [NOTICE_PREEMPTION_BLOCKED] = {"preemption blocked", "PreemptionBlocked", true},
    [NOTICE_PREEMPTED] = {"group preempted", "Preempted", false},
    [NOTICE_EVICTION_RECOVERED] = {"eviction recovered", "EvictionRecovered", true},
    [NOTICE_BROKEN] = {"gang broken", "GangBroken", true},
    [NOTICE_REPAIRED] = {"gang repaired", "GangRepaired", false},
    [NOTICE_RELEASED] = {"gang released", "GangReleased", true},
    [NOTICE_WOULD_EVICT] = {"would evict", "WouldEvict", false},
    [NOTICE_POD_EVICTED] = {"pod evicted", "Evicted", false},
    [NOTICE_CAVEAT] = {"setting ignored", "SettingIgnored", true},
    [NOTICE_RESERVED] = {"room reserved", "Reserved", false},
    [NOTICE_RESERVATION_LAPSED] = {"reservation lapsed", "ReservationLapsed", true},
    [NOTICE_BACKFILLED] = {"pod backfilled", "Backfilled", false},
};

static const char *event_reason(const struct action *action)
{
    bool preempted = action->notice == NOTICE_POD_EVICTED && action->cause == CAUSE_PREEMPTION;

    return wordings[preempted ? NOTICE_PREEMPTED : action->notice].event_reason;
}

static json_t *event_of(struct task *task, const struct object_ref *subject,
                        const struct collection *home)
{
    const struct wording *wording = &wordings[task->action.notice];
    const char *text = task->action.text;
    struct timestamp now = timestamp_format(time(NULL));
    const char *object = arena_str(&task->arena, dialect_object_name(home->dialect, subject->name));
    const char *name =
        arena_printf(&task->arena, "%.200s.%016" PRIx64, object, rng_next(&task->executor->rng));
    json_t *involved = build_json("{s:s, s:s, s:o, s:o, s:o}", "apiVersion", home->api_version,
                                  "kind", home->kind, "namespace", build_text(subject->namespace),
                                  "name", build_text(object), "uid", build_text(subject->uid));

    if (text_is_empty(text))
        text = wording->log_message;
    if (!text_equal(object, subject->name))
        text = arena_printf(&task->arena, "%s: %s", subject->name, text);
    return build_json(
        "{s:s, s:s, s:{s:o}, s:o, s:s, s:s, s:o, s:{s:s}, s:s, s:s, s:i}", "apiVersion", "v1",
        "kind", "Event", "metadata", "name", build_text(name), "involvedObject", involved, "type",
        wording->is_warning ? "Warning" : "Normal", "reason", event_reason(&task->action),
        "message", build_text(text), "source", "component", "muster", "firstTimestamp", now.text,
        "lastTimestamp", now.text, "count", 1);
}

static void publish(struct executor *executor, const struct action *action)
{
    const struct object_ref *subject = action_targets_group(action) ? &action->group : &action->pod;
    size_t kept = action->notice == NOTICE_POD_EVICTED ? KEPT_FROM_EVICTED_PODS : 0;

    if (text_is_empty(subject->name))
        return;
    if (executor->events_under_way + kept >= MOST_EVENTS_UNDER_WAY) {
        executor->telemetry->dropped_events++;
        return;
    }

    struct task *task = task_new(executor, action);
    struct task_request request = {
        .method = "POST",
        .collection = &events,
        .body = event_of(task, subject, task_collection(task)),
    };
    executor->events_under_way++;
    task_send(task, request, task_finish_by_reply);
}

static void log_notice(const struct action *action)
{
    const struct wording *wording = &wordings[action->notice];
    bool about_pod = !action->group.name || action->notice == NOTICE_POD_EVICTED;
    const struct object_ref *subject = about_pod ? &action->pod : &action->group;
    /* Waiting is routine to the operator, though not to the gang's owner. */
    bool is_trouble =
        wording->is_warning && action->notice != NOTICE_WAITING && action->notice != NOTICE_CAVEAT;
    enum log_level level = is_trouble ? LOG_LEVEL_WARN : LOG_LEVEL_INFO;

    /* One record has told of all the pods together. */
    if (action->notice == NOTICE_POD_EVICTED)
        level = LOG_LEVEL_DEBUG;
    LOG_AT(level, wording->log_message, LOG_TEXT("namespace", subject->namespace),
           LOG_TEXT(about_pod ? "pod" : "group", subject->name), LOG_TEXT("detail", action->text),
           subject->kind ? LOG_TEXT("kind", subject->kind) : (struct log_field){0}, {0});
}

void give_notice(struct executor *executor, const struct action *action)
{
    log_notice(action);
    telemetry_count_notice(executor->telemetry, action);
    if (action->publish)
        publish(executor, action);
}
