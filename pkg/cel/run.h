/* run: one evaluation, with its memory and its budget. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/cel/cel.h"
#include "pkg/cel/value.h"

enum { CEL_BYTES_PER_STEP = 16 };

/* What a program or a run owns. All zero is empty. */
struct cel_store {
    struct arena arena;
    struct cel_pattern *patterns;
    size_t pattern_bytes;
};

void cel_store_release(struct cel_store *store);

struct cel_run {
    const struct cel_device *device;
    struct cel_store store;
    size_t steps;
    const char *abandoned; /* why no result of this run can be trusted */
    bool quantity_form_changed, quantity_form_read;
};

/* An unknown that nothing absorbs: for where Kubernetes may stop evaluating altogether. */
struct cel_value cel_abandon(struct cel_run *run, const char *why);
/* False once the run is abandoned, as it is when the budget is spent. */
bool cel_spend(struct cel_run *run, size_t steps);
/* What to return when cel_spend says no. */
struct cel_value cel_stopped(const struct cel_run *run);
/* Zeroed, and charged to the budget; NULL where cel_spend would say no. */
void *cel_allocate(struct cel_run *run, size_t count, size_t size);
/* An optional that holds `v`. */
struct cel_value cel_some(struct cel_run *run, struct cel_value v);
