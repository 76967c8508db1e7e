/* eviction: the victims' side. It deletes the members that have been doomed, for whatever cause.
 *
 * Every member of an `all` group is marked before the first is deleted. A group whose running
 * members all carry one mark, and are fewer than it says, is therefore half evicted, and is
 * finished after a restart. The marks are on the victims themselves, so a tenant who forges one can
 * evict only the pod that carries it. */
#pragma once

#include "scheduler/gang/gang.h"

/* A lone pod becomes a gang of its own. */
void eviction_doom_pod(struct scheduler *s, struct pod *pod, enum eviction_cause cause,
                       const char *why);
void eviction_doom_gang(struct scheduler *s, struct gang *gang, enum eviction_cause cause,
                        const char *why);
void eviction_pardon(struct scheduler *s, struct member *m);
/* Pardons a victim of preemption, unless the pod's deletion, or that of its `all` group, has begun.
 */
void eviction_spare(struct scheduler *s, struct pod *pod);
/* `group` no longer shares the gang's fate. An eviction that has not begun is called off. */
void eviction_lose_group(struct scheduler *s, struct gang *gang, struct gang *group);

void eviction_review(struct scheduler *s, struct gang *gang);
/* Sends the marks and deletions that are due. */
void eviction_advance(struct scheduler *s, struct gang *gang);
void eviction_write_done(struct scheduler *s, struct member *m, enum action_kind kind,
                         enum write_result result, const char *detail);
/* Of an action that has not been sent yet. */
bool eviction_is_wanted(const struct scheduler *s, const struct member *m,
                        const struct action *action);
/* The member is being deleted. If that is Muster's doing, users are told. */
void eviction_observe(struct scheduler *s, struct member *m);
