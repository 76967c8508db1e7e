/* templates: groups that Muster makes for the pods that ask for them, and deletes when those are
 * gone. Both follow from the cluster alone, so a restart picks up wherever the last process was. */
#pragma once

#include "scheduler/gang/gang.h"

void templates_advance(struct scheduler *s, struct gang *gang);
/* If the group is missing and a member asks for it to be made, appends that and returns true. */
bool templates_explain(const struct gang *gang, struct buf *why);
/* Sends an action about the group whose result is scheduler_group_written, unless one is on the
 * way, or has ended too recently. */
void making_write_when_due(struct scheduler *s, struct gang *gang, struct action action);
