#include "extender/simulate/trace.h"

#include <math.h>
#include <strings.h>

#include "extender/dialect/annotations.h"
#include "pkg/csv/csv.h"

enum column { SUBMISSION_TIME, DURATION, NUM_GPU, JOB_ID, PRIORITY, DISRUPTION_MODE, MAX_RUNTIME };

static const struct csv_column columns[] = {
    [SUBMISSION_TIME] = {"submission_time", "submit_time", true},
    [DURATION] = {"duration", NULL, true},
    [NUM_GPU] = {"num_gpu", "num_gpus", true},
    [JOB_ID] = {"job_id", "id", false},
    [PRIORITY] = {"priority", NULL, false},
    [DISRUPTION_MODE] = {"disruption_mode", NULL, false},
    [MAX_RUNTIME] = {"max_runtime", NULL, false},
};

/* Run one after another, this many of the longest jobs still end within 64 bits of milliseconds. */
enum { MOST_JOBS = 10 * 1000 * 1000, LONGEST_ID = 200 };
#define LONGEST_SECONDS 1e8
/* Unix time in seconds is below this, and in milliseconds above. */
#define LATEST_SECONDS 1e10

static bool read_time(struct csv *csv, enum column column, double most, int64_t *ms,
                      struct error *err)
{
    double seconds = 0;

    if (!csv_number(csv, column, &seconds, err))
        return false;
    if (seconds < 0)
        return csv_refuse(csv, column, "is negative", err);
    if (seconds > most)
        return csv_refuse(csv, column, "is too large; it must be in seconds", err);
    *ms = llround(seconds * 1000);
    return true;
}

static bool read_whole(struct csv *csv, enum column column, int32_t *out, struct error *err)
{
    double value = 0;

    if (!csv_number(csv, column, &value, err))
        return false;
    if (value != floor(value))
        return csv_refuse(csv, column, "is not a whole number", err);
    if (value < INT32_MIN || value > INT32_MAX)
        return csv_refuse(csv, column, "is too large", err);
    *out = (int32_t)value;
    return true;
}

static bool cell_is(const struct csv *csv, enum column column, const char *word)
{
    struct str cell = csv_cell(csv, column);

    return cell.len == strlen(word) && strncasecmp(cell.ptr, word, cell.len) == 0;
}

static bool read_mode(const struct csv *csv, enum disruption_mode *out, struct error *err)
{
    for (enum disruption_mode mode = DISRUPTION_SINGLE; mode <= DISRUPTION_ALL; mode++)
        if (cell_is(csv, DISRUPTION_MODE, disruption_mode_name(mode)))
            *out = mode;
    return *out != DISRUPTION_UNSET || csv_cell(csv, DISRUPTION_MODE).len == 0 ||
           csv_refuse(csv, DISRUPTION_MODE, "is not single, elastic or all", err);
}

static bool read_job(struct csv *csv, struct trace_job *job, struct error *err)
{
    if (cell_is(csv, JOB_ID, "total"))
        return csv_refuse(csv, JOB_ID, "looks like a row of totals; remove it or rename it", err);
    if (!read_time(csv, SUBMISSION_TIME, LATEST_SECONDS, &job->submitted_ms, err) ||
        !read_time(csv, DURATION, LONGEST_SECONDS, &job->duration_ms, err) ||
        !read_whole(csv, NUM_GPU, &job->gpus, err))
        return false;
    if (job->gpus < 0)
        return csv_refuse(csv, NUM_GPU, "is negative", err);
    job->declared_ms = job->duration_ms;
    if (csv_cell(csv, MAX_RUNTIME).len &&
        !read_time(csv, MAX_RUNTIME, LONGEST_SECONDS, &job->declared_ms, err))
        return false;
    if (csv_cell(csv, PRIORITY).len && !read_whole(csv, PRIORITY, &job->priority, err))
        return false;
    return read_mode(csv, &job->mode, err);
}

static bool add_row(struct trace *trace, struct csv *csv, struct error *err)
{
    struct trace_job job = {.line = csv_line(csv)};
    struct str id = csv_cell(csv, JOB_ID);

    if (!read_job(csv, &job, err))
        return false;
    if (job.gpus == 0) {
        if (trace->n_without_gpus++ == 0)
            trace->first_line_without_gpus = job.line;
        return true;
    }
    if (trace->jobs.len == MOST_JOBS)
        return error_set(err, "line %zu: there are more than %d jobs", job.line, MOST_JOBS);
    if (id.len)
        job.id = arena_str(&trace->ids, (struct str){id.ptr, MIN(id.len, LONGEST_ID)});
    VEC_PUSH(&trace->jobs, job);
    return true;
}

/* Of jobs that come together the most important is first, or it would evict the others at once. */
static int by_arrival(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;

    if (a->submitted_ms != b->submitted_ms)
        return COMPARE(a->submitted_ms, b->submitted_ms);
    return a->priority != b->priority ? COMPARE(b->priority, a->priority)
                                      : COMPARE(a->line, b->line);
}

bool trace_read(struct trace *trace, FILE *file, struct error *err)
{
    struct csv *csv = csv_open(file, columns, COUNT_OF(columns), err);
    enum csv_step step = csv ? csv_next(csv, err) : CSV_REFUSED;

    while (step == CSV_ROW)
        step = add_row(trace, csv, err) ? csv_next(csv, err) : CSV_REFUSED;
    csv_free(csv);
    if (step == CSV_REFUSED)
        return false;
    if (trace->jobs.len == 0)
        return error_set(err, trace->n_without_gpus ? "no job asks for a GPU"
                                                    : "there are no jobs below the header");
    VEC_SORT(&trace->jobs, by_arrival);
    int64_t first_ms = trace->jobs.items[0].submitted_ms;

    VEC_EACH (job, &trace->jobs)
        job->submitted_ms -= first_ms;
    return true;
}

void trace_release(struct trace *trace)
{
    VEC_RELEASE(&trace->jobs);
    arena_release(&trace->ids);
}
