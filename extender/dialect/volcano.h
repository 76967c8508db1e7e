/* volcano: Volcano's PodGroups. */
#pragma once

#include "extender/dialect/dialect.h"
#include "extender/dialect/membership.h"

#define VOLCANO_GROUP "scheduling.volcano.sh"
#define VOLCANO_LINK "scheduling.k8s.io/group-name"
#define VOLCANO_TASK "volcano.sh/task-spec"

extern const struct dialect volcano_dialect;

membership_reader volcano_read_link;
/* For a pod in no group: adds a caveat if it has the annotation that only looks like the link. */
void volcano_note_false_link(struct decoder *d, const struct metadata *meta, struct pod_info *pod);
