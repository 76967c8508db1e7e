#include "extender/dialect/yunikorn.h"

#include <strings.h>

#include "extender/dialect/annotations.h"
#include "extender/dialect/foreign.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/terms.h"
#include "pkg/base/alloc.h"
#include "scheduler/scheduler.h"

#define KIND "YuniKornApplication"
#define APP_KEY "yunikorn.apache.org/app-id"
#define QUEUE_KEY "yunikorn.apache.org/queue"
#define TASK_GROUPS "yunikorn.apache.org/task-groups"
#define TASK_GROUP_NAME "yunikorn.apache.org/task-group-name"
#define PARAMETERS "yunikorn.apache.org/schedulingPolicyParameters"
#define FIRST_POD_HINT                                                                             \
    "if the pod that declares the task groups creates the others, annotate it "                    \
    "with " MIN_COUNT_ANNOTATION ": \"1\""

struct task_groups {
    const struct role_minimum *roles; /* those with a minimum */
    size_t n_roles;
    int64_t sum;
    struct resources total;
    bool has_own;        /* the pod's own task group is among them */
    int32_t own;         /* and its minimum */
    bool are_confined;   /* some other one is for certain nodes only */
    const char *unknown; /* a field that YuniKorn does not have */
};

/* YuniKorn's JSON decoder takes a field's name in any case. */
static bool is_field(struct str key, const char *name)
{
    return key.len == strlen(name) && strncasecmp(key.ptr, name, key.len) == 0;
}

static bool confines(struct str key)
{
    return is_field(key, "nodeSelector") || is_field(key, "affinity") ||
           is_field(key, "topologySpreadConstraints");
}

/* They describe YuniKorn's placeholder pods, of which Muster makes none. */
static bool is_for_placeholders(struct str key)
{
    return is_field(key, "tolerations") || is_field(key, "labels") || is_field(key, "annotations");
}

static void decode_task_group(struct decoder *d, const char *own, struct task_groups *all)
{
    struct role_minimum role = {.min_count = -1};
    struct resources each = {0};
    bool confined = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (is_field(m.key, "name"))
            role.name = bounded_name(d->arena, decode_text(d));
        else if (is_field(m.key, "minMember"))
            role.min_count = decode_minimum_of(d, "minMember");
        else if (is_field(m.key, "minResource"))
            decode_resources(d, &each);
        else if (confines(m.key))
            confined |= decode_is_set(d);
        else if (!is_for_placeholders(m.key) && decode_is_set(d))
            all->unknown = scan_unescaped(m.key, d->arena);
    }
    if (text_is_empty(role.name)) {
        decoder_complain(d, "a task group has no name");
        return;
    }
    for (size_t i = 0; i < MIN(all->n_roles, MOST_ROLES); i++)
        if (text_equal(all->roles[i].name, role.name))
            decoder_complain(d, "two task groups are named \"%.*s\"", excerpt_length(role.name),
                             role.name);
    if (role.min_count < 0) {
        decoder_complain(d, "task group \"%.*s\" has no minMember", excerpt_length(role.name),
                         role.name);
        return;
    }
    if (text_equal(role.name, own)) {
        all->has_own = true;
        all->own = role.min_count;
    } else {
        all->are_confined |= confined;
    }
    if (role.min_count > 0)
        DECODER_APPEND(d, all->roles, all->n_roles, role);
    all->sum += role.min_count;
    resources_add(d, &all->total, &each, role.min_count);
}

/* Returns false after a complaint. */
static bool read_task_groups(struct decoder *d, const char *text, const char *own,
                             struct task_groups *all)
{
    struct decoder inner = decoder_begin(str_of(text), d->arena);
    bool is_list = scan_peek(&inner.scan) == SCAN_ARRAY && scan_is_valid(str_of(text));

