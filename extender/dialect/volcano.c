#include "extender/dialect/volcano.h"

#include "extender/dialect/foreign.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/terms.h"
#include "extender/dialect/topology.h"
#include "pkg/base/alloc.h"
#include "pkg/json/build.h"
#include "pkg/kube/timestamp.h"
#include "scheduler/scheduler.h"

#define KIND "PodGroup." VOLCANO_GROUP
/* Volcano defines it, and does not group by it. */
#define FALSE_LINK VOLCANO_GROUP "/group-name"
/* Volcano's scheduler puts the id of its session there. */
#define OUR_TRANSITION "muster"

/* On a group or on a pod. A value that asks for nothing is no loss. */
static const struct label ignored_annotations[] = {
    {"volcano.sh/preemptable", "true"},     {"volcano.sh/cooldown-time", ""},
    {"volcano.sh/sla-waiting-time", ""},    {"volcano.sh/jdb-min-available", ""},
    {"volcano.sh/jdb-max-unavailable", ""},
};

static void note_annotations(struct decoder *d, const struct metadata *meta,
                             struct terms_info *terms)
{
    for (size_t i = 0; i < COUNT_OF(ignored_annotations); i++) {
        const char *value = text_map_get(meta->annotations, ignored_annotations[i].key, d->arena);

        if (value && !text_equal(value, ignored_annotations[i].value))
            terms_ignore(d, terms, "the annotation %s", ignored_annotations[i].key);
    }
}

bool volcano_read_link(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;
    const char *group = text_map_get(meta->annotations, VOLCANO_LINK, d->arena);

    if (!group)
        return false;
    foreign_join(d, KIND, "annotation", VOLCANO_LINK, group, pod);
    pod->role = bounded_name(d->arena, text_map_get(meta->annotations, VOLCANO_TASK, d->arena));
    if (text_is_empty(pod->role))
        pod->role = text_map_get(meta->labels, VOLCANO_TASK, d->arena);
    note_annotations(d, meta, &pod->terms);
    operators_read(d, meta, pod);
    return true;
}

void volcano_note_false_link(struct decoder *d, const struct metadata *meta, struct pod_info *pod)
{
    if (text_map_get(meta->annotations, FALSE_LINK, d->arena))
        terms_ignore(d, &pod->terms,
                     "the annotation %s, as Volcano does, so the pod starts alone; the one that "
                     "names a group is %s",
                     FALSE_LINK, VOLCANO_LINK);
}

static void decode_tasks(struct decoder *d, struct terms_info *terms)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        struct role_minimum role = {bounded_name(d->arena, scan_unescaped(m.key, d->arena)),
                                    .min_count =
                                        decode_minimum_of(d, "an entry of spec.minTaskMember")};

        if (role.min_count > 0)
            DECODER_APPEND(d, terms->roles, terms->n_roles, role);
    }
}

static bool read_spec(struct decoder *d, struct str key, struct foreign_group *group)
{
    struct terms_info *terms = &group->info.terms;

    if (str_is(key, "minTaskMember")) {
        decode_tasks(d, terms);
    } else if (str_is(key, "priorityClassName")) {
        group->info.priority_class = bounded_name(d->arena, decode_text(d));
    } else if (str_is(key, "queue")) {
        const char *queue = decode_text(d);

        if (!text_is_empty(queue) && !text_equal(queue, "default"))
            terms_ignore(d, terms, "spec.queue (it has no queues)");
    } else if (str_is(key, "networkTopology")) {
        if (decode_is_set(d))
            terms_ignore(d, terms, "spec.networkTopology (it reads the annotation %s)",
                         REQUIRED_TOPOLOGY_ANNOTATION);
    } else {
        return false;
    }
    return true;
}

static void check_tasks(struct decoder *d, struct group_info *group)
{
    struct terms_info *terms = &group->terms;
    int64_t sum = 0;

    for (size_t i = 0; i < terms->n_roles; i++)
        sum += terms->roles[i].min_count;
    if (sum > group->min_count)
        terms_ignore(d, terms, "spec.minTaskMember (as Volcano does when it exceeds minMember)");
    else if (terms->n_roles > MOST_ROLES)
        terms_ignore(d, terms, "spec.minTaskMember (it has more than %d tasks)", MOST_ROLES);
    else
        return;
    terms->n_roles = 0;
}

