#include "scheduler/gang/unreadable.h"

#include "scheduler/gang/gang.h"

static struct unreadable_kind *find(const struct scheduler *s, const char *group_kind)
{
    VEC_EACH (entry, &s->unreadable)
        if (text_equal(entry->kind, group_kind))
            return entry;
    return NULL;
}

const char *unreadable_cause(const struct scheduler *s, const char *group_kind)
{
    const struct unreadable_kind *entry = find(s, group_kind);

    return entry ? entry->cause : NULL;
}

void scheduler_set_unreadable(struct scheduler *s, const char *group_kind, const char *cause)
{
    if (text_equal(unreadable_cause(s, group_kind), cause))
        return;
    if (!find(s, group_kind))
        VEC_PUSH(&s->unreadable, (struct unreadable_kind){.kind = xstrdup(group_kind)});
    replace_text(&find(s, group_kind)->cause, cause);
    LIST_EACH (gang, &s->gangs, struct gang, in_all)
        if (text_equal(gang->kind, group_kind))
            EACH_IN_SUBTREE (group, gang)
                gang_touch(s, group);
}

void unreadable_release(struct scheduler *s)
{
    VEC_EACH (entry, &s->unreadable) {
        free(entry->kind);
        free(entry->cause);
    }
    VEC_RELEASE(&s->unreadable);
}
