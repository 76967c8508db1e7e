/* The last step of a submission: its objects go into the scheduler, behind all that exists. */
#include <time.h>

#include "extender/forecast/claims.h"
#include "extender/forecast/device_claims.h"
#include "extender/forecast/quota.h"
#include "extender/forecast/submission.h"
#include "extender/intake.h"
#include "pkg/json/build.h"

/* Keeps the new pods last in the queue even if our clock is behind the server's. */
enum { CLOCK_SLACK_SECONDS = 3600 };

/* A group of the manifests, or a workload whose pods have none. */
struct entry {
    const char *namespace, *group, *group_kind;
    const char *parent, *parent_kind;
    const struct manifest *workload; /* if there is no group */
    VEC(const char *) pod_uids;
    uint32_t deferred; /* pods that are created only once another is ready */
    const char *why_deferred;
    const char *refusal;
};

struct forecast {
    struct submission *submission;
    struct snapshot *snapshot;
    struct quotas quotas;
    struct claims claims;
    VEC(struct entry) entries;
    size_t n_pods;
};

static struct entry *find_group(const struct forecast *f, const char *namespace, const char *kind,
                                const char *group)
{
    VEC_EACH (entry, &f->entries)
        if (entry->group && text_equal(entry->group, group) &&
            text_equal(entry->group_kind, kind) && text_equal(entry->namespace, namespace))
            return entry;
    return NULL;
}

static struct entry *entry_for(struct forecast *f, const char *namespace, const char *kind,
                               const char *group, const struct manifest *workload)
{
    struct entry *known = find_group(f, namespace, kind, group);

    VEC_EACH (entry, &f->entries)
        if (!group && entry->workload == workload)
            known = entry;
    if (known)
        return known;
    VEC_PUSH(&f->entries,
             (struct entry){namespace, group, kind, .workload = group ? NULL : workload});
    return &f->entries.items[f->entries.len - 1];
}

static bool add_group(struct forecast *f, const struct submitted *item, struct str json,
                      struct error *err)
{
    struct group_info group;

    if (!collection_of(item->feed)->dialect->decode(json, &f->snapshot->arena, &group, err))
        return false;
    if (group.problem)
        return error_set(err, "%s", group.problem);
    if (collection_of(item->feed)->dialect->decode_part)
        return item->refusal ? error_set(err, "%s", item->refusal)
                             : parts_apply_object(&f->snapshot->parts, f->snapshot->scheduler,
                                                  item->feed, json, false, err);
    struct entry *entry = entry_for(f, group.namespace, group.kind, group.name, NULL);

    entry->refusal = item->refusal;
    if (item->refusal)
        return true;
    entry->parent = group.parent;
    entry->parent_kind = group.parent_kind;
    /* Applied again, it goes on owning its claims. */
    if (group.claims.len > 0 && inspect_group_uid(f->snapshot->scheduler, &group)) {
        group.uid =
            arena_text(&f->snapshot->arena, inspect_group_uid(f->snapshot->scheduler, &group));
        group.generation = INT64_MAX;
    }
    scheduler_put_group(f->snapshot->scheduler, &group);
    return device_claims_for_group(f->submission, &group, err);
}

static void put_copies(struct forecast *f, const struct pod_template *template, struct pod_info pod,
                       struct claim_sources sources, struct device_sources devices, uint32_t count,
                       struct entry *entry)
{
    struct arena *arena = &f->snapshot->arena;

    pod.created_at = time(NULL) + CLOCK_SLACK_SECONDS;
    for (uint32_t i = 0; i < count; i++) {
        pod.uid = arena_printf(arena, "forecast-%zu", ++f->n_pods);
        pod.name = workload_pod_name(template, i, arena);
        claims_give(&f->claims, template, sources, &pod);
        device_claims_give(f->snapshot, devices, &pod);
        scheduler_put_pod(f->snapshot->scheduler, &pod);
        parts_apply_pod(&f->snapshot->parts, f->snapshot->scheduler, &pod, false);
        VEC_PUSH(&entry->pod_uids, pod.uid);
    }
    if (template->staging.why) {
        entry->deferred += count - MIN(count, template->staging.at_once);
        entry->why_deferred = template->staging.why;
    }
}

static bool add_pods(struct forecast *f, const struct submitted *item, struct str json,
                     struct error *err)
{
    struct snapshot *snapshot = f->snapshot;
    const char *refusal = item->refusal;
    uint32_t count = refusal ? 0 : item->template->count;
    struct claim_sources sources;
    struct device_sources devices;
    struct pod_info pod;

