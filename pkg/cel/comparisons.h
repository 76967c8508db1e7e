/* comparisons: equality across types, and order. */
#pragma once

#include "pkg/cel/run.h"

/* a == b, which is not always b == a. Neither may be a fault. */
struct cel_value cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b);
/* For the contents of containers, each of which treats an error in its own way: never an error. */
struct cel_value cel_equal_inside(struct cel_run *run, struct cel_value a, struct cel_value b);
