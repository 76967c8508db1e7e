#include "extender/simulate/api_server.h"
#include "extender/simulate/controller.h"
#include "extender/simulate/cycle.h"

/* Longer than any timeout of the scheduler's can be. */
#define LONGEST_STANDSTILL_MS (INT64_C(2) * 365 * 24 * 60 * 60 * 1000)

typedef VEC(struct replay_job) job_vec;

const char *replay_policy_name(enum replay_policy policy)
{
    static const char *const names[REPLAY_POLICY_COUNT] = {
        [REPLAY_MUSTER] = "muster", [REPLAY_GREEDY] = "greedy", [REPLAY_FIFO] = "fifo"};

    return names[policy];
}

int32_t replay_nodes_of(const struct replay_settings *settings, const struct trace_job *job)
{
    return (job->gpus - 1) / settings->gpus_per_node + 1;
}

bool replay_is_too_large(const struct replay_settings *settings, const struct trace_job *job)
{
    return replay_nodes_of(settings, job) > MIN(settings->nodes, LARGEST_QUORUM);
}

/* Does all that takes no time. Returns when the scheduler is next due. */
static int64_t settle(struct replay *r)
{
    int64_t due = r->now;

    controller_create_pods(r);
    while (cycle_run(r) || due == r->now)
        due = api_server_serve(r);
    return due;
}

static void advance(struct replay *r, int64_t until)
{
    struct replay_result *result = r->result;
    double elapsed = (double)(until - r->now);
    const double levels[LEVEL_COUNT] = {
        [LEVEL_BUSY_GPUS] = (double)r->bound_gpus, [LEVEL_WAITING_JOBS] = (double)r->n_waiting};

    /* What is left of a gang that has been cut keeps its GPUs, and can do nothing with them. */
    result->lost += elapsed * (double)(r->bound_gpus - r->working_gpus);
    result->held_idle += elapsed * (double)scheduler_idle_reserved_accelerators(r->scheduler);
    timeline_extend(&result->timeline, until, levels);
    result->span_ms = r->now = until;
    api_server_tell_time(r);
}

static bool play(struct replay *r, job_vec *jobs, const struct replay_observer *observer,
                 struct error *err)
{
    int64_t due = TIME_NEVER, busy_at = 0;

    for (size_t next = 0; r->n_ended < jobs->len;) {
        int64_t arrival = next < jobs->len ? jobs->items[next].spec->submitted_ms : TIME_NEVER;
        int64_t end = controller_next_end(r), event = MIN(arrival, end);

        if (event != TIME_NEVER)
            busy_at = MIN(event, due);
        else if (due - busy_at > LONGEST_STANDSTILL_MS)
            return error_set(err, "%zu jobs never start under the policy %s; please report this",
                             r->n_waiting, replay_policy_name(r->policy));
        advance(r, MIN(event, due));
        /* One thing at a time, so that freed room goes to those that waited for it. */
        if (end == r->now)
            controller_end_jobs(r);
        else if (due > r->now)
            controller_submit(r, &jobs->items[next++]);
        due = settle(r);
        if (observer)
            observer->tell(observer->data, r->n_ended, jobs->len);
    }
    return true;
}

static struct scheduler *make_scheduler(struct scheduler_config config, enum replay_policy policy)
{
    static const char *const names[] = {REPLAY_SCHEDULER_NAME};

    config.scheduler_names = names;
    config.n_scheduler_names = COUNT_OF(names);
    config.seed = 1;
    config.unobserved = true;
    if (policy != REPLAY_MUSTER)
        config.reservations.most = 0;
    return scheduler_new(&config);
}

bool replay_run(const struct trace *trace, const struct replay_settings *settings,
                enum replay_policy policy, const struct replay_observer *observer,
                struct replay_result *result, struct error *err)
{
    struct replay r = {.settings = settings,
                       .policy = policy,
                       .scheduler = make_scheduler(settings->scheduler, policy),
                       .result = result};
    job_vec jobs = {0};

    *result = (struct replay_result){.jobs = xcalloc(trace->jobs.len, sizeof *result->jobs)};
    for (size_t i = 0; i < trace->jobs.len; i++)
        if (!replay_is_too_large(settings, &trace->jobs.items[i]))
            VEC_PUSH(&jobs, (struct replay_job){.spec = &trace->jobs.items[i],
                                                .result = &result->jobs[i]});
    api_server_start(&r);
    cycle_start(&r);
    bool ok = play(&r, &jobs, observer, err);

    scheduler_free(r.scheduler);
    api_server_stop(&r);
    heap_release(&r.ends);
    heap_release(&r.line);
    arena_release(&r.arena);
    VEC_RELEASE(&jobs);
    return ok;
}

void replay_result_release(struct replay_result *result)
{
    free(result->jobs);
    result->jobs = NULL;
}