/* The condition that holds, of the two that a scheduler writes. */
struct verdict {
    struct condition condition;
    bool is_foreign;
};

static bool is_verdict(struct str type)
{
    return str_is(type, "Scheduled") || str_is(type, "Unschedulable");
}

/* Appends the other conditions to `others`, if there is one. */
static struct verdict find_verdict(struct str conditions, json_t *others)
{
    struct scan s = scan_begin(conditions);
    struct verdict verdict = {0};

    for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
        struct str entry = scan_raw(&s);
        struct scan fields = scan_begin(entry);
        struct condition condition = decode_condition(&fields);

        if (is_verdict(condition.type)) {
            verdict.condition = condition;
            verdict.is_foreign |= !str_is(scan_find_string(entry, "transitionID"), OUR_TRANSITION);
        } else if (others) {
            json_array_append_new(others, json_loadb(entry.ptr, entry.len, JSON_ALLOW_NUL, NULL));
        }
    }
    return verdict;
}

static void read_status(struct str json, struct arena *arena, struct group_info *group)
{
    struct str phase = scan_find_string(json, "phase");
    struct verdict verdict = find_verdict(scan_find(json, "conditions"), NULL);

    group->status = foreign_status_read(json);
    group->status.ever_scheduled =
        str_is(phase, "Running") || str_is(phase, "Unknown") || str_is(phase, "Completed");
    if (!verdict.is_foreign)
        group->status.message = scan_unescaped(verdict.condition.message, arena);
    else if (str_is(phase, "Pending"))
        group->terms.hint = "another scheduler keeps it Pending; if that one is gone, remove the "
                            "PodGroup's status";
}

static bool decode(struct str json, struct arena *arena, struct group_info *group,
                   struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct foreign_group read = foreign_group_read(&d, KIND, read_spec);

    check_tasks(&d, &read.info);
    note_annotations(&d, &read.meta, &read.info.terms);
    read_status(read.status, arena, &read.info);
    return decoder_end_group(&d, &read.meta, read.info, group, err);
}

/* Never Pending, in which some operators create no pod, not even to replace an evicted one. */
static const char *phase_of(const struct group_status *status)
{
    if (status->phase == PHASE_RUNNING)
        return "Running";
    if (status->phase == PHASE_DEGRADED)
        return "Unknown";
    if (status->phase == PHASE_FINISHED && status->n_succeeded > 0 && status->n_failed == 0)
        return "Completed";
    return "Inqueue";
}

static json_t *condition_of(const struct group_status *status, struct condition stored,
                            int64_t now_unix)
{
    bool scheduled = status->phase == PHASE_RUNNING || status->phase == PHASE_FINISHED;
    const char *type = scheduled ? "Scheduled" : "Unschedulable";
    int64_t since = now_unix;

    if (str_is(stored.type, type))
        timestamp_parse(stored.last_transition_time, &since);

    struct timestamp transition = timestamp_format(since);
    return build_json("{s:s, s:s, s:s, s:s, s:o, s:s}", "type", type, "status", "True",
                      "transitionID", OUR_TRANSITION, "reason", gang_phase_name(status->phase),
                      "message", build_text(status->message), "lastTransitionTime",
                      transition.text);
}

static json_t *patch(struct status_basis basis, const struct group_status *status, int64_t now_unix)
{
    json_t *conditions = json_array();
    struct verdict stored = find_verdict(basis.conditions, conditions);
    bool has_pods = status->members + status->n_succeeded + status->n_failed > 0;

    /* Only its pods tell whose a group is, and Inqueue would let it jump the other's queue. */
    if (!has_pods &&
        (stored.is_foreign || str_is(scan_find_string(basis.status, "phase"), "Completed"))) {
        json_decref(conditions);
        return NULL;
    }
    json_t *wanted = foreign_status(phase_of(status), status);

    json_array_append_new(conditions, condition_of(status, stored.condition, now_unix));
    json_object_set_new(wanted, "conditions", conditions);
    return foreign_status_patch(basis, wanted);
}

const struct dialect volcano_dialect = {
    .group_kind = KIND, .decode = decode, .status_patch = patch, .status_in_main_resource = true};
