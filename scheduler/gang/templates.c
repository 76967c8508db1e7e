#include "scheduler/gang/templates.h"

#include "scheduler/gang/tree.h"

enum {
    /* A parent is made before its child, and a pod's replacement takes a moment to come. */
    LINGER_MS = 3000,
    ECHO_MS = 2000,
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 15 * 1000,
};

static const struct member *asker_of(const struct gang *gang)
{
    LIST_EACH (m, &gang->members, struct member, in_gang)
        if (m->group_template && m->owned && !m->problem && pod_is_live(m->pod))
            return m;
    return NULL;
}

/* What a user's group names as its parent is not for Muster to make. */
static bool lacks_an_object(const struct gang *gang)
{
    while (gang && gang->object.made)
        gang = gang->tree.parent;
    return gang && !gang->object.uid;
}

static bool is_empty(const struct gang *gang)
{
    return gang->object.made && list_is_empty(&gang->members) &&
           list_is_empty(&gang->tree.children);
}

/* Its siblings count on its success, or wait for its pods to come back. */
static bool matters_to_tree(struct gang *gang)
{
    return !list_is_empty(&gang->holds) || (gang->tree.fate && gang->tree.fate->loss.at) ||
           (gang->tree.succeeded && gang_member_after(tree_root(gang), NULL));
}

void making_write_when_due(struct scheduler *s, struct gang *gang, struct action action)
{
    if (gang->making.writing || !gang_is_due(s, gang, gang->making.write_at))
        return;
    action.group = gang_ref(gang);
    gang->making.writing = true;
    outbox_push(&s->outbox, action);
}

void templates_advance(struct scheduler *s, struct gang *gang)
{
    struct making *making = &gang->making;
    const struct member *asker = lacks_an_object(gang) ? asker_of(gang) : NULL;

    if (asker)
        making_write_when_due(
            s, gang, (struct action){.kind = ACTION_MAKE_GROUP, .pod = pod_ref(asker->pod)});
    if (!is_empty(gang)) {
        making->empty_since = 0;
        return;
    }
    if (!making->empty_since)
        making->empty_since = s->now;
    if (matters_to_tree(gang))
        gang_is_due(s, gang, s->now + LINGER_MS);
    else if (gang_is_due(s, gang, making->empty_since + LINGER_MS))
        making_write_when_due(s, gang, (struct action){.kind = ACTION_DELETE_GROUP});
}

void scheduler_group_written(struct scheduler *s, const struct object_ref *group,
                             enum write_result result, const char *detail)
{
    struct gang *gang = gang_find(s, group);

    if (!gang)
        return;
    struct making *making = &gang->making;
    bool failed = result == WRITE_REFUSED || result == WRITE_UNSURE;

    making->writing = false;
    making->write_at =
        s->now + (failed ? doubled(FIRST_RETRY_MS, making->failures, LONGEST_RETRY_MS) : ECHO_MS);
    making->failures = failed ? making->failures + (making->failures < UINT8_MAX) : 0;
    replace_text(&making->failure, failed ? detail : NULL);
    gang_touch(s, gang);
}

bool templates_explain(const struct gang *gang, struct buf *why)
{
    const struct member *asker = asker_of(gang);

    if (asker && gang->making.failure)
        buf_printf(why, "its group cannot be made: %s", gang->making.failure);
    else if (asker)
        buf_printf(why, "its group has yet to be made from %s", asker->group_template);
    return asker;
}
