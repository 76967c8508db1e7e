/* Which members a request is for, and in which parts. */
#include "scheduler/gang/quota.h"
#include "scheduler/gang/tree.h"
#include "scheduler/model/survey.h"
#include "scheduler/plan/capacity.h"
#include "scheduler/plan/request.h"

static void add_part(struct request *r, struct gang *gang, uint32_t need)
{
    VEC_PUSH(&r->parts, (struct part){gang->name, .composite = gang->tree.composite, .need = need,
                                      .pin = NO_DOMAIN});
    VEC_PUSH(&r->groups, gang);
}

/* They take part only for their topology. */
static void add_ancestors(struct request *r)
{
    struct gang *path[DEEPEST_TREE];
    size_t n = 0;

    for (struct gang *above = r->gang->tree.parent; above; above = above->tree.parent)
        path[n++] = above;
    while (n > 0)
        add_part(r, path[--n], 1);
}

static void add_seat(struct request *r, struct gang *group, struct member *m, struct shape *shape)
{
    VEC_PUSH(&r->seats, (struct seat){m, group, shape, .part = MAX(r->parts.len, 1) - 1,
                                      .order = r->seats.len});
}

void request_add(struct request *r, struct member *m, struct shape *shape)
{
    add_seat(r, r->gang, m, shape);
}

static uint32_t add_members(struct request *r, struct gang *group, member_test *wanted,
                            uint32_t need)
{
    EACH_MEMBER (m, group) {
        if (wanted(m))
            add_seat(r, group, m, m->pod->shape);
        else
            need -= need > 0 && m->hold && !m->hold->lifted;
    }
    return need;
}

static void add_section(struct request *r, const char *name, uint32_t need)
{
    VEC_PUSH(&r->parts, (struct part){name, r->parts.len + 1, .need = need, .pin = NO_DOMAIN});
    VEC_PUSH(&r->groups, NULL);
}

/* Whether members that are beyond the minimum could crowd out those of some role. */
static bool has_choice_of_roles(const struct gang *gang, member_test *wanted)
{
    uint32_t members = 0;

    if (gang->census.need == 0 || gang->census.terms.n_roles == 0)
        return false;
    EACH_MEMBER (m, gang)
        members += wanted(m) || (m->hold && !m->hold->lifted);
    return members > gang->census.need || gang->census.expected < gang->census.need;
}

enum prospect { HAS_ROOM, FITS_AN_EMPTY_NODE, ANY_PROSPECT };

static bool has_prospect(struct scheduler *s, const struct member *m, enum prospect prospect)
{
    if (prospect == ANY_PROSPECT || m->absent)
        return prospect == ANY_PROSPECT;
    return prospect == HAS_ROOM ? survey_bound(&s->cluster, m->pod->shape, 1) > 0
                                : capacity_suits(s, m->pod->shape);
}

/* Seats up to `most` of the unseated members that have the role, the best prospects first.
 * `n_roles` stands for any role. Returns how many. */
static uint32_t seat_role(struct scheduler *s, struct request *r, const struct quota *quota,
                          size_t role, member_vec *unseated, uint32_t most)
{
    uint32_t of_role = 0, seated = 0;

    VEC_EACH (m, unseated)
        of_role += *m && quota_role(quota, *m) == role;
    for (enum prospect p = of_role > most ? HAS_ROOM : ANY_PROSPECT; p <= ANY_PROSPECT; p++) {
        const struct shape *failed = NULL; /* to find that out may take a walk over the nodes */

        VEC_EACH (m, unseated) {
            if (!*m || seated == most || (*m)->pod->shape == failed ||
                (role < quota->n_roles && quota_role(quota, *m) != role))
                continue;
            if (has_prospect(s, *m, p)) {
                add_seat(r, (*m)->gang, *m, (*m)->pod->shape);
                *m = NULL;
                seated++;
            } else if (!(*m)->absent) {
                failed = (*m)->pod->shape;
            }
        }
    }
    return seated;
}

/* Divides the group's part, which is the last, into one for each role that lacks members and one
 * for the rest of its minimum. A member can be in only one, so a role takes no more than it needs.
 */
static uint32_t add_roles(struct scheduler *s, struct request *r, struct gang *gang,
                          member_test *wanted)
{
    struct quota quota = quota_of(gang, gang->census.share.need);
    size_t whole = r->parts.len - 1;
    uint32_t sections = 0;
    member_vec unseated = {0};
    bool possible = true;

    EACH_MEMBER (m, gang) {
        if (wanted(m))
            VEC_PUSH(&unseated, m);
        else if (m->hold && !m->hold->lifted)
            quota_fill(&quota, m);
    }
    for (size_t role = 0; role <= quota.n_roles; role++) {
        if (quota.open[role] <= 0)
            continue;
        uint32_t open = (uint32_t)quota.open[role];
        bool leaves_some = role < quota.n_roles && quota.open[quota.n_roles] > 0;

        add_section(r, gang->name, open);
        sections++;
        possible &=
            seat_role(s, r, &quota, role, &unseated, leaves_some ? open : UINT32_MAX) >= open;
    }
    VEC_RELEASE(&unseated);
    r->parts.items[whole].composite = r->parts.items[whole].divided = true;
    r->parts.items[whole].need = sections;
    r->parts.items[whole].have = gang->census.share.min - quota_size(&quota);
    return possible ? quota_size(&quota) : NEED_IMPOSSIBLE;
}

