/* pattern: Go's regular expressions, run by PCRE2 where the two agree. */
#pragma once

#include "pkg/cel/run.h"

/* NULL if `text` is not in the common syntax. `store` owns the result. */
const struct cel_pattern *cel_pattern_compile(struct cel_store *store, struct str text,
                                              struct error *err);
/* For a pattern that is known only during a run. */
struct cel_value cel_pattern_value(struct cel_run *run, struct str text);
void cel_patterns_release(struct cel_store *store);
