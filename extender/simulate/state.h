/* state: a replay as its own parts see it. */
#pragma once

#include "extender/simulate/replay.h"
#include "pkg/base/heap.h"
#include "pkg/base/list.h"
#include "pkg/base/map.h"

enum { NO_NODE = -1, NAME_SIZE = 24 };

struct replay_job {
    const struct trace_job *spec;
    struct job_result *result;
    struct list pods; /* but for those that are leaving */
    int32_t size, gpus_per_pod;
    int32_t n_pods, n_bound;
    bool running, in_line;
    int64_t since; /* when it began to run, or to wait */
    int64_t run;   /* tells this run's end from that of one that was cut short */
};

struct replay_pod {
    char uid[NAME_SIZE];
    struct replay_job *job;
    struct list in_job, in_line; /* the line is that for an attempt, an answer or removal */

    /* What the API server stores. */
    int32_t node, nominated;
    enum pod_phase phase;
    bool unschedulable, disrupted, terminating;
    int64_t created_at, started_at;
    struct commit_record commit; /* `awaits` points at the next field */
    char awaits[NAME_SIZE];
    struct backfill_record backfill;
    struct eviction_record mark;
    uint64_t blocked_spec;

    /* What kube-scheduler knows. */
    int32_t assumed; /* the node on which its GPUs are counted */
    uint64_t call;
};

struct replay {
    const struct replay_settings *settings;
    enum replay_policy policy;
    struct scheduler *scheduler;
    int64_t now; /* milliseconds since the first submission */

    struct map pods;
    struct list leaving;
    struct str *node_names;
    uint64_t n_created;

    int32_t *free_gpus; /* by node */
    struct list to_try, calling;
    int32_t next_node;
    uint64_t n_calls;

    struct heap ends;        /* of runs */
    struct heap line;        /* jobs that lack pods, by priority and age */
    struct replay_job *head; /* under FIFO, the job whose pods wait */
    size_t n_waiting, n_running, n_ended;
    int64_t n_runs, bound_gpus, working_gpus;

    struct replay_result *result;
    struct arena arena;
};
