#include "extender/telemetry.h"

#include <stdlib.h>
#include <time.h>
#include <uv.h>

#include "extender/control.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"

static const char *const api_methods[API_METHOD_COUNT] = {"GET", "POST", "PATCH", "PUT", "DELETE"};

/* The first range that holds a status names it. */
static const struct api_result {
    const char *name;
    int lowest, highest;
} api_results[API_RESULT_COUNT] = {
    {"success", 200, 299},   {"not_found", 404, 404},    {"conflict", 409, 409},
    {"throttled", 429, 429}, {"server_error", 500, 599}, {"no_reply", 0, 0},
    {"refused", 1, 999},
};

void telemetry_init(struct telemetry *t)
{
    static const double work[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                  0.05,   0.1,     0.25,   1,     5,      20,    60,   300};
    static const double waits[] = {0.01, 0.05, 0.1, 0.25, 0.5, 1,    2.5,
                                   5,    15,   60,  300,  900, 3600, 14400};
    static const double requests[] = {0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30};

    *t = (struct telemetry){
        .planning_seconds = histogram_make(work, COUNT_OF(work)),
        .gang_start_seconds = histogram_make(waits, COUNT_OF(waits)),
    };
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        t->verb_seconds[verb] = histogram_make(work, COUNT_OF(work));
    for (size_t i = 0; i < API_METHOD_COUNT; i++)
        t->api_seconds[i] = histogram_make(requests, COUNT_OF(requests));
}

void telemetry_count_notice(struct telemetry *t, const struct action *notice)
{
    t->notices[notice->notice]++;
    if (notice->notice == NOTICE_STARTED) {
        histogram_observe(&t->gang_start_seconds, notice->seconds);
    } else if (notice->notice == NOTICE_PREEMPTING) {
        t->budget_violations += notice->violations;
    } else if (notice->notice == NOTICE_POD_EVICTED) {
        t->evicted_pods[notice->cause]++;
        t->lost_accelerator_seconds[notice->cause] += notice->seconds;
    }
}

void telemetry_count_request(struct telemetry *t, const char *method, int status,
                             int64_t elapsed_us)
{
    size_t result = 0;

    while (result + 1 < API_RESULT_COUNT &&
           (status < api_results[result].lowest || status > api_results[result].highest))
        result++;
    for (size_t i = 0; i < API_METHOD_COUNT; i++) {
        if (!text_equal(method, api_methods[i]))
            continue;
        t->api_requests[i][result]++;
        histogram_observe(&t->api_seconds[i], (double)elapsed_us / 1e6);
    }
}

double seconds_since(int64_t start_us)
{
    return (double)(clock_monotonic_us() - start_us) / 1e6;
}

static void put_gauge(struct metrics_page *page, const char *name, const char *help, double value)
{
    metrics_family(page, name, METRIC_GAUGE, help);
    metrics_sample(page, NULL, value);
}

static void put_counter(struct metrics_page *page, const char *name, const char *help,
                        uint64_t value)
{
    metrics_family(page, name, METRIC_COUNTER, help);
    metrics_sample(page, NULL, (double)value);
}

