/* The cluster's pods: their records, and what they take from their nodes. */
#include <assert.h>

#include "scheduler/devices/claims.h"
#include "scheduler/model/cluster.h"

/* A kubelet reports the end of a pod a little after its grace period. */
enum { GRACE_MARGIN_SECONDS = 30 };

void cluster_try_pod(struct cluster *c, const struct pod *pod, int sign)
{
    node_charge(pod->node, &c->strings, pod->shape, sign);
    EACH_LINK_OF (link, pod)
        claim_link_charge(link, sign);
}

struct pod *cluster_find_pod(const struct cluster *c, const char *uid)
{
    return map_get(&c->pods, str_of(uid));
}

struct pod *cluster_add_pod(struct cluster *c, const struct pod_info *info)
{
    size_t uid_size = strlen(info->uid) + 1, name_size = strlen(info->name) + 1;
    struct pod *pod = xcalloc(1, sizeof *pod + uid_size + name_size);

    memcpy(pod->uid, info->uid, uid_size);
    pod->name = memcpy(pod->uid + uid_size, info->name, name_size);
    pod->namespace = intern(&c->strings, info->namespace);
    pod->priority = info->priority;
    pod->init_asks_extended = info->init_asks_extended;
    map_add(&c->pods, pod);
    return pod;
}

static void count_in_tier(struct cluster *c, int32_t priority, bool added)
{
    size_t at = 0;

    while (at < c->tiers.len && c->tiers.items[at].priority < priority)
        at++;
    if (at == c->tiers.len || c->tiers.items[at].priority != priority) {
        VEC_PUSH(&c->tiers, (struct tier){0});
        memmove(&c->tiers.items[at + 1], &c->tiers.items[at],
                (c->tiers.len - 1 - at) * sizeof(struct tier));
        c->tiers.items[at] = (struct tier){priority, 0};
    }
    if (added)
        c->tiers.items[at].n_pods++;
    else if (--c->tiers.items[at].n_pods == 0)
        memmove(&c->tiers.items[at], &c->tiers.items[at + 1],
                (--c->tiers.len - at) * sizeof(struct tier));
}

static void join_node(struct node *node, struct pod *pod, const struct shape *shape)
{
    struct list *before = shape->size.accelerators ? node->pods.next : &node->pods;

    while (before != &node->pods &&
           CONTAINER_OF(before, struct pod, on_node)->shape->size.accelerators)
        before = before->next;
    list_append(before, &pod->on_node);
    node->n_departing += pod_is_departing(pod);
}

static void count_departing(const struct pod *pod, int sign)
{
    if (pod->node && pod_is_departing(pod))
        pod->node->n_departing += sign;
}

void pod_set_leave_by(struct pod *pod, int64_t unix_seconds)
{
    count_departing(pod, -1);
    pod->leave_by = unix_seconds;
    count_departing(pod, 1);
}

void pod_set_shortlisted(struct pod *pod, bool shortlisted)
{
    count_departing(pod, -1);
    pod->shortlisted = shortlisted;
    count_departing(pod, 1);
}

/* Takes over the reference to `shape`. */
static void settle_pod(struct cluster *c, struct pod *pod, struct node *node, struct shape *shape)
{
    struct node *left = pod->node;

    if (left) {
        cluster_charge(c, left, pod->shape, -1);
        list_remove(&pod->on_node);
        left->n_departing -= pod_is_departing(pod);
        count_in_tier(c, pod->priority, false);
    }
    if (node) {
        cluster_charge(c, node, shape, 1);
        join_node(node, pod, shape);
        count_in_tier(c, pod->priority, true);
        c->landings++;
        c->lasting_changes += pod->immune || pod->endless;
    }
    if (!node && pod->loan) {
        list_remove(&pod->loan->in_all);
        free(pod->loan);
        pod->loan = NULL;
    }
    shape_drop(&c->shapes, pod->shape);
    pod->node = node;
    pod->shape = shape;
    if (left) {
        c->openings++;
        cluster_collect_node(c, left);
    }
}

