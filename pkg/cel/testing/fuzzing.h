/* What the seeded test and libFuzzer share. */
#pragma once

#include "pkg/base/buf.h"
#include "pkg/base/rng.h"
#include "pkg/cel/cel.h"

/* Appends an expression that follows the grammar, with little regard for types. */
void generate_expression(struct rng *rng, struct buf *out);
/* Runs any bytes on the sample devices, adding each verdict to `tally`, which has a place for every
 * enum cel_verdict. Returns the property that they break, or NULL. */
const char *broken_property(struct str expression, size_t *tally);