static void write_cluster(const struct scheduler_stats *stats, struct metrics_page *page)
{
    static const char *const hold_reasons[HOLD_REASON_COUNT] = {
        [HOLD_PROVISIONAL] = "provisional", [HOLD_PLACEMENT] = "placement",
        [HOLD_COMMIT] = "commit",           [HOLD_PREEMPTION] = "preemption",
        [HOLD_REPAIR] = "repair",           [HOLD_MIN_RESOURCES] = "min_resources",
        [HOLD_RESERVATION] = "reservation",
    };

    put_gauge(page, "muster_nodes", "Nodes known.", (double)stats->nodes);
    put_gauge(page, "muster_pods", "Pods known.", (double)stats->pods);
    metrics_family(page, "muster_gangs", METRIC_GAUGE, "Groups in each phase.");
    for (enum gang_phase phase = PHASE_UNKNOWN + 1; phase < PHASE_COUNT; phase++)
        metrics_sample(page, METRIC_LABELS("phase", gang_phase_name(phase)),
                       (double)stats->gangs[phase]);
    put_gauge(page, "muster_partly_bound_gangs",
              "Gangs of which some members run, but fewer than the minimum.",
              (double)stats->partly_bound_gangs);
    put_gauge(page, "muster_parked_binds", "Bind calls that wait for an answer.",
              (double)stats->parked_calls);
    metrics_family(page, "muster_held_pods", METRIC_GAUGE, "Pods for which room is held.");
    for (size_t i = 0; i < HOLD_REASON_COUNT; i++)
        metrics_sample(page, METRIC_LABELS("reason", hold_reasons[i]), (double)stats->held_pods[i]);
    metrics_family(page, "muster_held_accelerators", METRIC_GAUGE,
                   "Accelerators held for pods that are not bound yet.");
    for (size_t i = 0; i < HOLD_REASON_COUNT; i++)
        metrics_sample(page, METRIC_LABELS("reason", hold_reasons[i]),
                       (double)stats->held_accelerators[i]);
    put_gauge(page, "muster_oldest_wait_seconds", "The longest that any gang has been waiting.",
              stats->oldest_wait_seconds);
}

static void write_decisions(const struct telemetry *t, struct metrics_page *page)
{
    static const char *const drop_reasons[NOTICE_COUNT] = {
        [NOTICE_PLAN_REFUSED] = "refused",
        [NOTICE_PLAN_STALLED] = "stalled",
        [NOTICE_PLAN_OUTDATED] = "outdated",
        [NOTICE_PLAN_DISPLACED] = "displaced",
    };

    put_counter(page, "muster_plans_total", "Plans for which room was held.",
                t->notices[NOTICE_PLANNED]);
    metrics_family(page, "muster_plans_dropped_total", METRIC_COUNTER,
                   "Plans given up before their commit.");
    for (size_t i = 0; i < NOTICE_COUNT; i++)
        if (drop_reasons[i])
            metrics_sample(page, METRIC_LABELS("reason", drop_reasons[i]), (double)t->notices[i]);
    put_counter(page, "muster_gangs_started_total", "Gangs whose quorum was bound.",
                t->notices[NOTICE_STARTED]);
    metrics_family(page, "muster_gang_start_seconds", METRIC_HISTOGRAM,
                   "Time from when enough members existed until the quorum was bound.");
    metrics_histogram(page, NULL, &t->gang_start_seconds);
    put_counter(page, "muster_commits_recovered_total", "Incomplete commits found in the cluster.",
                t->notices[NOTICE_COMMIT_RECOVERED]);
    put_counter(page, "muster_commits_undone_total", "Incomplete commits that ran out of time.",
                t->notices[NOTICE_COMMIT_UNDONE]);
    put_counter(page, "muster_claims_released_total", "ResourceClaims that Muster has deallocated.",
                t->released_claims);
    metrics_family(page, "muster_planning_duration_seconds", METRIC_HISTOGRAM,
                   "Time taken by one round of the scheduler's work.");
    metrics_histogram(page, NULL, &t->planning_seconds);
}

static void write_preemptions(const struct telemetry *t, struct metrics_page *page)
{
    put_counter(page, "muster_preemptions_total", "Preemptions begun.",
                t->notices[NOTICE_PREEMPTING]);
    put_counter(page, "muster_dry_run_preemptions_total",
                "Preemptions that a dry run only reported.", t->notices[NOTICE_WOULD_PREEMPT]);
    put_counter(page, "muster_preemptions_ended_total",
                "Preemptors that let go of room that was being cleared.",
                t->notices[NOTICE_PREEMPTION_ENDED]);
    put_counter(page, "muster_preemptions_blocked_total",
                "Gangs that may evict no more, because kube-scheduler refused cleared room.",
                t->notices[NOTICE_PREEMPTION_BLOCKED]);
    put_counter(page, "muster_pdb_violations_total",
                "Victims chosen beyond what a PodDisruptionBudget allows.", t->budget_violations);
}

