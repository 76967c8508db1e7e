#include "scheduler/testing/succeed.h"

void succeed(struct scheduler *s, const struct action *action)
{
    enum action_kind kind = action->kind;

    if (kind == ACTION_CHECK_POD || kind == ACTION_READ_BUDGETS)
        scheduler_check_done(s, action->ticket, WRITE_DONE);
    else if (kind == ACTION_WRITE_STATUS)
        scheduler_status_written(s, &action->group, WRITE_DONE);
    else if (kind == ACTION_MAKE_GROUP || kind == ACTION_DELETE_GROUP || kind == ACTION_MAKE_CLAIMS)
        scheduler_group_written(s, &action->group, WRITE_DONE, NULL);
    else if (kind == ACTION_RELEASE_CLAIM)
        scheduler_claim_released(s, &action->claim, WRITE_DONE);
    else if (kind != ACTION_ANSWER && kind != ACTION_NOTICE)
        scheduler_write_done(s, kind, action->pod.uid, WRITE_DONE, NULL);
}
