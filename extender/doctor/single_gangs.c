/* Gangs that a preemption may cut below their minimum. */
#include "extender/collections.h"
#include "extender/dialect/annotations.h"
#include "extender/doctor/catalog.h"
#include "extender/doctor/workloads.h"
#include "pkg/json/build.h"

#define MESSAGE                                                                                    \
    "A preemption can take single members of these gangs, and leave the rest idle on their nodes."

static json_int_t number_at(const json_t *gang, const char *key)
{
    return json_integer_value(json_at(gang, key));
}

static void set_number(json_t *gang, const char *key, json_int_t number)
{
    json_object_set_new(gang, key, json_integer(number));
}

static void raise_number(json_t *gang, const char *key, json_int_t number)
{
    set_number(gang, key, MAX(number_at(gang, key), number));
}

static const char *key_of(const char *kind, const char *namespace, const char *name,
                          struct arena *scratch)
{
    return arena_printf(scratch, "%s/%s/%s", kind ? kind : "", namespace, name);
}

static json_t *get_gang(json_t *gangs, const char *kind, const char *namespace, const char *name,
                        struct arena *scratch)
{
    const char *key = key_of(kind, namespace, name, scratch);

    if (!json_object_get(gangs, key))
        json_object_set_new_nocheck(gangs, key,
                                    build_json("{s:o, s:I}", "name",
                                               build_text(strchr(key, '/') + 1), "feed",
                                               (json_int_t)feed_of_group(kind)));
    return json_object_get(gangs, key);
}

void single_gangs_note(json_t *gangs, struct str pod, struct arena *scratch)
{
    struct pod_info info;
    struct error ignored;

    if (!decode_pod(pod, &(struct pod_decode_options){0}, scratch, &info, &ignored) ||
        text_is_empty(info.group) || info.terminating)
        return;
    json_t *gang = get_gang(gangs, info.group_kind, info.namespace, info.group, scratch);

    json_object_set_new(gang, "scheduler", build_text(info.scheduler_name));
    raise_number(gang, "minCount", info.min_count);
    raise_number(gang, "mode", info.disruption_mode);
    raise_number(gang, "fallback", info.terms.fallback_mode);
}

struct listing {
    json_t *gangs;
    const struct dialect *dialect;
};

/* What an object states outranks its members' annotations. */
static void note_group(void *data, struct str object)
{
    const struct listing *l = data;
    struct arena scratch = {0};
    struct group_info info;
    struct error ignored;
    json_t *gang = NULL;

    if (!dialect_declines(l->dialect, object) &&
        l->dialect->decode(object, &scratch, &info, &ignored))
        gang = json_object_get(l->gangs, key_of(info.kind, info.namespace, info.name, &scratch));
    if (gang) {
        set_number(gang, "minCount", info.composite ? 0 : info.min_count);
        if (info.disruption_mode)
            set_number(gang, "mode", info.disruption_mode);
        if (info.terms.fallback_mode)
            set_number(gang, "fallback", info.terms.fallback_mode);
        if (info.parent_kind)
            json_object_set(
                gang, "parent",
                get_gang(l->gangs, info.parent_kind, info.namespace, info.parent, &scratch));
    }
    arena_release(&scratch);
}

static bool has_gang_of(json_t *gangs, size_t feed)
{
    const char *key = NULL;
    json_t *gang = NULL;

    json_object_foreach (gangs, key, gang)
        if (number_at(gang, "feed") == (json_int_t)feed)
            return true;
    return false;
}

static bool read_objects(struct exam *exam, json_t *gangs, size_t feed)
{
    const struct collection *collection = collection_of(feed);
    struct listing listing = {gangs, collection->dialect};
    struct error err;

    if (feed != KIND_GROUP && !has_gang_of(gangs, feed))
        return true;
    int status =
        session_list(exam->session, exam_scoped(exam, collection->api_path, collection->resource),
                     note_group, &listing, &err);

    if (session_ok(status) || status == 404)
        return true;
    exam_cannot_read(exam, CHECK_PARTIAL_EVICTION, exam_text(exam, "the %ss", collection->kind),
                     &err);
    return false;
}

