/* summary: what a replay came to, in the figures that every report shows. Jobs that are too large
 * for the cluster count in none of the waits. */
#pragma once

#include "extender/simulate/replay.h"

#define MS_PER_HOUR 3600000.0

enum { LONGEST_WAITS_KEPT = 10, WAIT_QUANTILES = 200 };

/* In hours, and 0 with no jobs. A percentile is the wait of the job at that rank, rounded up. */
struct waits {
    size_t jobs;
    double mean, p50, p99, max;
};

/* The jobs of more than one power of two in GPUs, and at most the next. */
struct size_class {
    const char *label; /* such as "8" or "9-12" */
    int32_t fewest_gpus, most_gpus;
    struct waits waits;
};

struct long_wait {
    const struct trace_job *job;
    double hours;
    uint32_t evictions;
};

struct summary {
    enum replay_policy policy;
    struct waits all, single_node, multi_node;
    VEC(struct size_class) sizes; /* those that have jobs, from the smallest */
    VEC(struct long_wait) longest;
    double multi_node_quantiles[WAIT_QUANTILES + 1]; /* from the shortest wait to the longest */
    size_t too_large, first_too_large_line;
    uint64_t evictions;
    double span_hours, utilisation; /* the share of the span's GPU time in runs that finished */
    double gpu_hours_used, gpu_hours_held_idle, gpu_hours_lost;
    struct timeline timeline;
    struct arena labels;
};

/* The summary points into the trace. */
void summary_make(struct summary *summary, const struct trace *trace,
                  const struct replay_settings *settings, enum replay_policy policy,
                  const struct replay_result *result);
void summary_release(struct summary *summary);
