/* parser: CEL's grammar and macros, by recursive descent. */
#pragma once

#include "pkg/cel/node.h"

/* NULL on failure. Either way `store` owns all that was made. */
const struct cel_node *cel_parse(struct str expression, struct cel_store *store, struct error *err);
