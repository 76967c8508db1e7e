/* The world's kube-scheduler. It is meaner than the real one in one way: a pod that it has put by
 * is never retried on a timer, so a missing wake shows as a hang. The exception is one that waits
 * for company: no write wakes that, here or in the real one. */
#include <stdio.h>

#include "scheduler/testing/world.h"

enum { SAMPLE = KUBE_SCHEDULER_SAMPLE, BACKOFF_MS = 1000, FLUSH_MS = 30 * 1000 };

void wake_all_pods(struct world *w)
{
    EACH_POD (pod, w)
        if (pod->try_at == TIME_NEVER)
            pod->try_at = w->now;
}

static void fail_attempt(struct world *w, struct world_pod *pod, const char *why, int64_t try_at)
{
    (void)snprintf(pod->refusal, sizeof pod->refusal, "%s", why);
    pod->try_at = try_at;
    if (!is_pending(&pod->now) || (pod->now.unschedulable && pod->now.nominated == NOWHERE))
        return;
    pod->now.unschedulable = true;
    pod->now.nominated = NOWHERE;
    pod_changed(w, pod);
}

void finish_call(struct world *w, struct world_pod *pod, const char *error)
{
    world_expect(w, error || pod->now.node == pod->assumed,
                 "%s was told that it is bound, and is not", pod->now.name);
    pod->call = 0;
    pod->assumed = NOWHERE;
    if (error) {
        unreserve_claim(w, pod);
        wake_all_pods(w);
        fail_attempt(w, pod, error, w->now + BACKOFF_MS);
    }
}

void kill_kube_scheduler(struct world *w)
{
    EACH_POD (pod, w) {
        if (pod->call && pod->call_sent)
            scheduler_call_lost(enter_muster(w), pod->call, pod->now.name);
        pod->call = 0;
        pod->assumed = NOWHERE;
        pod->try_at = w->now;
    }
    w->kube_scheduler_down = true;
    w->coverage.sights[SAW_KUBE_SCHEDULER_KILLED]++;
}

/* Where a sibling is, as kube-scheduler sees it. */
static int node_of_sibling(const struct world *w, const struct world_pod *other,
                           const struct world_pod *pod)
{
    int node = other->now.node == NOWHERE ? other->assumed : other->now.node;

    if (other->now.group != pod->now.group || !other->now.exists || other->now.phase != POD_ACTIVE)
        return NOWHERE;
    return node != NOWHERE && w->nodes[node].exists ? node : NOWHERE;
}

static bool suits_siblings(const struct world *w, const struct world_pod *pod, int node)
{
    struct traits traits = pod->now.traits;
    int in_rack[RACKS] = {0}, rack = w->nodes[node].rack, fewest = MOST_PODS;
    bool led_here = false, led = false;

    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++) {
        int at = node_of_sibling(w, other, pod);

        if (at == NOWHERE)
            continue;
        if (at == node && (traits.apart || other->now.traits.apart))
            return false;
        in_rack[w->nodes[at].rack] += !other->now.terminating;
        led |= other->now.traits.leads;
        led_here |= other->now.traits.leads && w->nodes[at].rack == rack;
    }
    for (size_t n = 0; traits.spreads && n < w->n_nodes; n++)
        if (w->nodes[n].exists)
            fewest = MIN(fewest, in_rack[w->nodes[n].rack]);
    return (!traits.follows || led_here || (!led && traits.leads)) && in_rack[rack] <= fewest;
}

bool passes_but_for_room(const struct world *w, const struct world_pod *pod, int node)
{
    const struct world_node *n = &w->nodes[node];

    return !pod->now.traits.stuck && n->exists && !n->cordoned &&
           !(n->repels_picky && pod->now.traits.picky) && disk_reaches(w, pod, node) &&
           (!pod->now.group || suits_siblings(w, pod, node));
}

static bool passes(const struct world *w, const struct world_pod *pod, int node)
{
    return (w->gpus_are_ignored || has_room_on(w, node, pod, true)) &&
           passes_but_for_room(w, pod, node);
}