static uint32_t add_headroom(struct request *r, size_t whole)
{
    add_section(r, "the rest of its minResources", r->slices.count);
    r->parts.items[r->parts.len - 1].in_slices = true;
    r->parts.items[whole].need++;
    for (uint32_t i = 0; i < r->slices.count; i++)
        add_seat(r, r->gang, NULL, r->slices.shape);
    return r->slices.count;
}

static int64_t bulk_of(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return c->eldest ? c->eldest->pod->shape->size.accelerators * c->share.need : 0;
}

/* The placer takes them in this order, and a large group is harder to fit in late. */
static int chosen_and_largest_first(const void *left, const void *right)
{
    const struct gang *a = *(struct gang *const *)left, *b = *(struct gang *const *)right;
    int order = COMPARE(b->tree.chosen, a->tree.chosen);

    order = order || !a->tree.chosen ? order : COMPARE(bulk_of(b), bulk_of(a));
    order = order ? order : COMPARE(a->object.created_at, b->object.created_at);
    return order ? order : strcmp(a->key, b->key);
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static uint32_t add_group(struct scheduler *s, struct request *r, struct gang *gang,
                          member_test *wanted);

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static uint32_t add_children(struct scheduler *s, struct request *r, struct gang *gang,
                             member_test *wanted)
{
    size_t part = r->parts.len - 1;
    uint32_t need = MAX(gang->census.min_children, 1), pods = 0;
    VEC(struct gang *) children = {0};
    VEC(uint32_t) sizes = {0};

    EACH_CHILD (child, gang)
        if (child->tree.parent && census_is_able(&child->census))
            VEC_PUSH(&children, child);
    VEC_SORT(&children, chosen_and_largest_first);
    VEC_EACH (child, &children) {
        uint32_t size = add_group(s, r, *child, wanted);

        if (size == 0)
            need -= need > 0;
        else if (size != NEED_IMPOSSIBLE)
            VEC_PUSH(&sizes, size);
    }
    VEC_SORT(&sizes, ascending);
    for (size_t i = 0; i < MIN(need, sizes.len); i++)
        pods += sizes.items[i];
    r->parts.items[part].need = need;
    pods = need <= sizes.len ? pods : NEED_IMPOSSIBLE;
    VEC_RELEASE(&children);
    VEC_RELEASE(&sizes);
    return pods;
}

/* A group that needs nothing, or cannot have it, leaves no trace. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static uint32_t add_group(struct scheduler *s, struct request *r, struct gang *gang,
                          member_test *wanted)
{
    size_t part = r->parts.len, seats = r->seats.len;
    struct share share = gang->census.share;
    uint32_t pods = 0;

    if (share.need == 0)
        return 0;
    add_part(r, gang, 0);
    if (gang->tree.composite) {
        pods = add_children(s, r, gang, wanted);
    } else if (r->slices.count || has_choice_of_roles(gang, wanted)) {
        pods = add_roles(s, r, gang, wanted);
        if (r->slices.count && pods != 0 && pods != NEED_IMPOSSIBLE)
            pods += add_headroom(r, part);
    } else {
        pods = r->parts.items[part].need = add_members(r, gang, wanted, share.need);
        r->parts.items[part].have = share.min - pods;
        pods = pods <= r->seats.len - seats ? pods : NEED_IMPOSSIBLE;
    }
    r->parts.items[part].end = r->parts.len;
    if (pods == 0 || pods == NEED_IMPOSSIBLE) {
        r->parts.len = r->groups.len = part;
        r->seats.len = seats;
    }
    return pods;
}

uint32_t request_fill(struct scheduler *s, struct request *r, member_test *wanted)
{
    if (r->gang->census.need > 0 && r->gang->census.running == 0 && !r->gang->commit.id)
        r->slices = headroom_slices(s, r->gang);
    if (!r->gang->tree.composite && !r->slices.count && !has_choice_of_roles(r->gang, wanted))
        return add_members(r, r->gang, wanted, r->gang->census.need);
    add_ancestors(r);
    return add_group(s, r, r->gang, wanted);
}

void request_add_all(struct request *r, member_test *wanted)
{
    add_members(r, r->gang, wanted, 0);
}

void request_finish_parts(struct request *r, uint32_t need)
{
    if (r->parts.len == 0 && !r->gang->tree.composite && tree_has_topology(r->gang)) {
        add_ancestors(r);
        add_part(r, r->gang, need);
        VEC_EACH (seat, &r->seats)
            seat->part = r->parts.len - 1;
    }
    for (size_t p = 0; p < r->parts.len && r->parts.items[p].end == 0; p++)
        r->parts.items[p].end = r->parts.len;
}