static json_int_t mode_of(const json_t *gang)
{
    return number_at(gang, "mode") ? number_at(gang, "mode") : number_at(gang, "fallback");
}

/* A parent that has not been read may be in mode all. */
static bool is_covered(const json_t *gang)
{
    return json_at(gang, "parent") && mode_of(json_at(gang, "parent")) != DISRUPTION_SINGLE;
}

static enum disruption_mode default_mode(struct exam *exam, const struct installs *installs,
                                         const char *scheduler_name)
{
    VEC_EACH (install, installs)
        if (json_holds(install->scheduler_names, scheduler_name))
            return disruption_mode_named(
                install_flag(exam, install, "default-disruption-mode", NULL));
    return DISRUPTION_UNSET;
}

static void check_own(struct exam *exam, json_t *gangs, const struct installs *installs)
{
    static const struct finding single = {
        CHECK_PARTIAL_EVICTION, RESULT_WARNING, "SingleGang", MESSAGE,
        .fix = "Unless the job can go on without a member, create its PodGroup with "
               "disruptionMode: {all: {}}, or annotate its pods with muster.dev/disruption-mode: "
               "all or elastic. The chart's serve.defaultDisruptionMode=all covers groups that "
               "state no mode."};
    /* Parents come after their children. The native groups have a check of their own. */
    static const size_t feeds[] = {KIND_GROUP,         FEED_JOBS,         FEED_JOB_SETS,
                                   FEED_STATEFUL_SETS, FEED_COSCHEDULING, FEED_LEGACY_COSCHEDULING,
                                   FEED_VOLCANO};
    const char *key = NULL;
    json_t *gang = NULL;

    /* Without Muster's own objects, what pods say of their groups proves nothing. */
    for (size_t i = 0; i < COUNT_OF(feeds); i++)
        if (!read_objects(exam, gangs, feeds[i]) && feeds[i] == KIND_GROUP)
            return;
    json_object_foreach (gangs, key, gang) {
        json_int_t mode = mode_of(gang);

        if (mode == DISRUPTION_UNSET)
            mode = default_mode(exam, installs, json_text_at(gang, "scheduler"));
        if (number_at(gang, "minCount") > 1 && mode < DISRUPTION_ELASTIC && !is_covered(gang))
            exam_find_in(exam, json_text_at(gang, "name"), &single);
    }
}

static bool is_single_in_tree(const json_t *spec)
{
    /* A parent in mode all would cover it. 1.36 has a word where 1.37 has an object. */
    return number_at(spec, "schedulingPolicy.gang.minCount") > 1 &&
           !json_at(spec, "parentCompositePodGroupName") && !json_at(spec, "disruptionMode.all") &&
           !text_equal(json_text_at(spec, "disruptionMode"), "PodGroup");
}

static void check_in_tree(struct exam *exam)
{
    static const struct finding single = {
        CHECK_PARTIAL_EVICTION, RESULT_WARNING, "SingleGang",
        MESSAGE " They are PodGroups of " WORKLOAD_GROUP ".",
        .fix = "Unless the job can go on without a member, create its PodGroup with "
               "disruptionMode: {all: {}}; on 1.36, with disruptionMode: PodGroup."};
    struct error err;
    const char *api_path = api_lookup(exam, WORKLOAD_GROUP, POD_GROUP_VERSIONS, "podgroups", &err);
    json_t *groups =
        api_path ? exam_list(exam, exam_scoped(exam, api_path, "podgroups"), &err) : NULL;
    json_t *group = NULL;
    size_t i = 0;

    if (!groups && *err.text)
        exam_cannot_read(exam, CHECK_PARTIAL_EVICTION, "the PodGroups of " WORKLOAD_GROUP, &err);
    json_array_foreach (groups, i, group)
        if (is_single_in_tree(json_at(group, "spec")))
            exam_find_in(exam, exam_name_of(exam, group), &single);
}

void single_gangs_check(struct exam *exam, json_t *gangs, const struct installs *installs)
{
    check_own(exam, gangs, installs);
    check_in_tree(exam);
}
