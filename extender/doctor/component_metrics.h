/* component_metrics: a program's version and feature gates, as its /metrics state them. */
#pragma once

#include "extender/doctor/component.h"

/* Asks the exam's session. On failure it sets only the component's `detail`. */
void component_fetch_metrics(struct exam *exam, const char *path, int64_t timeout_ms,
                             struct component *component);
/* False if the text has no gate. */
bool component_read_metrics(struct exam *exam, struct str text, struct component *component);
