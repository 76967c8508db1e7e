#include "scheduler/gang/gang.h"

#include <assert.h>

#include "scheduler/gang/terms.h"

struct str gang_key(const void *gang)
{
    return str_of(((const struct gang *)gang)->key);
}

/* The key is also what users are told. */
static struct str write_key(struct scheduler *s, const char *namespace, const char *kind,
                            const char *name)
{
    buf_clear(&s->text);
    buf_puts(&s->text, namespace);
    buf_putc(&s->text, '/');
    buf_puts(&s->text, name);
    if (!text_is_empty(kind))
        buf_printf(&s->text, " (%s)", kind);
    return buf_str(&s->text);
}

struct gang *gang_find(struct scheduler *s, const struct object_ref *group)
{
    return map_get(&s->named_gangs, write_key(s, group->namespace, group->kind, group->name));
}

struct gang *gang_get(struct scheduler *s, const char *namespace, const char *kind,
                      const char *name)
{
    bool named = !text_is_empty(name);
    struct str key = named ? write_key(s, namespace, kind, name) : STR("");
    struct gang *gang = named ? map_get(&s->named_gangs, key) : NULL;

    if (gang)
        return gang;
    gang = xcalloc(1, sizeof *gang + key.len + 1);
    memcpy(gang->key, key.ptr, key.len);
    gang->namespace = intern(&s->cluster.strings, namespace);
    gang->tree.lead = gang->tree.fate = gang;
    list_init(&gang->tree.children);
    list_init(&gang->members);
    list_init(&gang->holds);
    list_init(&gang->followers);
    list_append(&s->gangs, &gang->in_all);
    if (named) {
        member_set_text(s, &gang->name, name);
        member_set_text(s, &gang->kind, kind);
        map_add(&s->named_gangs, gang);
    }
    return gang;
}

void gang_free(struct scheduler *s, struct gang *gang)
{
    struct list *links[] = {&gang->in_all,         &gang->unreviewed,     &gang->unacted,
                            &gang->queued,         &gang->awaiting_check, &gang->awaiting_reads,
                            &gang->awaiting_report};
    const char *texts[] = {gang->namespace, gang->name, gang->kind, gang->object.topology.required,
                           gang->object.topology.preferred};

    assert(list_is_empty(&gang->members) && list_is_empty(&gang->holds));
    for (size_t i = 0; i < COUNT_OF(links); i++)
        list_remove(links[i]);
    gang_cancel_alarm(s, gang);
    if (gang->name)
        map_remove(&s->named_gangs, gang);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        intern_drop(&s->cluster.strings, texts[i]);
    terms_set(s, &gang->object.terms, &(struct terms_info){0});
    arena_release(&gang->object.storage);
    free(gang->object.uid);
    free(gang->object.parent_uid);
    free(gang->object.problem);
    free(gang->object.priority_class);
    free(gang->eviction.failure);
    free(gang->preemption.remark);
    VEC_EACH (uid, &gang->preemption.victims)
        free(*uid);
    VEC_RELEASE(&gang->preemption.victims);
    VEC_EACH (blocker, &gang->preemption.blockers)
        free(blocker->uid);
    VEC_RELEASE(&gang->preemption.blockers);
    VEC_EACH (shape, &gang->loss.shapes)
        shape_drop(&s->cluster.shapes, *shape);
    VEC_RELEASE(&gang->loss.shapes);
    free(gang->report.disruption);
    free(gang->report.caveat);
    free((char *)gang->report.told.disruption);
    free(gang->wait.setback);
    free(gang->wait.shortage);
    free(gang->commit.failure);
    free(gang->making.failure);
    free(gang->gate.failure);
    free((char *)gang->report.told.message);
    free(gang);
}

void gang_touch(struct scheduler *s, struct gang *gang)
{
    for (; gang; gang = gang->tree.parent)
        list_append(&s->unreviewed, &gang->unreviewed);
}

