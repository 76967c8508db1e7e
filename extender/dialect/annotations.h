/* annotations: Muster's own annotations, which refine a group of any dialect. Each reader complains
 * of a value that makes no sense. */
#pragma once

#include "extender/decode/decoder.h"

#define GROUP_LABEL "muster.dev/pod-group"
#define MIN_COUNT_ANNOTATION "muster.dev/min-count"
#define DISRUPTION_ANNOTATION "muster.dev/disruption-mode"
#define PLACEMENT_TIMEOUT_ANNOTATION "muster.dev/placement-timeout"
#define RECOVERY_TIMEOUT_ANNOTATION "muster.dev/recovery-timeout"
#define MAX_RUNTIME_ANNOTATION "muster.dev/max-runtime"

/* Overrides what the pod's dialect has said. */
void annotations_read_pod(struct decoder *d, const struct metadata *meta, struct pod_info *pod);
/* Call it once the spec is read. What no annotation speaks of stays as it is. */
void annotations_read_group(struct decoder *d, const struct metadata *meta,
                            struct group_info *group);

/* Lowers `*seconds`, of which 0 is no limit, to what the annotation for the run time says. */
void annotations_read_runtime(struct decoder *d, const struct metadata *meta, int64_t *seconds);
/* The same for a limit from elsewhere. */
void limit_runtime(int64_t *seconds, int64_t limit);

/* An integer of at least 1, or 0 after a complaint. `place` is "label" or "annotation". */
int32_t parse_count(struct decoder *d, const char *place, const char *key, const char *text);

/* Unset reads as "single". */
const char *disruption_mode_name(enum disruption_mode mode);
/* DISRUPTION_UNSET for NULL and for any other word. */
enum disruption_mode disruption_mode_named(const char *name);
