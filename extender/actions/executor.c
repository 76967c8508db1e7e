#include "extender/actions/executor.h"

#include <stdlib.h>

#include "extender/actions/task.h"

void executor_start(struct executor *executor, const struct action *action)
{
    switch (action->kind) {
    case ACTION_BIND:
        start_bind(task_new(executor, action));
        break;
    case ACTION_WAKE:
        start_wake(task_new(executor, action));
        break;
    case ACTION_AMEND:
        start_amend(task_new(executor, action));
        break;
    case ACTION_EVICT:
        start_evict(task_new(executor, action));
        break;
    case ACTION_MARK:
        start_mark(task_new(executor, action));
        break;
    case ACTION_DELETE:
        start_delete(task_new(executor, action));
        break;
    case ACTION_BLOCK:
        start_block(task_new(executor, action));
        break;
    case ACTION_CHECK_POD:
        start_check_pod(task_new(executor, action));
        break;
    case ACTION_READ_BUDGETS:
        start_read_budgets(task_new(executor, action));
        break;
    case ACTION_READ_GROUP:
        start_read_group(task_new(executor, action));
        break;
    case ACTION_WRITE_STATUS:
        start_write_status(task_new(executor, action));
        break;
    case ACTION_MAKE_GROUP:
        start_make_group(task_new(executor, action));
        break;
    case ACTION_DELETE_GROUP:
        start_delete_group(task_new(executor, action));
        break;
    case ACTION_MAKE_CLAIMS:
        start_make_claims(task_new(executor, action));
        break;
    case ACTION_RELEASE_CLAIM:
        start_release_claim(task_new(executor, action));
        break;
    case ACTION_NOTICE:
        give_notice(executor, action);
        break;
    case ACTION_ANSWER:
        abort();
    }
}