/* Stock preemption would ask Muster's leave. */
static bool could_preempt(const struct world *w, const struct world_pod *pod)
{
    for (const struct world_pod *other = w->pods; other < w->pods + w->n_pods; other++)
        if (is_running(&other->now) && other->now.traits.priority < pod->now.traits.priority &&
            !pod->now.traits.never_preempts && passes_but_for_room(w, pod, other->now.node))
            return true;
    return false;
}

/* Returns Muster's refusal, or NULL once the pod is assumed on a node. */
static const char *offer(struct world *w, struct world_pod *pod, const int *nodes, size_t n_nodes)
{
    struct str names[SAMPLE] = {0};
    bool allowed[SAMPLE];

    for (size_t i = 0; i < n_nodes; i++)
        names[i] = str_of(w->nodes[nodes[i]].name);
    const char *refusal = call_filter(w, pod, names, n_nodes, allowed);
    size_t start = (size_t)rng_between(&w->rng, 0, SAMPLE);

    for (size_t i = 0; i < n_nodes; i++)
        if (allowed[(start + i) % n_nodes])
            pod->assumed = nodes[(start + i) % n_nodes];
    world_expect(w, !refusal == (pod->assumed != NOWHERE),
                 "the reason and the nodes for %s disagree", pod->now.name);
    w->refusals += refusal != NULL;
    return refusal;
}

static void schedule(struct world *w, struct world_pod *pod)
{
    const char *refusal = "no node passes the built-in filters";
    int nodes[SAMPLE];
    size_t n_nodes = 0, looked = 0;

    if (!w->active) {
        fail_attempt(w, pod, "Muster does not answer", w->now + BACKOFF_MS);
        return;
    }
    if (pod->now.nominated != NOWHERE && passes(w, pod, pod->now.nominated))
        refusal = offer(w, pod, &pod->now.nominated, 1);
    for (; refusal && looked < w->n_nodes && n_nodes < SAMPLE; looked++) {
        int node = (int)((w->sample_start + looked) % w->n_nodes);

        if (passes(w, pod, node))
            nodes[n_nodes++] = node;
    }
    w->sample_start += looked;
    if (n_nodes)
        refusal = offer(w, pod, nodes, n_nodes);
    else if (!w->by_claims && could_preempt(w, pod))
        call_preempt(w, pod);
    if (refusal) {
        bool lonely = n_nodes == 0 && needs_company(pod->now.traits);

        fail_attempt(w, pod, refusal, lonely ? w->now + FLUSH_MS : TIME_NEVER);
    } else {
        reserve_claim(w, pod, pod->assumed);
        choose_disk(w, pod, pod->assumed);
        pod->assumed_at = w->now;
        pod->call = ++w->n_calls;
        pod->call_sent = false;
    }
}

static void send_bind_call(struct world *w, struct world_pod *pod)
{
    if (!w->active) {
        finish_call(w, pod, "Muster does not answer");
        return;
    }
    pod->call_sent = true;
    pod->called_at = w->now;
    pod->min_since_call = pod->now.group ? pod->now.group->min : 0;
    scheduler_bind(enter_muster(w), pod->call,
                   &(struct object_ref){"ml", pod->now.name, .uid = pod->now.name},
                   w->nodes[pod->assumed].name);
}

bool run_kube_scheduler(struct world *w, int64_t *next)
{
    struct world_pod *first = NULL, *caller = NULL;

    if (w->kube_scheduler_down)
        return false;
    EACH_POD (pod, w) {
        if (pod->call && !pod->call_sent && (!pod->disk.exists || pod->disk.bound) &&
            (!caller || rng_percent(&w->rng, 50)))
            caller = pod;
        if (pod->call || !is_pending(&pod->now) || pod->now.traits.foreign ||
            pod->now.behind_gate || pod->now.withheld)
            continue;
        *next = MIN(*next, pod->try_at);
        if (pod->try_at <= w->now &&
            (!first || pod->now.traits.priority > first->now.traits.priority))
            first = pod;
    }
    if (caller && (!first || rng_percent(&w->rng, 70)))
        send_bind_call(w, caller);
    else if (first)
        schedule(w, first);
    return caller || first;
}
