/* Marks and deletions go out a few at a time. The rest wait here, where they cost little memory,
 * hold up no Binding, and can still be called off. */
#include "extender/actions/task.h"
#include "extender/defaults.h"
#include "pkg/base/clock.h"

enum {
    /* A quarter of the urgent lane stays free. */
    MOST_UNDER_WAY = KUBE_URGENT_IN_FLIGHT * 3 / 4,
    /* With less, a request may time out for no fault of its connection. */
    LEAST_TIME_LEFT_MS = ACTION_TIMEOUT_MS / 2,
};

static void begin(struct task *task)
{
    task->executor->evictions.under_way++;
    scheduler_eviction_sent(driver_enter(task->executor->driver), &task->action);
    task->first_step(task);
}

void eviction_line_join(struct task *task)
{
    struct eviction_line *line = &task->executor->evictions;

    if (line->under_way < MOST_UNDER_WAY) {
        begin(task);
        return;
    }
    *(line->first ? &line->last->behind : &line->first) = task;
    line->last = task;
}

void eviction_line_end_turn(struct executor *executor)
{
    struct eviction_line *line = &executor->evictions;

    line->under_way--;
    while (line->first && line->under_way < MOST_UNDER_WAY) {
        struct task *task = line->first;

        line->first = task->behind;
        if (executor->closing ||
            !scheduler_eviction_is_wanted(driver_enter(executor->driver), &task->action))
            task_finish_unsent(task, NULL);
        else if (task->deadline_ms - clock_monotonic_ms() < LEAST_TIME_LEFT_MS)
            task_finish_unsent(task, "it waited too long behind other evictions");
        else
            begin(task);
    }
}
