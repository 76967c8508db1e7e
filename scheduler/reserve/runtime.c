#include "scheduler/reserve/runtime.h"

#include "scheduler/gang/terms.h"

void runtime_observe(struct scheduler *s, struct pod *pod, const struct pod_info *info)
{
    if (info && info->started_at)
        pod->began_at = info->started_at;
    else if (pod->bound && !pod->began_at)
        pod->began_at = s->unix_seconds;
    if (!info)
        return;
    uint32_t seconds = (uint32_t)MAX(MIN(info->max_runtime_seconds, INT32_MAX), 0);

    s->forecasts.any_runtime |= seconds > 0;
    if (seconds == pod->max_runtime_seconds)
        return;
    pod->max_runtime_seconds = seconds;
    if (pod->node)
        cluster_log_change(&s->cluster, pod->node);
    else if (pod->member)
        gang_changed(s, pod->member->gang);
}

int64_t runtime_of_pod(const struct pod *pod)
{
    int64_t least = pod->max_runtime_seconds;

    for (const struct gang *gang = pod->member ? pod->member->gang : NULL; gang;
         gang = gang->tree.parent) {
        int64_t stated = gang->object.terms ? gang->object.terms->info.max_runtime_seconds : 0;

        if (stated > 0 && (!least || stated < least))
            least = MIN(stated, INT32_MAX);
    }
    return least;
}

int64_t runtime_of_gang(const struct gang *gang)
{
    int64_t longest = 0;

    EACH_MEMBER (m, gang) {
        int64_t own = member_is_ready(m) ? runtime_of_pod(m->pod) : longest;

        if (!own && member_is_ready(m))
            return 0;
        longest = MAX(longest, own);
    }
    return longest;
}
