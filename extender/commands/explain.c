#include "extender/ask/answer.h"
#include "extender/ask/manifest.h"
#include "extender/collections.h"
#include "extender/dialect/owner.h"
#include "pkg/json/build.h"

/* Each costs a request. */
enum { MOST_REFUSALS_READ = 10 };

struct target {
    const char *name;
    size_t feed;
    bool any_kind;
    /* Once the pod is read. */
    struct pod_info pod;
    const char *last_refusal;
};

/* Our own word for it, or the API's. */
static bool is_word_for(struct str word, size_t feed)
{
    const struct collection *collection = collection_of(feed);
    const char *ours = feed == KIND_GROUP ? "group" : feed == FEED_COMPOSITES ? "composite" : NULL;
    struct str plural = {collection->resource, strlen(collection->resource)};

    return (collection->dialect || feed == KIND_POD) &&
           ((ours && str_is(word, ours)) || str_equal(word, plural) ||
            str_equal(word, (struct str){plural.ptr, plural.len - 1}));
}

/* `qualified` is a word, or a word, a dot and an API group. */
static bool is_name_for(struct str qualified, size_t feed)
{
    const char *dot = memchr(qualified.ptr, '.', qualified.len);
    const char *version = collection_of(feed)->api_version;

    if (!dot)
        return is_word_for(qualified, feed);
    struct str word = {qualified.ptr, (size_t)(dot - qualified.ptr)};
    struct str group = {dot + 1, qualified.len - word.len - 1};

    return is_word_for(word, feed) &&
           str_equal(group, (struct str){version, strcspn(version, "/")});
}

/* Takes what `kubectl get -o name` prints, too. */
static bool parse_target(const char *text, struct target *target, struct error *err)
{
    const char *slash = strchr(text, '/');
    struct str word = {text, strcspn(text, "/")};
    /* `kubectl get events` calls the PodGroups of every API that. */
    bool any_kind = !slash || str_is(word, "podgroup");

    *target =
        (struct target){slash ? slash + 1 : text, slash ? 0 : KIND_GROUP, .any_kind = any_kind};
    while (slash && target->feed < FEED_CONTROL && !is_name_for(word, target->feed))
        target->feed++;
    return (target->feed < FEED_CONTROL && *target->name && *target->name != '.') ||
           error_set(
               err, "\"%s\" is not GROUP, composite/NAME or pod/NAME; a namespace is given with -n",
               text);
}

static int get_pod(struct snapshot *snapshot, const char *name, json_t **pod, struct error *err)
{
    const char *path =
        session_path(&snapshot->arena, "/api/v1", snapshot->session->namespace, "pods", name);

    return session_get(snapshot->session, path, pod, err);
}

static const char *refusal_on(const json_t *pod, struct arena *arena)
{
    const json_t *conditions = json_at(pod, "status.conditions");

    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (text_equal(json_text_at(json_array_get(conditions, i), "type"), "PodScheduled"))
            return arena_text(arena, json_text_at(json_array_get(conditions, i), "message"));
    return NULL;
}

static bool read_pod(struct snapshot *snapshot, struct target *target, struct error *err)
{
    struct buf text = {0};
    json_t *pod = NULL;

    if (!session_ok(get_pod(snapshot, target->name, &pod, err)))
        return error_wrap(err, "namespace %s", snapshot->session->namespace);
    target->last_refusal = refusal_on(pod, &snapshot->arena);
    build_finish(pod, &text);
    bool ok = decode_pod(buf_str(&text), &snapshot->pods, &snapshot->arena, &target->pod, err);

    buf_release(&text);
    return ok;
}

/* Optional, so a failure to read it is passed over. */
static const char *last_refusal_of(struct snapshot *snapshot, const char *pod_name)
{
    json_t *pod = NULL;
    struct error ignored;

    get_pod(snapshot, pod_name, &pod, &ignored);
    const char *refusal = refusal_on(pod, &snapshot->arena);

    json_decref(pod);
    return refusal;
}

