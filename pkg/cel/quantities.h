/* quantities: Kubernetes' quantity library. Amounts are exact. What also depends on the form in
 * which Go holds an amount is answered only where that form is certain. */
#pragma once

#include "pkg/cel/run.h"

struct cel_value cel_quantity_parse(struct str text);
int cel_quantity_order(struct cel_run *run, struct cel_quantity a, struct cel_quantity b);
struct cel_value cel_quantity_equal(struct cel_run *run, struct cel_quantity a, struct cel_value b);
