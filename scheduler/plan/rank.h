/* rank: who goes first. */
#pragma once

#include "scheduler/gang/gang.h"

struct rank rank_of(const struct gang *gang);
bool rank_goes_before(const struct rank *a, const struct rank *b);
