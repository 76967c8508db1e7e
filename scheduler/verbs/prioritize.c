/* prioritize: packs accelerator pods that stand alone, so that whole nodes stay free for gangs. */
#include "scheduler/state.h"

enum { BEST_FOR_WHOLE_NODE = 2, WORST_FOR_USED_NODE = 3, BEST = 10 };

static uint8_t score(const struct node *node, int64_t wanted)
{
    int64_t all = node->kind.accelerators, left = node->unused.accelerators - wanted;

    if (all <= 0 || left < 0)
        return 0;
    int64_t filled = all - MIN(left, all);
    if (node_is_whole(node) && left > 0)
        return (uint8_t)((BEST_FOR_WHOLE_NODE + 1) * filled / all);
    return (uint8_t)(WORST_FOR_USED_NODE + (BEST - WORST_FOR_USED_NODE) * filled / all);
}

void scheduler_prioritize(struct scheduler *s, const struct pod_info *pod, const struct str *nodes,
                          size_t n_nodes, uint8_t *scores)
{
    const struct pod *known = pod->uid ? cluster_find_pod(&s->cluster, pod->uid) : NULL;
    /* Only our own copy of the pod says what its claims ask for. */
    int64_t wanted = known && known->shape
                         ? known->shape->size.accelerators
                         : size_of(pod->shape.requests, pod->shape.n_requests).accelerators;

    for (size_t i = 0; i < n_nodes; i++) {
        const struct node *node = wanted ? cluster_find_node(&s->cluster, nodes[i]) : NULL;

        scores[i] = node ? score(node, wanted) : 0;
    }
}
