/* timeline: the mean levels in equal steps of time, in fixed space however long a replay lasts.
 * All zero is an empty timeline. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum level { LEVEL_BUSY_GPUS, LEVEL_WAITING_JOBS, LEVEL_COUNT };
enum { TIMELINE_STEPS = 400 };

struct timeline {
    int64_t step_ms, end_ms;
    double areas[TIMELINE_STEPS][LEVEL_COUNT];
};

/* The levels have held since the timeline's end. */
void timeline_extend(struct timeline *t, int64_t until_ms, const double levels[LEVEL_COUNT]);
size_t timeline_steps(const struct timeline *t);
double timeline_mean(const struct timeline *t, size_t step, enum level level);
