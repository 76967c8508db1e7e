#include "extender/simulate/controller.h"

#include "extender/simulate/api_server.h"

static int64_t gpus_of(const struct replay_job *job)
{
    return (int64_t)job->size * job->gpus_per_pod;
}

static struct heap_entry place_in_line(struct replay_job *job)
{
    /* Jobs lie in one array, in the order of their submission. */
    return (struct heap_entry){-(int64_t)job->spec->priority, (int64_t)(intptr_t)job, .item = job};
}

static void join_line(struct replay *r, struct replay_job *job)
{
    if (!job->in_line)
        heap_push(&r->line, place_in_line(job));
    job->in_line = true;
}

void controller_submit(struct replay *r, struct replay_job *job)
{
    job->size = replay_nodes_of(r->settings, job->spec);
    job->gpus_per_pod = MIN(job->spec->gpus, r->settings->gpus_per_node);
    job->since = r->now;
    list_init(&job->pods);
    r->n_waiting++;
    join_line(r, job);
}

static bool is_ahead(const struct replay_job *a, const struct replay_job *b)
{
    return a->spec->priority != b->spec->priority ? a->spec->priority > b->spec->priority : a < b;
}

static void withdraw_head(struct replay *r)
{
    LIST_EACH (pod, &r->head->pods, struct replay_pod, in_job)
        if (pod->node == NO_NODE)
            api_server_remove_pod(r, pod);
    join_line(r, r->head);
}

void controller_create_pods(struct replay *r)
{
    while (heap_first(&r->line)) {
        struct replay_job *job = heap_first(&r->line)->item;

        if (r->head && is_ahead(r->head, job))
            return;
        heap_pop(&r->line);
        job->in_line = false;
        if (r->head && r->head != job)
            withdraw_head(r);
        if (r->policy == REPLAY_FIFO)
            r->head = job;
        while (job->n_pods < job->size)
            api_server_create_pod(r, job);
    }
}

void controller_pod_bound(struct replay *r, const struct replay_pod *pod)
{
    struct replay_job *job = pod->job;

    r->bound_gpus += job->gpus_per_pod;
    if (++job->n_bound < job->size)
        return;
    job->result->wait_ms += r->now - job->since;
    job->running = true;
    job->since = r->now;
    job->run = ++r->n_runs;
    heap_push(&r->ends,
              (struct heap_entry){r->now + job->spec->duration_ms, job->run, .item = job});
    r->working_gpus += gpus_of(job);
    r->n_running++;
    r->n_waiting--;
    if (r->head == job)
        r->head = NULL;
}

/* Returns the GPU time of the run. */
static double stop(struct replay *r, struct replay_job *job)
{
    double spent = (double)gpus_of(job) * (double)(r->now - job->since);

    job->running = false;
    job->since = r->now;
    r->working_gpus -= gpus_of(job);
    r->n_running--;
    return spent;
}

void controller_pod_evicted(struct replay *r, const struct replay_pod *pod)
{
    struct replay_job *job = pod->job;

    if (pod->node != NO_NODE) {
        r->bound_gpus -= job->gpus_per_pod;
        job->n_bound--;
    }
    if (job->running) {
        r->result->lost += stop(r, job);
        job->result->evictions++;
        r->n_waiting++;
    }
    join_line(r, job);
}

int64_t controller_next_end(struct replay *r)
{
    for (const struct heap_entry *end; (end = heap_first(&r->ends)); heap_pop(&r->ends)) {
        const struct replay_job *job = end->item;

        if (job->running && job->run == end->tie)
            return end->key;
    }
    return TIME_NEVER;
}

void controller_end_jobs(struct replay *r)
{
    while (controller_next_end(r) <= r->now) {
        struct replay_job *job = heap_pop(&r->ends).item;

        r->result->useful += stop(r, job);
        r->bound_gpus -= gpus_of(job);
        r->n_ended++;
        LIST_EACH (pod, &job->pods, struct replay_pod, in_job) {
            pod->phase = POD_SUCCEEDED;
            api_server_pod_changed(r, pod);
        }
        LIST_EACH (pod, &job->pods, struct replay_pod, in_job)
            api_server_remove_pod(r, pod);
    }
}
