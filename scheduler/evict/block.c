#include "scheduler/evict/block.h"

#include "scheduler/gang/report.h"

/* FNV-1a, because the value must be the same in the next process. */
static uint64_t spec_of(const struct member *m)
{
    const struct shape *shape = m->pod->shape;
    /* What devices add to a shape changes with every allocation. */
    struct str key =
        (m->pod->claim_links || shape->info.n_device_demands ? shape->plain : shape)->key;
    uint64_t hash = UINT64_C(0xCBF29CE484222325) + m->gang->census.min;

    for (size_t i = 0; i < key.len; i++)
        hash = (hash ^ (unsigned char)key.ptr[i]) * UINT64_C(0x100000001B3);
    return hash | 1;
}

static bool block_holds(const struct member *m)
{
    if (!pod_is_pending(m->pod) || (!m->block_owed && !m->blocked_spec))
        return false;
    return (m->block_owed ? m->block_owed : m->blocked_spec) == spec_of(m);
}

bool block_explain(const struct member *m, struct buf *why)
{
    if (!block_holds(m))
        return false;
    buf_printf(why,
               "it evicts nothing more, because room that was cleared for it could not be used; to "
               "allow it, run: "
               "kubectl -n %s annotate pod %s muster.dev/preemption-blocked-",
               m->pod->namespace, m->pod->name);
    return true;
}

void block_member(struct scheduler *s, struct member *m)
{
    struct buf why = {0};

    if (!m->cleared_for || !pod_is_pending(m->pod))
        return;
    m->cleared_for = false;
    m->block_owed = spec_of(m);
    m->block_sent = false;
    block_explain(m, &why);
    report_notice(s, member_lead(m),
                  (struct action){.notice = NOTICE_PREEMPTION_BLOCKED,
                                  .text = buf_text(&why),
                                  .publish = true});
    buf_release(&why);
    gang_touch(s, m->gang);
}

void block_gang(struct scheduler *s, struct gang *gang)
{
    bool blocked = false;

    EACH_MEMBER (m, gang) {
        m->cleared_for &= !blocked;
        blocked |= m->cleared_for && pod_is_pending(m->pod);
        block_member(s, m);
    }
}

/* What was learnt would keep the gang from even trying. */
static void start_afresh(struct scheduler *s, struct gang *gang)
{
    EACH_MEMBER (m, gang) {
        m->absent = false;
        m->rounds = 0;
        member_forget_refusals(m);
        gang_touch(s, m->gang);
    }
    gang->wait.rest_until = gang->preemption.search_at = 0;
    gang_changed(s, gang);
}

void block_review(struct scheduler *s, struct gang *gang)
{
    const struct member *blocked = NULL;

    EACH_MEMBER (m, gang) {
        if (m->block_owed == m->blocked_spec)
            m->block_owed = 0;
        if (block_holds(m))
            blocked = m;
    }
    if (gang->preemption.blocked && !blocked)
        start_afresh(s, gang);
    gang->preemption.blocked = blocked != NULL;
}

void block_advance(struct scheduler *s, struct gang *gang)
{
    if (!gang->preemption.blocked)
        return;
    EACH_MEMBER (m, gang)
        if (m->block_owed && !m->block_sent && pod_is_pending(m->pod))
            m->block_sent = member_write(
                s, m, (struct action){.kind = ACTION_BLOCK, .blocked_spec = m->block_owed});
}
