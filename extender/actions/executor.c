#include "extender/actions/executor.h"

#include <stdlib.h>

#include "extender/actions/task.h"
#include "pkg/base/alloc.h"

void executor_start(struct executor *executor, const struct action *action)
{
    static void (*const first_steps[])(struct task *) = {
        [ACTION_BIND] = start_bind,
        [ACTION_READ_GROUP] = start_read_group,
        [ACTION_WAKE] = start_wake,
        [ACTION_LIFT_GATE] = start_lift_gate,
        [ACTION_AMEND] = start_amend,
        [ACTION_EVICT] = start_evict,
        [ACTION_MARK] = start_mark,
        [ACTION_DELETE] = start_delete,
        [ACTION_BLOCK] = start_block,
        [ACTION_CHECK_POD] = start_check_pod,
        [ACTION_READ_BUDGETS] = start_read_budgets,
        [ACTION_WRITE_STATUS] = start_write_status,
        [ACTION_MAKE_GROUP] = start_make_group,
        [ACTION_DELETE_GROUP] = start_delete_group,
        [ACTION_MAKE_CLAIMS] = start_make_claims,
        [ACTION_RELEASE_CLAIM] = start_release_claim,
    };

    if (action->kind == ACTION_NOTICE) {
        give_notice(executor, action);
        return;
    }
    if (action->kind >= COUNT_OF(first_steps) || !first_steps[action->kind])
        abort();
    struct task *task = task_new(executor, action);

    task->first_step = first_steps[action->kind];
    if (action_is_of_eviction(action->kind))
        eviction_line_join(task);
    else
        task->first_step(task);
}
