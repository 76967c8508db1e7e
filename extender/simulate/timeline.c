#include "extender/simulate/timeline.h"

#include "pkg/base/alloc.h"

enum { FIRST_STEP_MS = 1000 };

static void double_step(struct timeline *t)
{
    for (size_t i = 0; i < TIMELINE_STEPS; i++)
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            t->areas[i][level] =
                i < TIMELINE_STEPS / 2 ? t->areas[2 * i][level] + t->areas[2 * i + 1][level] : 0;
    t->step_ms *= 2;
}

void timeline_extend(struct timeline *t, int64_t until_ms, const double levels[LEVEL_COUNT])
{
    t->step_ms = MAX(t->step_ms, FIRST_STEP_MS);
    while (until_ms > t->step_ms * TIMELINE_STEPS)
        double_step(t);
    while (t->end_ms < until_ms) {
        int64_t step = t->end_ms / t->step_ms, end_ms = MIN(until_ms, (step + 1) * t->step_ms);

        for (enum level level = 0; level < LEVEL_COUNT; level++)
            t->areas[step][level] += levels[level] * (double)(end_ms - t->end_ms);
        t->end_ms = end_ms;
    }
}

size_t timeline_steps(const struct timeline *t)
{
    return t->end_ms ? (size_t)((t->end_ms - 1) / t->step_ms + 1) : 0;
}

double timeline_mean(const struct timeline *t, size_t step, enum level level)
{
    return t->areas[step][level] / (double)MIN(t->step_ms, t->end_ms - (int64_t)step * t->step_ms);
}
