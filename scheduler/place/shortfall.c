/* Follows a problem that has no placement down to the group and the domains that fall short. */
#include "scheduler/place/board.h"
#include "scheduler/place/explain.h"
#include "scheduler/place/strategies.h"

struct inquiry {
    struct board board;
    struct prospects levels[DEEPEST_TREE]; /* the scopes point into these */
    size_t n_levels;
    struct buf where; /* the domains so far, narrowest first */
    const struct domains *narrowed_by;
};

/* The part, as a problem of its own. The caller frees the parts. */
static struct problem isolate(const struct problem *problem, const struct part *part,
                              struct scope scope)
{
    size_t first = (size_t)(part - problem->parts);
    struct part *parts = xcalloc(part->end - first, sizeof *parts);
    struct problem alone = *problem;

    for (size_t i = 0; i < part->end - first; i++) {
        parts[i] = part[i];
        parts[i].end -= first;
        parts[i].first_demand -= part->first_demand;
        parts[i].end_demand -= part->first_demand;
    }
    alone.parts = parts;
    alone.demands += part->first_demand;
    alone.n_demands = parts->end_demand;
    alone.scope = scope;
    alone.need = 1;
    alone.rough = true;
    return alone;
}

static bool fits_alone(const struct problem *problem, const struct part *part, struct scope scope)
{
    struct problem alone = isolate(problem, part, scope);
    struct placement placement = place(&alone);
    bool fits = part->first_demand == part->end_demand ||
                placement.placed >= (problem_is_tree(&alone) ? 1 : problem_trunk(&alone)->need);

    placement_release(&placement);
    free((void *)alone.parts);
    return fits;
}

/* NULL if enough of them fit, each by itself. */
static const struct part *failing_child(const struct problem *problem, const struct part *part,
                                        struct scope scope)
{
    enum { MOST_TRIED = 64 };
    const struct part *failing = NULL;
    uint32_t fitting = 0, tried = 0;

    EACH_PART_IN (child, problem, part) {
        if (tried++ >= MOST_TRIED || fits_alone(problem, child, scope))
            fitting++;
        else if (!failing)
            failing = child;
    }
    return fitting < part->need ? failing : NULL;
}

/* Narrows the scope to the part's best domain. If it has none, appends why and returns false. */
static bool narrow(struct inquiry *q, const struct part *part, struct scope *scope, struct buf *why)
{
    if (!part->required)
        return true;
    const struct prospects *prospects = &q->levels[q->n_levels];
    const char *key = part->required->key;

    q->levels[q->n_levels++] = board_prospects(&q->board, part, *scope);
    if (part->pin == PINNED_APART) {
        buf_printf(why, "the running members of %s are not all in one %s", part->name, key);
        return false;
    }
    if (prospects->ranked.len == 0) {
        buf_printf(why, "no node%s has the label %s, which %s requires", buf_text(&q->where), key,
                   part->name);
        return false;
    }
    *scope = prospects->ranked.items[0].scope;
    /* An ancestor has named the domain already. */
    if (q->narrowed_by == part->required)
        return true;
    q->narrowed_by = part->required;
    char *wider = buf_take(&q->where);

    buf_printf(&q->where, " in %s=%s", key,
               node_label(q->board.problem.cluster->nodes.items[scope->ids[0]], key));
    if (part->pin != NO_DOMAIN)
        buf_puts(&q->where, " (where the gang is)");
    else if (prospects->ranked.len > 1)
        buf_printf(&q->where, " (the best of %zu)", prospects->ranked.len);
    buf_puts(&q->where, wider);
    free(wider);
    return true;
}

static void put_all(struct board *board, const struct problem *problem, size_t first_demand,
                    const struct placement *placement, int sign)
{
    struct node *const *node = placement->nodes;

    for (size_t d = 0; d < problem->n_demands; d++)
        for (uint32_t i = 0; i < problem->demands[d].count; i++, node++)
            if (*node)
                board_put(board, first_demand + d, *node, sign);
}

/* Places what it can of the part's pods, whatever their groups, and explains the first left over.
 */
static void explain_pods(struct inquiry *q, const struct part *part, struct scope scope,
                         bool counted, uint32_t have, struct buf *why)
{
    struct problem pods = q->board.problem;
    size_t end = 0, d = 0;

    pods.parts = NULL;
    pods.demands += part->first_demand;
    pods.n_demands = part->end_demand - part->first_demand;
    pods.need = part->need;
    pods.scope = scope;
    struct placement placement = place(&pods);

    if (part->composite)
        buf_printf(why, "its groups do not fit together%s: ", buf_text(&q->where));
    else if (counted)
        buf_printf(why, "%u of %u fit%s: ", have + placement.placed, have + part->need,
                   buf_text(&q->where));
    else if (q->where.len)
        buf_printf(why, "no room%s: ", buf_text(&q->where));
    while (d < pods.n_demands && placement.nodes[(end += pods.demands[d].count) - 1])
        d++;
    put_all(&q->board, &pods, part->first_demand, &placement, 1);
    if (d < pods.n_demands)
        explain_demand(&pods, &pods.demands[d], why);
    else
        buf_puts(why, "no way was found to give each group a domain");
    put_all(&q->board, &pods, part->first_demand, &placement, -1);
    placement_release(&placement);
}

/* Sections have no topology of their own, so all that matters is whether the slices are to blame.
 */
static void explain_sections(struct inquiry *q, const struct part *part, struct scope scope,
                             struct buf *why)
{
    struct part members = {.first_demand = part->first_demand, .end_demand = part->end_demand};
    const struct part *slices = NULL;

    EACH_PART_IN (section, &q->board.problem, part) {
        slices = section->in_slices ? section : NULL;
        members.need += slices ? 0 : section->need;
    }
    const struct part *failing = failing_child(&q->board.problem, part, scope);

    if (slices && (!failing || failing == slices)) {
        buf_printf(why, "no room for %s: ", slices->name);
        explain_pods(
            q, &(struct part){.first_demand = part->first_demand, .end_demand = part->end_demand},
            scope, false, 0, why);
    } else if (failing) {
        explain_pods(q, failing, scope, true, part->have + members.need - failing->need, why);
    } else {
        explain_pods(q, &members, scope, false, 0, why);
    }
}

void place_explain(const struct problem *problem, bool counted, uint32_t have, struct buf *why)
{
    struct inquiry q = {0};
    struct scope scope = problem->scope;

    board_set_up(&q.board, problem);
    const struct problem *whole = &q.board.problem;
    const struct part *part = whole->parts, *trunk = problem_trunk(whole);

    while (narrow(&q, part, &scope, why)) {
        if (part->divided) {
            explain_sections(&q, part, scope, why);
            break;
        }
        const struct part *child = !part->composite ? NULL
                                   : part < trunk   ? part + 1
                                                    : failing_child(whole, part, scope);

        if (!child) {
            explain_pods(&q, part, scope, counted || part > trunk, part > trunk ? part->have : have,
                         why);
            break;
        }
        if (child > trunk)
            buf_printf(why, "group %s: ", child->name);
        part = child;
    }
    for (size_t i = 0; i < q.n_levels; i++)
        prospects_release(&q.levels[i]);
    buf_release(&q.where);
    board_release(&q.board);
}
