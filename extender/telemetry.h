/* telemetry: the daemon's counters, and the page that /metrics shows. Every label has a fixed set
 * of values, and none names a tenant's object. */
#pragma once

#include "extender/collections.h"
#include "extender/verbs/verb.h"
#include "extender/watch_lag.h"
#include "pkg/metrics/metrics.h"
#include "scheduler/scheduler.h"

enum { API_METHOD_COUNT = 5, API_RESULT_COUNT = 7 };

/* Of an optional feed. */
enum group_api_state {
    GROUP_API_UNKNOWN,
    GROUP_API_FOLLOWED,
    GROUP_API_ABSENT,
    GROUP_API_FAILING,
    GROUP_API_DISABLED,
    GROUP_API_STATE_COUNT,
};

struct telemetry {
    uint64_t notices[NOTICE_COUNT];
    uint64_t budget_violations, released_claims;
    uint64_t evicted_pods[CAUSE_COUNT];
    double lost_accelerator_seconds[CAUSE_COUNT];
    uint64_t api_requests[API_METHOD_COUNT][API_RESULT_COUNT];
    uint64_t relists[FEED_COUNT];
    struct watch_lag watch_lag[FEED_COUNT];
    enum group_api_state group_apis[FEED_COUNT];
    uint64_t dropped_events;
    struct histogram api_seconds[API_METHOD_COUNT];
    struct histogram verb_seconds[VERB_COUNT];
    struct histogram planning_seconds, gang_start_seconds;
};

struct replica_state {
    bool ready, leads;
};

void telemetry_init(struct telemetry *t);
void telemetry_count_notice(struct telemetry *t, const struct action *notice);
/* `status` is 0 for no reply. */
void telemetry_count_request(struct telemetry *t, const char *method, int status,
                             int64_t elapsed_us);
void telemetry_write(const struct telemetry *t, const struct scheduler_stats *stats,
                     struct replica_state replica, struct metrics_page *page);

/* The seconds since a reading of clock_monotonic_us. */
double seconds_since(int64_t start_us);
