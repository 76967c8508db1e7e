/* volcano: Volcano's PodGroups. */
#pragma once

#include "extender/dialect/dialect.h"
#include "extender/dialect/membership.h"

#define VOLCANO_GROUP "scheduling.volcano.sh"
#define VOLCANO_LINK "scheduling.k8s.io/group-name"
#define VOLCANO_TASK "volcano.sh/task-spec"

extern const struct dialect volcano_dialect;

membership_reader volcano_read_link;
