/* gate: a pod with Muster's scheduling gate costs kube-scheduler nothing while it waits. Muster
 * plans for it like any other, and lifts the gate once it has room. It lifts the gates of a whole
 * gang that could preempt, which kube-scheduler must have tried first, and of one that only new
 * nodes could help, since autoscalers overlook gated pods. */
#pragma once

#include "scheduler/gang/gang.h"

/* Call when an attempt has found no room for the gang. Returns the work done. */
uint64_t gate_consider(struct scheduler *s, struct gang *gang);
void gate_open(struct scheduler *s, struct gang *gang);
void gate_advance(struct scheduler *s, struct gang *gang);
void gate_write_done(struct scheduler *s, struct member *m, enum write_result result,
                     const char *detail);