static void write_evictions(const struct telemetry *t, const struct scheduler_stats *stats,
                            struct metrics_page *page)
{
    static const char *const causes[CAUSE_COUNT] = {
        [CAUSE_PREEMPTION] = "preemption",
        [CAUSE_RELEASE] = "release",
        [CAUSE_UNDO] = "undo",
        [CAUSE_OVERRUN] = "overrun",
    };

    metrics_family(page, "muster_eviction_mode", METRIC_GAUGE, "1 for the mode in force.");
    for (enum eviction_mode mode = 0; mode < EVICTION_MODE_COUNT; mode++)
        metrics_sample(page, METRIC_LABELS("mode", eviction_mode_name(mode)),
                       mode == stats->eviction_mode);
    metrics_family(page, "muster_evicted_pods_total", METRIC_COUNTER, "Pods deleted by Muster.");
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        metrics_sample(page, METRIC_LABELS("cause", causes[i]), (double)t->evicted_pods[i]);
    metrics_family(page, "muster_lost_accelerator_seconds_total", METRIC_COUNTER,
                   "Accelerator time of those pods since their start or last checkpoint.");
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        metrics_sample(page, METRIC_LABELS("cause", causes[i]), t->lost_accelerator_seconds[i]);
    put_counter(page, "muster_evictions_recovered_total",
                "Half-evicted groups found in the cluster.", t->notices[NOTICE_EVICTION_RECOVERED]);
}

static void write_repairs(const struct telemetry *t, const struct scheduler_stats *stats,
                          struct metrics_page *page)
{
    put_gauge(page, "muster_broken_gangs", "Gangs that have lost a member and are not whole again.",
              (double)stats->broken_gangs);
    put_counter(page, "muster_gangs_broken_total", "Running gangs that lost a member.",
                t->notices[NOTICE_BROKEN]);
    put_counter(page, "muster_gangs_repaired_total", "Broken gangs that became whole again.",
                t->notices[NOTICE_REPAIRED]);
    put_counter(page, "muster_gangs_released_total",
                "Broken gangs whose other members were evicted.", t->notices[NOTICE_RELEASED]);
}

static void write_reservations(const struct telemetry *t, const struct scheduler_stats *stats,
                               struct metrics_page *page)
{
    put_gauge(page, "muster_reserving_gangs", "Gangs that have reserved room.",
              (double)stats->reservations);
    put_gauge(page, "muster_idle_reserved_accelerators",
              "Accelerators that are free, and kept so for a reservation.",
              (double)stats->idle_reserved_accelerators);
    put_counter(page, "muster_reservations_total", "Reservations made.",
                t->notices[NOTICE_RESERVED]);
    put_counter(page, "muster_reservations_lapsed_total",
                "Reservations given up because their room did not come free.",
                t->notices[NOTICE_RESERVATION_LAPSED]);
    put_counter(page, "muster_backfilled_pods_total", "Pods let into reserved room.",
                t->notices[NOTICE_BACKFILLED]);
}

