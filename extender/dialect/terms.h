/* terms: fills in the terms of a group or a pod, for every dialect. */
#pragma once

#include "extender/decode/resources.h"

/* Adds to the list in the caveat of what Muster ignores. */
void terms_ignore(struct decoder *d, struct terms_info *terms, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Sets the placement timeout, unless `ms` is 0 or Muster's own annotation has. */
void terms_set_timeout(struct decoder *d, struct terms_info *terms, const char *field, int64_t ms);
void terms_set_min_resources(struct decoder *d, struct terms_info *terms,
                             const struct resources *total);
