/* replay: runs a trace through the real scheduler on a virtual clock. It stands in for the API
 * server, kube-scheduler and the jobs' controller, and decides nothing that Muster decides.
 * The same input always gives the same result. */
#pragma once

#include "extender/simulate/timeline.h"
#include "extender/simulate/trace.h"
#include "scheduler/scheduler.h"

enum replay_policy {
    REPLAY_MUSTER,
    REPLAY_GREEDY, /* with no reservations */
    REPLAY_FIFO,   /* likewise, and only the first job in line has pods that wait */
    REPLAY_POLICY_COUNT,
};

struct replay_settings {
    int32_t nodes, gpus_per_node;
    bool runtimes_known;
    struct scheduler_config scheduler; /* the replay sets its names and its seed */
};

/* Told often how many of the jobs have ended. */
struct replay_observer {
    void (*tell)(void *data, size_t ended, size_t all);
    void *data;
};

struct job_result {
    int64_t wait_ms; /* before its first start, and after each eviction */
    uint32_t evictions;
};

struct replay_result {
    struct job_result *jobs; /* as in the trace */
    int64_t span_ms;         /* from the first submission to the last end */
    /* GPUs times milliseconds. A gang counts its whole nodes. */
    double useful, lost, held_idle;
    struct timeline timeline;
};

const char *replay_policy_name(enum replay_policy policy);
/* 1 for a lone pod. */
int32_t replay_nodes_of(const struct replay_settings *settings, const struct trace_job *job);
/* Such a job is never submitted. */
bool replay_is_too_large(const struct replay_settings *settings, const struct trace_job *job);

/* `observer` is optional. Fails only if the scheduler leaves jobs waiting for ever. Release the
 * result either way. */
bool replay_run(const struct trace *trace, const struct replay_settings *settings,
                enum replay_policy policy, const struct replay_observer *observer,
                struct replay_result *result, struct error *err);
void replay_result_release(struct replay_result *result);
