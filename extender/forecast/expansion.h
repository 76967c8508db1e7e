/* expansion: the groups that controllers, and Muster itself, would add to a submission. */
#pragma once

#include "extender/forecast/submission.h"

/* Where pods belong to their owner's gang or name a Workload's template, divides them among their
 * owners and adds the groups. Call it once the objects are admitted. */
bool expansion_apply(struct submission *submission, struct error *err);
/* Whether it is one of Muster's Workloads. */
bool expansion_reads(const struct manifest *manifest);
