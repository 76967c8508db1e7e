/* succeed: an API server on which every request works at once, and nothing shows in a watch. */
#pragma once

#include "scheduler/scheduler.h"

/* Reports the action as done. ACTION_READ_GROUP is the caller's to answer. */
void succeed(struct scheduler *s, const struct action *action);
