/* Each replica of a LeaderWorkerSet is a gang, and its pods say all that is needed. */
#include "extender/dialect/annotations.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/owner.h"

#define SIZE_ANNOTATION LEADER_WORKER_PREFIX "size"
#define INDEX_LABEL LEADER_WORKER_PREFIX "group-index"

/* A pod does not show the startup policy, so the hint has to cover what else it may be. */
static const char *hint_of(const struct metadata *meta, struct arena *arena)
{
    if (text_map_get(meta->annotations, LEADER_WORKER_EXCLUSIVE, arena))
        return EXCLUSIVE_STAGING(LEADER_WORKER_EXCLUSIVE);
    return "leaderTemplate and workerTemplate both need the annotation " GANG_ANNOTATION
           ", and " LEADER_READY_STAGING;
}

/* Nothing on a worker names its leader's UID. But workers are made for a leader that exists, so
 * older ones are left from an earlier replica of the same name. */
static void set_roles(struct decoder *d, const struct metadata *meta, struct pod_info *pod)
{
    /* The clocks of several API servers may differ. */
    enum { CLOCK_SLACK_SECONDS = 5 };
    const char *stated = text_map_get(meta->annotations, MIN_COUNT_ANNOTATION, d->arena);
    int32_t min =
        stated ? parse_count(d, "annotation", MIN_COUNT_ANNOTATION, stated) : pod->min_count;
    struct role_minimum workers = {"worker", min - 1, true, meta->created_at - CLOCK_SLACK_SECONDS};

    if (!pod->role)
        pod->role = workers.name;
    else if (workers.min_count > 0)
        DECODER_APPEND(d, pod->terms.roles, pod->terms.n_roles, workers);
}

bool leader_worker_set_read_pod(struct decoder *d, const struct pod_clues *clues,
                                struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;
    const char *set = text_map_get(meta->labels, LEADER_WORKER_PREFIX "name", d->arena);
    const char *index = text_map_get(meta->labels, INDEX_LABEL, d->arena);
    const char *size = text_map_get(meta->annotations, SIZE_ANNOTATION, d->arena);
    /* In a rolling update, the old workers may outlive the creation of the new leader. */
    const char *revision =
        text_map_get(meta->labels, LEADER_WORKER_PREFIX "template-revision-hash", d->arena);

    if (!set)
        return false;
    if (text_is_empty(index)) {
        decoder_complain(d, "the label %s is missing", INDEX_LABEL);
        return true;
    }
    pod->group_kind = LEADER_WORKER_SET_KIND;
    pod->group = arena_printf(d->arena, "%s-%s%s%s", set, index, revision ? "-" : "",
                              revision ? revision : "");
    pod->min_count = parse_count(d, "annotation", SIZE_ANNOTATION, size ? size : "");
    pod->terms.hint = hint_of(meta, d->arena);
    operators_read(d, meta, pod);
    set_roles(d, meta, pod);
    return true;
}
