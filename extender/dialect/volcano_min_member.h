/* volcano_min_member: Volcano's gangs of plain workloads. Its controller would make a PodGroup for
 * the pods of one owner. Muster makes do without the object, but needs the size on the pods. */
#pragma once

#include "extender/dialect/membership.h"

#define MIN_MEMBER_ANNOTATION "scheduling.volcano.sh/group-min-member"
#define MIN_MEMBER_CAVEAT                                                                          \
    "without Volcano's controller the annotation " MIN_MEMBER_ANNOTATION " has no effect here; "   \
    "copy it to the pod template"

membership_reader volcano_read_min_member;
/* Whether the annotation is there, and asks for more than lone pods. */
bool min_member_is_meant(const struct metadata *meta, struct arena *arena);
