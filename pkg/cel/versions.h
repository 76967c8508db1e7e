/* versions: Kubernetes' semver library, which follows Semantic Versioning 2.0.0. */
#pragma once

#include "pkg/cel/run.h"

/* Borrows `text`. */
struct cel_value cel_version_parse(struct cel_run *run, struct str text);
int cel_version_order(struct cel_run *run, const struct cel_version *a,
                      const struct cel_version *b);
struct cel_value cel_version_equal(struct cel_run *run, const struct cel_version *a,
                                   struct cel_value b);
