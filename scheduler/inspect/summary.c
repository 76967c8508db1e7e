/* How a gang stands, in numbers and in words. */
#include "scheduler/gang/report.h"
#include "scheduler/inspect/parts.h"
#include "scheduler/plan/shortage.h"

static const struct member *first_of(const struct gang *gang)
{
    return gang_member_after(gang, NULL);
}

/* With no minimum left to meet, what matters is the pods that are still pending. */
static void describe_stragglers(struct scheduler *s, struct gang *gang, struct buf *text)
{
    const struct census *c = &gang->census;

    if (c->running > 0)
        buf_printf(text, "%u of %u members are bound; the rest: ", c->running, c->live);
    buf_puts(text, gang->wait.setback ? gang->wait.setback : shortage_of(s, gang, 0));
    report_remarks(gang, text);
    EACH_MEMBER (m, gang) {
        if (c->min == 0 && member_is_expected(m) && m->pod->shape->info.unmodelled &&
            !m->never_preempts && !c->never_preempts && s->eviction_mode == EVICTIONS_ON &&
            c->priority > cluster_lowest_priority(&s->cluster)) {
            buf_printf(text, "; preemption is left to kube-scheduler, because of its %s",
                       m->pod->shape->info.unmodelled);
            break;
        }
    }
    report_caveats(gang, "; ", text);
}

const char *inspect_describe(struct scheduler *s, struct gang *gang, struct arena *arena)
{
    const struct census *c = &gang->census;

    if (!c->ours)
        return arena_printf(arena, "its pods name the scheduler %s, which Muster does not serve",
                            first_of(gang)->scheduler_name);
    if (!gang->name && first_of(gang)->problem)
        return arena_text(arena, first_of(gang)->problem);
    buf_clear(&s->text);
    if (gang->tree.lead == gang && c->obstacle == OBSTACLE_NONE && c->need == 0 &&
        c->ready > c->held)
        describe_stragglers(s, gang, &s->text);
    else
        report_describe(s, gang, 0, &s->text);
    return arena_text(arena, buf_text(&s->text));
}

static const char *caveats_of(struct scheduler *s, const struct gang *gang, struct arena *arena)
{
    buf_clear(&s->text);
    report_caveats(gang, "", &s->text);
    return s->text.len ? arena_text(arena, buf_text(&s->text)) : NULL;
}

static int64_t creation_of(const struct gang *gang)
{
    int64_t oldest = 0;

    EACH_MEMBER (m, gang)
        if ((pod_is_live(m->pod) || gang->census.live == 0) && (!oldest || m->created_at < oldest))
            oldest = m->created_at;
    return oldest;
}

/* The daemon knows why its last attempt failed, and a snapshot does not. */
static void quote_daemon(const struct gang *gang, struct arena *arena, struct gang_summary *summary)
{
    const struct group_status *told = &gang->report.told;

    if (gang->report.phase == PHASE_WAITING && told->members == gang->census.live &&
        told->bound == gang->census.running && !text_is_empty(told->message) &&
        !text_equal(told->message, summary->message))
        summary->message =
            arena_printf(arena, "%s; Muster last said: %s", summary->message, told->message);
}

struct gang_summary inspect_summary(struct scheduler *s, const struct party *party,
                                    struct arena *arena)
{
    struct gang *gang = party->items[0];
    const struct census *c = &gang->census;
    const struct gang *parent = gang->tree.named_parent;
    struct gang_summary summary = {
        .namespace = arena_text(arena, gang->namespace),
        .name = arena_text(arena, gang->name ? gang->name : first_of(gang)->pod->name),
        .kind = arena_text(arena, gang->kind),
        .parent = arena_text(arena, parent ? parent->name : NULL),
        .lone = !gang->name,
        .composite = gang->tree.composite,
        .has_object = gang->object.uid != NULL,
        .phase = gang->name ? gang->report.phase : PHASE_WAITING,
        .min = c->min,
        .members = gang->name ? c->live : (uint32_t)party->len,
        .bound = c->running,
        .min_groups = gang->census.min_children,
        .priority = c->priority,
        .disruption_mode = c->disruption_mode,
        .created_at = creation_of(gang),
        .message = inspect_describe(s, gang, arena),
        .caveats = caveats_of(s, gang, arena),
    };

    quote_daemon(gang, arena, &summary);
    return summary;
}
