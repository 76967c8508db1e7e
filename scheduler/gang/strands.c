#include "scheduler/gang/strands.h"

#include "scheduler/devices/allocator.h"
#include "scheduler/gang/devices.h"

enum {
    ECHO_MS = 2000,
    CONTROLLER_FIRST_MS = 1000,
    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 30 * 1000,
    MOST_FAILURES = 5,
    /* Long enough for kube-controller-manager to fail over. */
    OVERDUE_MS = 120 * 1000,
    /* kube-scheduler waits up to ten minutes for a device's binding conditions. */
    BINDING_CONDITIONS_MS = 630 * 1000,
};

#define EACH_IDLE_CLAIM(item, s)                                                                   \
    LIST_EACH (item, &(s)->cluster.inventory.idle_claims, struct device_claim, idle.in_all)

void strands_changed(struct scheduler *s)
{
    s->strands_at = MIN(s->strands_at, s->now + STRANDS_BATCH_MS);
}

void strands_take_over(struct scheduler *s)
{
    EACH_IDLE_CLAIM (claim, s) {
        claim->idle.write_at = s->now + UNSURE_MS;
        /* Time in which Muster could not release it does not make it overdue. */
        if (s->active && claim->idle.leaving_since)
            claim->idle.leaving_since += s->now - s->inactive_since;
    }
    strands_changed(s);
}

/* The pod may yet be bound with the allocation. */
static bool is_in_play(const struct scheduler *s, const struct pod *pod)
{
    const struct member *m = pod->member;

    if (!pod->bound && pod->terminating)
        return false;
    if (pod->bound || !m || !m->owned || m->hold || m->state >= MEMBER_STEERED ||
        m->unsure_until > s->now)
        return true;
    const struct gang *lead = member_lead(m);

    return !lead || list_is_linked(&lead->unreviewed) || lead->commit.id ||
           lead->plan.state == PLAN_FIRM;
}

static bool is_stranded(const struct scheduler *s, struct device_claim *claim)
{
    bool made_for_ours = false;

    EACH_LINK_TO (link, claim) {
        bool ours = link->pod->member && link->pod->member->owned;

        claim->idle.ours |= ours;
        made_for_ours |= ours && text_equal(claim->info.owner_uid, link->pod->uid);
        if (is_in_play(s, link->pod))
            return false;
    }
    /* A consumer that has gone is the claim controller's to clear. */
    return (made_for_ours || claim->info.by_scheduler) && !device_claim_is_draining(claim) &&
           claim->n_present == claim->info.n_consumers;
}

bool strands_will_release(const struct scheduler *s, struct device_claim *claim)
{
    return !claim->idle.overdue && is_stranded(s, claim);
}

/* The claim controller of 1.34 overlooks the claim for a finished pod's extended resources until
 * the pod is deleted, which a Job never does. Whose pod it was is not known any more. */
static bool is_overlooked(const struct device_claim *claim)
{
    return claim->info.for_extended && claim->info.by_scheduler && claim->info.n_consumers == 1 &&
           claim->info.first_consumer && claim->n_links == 0;
}

static bool waits_to_bind(const struct device_claim *claim)
{
    for (size_t i = 0; i < claim->n_grants; i++)
        if (claim->grants[i].berth->device && claim->grants[i].berth->device->info.waits_to_bind)
            return true;
    return false;
}

static void announce(struct scheduler *s, struct device_claim *claim)
{
    device_claim_note_use(&s->cluster, claim);
    s->cluster.openings++;
    devices_follow_claim(s, claim);
    strands_changed(s);
}

static void judge(struct scheduler *s, struct device_claim *claim)
{
    struct idleness *idle = &claim->idle;

    /* Once marked it stays so, whatever its pods do, unless releasing it has been given up. */
    if (!s->active || !s->cluster.inventory.support.served || idle->writing ||
        (idle->abandoned && !idle->overdue))
        return;
    bool stranded = is_stranded(s, claim);

    idle->stranded_at = !stranded ? 0 : idle->stranded_at ? idle->stranded_at : s->now;
    if (stranded && claim->n_present > 0 && waits_to_bind(claim) &&
        s->now < idle->stranded_at + BINDING_CONDITIONS_MS) {
        s->strands_at = MIN(s->strands_at, idle->stranded_at + BINDING_CONDITIONS_MS);
        return;
    }
    if (stranded == idle->abandoned)
        return;
    idle->abandoned = stranded;
    idle->overdue = false;
    idle->leaving_since = 0;
    idle->failures = 0;
    announce(s, claim);
}

void strands_review(struct scheduler *s, struct gang *gang)
{
    if (list_is_empty(&s->cluster.inventory.idle_claims))
        return;
    EACH_MEMBER (m, gang)
        EACH_LINK_OF (link, m->pod)
            if (list_is_linked(&link->claim->idle.in_all))
                judge(s, link->claim);
}

