#include "extender/simulate/cycle.h"

#include "extender/simulate/api_server.h"

/* kube-scheduler stops looking at this many feasible nodes, as shipped and up to 10,000 nodes. */
enum { SAMPLE = 100 };

struct sample {
    int32_t nodes[SAMPLE];
    struct str names[SAMPLE];
    size_t len;
};

void cycle_start(struct replay *r)
{
    r->free_gpus = arena_array(&r->arena, (size_t)r->settings->nodes, sizeof *r->free_gpus);
    for (int32_t i = 0; i < r->settings->nodes; i++)
        r->free_gpus[i] = r->settings->gpus_per_node;
    list_init(&r->to_try);
    list_init(&r->calling);
}

void cycle_wake(struct replay *r, struct replay_pod *pod)
{
    if (pod->assumed == NO_NODE)
        list_append(&r->to_try, &pod->in_line);
}

static void consider(const struct replay *r, const struct replay_pod *pod, int32_t node,
                     struct sample *sample)
{
    if (r->free_gpus[node] < pod->job->gpus_per_pod)
        return;
    sample->nodes[sample->len] = node;
    sample->names[sample->len++] = r->node_names[node];
}

static int32_t choose(const struct replay *r, const struct pod_info *info, struct sample *sample)
{
    bool allowed[SAMPLE];
    uint8_t scores[SAMPLE] = {0};
    size_t n_allowed = 0, best = 0;

    if (sample->len == 0 ||
        scheduler_filter(r->scheduler, info, sample->names, sample->len, allowed))
        return NO_NODE;
    for (size_t i = 0; i < sample->len; i++) {
        sample->nodes[n_allowed] = sample->nodes[i];
        sample->names[n_allowed] = sample->names[i];
        n_allowed += allowed[i];
    }
    if (n_allowed > 1)
        scheduler_prioritize(r->scheduler, info, sample->names, n_allowed, scores);
    for (size_t i = 1; i < n_allowed; i++)
        best = scores[i] > scores[best] ? i : best;
    return sample->nodes[best];
}

static int32_t find_node(struct replay *r, const struct replay_pod *pod)
{
    struct pod_view view;
    struct sample sample = {0};

    api_server_view_pod(r, pod, &view);
    if (pod->nominated != NO_NODE)
        consider(r, pod, pod->nominated, &sample);
    int32_t node = choose(r, &view.info, &sample);

    if (node != NO_NODE)
        return node;
    sample.len = 0;
    for (int32_t looked = 0; looked < r->settings->nodes && sample.len < SAMPLE; looked++) {
        consider(r, pod, r->next_node, &sample);
        r->next_node = r->next_node + 1 < r->settings->nodes ? r->next_node + 1 : 0;
    }
    return choose(r, &view.info, &sample);
}

static void put_by(const struct replay *r, struct replay_pod *pod)
{
    pod->unschedulable = true;
    pod->nominated = NO_NODE;
    api_server_pod_changed(r, pod);
}

static void attempt(struct replay *r, struct replay_pod *pod)
{
    list_remove(&pod->in_line);
    pod->assumed = find_node(r, pod);
    if (pod->assumed == NO_NODE) {
        put_by(r, pod);
        return;
    }
    r->free_gpus[pod->assumed] -= pod->job->gpus_per_pod;
    pod->call = ++r->n_calls;
    list_append(&r->calling, &pod->in_line);
    scheduler_bind(r->scheduler, pod->call,
                   &(struct object_ref){REPLAY_NAMESPACE, pod->uid, pod->uid, NULL},
                   r->node_names[pod->assumed].ptr);
}

bool cycle_run(struct replay *r)
{
    bool any = !list_is_empty(&r->to_try);

    LIST_EACH (pod, &r->to_try, struct replay_pod, in_line)
        attempt(r, pod);
    return any;
}

void cycle_forget(struct replay *r, struct replay_pod *pod)
{
    list_remove(&pod->in_line);
    if (pod->assumed != NO_NODE)
        r->free_gpus[pod->assumed] += pod->job->gpus_per_pod;
    pod->assumed = NO_NODE;
}

/* Answers come in about the order of the calls. */
void cycle_answer(struct replay *r, uint64_t call, bool bound)
{
    LIST_EACH (pod, &r->calling, struct replay_pod, in_line) {
        if (pod->call != call)
            continue;
        list_remove(&pod->in_line);
        if (!bound) {
            cycle_forget(r, pod);
            put_by(r, pod);
        }
        return;
    }
}
