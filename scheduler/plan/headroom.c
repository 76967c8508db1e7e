#include "scheduler/plan/headroom.h"

#include "scheduler/gang/quota.h"
#include "scheduler/plan/lift.h"
#include "scheduler/plan/request.h"

enum { MOST_SLICES = 256, MILLICORES_PER_SLICE = 1000 };

#define BYTES_PER_SLICE (INT64_C(4) << 30)

static void subtract(struct amount *left, size_t n, const struct shape *shape)
{
    for (size_t i = 0; i < n; i++)
        for (size_t r = 0; r < shape->info.n_requests; r++)
            if (shape->info.requests[r].resource == left[i].resource)
                left[i].value -= MIN(left[i].value, shape->info.requests[r].value);
}

/* Whole accelerators, so that none is lost to rounding. */
static int64_t count_slices(struct size size)
{
    int64_t by_cpu = size.cpu / MILLICORES_PER_SLICE, by_memory = size.memory / BYTES_PER_SLICE;

    if (size.accelerators > 0)
        return MIN(size.accelerators, LARGEST_QUORUM);
    return MIN(MAX(MAX(by_cpu, by_memory), 1), MOST_SLICES);
}

static int smallest_first(const void *left, const void *right)
{
    const struct pod *a = *(struct pod *const *)left, *b = *(struct pod *const *)right;
    int order = size_compare(a->shape->size, b->shape->size);

    return order ? order : strcmp(a->name, b->name);
}

/* The placer may choose any members for the minimum, so only the smallest can be counted on. */
static void subtract_minimum(struct amount *left, size_t n, const struct gang *gang)
{
    struct quota quota = quota_of(gang, gang->census.need);
    VEC(struct pod *) ready = {0};

    EACH_MEMBER (m, gang)
        if (member_is_ready(m))
            VEC_PUSH(&ready, m->pod);
    if (ready.len > gang->census.need)
        VEC_SORT(&ready, smallest_first);
    VEC_EACH (pod, &ready)
        if (quota_fill(&quota, (*pod)->member))
            subtract(left, n, (*pod)->shape);
    VEC_RELEASE(&ready);
}

struct slices headroom_slices(struct scheduler *s, const struct gang *gang)
{
    const struct census *c = &gang->census;
    size_t n = headroom_is_open(gang) ? c->terms.n_min_resources : 0;
    bool any = false;

    if (n == 0)
        return (struct slices){0};
    struct amount *left =
        memcpy(xcalloc(n, sizeof *left), c->terms.min_resources, n * sizeof *left);

    if (c->need > 0)
        subtract_minimum(left, n, gang);
    EACH_MEMBER (m, gang)
        if (member_is_running(m) || (c->need == 0 && m->hold))
            subtract(left, n, m->pod->shape);
    int64_t count = count_slices(size_of(left, n));

    for (size_t i = 0; i < n; i++)
        any |= (left[i].value /= count) > 0;
    struct shape_info info = {left, n, .stands_in = true};
    struct slices slices = {any ? shape_get(&s->cluster.shapes, &info) : NULL, any ? count : 0};

    free(left);
    return slices;
}

/* Returns how many are missing. With `tidy`, also lets go of those that are not wanted. */
static uint32_t compare(struct scheduler *s, struct gang *gang, struct slices wanted, bool tidy,
                        bool *differs)
{
    EACH_HOLD (hold, gang) {
        if (!hold->headroom)
            continue;
        bool keeps = hold->shape == wanted.shape && wanted.count > 0;

        wanted.count -= keeps;
        *differs |= !keeps;
        if (!keeps && tidy)
            hold_release(s, hold, NULL);
    }
    *differs |= wanted.count > 0;
    return wanted.count;
}

static int64_t started_at(const struct scheduler *s, const struct gang *gang)
{
    int64_t at = gang->headroom.since ? gang->headroom.since : s->now;

    EACH_MEMBER (m, gang)
        if (member_is_running(m) && m->started_at)
            at = MIN(at, gang_time_of(s, m->started_at + 1));
    return at;
}

bool headroom_review(struct scheduler *s, struct gang *gang)
{
    bool differs = false;

    if (headroom_is_open(gang) && gang->census.running > 0) {
        gang->headroom.since = started_at(s, gang);
        /* What has succeeded will not come again. */
        gang->headroom.over =
            gang->census.succeeded > 0 || gang_is_due(s, gang, gang->headroom.since + HEADROOM_MS);
    }
    struct slices wanted = gang->census.running ? headroom_slices(s, gang) : (struct slices){0};

    compare(s, gang, wanted, wanted.count == 0, &differs);
    shape_drop(&s->cluster.shapes, wanted.shape);
    return differs && wanted.count > 0;
}

uint64_t headroom_replenish(struct scheduler *s, struct gang *gang)
{
    struct slices wanted = gang->census.running ? headroom_slices(s, gang) : (struct slices){0};
    bool differs = false;
    struct demand demand = {wanted.shape, .count = compare(s, gang, wanted, true, &differs)};
    struct problem problem = {&s->cluster, &demand, 1, .need = 1};
    struct placement placement = {0};

    if (demand.count > 0 && place_upper_bound(&problem) > 0) {
        charge_nominees(s, gang, 1);
        placement = place(&problem);
        charge_nominees(s, gang, -1);
    }
    for (uint32_t i = 0; i < placement.placed; i++)
        hold_take(s, gang, wanted.shape, placement.nodes[i])->headroom = true;
    placement_release(&placement);
    shape_drop(&s->cluster.shapes, wanted.shape);
    return placement.work;
}

void headroom_lift(struct scheduler *s, struct gang *gang)
{
    if (gang->census.terms.n_min_resources)
        EACH_HOLD (hold, gang)
            if (hold->headroom)
                lift_hold(s, hold);
}
