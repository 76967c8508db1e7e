/* device_parts: what slices, classes and claims have in common. Each function reads one value.
 *
 * A field that Muster does not know may bear on allocation, so it is never just skipped. */
#pragma once

#include "extender/decode/decoder.h"
#include "scheduler/device_objects.h"

/* Unless `*unmodelled` is set or the value is null, makes it name the member `key` of `what`. */
void decode_unknown(struct decoder *d, const char *what, struct str key, const char **unmodelled);
/* A quantity, as it is written. */
struct str decode_quantity_text(struct decoder *d);
int64_t thousandths_of(struct decoder *d, struct str quantity);
/* A map of quantities. */
const struct amount *decode_thousandths_map(struct decoder *d, size_t *n_amounts);
/* The expressions in a list of device selectors. */
struct texts decode_device_selectors(struct decoder *d, const char **unmodelled);