    if (!decode_pod(json, &snapshot->pods, &snapshot->arena, &pod, err))
        return false;
    if (pod.problem)
        return error_set(err, "%s", pod.problem);
    if (!pod.group && !policy_serves(&snapshot->policy, pod.scheduler_name)) {
        snapshot_warn(snapshot, "%s: %s is left out: its pods name the scheduler %s",
                      item->manifest->origin, item->template->stem, pod.scheduler_name);
        return true;
    }
    if (f->n_pods + count > MOST_PODS_OF_A_WORKLOAD)
        return error_set(err, "with it there are more than %d pods", MOST_PODS_OF_A_WORKLOAD);
    if (!quotas_charge(&f->quotas, snapshot, &pod, &count, &refusal, err) ||
        !claims_find_sources(&f->claims, item->template, item->object, &sources, err) ||
        !device_claims_find_sources(f->submission, item->object, &devices, err))
        return false;
    struct entry *entry = entry_for(f, pod.namespace, pod.group_kind, pod.group, item->manifest);

    entry->refusal = entry->refusal ? entry->refusal : refusal;
    put_copies(f, item->template, pod, sources, devices, count, entry);
    return true;
}

static bool add_claim(struct forecast *f, const struct submitted *item, struct error *err)
{
    struct claim_info claim;

    if (!claims_read(&f->claims, item->object, json_text_at(item->object, "metadata.namespace"),
                     workload_name(item->manifest), &claim, err))
        return false;
    if (item->refusal)
        snapshot_warn(f->snapshot, "%s", item->refusal);
    else
        claims_add(&f->claims, &claim);
    return true;
}

/* What the cluster adds, as far as it bears on pods. */
static void complete(const struct submitted *item)
{
    json_t *metadata = json_at(item->object, "metadata");
    const char *name = workload_name(item->manifest);

    json_object_set_new(metadata, "uid", build_text(FORECAST_UID));
    json_object_set_new(metadata, "name", build_text(name));
    if (item->feed == KIND_VOLUME)
        json_object_set_new(item->object, "status", build_json("{ss}", "phase", "Available"));
    if (item->feed == KIND_NAMESPACE) {
        json_t *labels = build_json("{so}", "kubernetes.io/metadata.name", build_text(name));

        json_object_update_missing(labels, json_at(metadata, "labels"));
        json_object_set_new(metadata, "labels", labels);
    }
}

/* Applied again, a volume stays bound, a claim stays allocated and a namespace keeps its labels. */
static bool add_unless_known(struct forecast *f, const struct submitted *item, struct str json,
                             struct error *err)
{
    struct intake intake = {f->snapshot->scheduler, &f->snapshot->pods, &f->snapshot->arena,
                            &f->snapshot->parts};

    if (item->refusal) {
        snapshot_warn(f->snapshot, "%s", item->refusal);
        return true;
    }
    return (item->feed >= KIND_DEVICE_CLAIM &&
            inspect_has_object(intake.scheduler, feed_object_kind(item->feed),
                               json_text_at(item->object, "metadata.namespace"),
                               workload_name(item->manifest))) ||
           intake_apply(&intake, item->feed, json, false, err);
}

static bool add(struct forecast *f, const struct submitted *item, struct error *err)
{
    struct buf json = {0};
    bool ok = false;

    complete(item);
    build_finish(json_incref(item->object), &json);
    if (collection_of(item->feed)->dialect)
        ok = add_group(f, item, buf_str(&json), err);
    else if (item->feed == KIND_POD)
        ok = add_pods(f, item, buf_str(&json), err);
    else if (item->feed == KIND_CLAIM)
        ok = add_claim(f, item, err);
    else
        ok = add_unless_known(f, item, buf_str(&json), err);
    buf_release(&json);
    return ok || error_wrap(err, "%s: %s", item->manifest->origin, item->manifest->kind);
}

/* Claims need their volumes and classes, and pods their claims. */
static bool add_all(struct forecast *f, const struct submission *submission, struct error *err)
{
    for (int pass = 0; pass < 3; pass++)
        VEC_EACH (item, &submission->objects)
            if (pass == (item->feed == KIND_POD ? 2 : item->feed == KIND_CLAIM) &&
                !add(f, item, err))
                return false;
    return true;
}

/* What only the manifests show: why the group will never have enough members, or NULL. */
static const char *find_hitch(struct snapshot *snapshot, const struct entry *entry,
                              const struct gang_summary *g)
{
    if (entry->pod_uids.len > 0 && g->members > entry->pod_uids.len)
        snapshot_warn(snapshot,
                      "group %s exists, and the new pods would join its %zu; to ask about "
                      "those, use `explain`",
                      g->name, g->members - entry->pod_uids.len);
    if (entry->refusal && (g->min == 0 || g->members < g->min || entry->pod_uids.len == 0))
        return entry->refusal;
    if (entry->deferred > 0 && g->members >= g->min && g->members - entry->deferred < g->min)
        return entry->why_deferred;
    if (entry->refusal)
        snapshot_warn(snapshot, "%s", entry->refusal);
    return NULL;
}

