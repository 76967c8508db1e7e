/* evaluate: walks the tree, and decides which operands are evaluated and which faults count. */
#pragma once

#include "pkg/cel/node.h"

/* The result means nothing if the run was abandoned. */
struct cel_value cel_evaluate(struct cel_run *run, const struct cel_node *root);
