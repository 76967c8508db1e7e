/* block: a gang for which room was cleared in vain evicts nothing more. The block is stored on one
 * of its pods, and lasts until that pod's shape or the minimum changes, or someone removes it. */
#pragma once

#include "scheduler/gang/gang.h"

/* kube-scheduler would not use the room held for `m`. Does nothing unless that cost an eviction. */
void block_member(struct scheduler *s, struct member *m);
/* The same for the gang's plan as a whole. */
void block_gang(struct scheduler *s, struct gang *gang);
/* If the member is blocked, appends what a user can do about it, and returns true. */
bool block_explain(const struct member *m, struct buf *why);
void block_review(struct scheduler *s, struct gang *gang);
void block_advance(struct scheduler *s, struct gang *gang);
