/* What has become of a gang in the rehearsal. */
#include "scheduler/gang/tree.h"
#include "scheduler/inspect/parts.h"

/* Its pods are evicted for the gang, for a group below it, or for the composite that leads it. */
static bool falls_to(const struct casualty *casualty, const struct gang *gang)
{
    const struct gang *above = casualty->preemptor;

    while (above && above != gang)
        above = above->tree.parent;
    return above || casualty->preemptor == gang->tree.lead;
}

static struct pod_place place_of(const struct pod *pod, const struct node *node,
                                 struct arena *arena)
{
    return (struct pod_place){arena_text(arena, pod->namespace), arena_text(arena, pod->name),
                              arena_text(arena, pod->member ? pod->member->gang->name : NULL),
                              arena_text(arena, node->name)};
}

void inspect_plan(const struct party *party, const struct casualties *casualties,
                  struct arena *arena, struct gang_report *report)
{
    VEC(struct pod_place) placements = {0}, victims = {0};

    VEC_EACH (gang, party) {
        EACH_MEMBER (m, *gang)
            if (inspect_has_room(m))
                VEC_PUSH(&placements, place_of(m->pod, m->hold->node, arena));
        VEC_EACH (casualty, casualties) {
            if (!falls_to(casualty, *gang))
                continue;
            VEC_PUSH(&victims, place_of(casualty->pod, casualty->pod->node, arena));
            report->violations += casualty->violations;
        }
    }
    report->placements = KEEP_ITEMS(arena, &placements, report->n_placements);
    report->victims = KEEP_ITEMS(arena, &victims, report->n_victims);
}

static bool has_nothing_pending(const struct gang_summary *before)
{
    return before->members == before->bound &&
           (before->phase == PHASE_FINISHED ||
            (before->bound > 0 && before->phase != PHASE_DEGRADED));
}

static enum outlook outlook_of_lead(const struct gang *lead)
{
    const struct census *c = &lead->census;

    if (c->held == 0 || c->held < (c->need ? c->need : c->live - c->running) ||
        lead->plan.state == PLAN_REPAIR)
        return OUTLOOK_WAITS;
    return c->clearing || lead->plan.state == PLAN_CLEARING ? OUTLOOK_PREEMPTS : OUTLOOK_STARTS;
}

/* A composite may well start without a child that lacks members. */
static enum outlook outlook_of(const struct gang *gang)
{
    return census_is_able(&gang->census) ? outlook_of_lead(gang->tree.lead) : OUTLOOK_WAITS;
}

static const char *describe_clearing(const struct party *party, const struct casualties *casualties,
                                     struct arena *arena, enum gang_phase *phase)
{
    size_t victims = 0;

    VEC_EACH (gang, party)
        VEC_EACH (casualty, casualties)
            victims += falls_to(casualty, *gang);
    if (victims > 0)
        return arena_printf(arena, "it fits once %zu %s evicted", victims,
                            victims == 1 ? "pod is" : "pods are");
    if (*phase != PHASE_RUNNING && *phase != PHASE_COMMITTING)
        *phase = PHASE_PREEMPTING;
    return "it fits once pods that are leaving have gone";
}

/* For a party whose gangs have leads. Returns the one of its gangs that fares worst. */
static struct gang *follow_leads(const struct draft *draft)
{
    struct gang *worst = draft->party.items[0];

    VEC_EACH (gang, &draft->party) {
        enum outlook outlook = outlook_of(*gang);

        if (outlook > draft->report->outlook) {
            draft->report->outlook = outlook;
            worst = *gang;
        }
    }
    return worst;
}

/* `gang` is one of the party that waits. */
static const char *describe_wait(struct scheduler *s, const struct party *party, struct gang *gang,
                                 struct arena *arena)
{
    const char *why = inspect_describe(s, gang, arena);
    size_t placed = 0;

    VEC_EACH (each, party)
        placed += outlook_of(*each) != OUTLOOK_WAITS;
    return placed
               ? arena_printf(arena, "%zu of %zu pods fit; the rest: %s", placed, party->len, why)
               : why;
}

/* A gang that the rehearsal has evicted keeps the words that it had: that has not happened yet. */
static void update_summary(struct scheduler *s, const struct draft *draft, struct gang *gang,
                           const struct casualties *casualties, struct arena *arena)
{
    struct gang_summary *summary = &draft->report->summary;
    enum outlook outlook = draft->report->outlook;
    const struct gang *lead = gang->tree.lead;

    if (outlook == OUTLOOK_WAITS) {
        if (gang->census.running == summary->bound)
            summary->message = describe_wait(s, &draft->party, gang, arena);
    } else if (lead != gang && !tree_is_chosen(gang)) {
        summary->message = arena_printf(
            arena, "group %s starts without it, and it follows if there is room", lead->name);
    } else if (outlook == OUTLOOK_PREEMPTS) {
        summary->message = describe_clearing(&draft->party, casualties, arena, &summary->phase);
        if (lead != gang)
            summary->message =
                arena_printf(arena, "it starts with group %s: %s", lead->name, summary->message);
    }
}

/* NOLINTBEGIN(misc-no-recursion): one call for each level of a tree */

/* Returns the child with pending pods that fares worst, or NULL, and sets `*lead` to its lead. */
static const struct gang_report *judge_children(struct scheduler *s, const struct draft *draft,
                                                const struct casualties *casualties,
                                                struct arena *arena, struct gang **lead)
{
    const struct gang_report *worst = NULL;

    for (size_t i = 0; i < draft->report->n_children; i++) {
        const struct gang_report *child = draft->children[i].report;
        struct gang *its_lead = inspect_outlook(s, &draft->children[i], casualties, arena);

        if (child->summary.members > child->summary.bound &&
            (!worst || child->outlook > worst->outlook)) {
            worst = child;
            *lead = its_lead;
        }
    }
    return worst;
}

struct gang *inspect_outlook(struct scheduler *s, const struct draft *draft,
                             const struct casualties *casualties, struct arena *arena)
{
    struct gang_report *report = draft->report;
    struct gang_summary *summary = &report->summary;
    struct gang *gang = draft->party.items[0], *lead = gang;
    const struct gang_report *worst = judge_children(s, draft, casualties, arena, &lead);

    inspect_levels(s, gang, arena, report);
    if (gang->report.phase == PHASE_COMMITTING)
        summary->phase = PHASE_COMMITTING;
    if (has_nothing_pending(summary))
        return lead;
    if (gang->tree.lead) {
        gang = follow_leads(draft);
        update_summary(s, draft, gang, casualties, arena);
        if (report->outlook == OUTLOOK_WAITS) {
            report->prospects = gang->tree.lead->wait.prospects;
            report->reserved_pods = (uint32_t)gang->tree.lead->reservation.bookings.len;
        }
        return gang->tree.lead;
    }
    report->outlook = worst ? worst->outlook : OUTLOOK_WAITS;
    if (worst && worst->outlook >= OUTLOOK_PREEMPTS && gang->census.obstacle == OBSTACLE_NONE)
        summary->message = arena_printf(arena, "%s; group %s: %s", summary->message,
                                        worst->summary.name, worst->summary.message);
    return lead;
}

/* NOLINTEND(misc-no-recursion) */
