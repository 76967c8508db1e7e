#include "scheduler/inspect/parts.h"

void *inspect_keep(struct arena *arena, void *items, size_t count, size_t size)
{
    void *kept = arena_array(arena, count, size);

    if (count)
        memcpy(kept, items, count * size);
    free(items);
    return kept;
}

static bool exists(const struct gang *gang)
{
    return gang && (gang->object.uid || !list_is_empty(&gang->members) ||
                    !list_is_empty(&gang->tree.children));
}

static int by_name(const void *left, const void *right)
{
    const struct gang *a = *(struct gang *const *)left, *b = *(struct gang *const *)right;
    int order = strcmp(a->namespace, b->namespace);

    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->key, b->key);
}

static bool is_listed(const struct gang *gang)
{
    return gang->report.phase != PHASE_UNKNOWN && exists(gang);
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static struct draft begin(struct scheduler *s, struct party party, struct gang_report *report,
                          struct arena *arena)
{
    struct draft draft = {party, report, NULL};
    struct party children = {0};

    report->summary = inspect_summary(s, &party, arena);
    EACH_CHILD (child, party.items[0])
        if (child->tree.parent && is_listed(child))
            VEC_PUSH(&children, child);
    VEC_SORT(&children, by_name);
    struct gang **kept = KEEP_ITEMS(arena, &children, report->n_children);

    report->children = arena_array(arena, report->n_children, sizeof *report->children);
    draft.children = arena_array(arena, report->n_children, sizeof *draft.children);
    for (size_t i = 0; i < report->n_children; i++)
        draft.children[i] =
            begin(s, (struct party){&kept[i], .len = 1}, &report->children[i], arena);
    return draft;
}

static struct gang_report *report_on(struct scheduler *s, const struct party *parties, size_t n,
                                     bool in_detail, struct arena *arena)
{
    struct gang_report *reports = arena_array(arena, n, sizeof *reports);
    struct draft *drafts = arena_array(arena, n, sizeof *drafts);
    struct casualties casualties = {0};

    for (size_t i = 0; i < n; i++) {
        if (parties[i].len > 0)
            drafts[i] = begin(s, parties[i], &reports[i], arena);
        if (parties[i].len > 0 && in_detail)
            inspect_shapes(s, &parties[i], arena, &reports[i]);
    }
    inspect_rehearse(s, &casualties);
    for (size_t i = 0; i < n; i++) {
        if (parties[i].len == 0)
            continue;
        struct gang *worst = inspect_outlook(s, &drafts[i], &casualties, arena);

        if (in_detail)
            inspect_plan(&parties[i], &casualties, arena, &reports[i]);
        if (in_detail && reports[i].outlook >= OUTLOOK_PREEMPTS)
            inspect_rivals(s, &parties[i], worst, arena, &reports[i]);
    }
    VEC_RELEASE(&casualties);
    return reports;
}

/* A group with no object has nowhere to store that it has run. */
static void take_stock(struct scheduler *s)
{
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        EACH_MEMBER (m, gang)
            gang->report.ever_scheduled |= m->pod->bound;
    scheduler_settle(s);
}

const struct gang_report *inspect_gangs(struct scheduler *s, struct arena *arena, size_t *n_gangs)
{
    struct party roots = {0};

    take_stock(s);
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        if (!gang->tree.parent && is_listed(gang))
            VEC_PUSH(&roots, gang);
    VEC_SORT(&roots, by_name);
    struct gang **kept = KEEP_ITEMS(arena, &roots, *n_gangs);
    struct party *parties = arena_array(arena, *n_gangs, sizeof *parties);

    for (size_t i = 0; i < *n_gangs; i++)
        parties[i] = (struct party){&kept[i], .len = 1};
    return report_on(s, parties, *n_gangs, false, arena);
}

static struct gang *find_group(struct scheduler *s, const struct inspect_subject *subject)
{
    struct gang *found = gang_find(
        s, &(struct object_ref){subject->namespace, subject->group, .kind = subject->group_kind});

    if (exists(found))
        return found;
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        if (subject->any_kind && exists(gang) && text_equal(gang->name, subject->group) &&
            text_equal(gang->namespace, subject->namespace))
            return gang;
    return NULL;
}

static struct party party_of(struct scheduler *s, const struct inspect_subject *subject,
                             struct arena *arena)
{
    struct gang *gang = subject->group ? find_group(s, subject) : NULL;
    struct party party = {0};

    if (gang)
        VEC_PUSH(&party, gang);
    for (size_t i = 0; !subject->group && i < subject->n_pods; i++) {
        const struct pod *pod = cluster_find_pod(&s->cluster, subject->pod_uids[i]);

        if (pod && pod->member)
            VEC_PUSH(&party, pod->member->gang);
    }
    VEC_EACH (each, &party)
        (*each)->wait.asked_with = party.items[0];
    KEEP_IN_PLACE(arena, &party);
    return party;
}

const struct gang_report *inspect_subjects(struct scheduler *s,
                                           const struct inspect_subject *subjects,
                                           size_t n_subjects, struct arena *arena)
{
    struct party *parties = arena_array(arena, n_subjects, sizeof *parties);

    take_stock(s);
    for (size_t i = 0; i < n_subjects; i++)
        parties[i] = party_of(s, &subjects[i], arena);
    return report_on(s, parties, n_subjects, true, arena);
}
