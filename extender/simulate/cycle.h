/* cycle: the replay's kube-scheduler. A pod that finds no node is put by until Muster wakes it.
 * Muster holds freed room for the pod whose turn it is, so trying the others would be in vain. */
#pragma once

#include "extender/simulate/state.h"

void cycle_start(struct replay *r);
/* Gives a pod that is new, or has been put by, another attempt. */
void cycle_wake(struct replay *r, struct replay_pod *pod);
/* Takes each such pod through filter, prioritize and bind. Says whether there was one. */
bool cycle_run(struct replay *r);
void cycle_answer(struct replay *r, uint64_t call, bool bound);
/* For a pod that is about to be removed. */
void cycle_forget(struct replay *r, struct replay_pod *pod);