/* Bound pods that ask for the same share one shape, even if each is pinned to its own node. */
static struct shape *bound_shape(struct cluster *c, const struct shape_info *info)
{
    return shape_get(&c->shapes, &(struct shape_info){.requests = info->requests,
                                                      .n_requests = info->n_requests,
                                                      .ports = info->ports,
                                                      .n_ports = info->n_ports,
                                                      .anti_affinity = info->anti_affinity,
                                                      .n_anti_affinity = info->n_anti_affinity});
}

static bool same_charge(const struct shape *a, const struct shape *b)
{
    if (a->info.n_requests != b->info.n_requests)
        return false;
    for (size_t i = 0; i < a->info.n_requests; i++)
        if (a->info.requests[i].resource != b->info.requests[i].resource ||
            a->info.requests[i].value != b->info.requests[i].value)
            return false;
    return true;
}

static void read_standing(struct cluster *c, struct pod *pod, const struct pod_info *info)
{
    /* Another pod's affinity or anti-affinity may be met now. */
    c->openings +=
        labels_update(&pod->labels, &c->strings, info->labels, info->n_labels) && pod->node;
    pod->work_since = info->started_at ? MAX(info->started_at, info->checkpoint_at) : 0;
    pod->immune = info->immune;
    pod->endless = info->endless;
    pod->disrupted = info->disrupted;
    pod->preempted = info->preempted;
    pod->terminating |= info->terminating;
    if (info->terminating)
        pod_set_leave_by(pod, info->grace_ends_at + GRACE_MARGIN_SECONDS);
}

bool cluster_update_pod(struct cluster *c, struct pod *pod, const struct pod_info *info,
                        struct shape *pending)
{
    bool bound = !text_is_empty(info->node);
    struct shape *shape = NULL;
    struct node *node = NULL;

    read_standing(c, pod, info);
    if (pod->phase == POD_ACTIVE)
        pod->phase = (uint8_t)info->phase;
    if (pod->phase == POD_ACTIVE) {
        if (pod->bound && !bound)
            return false;
        node = bound ? cluster_need_node(c, info->node) : NULL;
        /* A member keeps its constraints, because its replacement will have the same. */
        if (bound && text_is_empty(info->group))
            shape = bound_shape(c, &info->shape);
        else
            shape = pending ? shape_share(pending) : shape_get(&c->shapes, &info->shape);
    }
    pod->bound |= bound;
    pod_keep_claims(c, pod);
    /* Ports never change, so the watch's echo of our own Binding frees nothing. */
    if (node == pod->node && (shape == pod->shape || (node && same_charge(shape, pod->shape)))) {
        shape_drop(&c->shapes, shape);
        return false;
    }
    settle_pod(c, pod, node, shape);
    return true;
}

bool cluster_reshape_pod(struct cluster *c, struct pod *pod, struct shape *shape)
{
    bool differs = shape != pod->shape;

    assert(!pod->bound);
    settle_pod(c, pod, NULL, shape);
    return differs;
}

void cluster_bind_pod(struct cluster *c, struct pod *pod, struct node *node)
{
    assert(!pod->bound);
    pod->bound = true;
    if (pod->phase == POD_ACTIVE)
        settle_pod(c, pod, node, shape_share(pod->shape->plain));
    pod_keep_claims(c, pod);
}

void cluster_note_loan(struct cluster *c, struct pod *pod, struct backfill_record record)
{
    if (!record.until || !pod->node || pod->loan)
        return;
    pod->loan = xmalloc(sizeof *pod->loan);
    *pod->loan = (struct loan){.pod = pod, .record = record};
    list_append(&c->loans, &pod->loan->in_all);
}

void cluster_remove_pod(struct cluster *c, struct pod *pod)
{
    assert(!pod->member);
    settle_pod(c, pod, NULL, NULL);
    pod_unlink_claims(c, pod);
    labels_update(&pod->labels, &c->strings, NULL, 0);
    map_remove(&c->pods, pod);
    intern_drop(&c->strings, pod->namespace);
    free(pod);
}