    for (struct scan_loop e = scan_array(&inner.scan); scan_next(&e);)
        decode_task_group(&inner, own, all);
    if (!is_list)
        decoder_complain(d, "the annotation %s is not a JSON array", TASK_GROUPS);
    else if (decoder_end(&inner))
        decoder_complain(d, "the annotation %s: %s", TASK_GROUPS, inner.problem);
    else if (!text_is_empty(own) && !all->has_own)
        decoder_complain(d, "the annotation %s has no task group \"%.*s\"", TASK_GROUPS,
                         excerpt_length(own), own);
    else
        return true;
    return false;
}

/* YuniKorn holds room with placeholder pods, so there the members need not exist yet. */
static void start_first(struct decoder *d, const struct task_groups *all, struct pod_info *pod)
{
    pod->min_count = MAX(all->own, 1);
    terms_set_min_resources(d, &pod->terms, &all->total);
    if (all->are_confined)
        terms_ignore(d, &pod->terms, "the task groups' choice of nodes when it keeps room");
}

static void start_together(struct decoder *d, const struct task_groups *all, struct pod_info *pod)
{
    pod->min_count = (int32_t)MIN(MAX(all->sum, 1), INT32_MAX);
    if (all->n_roles > MOST_ROLES) {
        terms_ignore(d, &pod->terms, "all but the sum of more than %d task groups", MOST_ROLES);
        return;
    }
    pod->terms.roles = all->roles;
    pod->terms.n_roles = all->n_roles;
}

static const char *label_or_annotation(struct decoder *d, const struct metadata *meta,
                                       const char *key, const char *older_label)
{
    const char *text = text_map_get(meta->labels, key, d->arena);

    if (text_is_empty(text))
        text = text_map_get(meta->annotations, key, d->arena);
    return text_is_empty(text) ? text_map_get(meta->labels, older_label, d->arena) : text;
}

static void note_ignored(struct decoder *d, const struct metadata *meta, struct terms_info *terms)
{
    const char *queue = label_or_annotation(d, meta, QUEUE_KEY, "queue");

    if (!text_is_empty(queue) && !text_equal(queue, "root.default"))
        terms_ignore(d, terms, "the YuniKorn queue (it has no queues)");
    if (!text_is_empty(text_map_get(meta->annotations, PARAMETERS, d->arena)))
        terms_ignore(d, terms, "the annotation %s (a gang waits until it fits)", PARAMETERS);
}

bool yunikorn_read(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;
    const char *declared = text_map_get(meta->annotations, TASK_GROUPS, d->arena);
    const char *own =
        bounded_name(d->arena, text_map_get(meta->annotations, TASK_GROUP_NAME, d->arena));
    struct task_groups all = {0};

    if (!declared && !own)
        return false;
    const char *app = label_or_annotation(d, meta, APP_KEY, "applicationId");
    bool is_executor = has_spark_role(d, meta, "executor");
    bool is_staged = is_executor || has_spark_role(d, meta, "driver") ||
                     text_map_get(meta->annotations, MIN_COUNT_ANNOTATION, d->arena);

    if (text_is_empty(app))
        app = text_map_get(meta->labels, "spark-app-selector", d->arena);
    if (text_is_empty(app)) {
        decoder_complain(d, "YuniKorn's task groups need the label %s", APP_KEY);
        return true;
    }
    foreign_join(d, KIND, "label", APP_KEY, app, pod);
    pod->role = own;
    if (declared && read_task_groups(d, declared, own, &all))
        (is_staged ? start_first : start_together)(d, &all, pod);
    /* They come in batches, and their driver need not be a pod. */
    if (is_executor)
        pod->min_count = 1;
    if (all.unknown)
        terms_ignore(d, &pod->terms, "the task groups' field %.*s", excerpt_length(all.unknown),
                     all.unknown);
    note_ignored(d, meta, &pod->terms);
    operators_read(d, meta, pod);
    if (!pod->terms.hint && text_is_empty(own))
        pod->terms.hint =
            "a pod without the annotation " TASK_GROUP_NAME " is in no task group; " FIRST_POD_HINT;
    if (!pod->terms.hint)
        pod->terms.hint = FIRST_POD_HINT;
    return true;
}
