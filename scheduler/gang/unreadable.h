/* unreadable: kinds of group whose objects cannot be seen. That changes only what users are told:
 * such a group is missing like any other. */
#pragma once

#include "scheduler/state.h"

/* NULL if the kind can be read. */
const char *unreadable_cause(const struct scheduler *s, const char *group_kind);
void unreadable_release(struct scheduler *s);
