/* trace: the jobs of a CSV file. All zero is an empty trace. */
#pragma once

#include <stdio.h>

#include "pkg/base/arena.h"
#include "pkg/base/error.h"
#include "pkg/base/vec.h"
#include "scheduler/objects.h"

struct trace_job {
    const char *id; /* optional; any bytes */
    size_t line;
    int64_t submitted_ms; /* since the trace's first job was */
    int64_t duration_ms;
    int64_t declared_ms; /* the run time that the job would state */
    int32_t gpus;        /* at least 1 */
    int32_t priority;
    enum disruption_mode mode;
};

struct trace {
    VEC(struct trace_job) jobs; /* by submission, then priority, then line */
    size_t n_without_gpus;      /* rows that were left out for that */
    size_t first_line_without_gpus;
    struct arena ids;
};

/* On success there is at least one job. Release the trace either way. */
bool trace_read(struct trace *trace, FILE *file, struct error *err);
void trace_release(struct trace *trace);
