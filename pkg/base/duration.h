/* duration: a length of time as people write it. */
#pragma once

#include <stdint.h>

#include "pkg/base/error.h"

/* Reads such as "1m30s": whole numbers of ms, s, m, h and d, above zero and at most a year. */
bool duration_parse(const char *text, int64_t *out_ms, struct error *err);
