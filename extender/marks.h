/* marks: the annotations that Muster writes on pods and reads back. A pod's owner can write them
 * too, so one that makes no sense counts as absent. */
#pragma once

#include "extender/decode/decoder.h"

#define MARK_COMMIT "muster.dev/commit"
#define MARK_WAKE "muster.dev/wake"
#define MARK_NOMINATED_NODE "muster.dev/nominated-node"
#define MARK_EVICTION "muster.dev/eviction"
#define MARK_BLOCKED "muster.dev/preemption-blocked"
#define MARK_BACKFILL "muster.dev/backfill"

/* Muster takes this off a pod, and never puts it on. */
#define SCHEDULING_GATE "muster.dev/gang"

/* Kubernetes' own words for a victim, by which a Job's podFailurePolicy knows one. */
#define DISRUPTION_CONDITION "DisruptionTarget"
#define PREEMPTION_REASON "PreemptionByScheduler"

/* Sets `commit`, `eviction`, `backfill`, `blocked_spec` and `nomination_is_ours`. `uid` and
 * `nominated_node` must be set already. */
void marks_read(const struct metadata *meta, struct arena *arena, struct pod_info *pod);

/* The value of MARK_COMMIT, which the caller frees. */
char *commit_record_format(const struct commit_record *record);
/* All zero if `text` is NULL, unreadable or of another version. */
struct commit_record commit_record_parse(const char *text, struct arena *arena);

/* The same for MARK_EVICTION. It names its pod, so that a copy of the pod does not inherit it. */
char *eviction_record_format(const struct eviction_record *record, const char *pod_uid);
struct eviction_record eviction_record_parse(const char *text, const char *pod_uid,
                                             struct arena *arena);

/* The same for MARK_BLOCKED. */
char *blocked_record_format(uint64_t spec);
uint64_t blocked_record_parse(const char *text, struct arena *arena);

/* The same for MARK_BACKFILL, which names its pod too. */
char *backfill_record_format(struct backfill_record record, const char *pod_uid);
struct backfill_record backfill_record_parse(const char *text, const char *pod_uid,
                                             struct arena *arena);
