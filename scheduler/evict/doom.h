/* doom: hands a confirmed choice of victims over for eviction, and tells both sides why. */
#pragma once

#include "scheduler/evict/search.h"

/* Also spends their budgets, and lists them as the gang's victims. */
void doom_victims(struct scheduler *s, struct gang *gang, const struct victim_search *search);
