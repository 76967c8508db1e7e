/* template: the PodGroup and parents that a Workload's template stands for. */
#pragma once

#include <jansson.h>

#include "extender/dialect/template_link.h"

#define WORKLOAD_KIND "Workload"
#define WORKLOAD_RESOURCE "workloads"

/* An array of objects, the root first, which the caller owns. They have no namespace. NULL if
 * `workload` is, or if it has no such template for pods. */
json_t *template_groups(const json_t *workload, const struct template_link *link,
                        struct arena *arena, struct error *err);
/* Reads what template_groups leaves on a group. */
void template_read_marks(const struct metadata *meta, struct arena *arena,
                         struct group_info *group);