static bool is_placed(const struct gang_report *root, const char *group)
{
    for (size_t i = 0; i < root->n_placements; i++)
        if (text_equal(root->placements[i].group, group))
            return true;
    return false;
}

/* A hitch stops the whole tree, unless that has a minimum and meets it without the group. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static void amend(struct forecast *f, const struct entry *entry, struct gang_report *report,
                  struct gang_report *root)
{
    struct gang_summary *g = &report->summary;
    const char *hitch = entry ? find_hitch(f->snapshot, entry, g) : NULL;

    if (report->outlook == OUTLOOK_STARTS && (report == root || is_placed(root, g->name)))
        g->message = "there is room";
    if (g->caveats && (hitch || !strstr(g->message, g->caveats)))
        snapshot_warn(f->snapshot, "%s%s: %s", g->lone ? "" : "group ", g->name, g->caveats);
    for (size_t i = 0; i < report->n_children; i++) {
        const struct gang_summary *child = &report->children[i].summary;

        amend(f, find_group(f, child->namespace, child->kind, child->name), &report->children[i],
              root);
    }
    if (!hitch)
        return;
    bool counted_on = hitch != entry->refusal && (report == root || is_placed(root, g->name));

    report->outlook = OUTLOOK_WAITS;
    g->message = hitch;
    if (counted_on) {
        root->outlook = OUTLOOK_WAITS;
        root->n_placements = root->n_victims = root->n_rivals = root->violations = 0;
    }
    if (root->summary.min == 0)
        root->outlook = OUTLOOK_WAITS;
    if (report != root && root->outlook == OUTLOOK_WAITS)
        root->summary.message = arena_printf(&f->snapshot->arena, "group %s: %s", g->name, hitch);
    else if (report != root)
        snapshot_warn(f->snapshot, "group %s: %s", g->name, hitch);
}

/* It is part of the answer for an ancestor. In a cycle or too deep a tree, it is not. */
static bool is_below_another(const struct forecast *f, const struct entry *entry)
{
    int depth = 0;

    for (; entry && depth <= DEEPEST_TREE; depth++)
        entry = find_group(f, entry->namespace, entry->parent_kind, entry->parent);
    return depth > 1 && depth <= DEEPEST_TREE;
}

static const struct answer *answer_all(struct forecast *f, size_t *n_answers)
{
    struct arena *arena = &f->snapshot->arena;
    struct inspect_subject *subjects = arena_array(arena, f->entries.len, sizeof *subjects);
    struct answer *answers = arena_array(arena, f->entries.len, sizeof *answers);
    VEC(const struct entry *) asked = {0};

    VEC_EACH (e, &f->entries) {
        if (is_below_another(f, e))
            continue;
        subjects[asked.len] =
            (struct inspect_subject){e->namespace, e->group, e->pod_uids.items, e->pod_uids.len,
                                     .group_kind = e->group_kind};
        VEC_PUSH(&asked, e);
    }
    const struct gang_report *reports =
        inspect_subjects(f->snapshot->scheduler, subjects, asked.len, arena);

    for (size_t i = 0; i < asked.len; i++) {
        const struct entry *e = asked.items[i];
        struct gang_report *report = &answers[i].report;

        answers[i] =
            (struct answer){reports[i], ANSWER_FORECAST, e->group ? NULL : e->workload->kind, NULL};
        report->summary.namespace = e->namespace;
        report->summary.name = e->group ? e->group : workload_name(e->workload);
        amend(f, e, report, report);
    }
    *n_answers = asked.len;
    VEC_RELEASE(&asked);
    return answers;
}

const struct answer *submission_forecast(struct submission *submission, size_t *n_answers,
                                         struct error *err)
{
    struct forecast f = {.submission = submission,
                         .snapshot = submission->snapshot,
                         .claims = {submission->snapshot, &submission->manifests, NULL}};
    bool ok = add_all(&f, submission, err);

    if (ok && f.entries.len == 0)
        ok = error_set(err, "none of the pods is Muster's; set spec.schedulerName to %s",
                       f.snapshot->policy.scheduler_names.items[0]);
    const struct answer *answers = ok ? answer_all(&f, n_answers) : NULL;

    VEC_EACH (entry, &f.entries)
        VEC_RELEASE(&entry->pod_uids);
    VEC_RELEASE(&f.entries);
    quotas_release(&f.quotas);
    claims_release(&f.claims);
    return answers;
}
