/* volcano_job: what Volcano's controller makes of one of its Jobs, for a forecast. The daemon never
 * reads such a Job: it sees the PodGroup and the pods. */
#pragma once

#include <jansson.h>

#include "pkg/base/arena.h"
#include "pkg/base/error.h"

#define VOLCANO_JOB_STAGING                                                                        \
    "a task with dependsOn gets its pods only once others run, so give it minAvailable: 0, and "   \
    "leave it out of the Job's own minAvailable"

struct volcano_task {
    const char *name;
    bool is_staged; /* its pods are created only once others run */
};

/* Gives a pod's `spec` what the Job states once for all its tasks. Does nothing for other kinds. */
void volcano_job_inherit(const json_t *job, json_t *spec);
/* False unless `job` is a Volcano Job, and `template` the very pod template of one of its tasks. */
bool volcano_job_find_task(const json_t *job, const json_t *template, struct arena *arena,
                           struct volcano_task *task);
/* The spec of its PodGroup, which the caller owns, or NULL. */
json_t *volcano_job_group_spec(const json_t *job, struct arena *arena, struct error *err);