static void write_traffic(const struct telemetry *t, struct metrics_page *page)
{
    metrics_family(page, "muster_verb_duration_seconds", METRIC_HISTOGRAM,
                   "Time to answer kube-scheduler. For bind it includes the time parked.");
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        metrics_histogram(page, METRIC_LABELS("verb", verb_name(verb)), &t->verb_seconds[verb]);
    metrics_family(page, "muster_api_requests_total", METRIC_COUNTER,
                   "Requests to the API server.");
    for (size_t m = 0; m < API_METHOD_COUNT; m++)
        for (size_t r = 0; r < API_RESULT_COUNT; r++)
            metrics_sample(page,
                           METRIC_LABELS("method", api_methods[m], "result", api_results[r].name),
                           (double)t->api_requests[m][r]);
    metrics_family(page, "muster_api_request_duration_seconds", METRIC_HISTOGRAM,
                   "Time until the API server's reply began, or the request was given up.");
    for (size_t m = 0; m < API_METHOD_COUNT; m++)
        metrics_histogram(page, METRIC_LABELS("method", api_methods[m]), &t->api_seconds[m]);
    put_counter(page, "muster_events_dropped_total",
                "Events not posted because too many were waiting.", t->dropped_events);
}

static void write_watches(const struct telemetry *t, struct metrics_page *page)
{
    int64_t now_ms = clock_monotonic_ms();

    metrics_family(page, "muster_watch_lag_seconds", METRIC_GAUGE,
                   "How long the watch has been down, or has owed a change that Muster made.");
    for (size_t kind = 0; kind < FEED_COUNT; kind++)
        metrics_sample(page, METRIC_LABELS("resource", collection_name(collection_of(kind))),
                       watch_lag_seconds(&t->watch_lag[kind], now_ms));
    metrics_family(page, "muster_watch_relists_total", METRIC_COUNTER,
                   "Lists begun after the first complete one.");
    for (size_t kind = 0; kind < FEED_COUNT; kind++)
        metrics_sample(page, METRIC_LABELS("resource", collection_name(collection_of(kind))),
                       (double)t->relists[kind]);
}

static void write_group_apis(const struct telemetry *t, struct metrics_page *page)
{
    static const char *const names[GROUP_API_STATE_COUNT] = {
        [GROUP_API_FOLLOWED] = "followed",
        [GROUP_API_ABSENT] = "absent",
        [GROUP_API_FAILING] = "failing",
        [GROUP_API_DISABLED] = "disabled",
    };

    metrics_family(page, "muster_group_api", METRIC_GAUGE,
                   "1 for the state of each API that Muster finds by discovery.");
    for (size_t feed = 0; feed < FEED_COUNT; feed++) {
        const struct collection *collection = collection_of(feed);

        for (enum group_api_state state = GROUP_API_FOLLOWED;
             collection->optional && state < GROUP_API_STATE_COUNT; state++)
            metrics_sample(
                page, METRIC_LABELS("resource", collection_name(collection), "state", names[state]),
                t->group_apis[feed] == state);
    }
}

static void write_process(struct metrics_page *page)
{
    struct timespec cpu = {0};
    size_t resident_bytes = 0;

    metrics_family(page, "muster_build_info", METRIC_GAUGE, "Always 1; the label has the version.");
    metrics_sample(page, METRIC_LABELS("version", MUSTER_VERSION), 1);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    metrics_family(page, "muster_process_cpu_seconds_total", METRIC_COUNTER,
                   "User and system CPU time.");
    metrics_sample(page, NULL, (double)cpu.tv_sec + (double)cpu.tv_nsec / 1e9);
    if (uv_resident_set_memory(&resident_bytes) == 0)
        put_gauge(page, "muster_process_resident_memory_bytes", "Resident memory.",
                  (double)resident_bytes);
}

void telemetry_write(const struct telemetry *t, const struct scheduler_stats *stats,
                     struct replica_state replica, struct metrics_page *page)
{
    put_gauge(page, "muster_ready", "1 while the view of the cluster can be acted on.",
              replica.ready);
    put_gauge(page, "muster_leader", "1 while this replica has the right to write.", replica.leads);
    write_cluster(stats, page);
    write_decisions(t, page);
    write_preemptions(t, page);
    write_evictions(t, stats, page);
    write_repairs(t, stats, page);
    write_reservations(t, stats, page);
    write_traffic(t, page);
    write_watches(t, page);
    write_group_apis(t, page);
    write_process(page);
}
