#include "scheduler/gang/composite.h"

#include "scheduler/gang/terms.h"

static void add_child(struct census *c, const struct gang *child)
{
    const struct census *more = &child->census;

    if (more->live) {
        c->lowest = c->live ? MIN(c->lowest, more->lowest) : more->lowest;
        c->highest = c->live ? MAX(c->highest, more->highest) : more->highest;
    }
    c->live += more->live;
    c->running += more->running;
    c->asleep += more->asleep;
    c->gated += more->gated;
    c->behind_gate += more->behind_gate;
    c->doomed += more->doomed;
    c->succeeded += more->succeeded;
    c->clearing += more->clearing;
    c->binding += more->binding;
    c->groups += more->groups;
    c->turn = MIN(c->turn, more->turn);
    c->slow |= more->slow;
    c->guesser = more->guesser ? more->guesser : c->guesser;
    c->ours |= more->ours;
    c->unfinished |= more->unfinished;
    c->commits_below |= child->commit.id || more->commits_below;
    c->too_deep_below |= more->too_deep_below;
    c->n_succeeded += more->n_succeeded;
    c->n_failed += more->n_failed;
    if (!child->object.names_parent)
        c->min_children = MAX(c->min_children, (uint32_t)MAX(more->terms.parent_min_count, 1));
    c->children++;
    c->able += census_is_able(more);
    c->whole_children += more->share.need == 0;
    if (more->running > 0) {
        c->has_run = true;
        c->run = MAX(c->run, more->run);
    }
    if (more->eldest && (!c->eldest || more->eldest->created_at < c->eldest->created_at))
        c->eldest = more->eldest;
}

/* Those that hold room come early, so that the choice follows the plan. */
static int distance(const struct census *c)
{
    if (c->share.need == 0)
        return 0;
    if (!census_is_able(c))
        return c->running > 0 ? 5 : 6;
    if (c->share.held > 0)
        return c->share.held == c->share.need ? 1 : 2;
    return c->share.expected == c->share.need ? 3 : 4;
}

static int nearest_first(const void *left, const void *right)
{
    const struct gang *a = *(struct gang *const *)left, *b = *(struct gang *const *)right;
    int order = COMPARE(distance(&a->census), distance(&b->census));

    order = order ? order : COMPARE(b->census.running > 0, a->census.running > 0);
    order = order ? order : COMPARE(a->object.created_at, b->object.created_at);
    return order ? order : strcmp(a->key, b->key);
}

static void add_share(struct share *share, const struct census *child)
{
    share->min += child->share.min;
    share->need += child->share.need;
    if (!census_is_able(child))
        return;
    share->ready += child->share.ready;
    share->expected += child->share.expected;
    share->held += child->share.held;
    share->parked += child->share.parked;
}

void composite_add_up(struct gang *gang)
{
    struct census *c = &gang->census;
    VEC(struct gang *) children = {0};

    c->ours = list_is_empty(&gang->tree.children);
    EACH_CHILD (child, gang) {
        c->too_deep_below |= !child->tree.parent;
        c->ours |= !child->tree.parent;
        if (!child->tree.parent)
            continue;
        add_child(c, child);
        VEC_PUSH(&children, child);
    }
    if (gang->object.uid)
        c->min_children = (uint32_t)gang->object.min_count;
    if (gang->object.terms)
        c->terms = gang->object.terms->info;
    uint32_t wanted = MAX(c->min_children, 1);

    if (wanted < children.len)
        VEC_SORT(&children, nearest_first);
    for (size_t i = 0; i < children.len; i++) {
        children.items[i]->tree.chosen = i < wanted;
        if (i < wanted)
            add_share(&c->share, &children.items[i]->census);
    }
    /* Each child that does not exist yet will have at least one pod. */
    uint32_t absent = MIN(wanted - MIN(wanted, c->children), LARGEST_TREE);

    c->share.min += absent;
    c->share.need += absent;
    c->ready = c->share.ready;
    c->expected = c->share.expected;
    c->held = c->share.held;
    c->parked = c->share.parked;
    if (c->min_children > 0) {
        c->min = c->share.min;
        c->need = c->share.need;
    }
    VEC_RELEASE(&children);
}