static bool say_why_unknown(struct snapshot *snapshot, const struct target *target,
                            struct error *err)
{
    if (target->feed != KIND_POD && collection_of(target->feed)->dialect->makes_pods)
        return error_set(err,
                         "there is no %s %s in namespace %s that is a gang by the annotation %s; "
                         "if its pods name a group, write pod/NAME for one of them",
                         collection_of(target->feed)->kind, target->name,
                         snapshot->session->namespace, GANG_ANNOTATION);
    if (target->feed != KIND_POD)
        return error_set(err, "there is no %s %s in namespace %s; for a pod, write pod/%s",
                         target->feed == FEED_COMPOSITES ? "composite" : "group", target->name,
                         snapshot->session->namespace, target->name);
    if (!policy_serves(&snapshot->policy, target->pod.scheduler_name))
        return error_set(err, "pod %s names the scheduler %s, which Muster does not serve",
                         target->name, target->pod.scheduler_name);
    return error_set(err, "pod %s is in no group, and no longer waits for a node", target->name);
}

static struct inspect_subject subject_of(const struct target *target, const char *namespace)
{
    const struct pod_info *pod = &target->pod;

    if (target->feed != KIND_POD)
        return (struct inspect_subject){namespace, target->name,
                                        .group_kind = feed_group_kind(target->feed),
                                        .any_kind = target->any_kind};
    return (struct inspect_subject){namespace, text_is_empty(pod->group) ? NULL : pod->group,
                                    &pod->uid, 1, .group_kind = pod->group_kind};
}

static struct answer answer_from(struct snapshot *snapshot, const struct target *target,
                                 const struct gang_report *r)
{
    const char **refusals = arena_array(&snapshot->arena, r->n_shapes, sizeof *refusals);

    for (size_t i = 0; i < MIN(r->n_shapes, (size_t)MOST_REFUSALS_READ); i++)
        refusals[i] = text_equal(r->shapes[i].example, target->pod.name)
                          ? target->last_refusal
                          : last_refusal_of(snapshot, r->shapes[i].example);
    return (struct answer){*r, ANSWER_DETAIL, NULL, refusals};
}

/* One answer for each target; NULL on failure. */
static const struct answer *explain(struct snapshot *snapshot, struct target *targets, size_t n,
                                    struct error *err)
{
    struct inspect_subject *subjects = arena_array(&snapshot->arena, n, sizeof *subjects);
    struct answer *answers = arena_array(&snapshot->arena, n, sizeof *answers);
    const char *scheduler_name = NULL;

    if (!snapshot_connect(snapshot, err))
        return NULL;
    for (size_t i = 0; i < n; i++) {
        if (targets[i].feed == KIND_POD && !read_pod(snapshot, &targets[i], err))
            return NULL;
        scheduler_name = scheduler_name ? scheduler_name : targets[i].pod.scheduler_name;
        subjects[i] = subject_of(&targets[i], snapshot->session->namespace);
    }
    if (!snapshot_take(snapshot, scheduler_name, err))
        return NULL;
    const struct gang_report *reports =
        inspect_subjects(snapshot->scheduler, subjects, n, &snapshot->arena);

    for (size_t i = 0; i < n; i++) {
        if (!reports[i].summary.name) {
            say_why_unknown(snapshot, &targets[i], err);
            return NULL;
        }
        answers[i] = answer_from(snapshot, &targets[i], &reports[i]);
    }
    return answers;
}

static bool parse_targets(const struct flag_list *operands, struct target *targets,
                          struct error *err)
{
    for (size_t i = 0; i < operands->len; i++)
        if (!parse_target(operands->items[i], &targets[i], err))
            return false;
    return operands->len > 0 || error_set(err, "name a group, or a pod as pod/NAME");
}

static int run(const struct command *self, const char *const *args)
{
    struct snapshot snapshot = {0};
    struct flag_list operands = {0};
    const struct flag flags[] = {
        {.name = "group", .operand = true, .placeholder = "(GROUP|pod/NAME)...", .list = &operands},
        show_nodes_flag(&snapshot.options),
        SNAPSHOT_FLAGS(&snapshot),
        {0},
    };
    struct target targets[FLAG_LIST_CAPACITY];
    struct error err;
    int exit_code = EXIT_SUCCESS;

    if (!command_parse(self, flags, args, &exit_code))
        return exit_code;
    if (!parse_targets(&operands, targets, &err))
        return command_fail(self, EXIT_USAGE, &err);
    const struct answer *answers = explain(&snapshot, targets, operands.len, &err);

    exit_code = answers ? answers_print(&snapshot, answers, operands.len)
                        : command_fail(self, EXIT_FAILURE, &err);
    snapshot_release(&snapshot);
    return exit_code;
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Say what a gang lacks, and whom it waits for.",
    .run = run,
};
