#include "scheduler/evict/check.h"

bool check_is_free(struct scheduler *s, struct gang *gang)
{
    if (s->check.gang)
        list_append(&s->check.line, &gang->awaiting_check);
    return !s->check.gang;
}

void check_begin(struct scheduler *s, struct gang *gang)
{
    s->check.gang = gang;
    s->check.ticket = ++s->serial;
    s->check.outstanding = 0;
    s->check.failed = false;
    s->check.namespaces.len = 0;
    gang_touch(s, gang);
}

static void send(struct scheduler *s, struct action action)
{
    action.ticket = s->check.ticket;
    outbox_push(&s->outbox, action);
    s->check.outstanding++;
}

static void read_group(struct scheduler *s, struct gang *gang)
{
    if (!gang->object.uid || gang->checked_ticket == s->check.ticket)
        return;
    gang->checked_ticket = s->check.ticket;
    send(s, (struct action){.kind = ACTION_READ_GROUP, .group = gang_ref(gang)});
}

void check_group(struct scheduler *s, struct gang *gang)
{
    if (gang->subtree_ticket == s->check.ticket)
        return;
    gang->subtree_ticket = s->check.ticket;
    EACH_IN_SUBTREE (group, gang)
        read_group(s, group);
    /* A watch that lags may hide a running member, which an eviction would leave behind. */
    if (gang->census.running > 0)
        EACH_MEMBER (m, gang)
            if (m->may_be_bound && pod_is_pending(m->pod))
                check_pod(s, m->pod);
    while ((gang = gang->tree.parent))
        read_group(s, gang);
}

void check_budgets(struct scheduler *s, const char *interned_namespace)
{
    VEC_EACH (asked, &s->check.namespaces)
        if (*asked == interned_namespace)
            return;
    VEC_PUSH(&s->check.namespaces, interned_namespace);
    send(s, (struct action){.kind = ACTION_READ_BUDGETS, .pod = {.namespace = interned_namespace}});
}

void check_pod(struct scheduler *s, const struct pod *pod)
{
    send(s, (struct action){.kind = ACTION_CHECK_POD, .pod = pod_ref(pod)});
}

void scheduler_check_done(struct scheduler *s, uint64_t ticket, enum write_result result)
{
    if (!s->check.gang || ticket != s->check.ticket)
        return;
    s->check.outstanding--;
    s->check.failed |= result != WRITE_DONE;
    /* A review walks all the holds, and there may be a read for each. */
    if (check_verdict(s) != VERDICT_PENDING)
        gang_touch(s, s->check.gang);
}

enum verdict check_verdict(const struct scheduler *s)
{
    if (s->check.failed)
        return VERDICT_FAILED;
    return s->check.outstanding ? VERDICT_PENDING : VERDICT_PASSED;
}

void check_end(struct scheduler *s, const struct gang *gang)
{
    if (s->check.gang != gang)
        return;
    s->check.gang = NULL;
    LIST_EACH (next, &s->check.line, struct gang, awaiting_check) {
        list_remove(&next->awaiting_check);
        next->wait.tried_openings = 0;
        gang_touch(s, next);
    }
}
