/* check: the fresh reads that come before an eviction. Watches lag, and a wrong eviction cannot be
 * taken back. Only one gang checks at a time, so that no two count on the same victims. */
#pragma once

#include "scheduler/gang/gang.h"

enum verdict { VERDICT_PENDING, VERDICT_PASSED, VERDICT_FAILED };

/* If not, the gang gets another attempt when it is. */
bool check_is_free(struct scheduler *s, struct gang *gang);
void check_begin(struct scheduler *s, struct gang *gang);
/* Each reads its object once in a check, however often it is asked. A group comes with its
 * ancestors and descendants, and with those members that may be running unseen. */
void check_group(struct scheduler *s, struct gang *gang);
void check_budgets(struct scheduler *s, const char *interned_namespace);
void check_pod(struct scheduler *s, const struct pod *pod);
enum verdict check_verdict(const struct scheduler *s);
/* Does nothing unless it is the gang's turn. */
void check_end(struct scheduler *s, const struct gang *gang);
