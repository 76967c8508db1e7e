/* succession: a composite is known by its name, which a new object may take while children of the
 * old one still exist. A child that states another `parent_uid` than that of the object is kept
 * under a composite named NAME@UID, which has no object. */
#pragma once

#include "scheduler/gang/gang.h"

/* Finds or makes the parent of a group that names one. */
struct gang *succession_parent(struct scheduler *s, const struct group_info *child);
/* Call when the composite has a new object. */
void succession_sort_children(struct scheduler *s, struct gang *composite);
