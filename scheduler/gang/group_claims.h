/* group_claims: the ResourceClaims that a group has made for its members to share. The group owns
 * them, so the garbage collector deletes them with it. */
#pragma once

#include "scheduler/gang/gang.h"

/* Each exists, belongs to this very group, and is not being deleted. */
bool group_claims_are_made(const struct scheduler *s, const struct gang *gang);
void group_claims_advance(struct scheduler *s, struct gang *gang);
/* Appends why they are not made. */
void group_claims_explain(const struct scheduler *s, const struct gang *gang, struct buf *why);
/* Appends a clause if the group has members, and a claim that none of them names. */
void group_claims_remark(const struct scheduler *s, const struct gang *gang, struct buf *text);
