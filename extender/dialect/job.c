/* A Job is a gang of as many pods as its controller wants at this moment. */
#include "extender/dialect/annotations.h"
#include "extender/dialect/owner.h"
#include "pkg/base/alloc.h"

#define EXCLUSIVE_ANNOTATION "alpha.jobset.sigs.k8s.io/exclusive-topology"
#define NODE_SELECTOR_ANNOTATION "alpha.jobset.sigs.k8s.io/node-selector"

const char *job_staging(const struct metadata *job, struct arena *arena)
{
    bool staged = text_map_get(job->annotations, EXCLUSIVE_ANNOTATION, arena) &&
                  !text_map_get(job->annotations, NODE_SELECTOR_ANNOTATION, arena);

    return staged ? EXCLUSIVE_STAGING(EXCLUSIVE_ANNOTATION) : NULL;
}

static int64_t count_succeeded(struct owner *o)
{
    struct scan s =
        scan_begin(scan_find(scan_find(o->status, "uncountedTerminatedPods"), "succeeded"));
    int64_t count = owner_count(o, o->status, "succeeded", 0);

    for (struct scan_loop e = scan_array(&s); scan_next(&e);)
        count++;
    return count;
}

/* In a list such as "1,3-5". */
static int64_t count_indexes(const char *list)
{
    int64_t count = 0;

    for (char *end = NULL; *list; list = end + (*end != '\0')) {
        int64_t first = (uint32_t)strtoul(list, &end, 10);
        int64_t last = *end == '-' ? (uint32_t)strtoul(end + 1, &end, 10) : first;

        count += MAX(last - first + 1, 0);
    }
    return count;
}

static int32_t size_now(struct owner *o, int64_t succeeded)
{
    int32_t parallelism = owner_count(o, o->spec, "parallelism", 1);
    int32_t completions = owner_count(o, o->spec, "completions", -1);
    int32_t active = owner_count(o, o->status, "active", 0);
    const char *given_up = scan_unescaped(scan_find_string(o->status, "failedIndexes"), o->d.arena);

    /* A work queue gets no new pod once one has succeeded. */
    if (completions < 0)
        return succeeded ? MIN(parallelism, active) : parallelism;
    int64_t due = completions - succeeded - count_indexes(given_up);

    return (int32_t)MIN(parallelism, MAX(due, 0));
}

static bool is_complete(struct str status)
{
    struct scan s = scan_begin(scan_find(status, "conditions"));
    bool complete = false;

    for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
        struct condition condition = decode_condition(&s);

        complete |= str_is(condition.type, "Complete") && str_is(condition.status, "True");
    }
    return complete;
}

static bool decode_job(struct str json, struct arena *arena, struct group_info *group,
                       struct error *err)
{
    struct owner o = owner_begin(json, JOB_KIND, arena);
    int64_t succeeded = count_succeeded(&o);

    owner_set_size(&o, size_now(&o, succeeded));
    struct scan deadline = scan_begin(scan_find(o.spec, "activeDeadlineSeconds"));

    limit_runtime(&o.group.terms.max_runtime_seconds, scan_integer(&deadline));
    o.group.terms.min_omits_successes = true;
    o.group.terms.hint = str_is(scan_find(o.spec, "suspend"), "true") ? "the Job is suspended"
                                                                      : job_staging(&o.meta, arena);
    /* Muster stores no status here, so after a restart it goes by the Job's own. */
    o.group.status.ever_scheduled = succeeded > 0;
    o.group.status.succeeded = is_complete(o.status);
    if (str_is(o.meta.controller_kind, JOB_SET_KIND) && !o.group.terms.caveat &&
        str_starts_with(o.meta.controller_api, JOB_SET_API_GROUP "/")) {
        o.group.parent = scan_unescaped(o.meta.controller_name, arena);
        o.group.parent_kind = JOB_SET_KIND;
        o.group.parent_uid = scan_unescaped(o.meta.controller_uid, arena);
    }
    return owner_end(&o, group, err);
}

const struct dialect job_dialect = {JOB_KIND, decode_job, .declines = owner_declines,
                                    .makes_pods = true};