static void release(struct scheduler *s, struct device_claim *claim)
{
    const struct device_claim_info *info = &claim->info;
    VEC(struct object_ref) pods = {0};

    EACH_LINK_TO (link, claim)
        VEC_PUSH(&pods, pod_ref(link->pod));
    if (is_overlooked(claim))
        VEC_PUSH(&pods, ((struct object_ref){info->namespace, info->first_consumer,
                                             info->consumers[0], NULL}));
    claim->idle.writing = true;
    outbox_push(&s->outbox, (struct action){.kind = ACTION_RELEASE_CLAIM,
                                            .claim = {info->namespace, info->name, info->uid, NULL},
                                            .pods = pods.items,
                                            .n_pods = pods.len,
                                            .text = info->version,
                                            .once_ended = is_overlooked(claim)});
    VEC_RELEASE(&pods);
}

/* While a pod is still listed as a consumer, kube-scheduler has not finished with it, or has died.
 * And a claim that none of our pods was seen with gets time for a pod of its own to show. */
static int64_t release_time(const struct device_claim *claim)
{
    bool is_plain = claim->info.n_consumers == 0 && claim->idle.ours;
    int64_t wait = is_overlooked(claim) ? CONTROLLER_FIRST_MS : is_plain ? 0 : UNSURE_MS;

    return MAX(claim->idle.write_at, claim->idle.leaving_since + wait);
}

static bool is_due(struct scheduler *s, int64_t time)
{
    if (time > s->now)
        s->strands_at = MIN(s->strands_at, time);
    return time <= s->now;
}

static void advance(struct scheduler *s, struct device_claim *claim)
{
    struct idleness *idle = &claim->idle;

    judge(s, claim);
    if (!idle->abandoned && !device_claim_is_draining(claim)) {
        idle->leaving_since = 0;
        idle->overdue = false;
        return;
    }
    idle->leaving_since = idle->leaving_since ? idle->leaving_since : s->now;
    if (!idle->overdue &&
        (idle->failures >= MOST_FAILURES || is_due(s, idle->leaving_since + OVERDUE_MS))) {
        idle->overdue = true;
        announce(s, claim);
    }
    bool is_ours_to_release =
        is_overlooked(claim) || (idle->abandoned && claim->n_present == claim->info.n_consumers);

    if (is_ours_to_release && !idle->writing && is_due(s, release_time(claim)))
        release(s, claim);
}

int64_t strands_advance(struct scheduler *s)
{
    if (!s->active || !s->cluster.inventory.support.served)
        return TIME_NEVER;
    if (s->now < s->strands_at)
        return s->strands_at;
    s->strands_at = TIME_NEVER;
    EACH_IDLE_CLAIM (claim, s)
        advance(s, claim);
    return s->strands_at;
}

void scheduler_claim_released(struct scheduler *s, const struct object_ref *ref,
                              enum write_result result)
{
    struct inventory *inv = &s->cluster.inventory;
    struct device_claim *claim =
        map_get(&inv->claims, inventory_key(inv, ref->namespace, ref->name, NULL));

    if (!claim || !claim->idle.writing)
        return;
    struct idleness *idle = &claim->idle;
    bool failed = result == WRITE_REFUSED || result == WRITE_UNSURE;

    idle->writing = false;
    if (idle->abandoned || is_overlooked(claim)) {
        idle->write_at = s->now + (result == WRITE_DONE || (!failed && !idle->abandoned)
                                       ? ECHO_MS
                                       : doubled(FIRST_RETRY_MS, idle->failures, LONGEST_RETRY_MS));
        idle->failures += failed && idle->failures < UINT8_MAX;
    }
    devices_follow_claim(s, claim);
    strands_changed(s);
}

bool strands_are_overdue(const struct scheduler *s)
{
    EACH_IDLE_CLAIM (claim, s)
        if (claim->idle.overdue)
            return true;
    return false;
}

/* A claim controller that is down would leave the next victims' claims allocated too. A release
 * that fails says nothing about those, and one tenant's claim must not stop everyone's preemption.
 */
static bool is_in_the_way(const struct device_claim *claim, const struct member *m)
{
    EACH_LINK_OF (link, m->pod)
        if (link->claim == claim)
            return true;
    if (!device_claim_is_draining(claim) || is_overlooked(claim))
        return false;
    for (size_t i = 0; i < claim->n_grants; i++) {
        const struct device *device = claim->grants[i].berth->device;

        EACH_DEVICE_DEMAND (demand, m->pod->shape)
            EACH_OPTION_IN (option, demand->recipe)
                if (device && filter_accepts(option->filter, device))
                    return true;
    }
    return false;
}

bool strands_hinder(const struct scheduler *s, const struct member *m, struct buf *why)
{
    if (!m->pod->claim_links && m->pod->shape->info.n_device_demands == 0)
        return false;
    EACH_IDLE_CLAIM (claim, s) {
        if (!claim->idle.overdue || !is_in_the_way(claim, m))
            continue;
        buf_printf(why, "it cannot preempt while ResourceClaim %s stays allocated with no pod; %s",
                   claim->keyed.key.ptr,
                   claim->idle.abandoned ? "Muster's log says why it cannot be released"
                                         : "check kube-controller-manager");
        return true;
    }
    return false;
}