void gang_changed(struct scheduler *s, struct gang *gang)
{
    gang_touch(s, gang);
    s->any_changed = true;
    for (; gang; gang = gang->tree.parent) {
        gang->wait.tried_openings = gang->wait.paused_until = 0;
        gang->reservation.stale = true;
        gang->gate.judged = 0;
        replace_text(&gang->wait.shortage, NULL);
    }
}

bool gang_is_due(struct scheduler *s, struct gang *gang, int64_t time)
{
    if (time <= s->now)
        return true;
    if (gang->alarm_place && gang->alarm_at <= time)
        return false;
    int64_t turn =
        gang->alarm_place ? heap_remove(&s->alarms, gang->alarm_place).tie : ++s->alarms_set;

    gang->alarm_at = time;
    heap_push(&s->alarms, (struct heap_entry){time, turn, gang, &gang->alarm_place});
    s->next_alarm = MIN(s->next_alarm, time);
    return false;
}

void gang_cancel_alarm(struct scheduler *s, struct gang *gang)
{
    if (gang->alarm_place)
        heap_remove(&s->alarms, gang->alarm_place);
}

void gang_ring_alarms(struct scheduler *s)
{
    const struct heap_entry *next = NULL;
    struct heap due = {0}; /* in the order in which they were set, however late this run is */

    if (s->now < s->next_alarm)
        return;
    while ((next = heap_first(&s->alarms)) && next->key <= s->now) {
        struct heap_entry alarm = heap_pop(&s->alarms);

        heap_push(&due, (struct heap_entry){.key = alarm.tie, .item = alarm.item});
    }
    s->next_alarm = next ? next->key : TIME_NEVER;
    while (heap_first(&due))
        gang_touch(s, heap_pop(&due).item);
    heap_release(&due);
}

int64_t gang_time_of(const struct scheduler *s, int64_t unix_seconds)
{
    int64_t seconds = unix_seconds - s->unix_seconds;

    return s->now + 1000 * MAX(MIN(seconds, INT32_MAX), -INT32_MAX);
}

bool gang_may_lose_members(const struct scheduler *s, const struct gang *gang)
{
    if (!gang->census.declared || gang_is_committing(gang) || gang->eviction.record.id ||
        gang->tree.heritage.obstacle == OBSTACLE_EVICTING)
        return false;
    /* A member that landed after the others were doomed would be left behind. */
    EACH_MEMBER (m, gang)
        if (m->state == MEMBER_BINDING || m->unsure_until > s->now)
            return false;
    return true;
}

bool gang_never_preempts(const struct gang *gang)
{
    EACH_MEMBER (m, gang)
        if (member_is_ready(m) && (m->never_preempts || m->gang->object.never_preempts))
            return true;
    return gang->census.never_preempts;
}

bool gang_claims(const struct gang *gang)
{
    EACH_IN_SUBTREE (group, gang)
        if (group->loss.claims)
            return true;
    return gang->preemption.claims;
}

static struct gang *child_at(const struct gang *parent, struct list *link)
{
    return list_item(&parent->tree.children, link, offsetof(struct gang, tree.as_child));
}

struct gang *gang_after(const struct gang *top, const struct gang *at)
{
    struct gang *next = child_at(at, at->tree.children.next);

    if (next && next->tree.parent)
        return next;
    for (next = NULL; !next && at != top; at = at->tree.parent)
        next = child_at(at->tree.parent, at->tree.as_child.next);
    return next;
}

struct member *gang_member_below(const struct gang *composite, const struct member *m)
{
    const struct gang *group = m ? m->gang : composite;
    struct list *link = m ? m->in_gang.next : composite->members.next;

    while (link == &group->members) {
        group = gang_after(composite, group);
        if (!group)
            return NULL;
        link = group->members.next;
    }
    return CONTAINER_OF(link, struct member, in_gang);
}
