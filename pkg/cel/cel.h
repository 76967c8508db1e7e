/* cel: predicts what Kubernetes makes of a DRA device selector, for a subset of the language.
 * Where it could be wrong it refuses to compile, or answers CEL_UNKNOWN. Types are checked only as
 * values meet: an expression that the API server would reject may still get an answer.
 * Does no I/O, reads no clock and keeps no state between calls. */
#pragma once

#include <stdint.h>

#include "pkg/base/error.h"
#include "pkg/base/str.h"

enum {
    CEL_MAX_BYTES = 10 * 1024,
    CEL_MAX_DEPTH = 100,
    /* For one device. A step is about one operation, or 16 bytes read or allocated. */
    CEL_MAX_STEPS = 20000,
};

/* CEL_QUANTITY fields are the capacities, and the rest are attributes. CEL_OTHER is an attribute of
 * a type that we do not know: reading it gives CEL_UNKNOWN. */
enum cel_kind { CEL_INT, CEL_BOOL, CEL_STRING, CEL_VERSION, CEL_QUANTITY, CEL_OTHER };

struct cel_field {
    const char *name; /* "domain/id", or a bare id in the driver's domain */
    enum cel_kind kind;
    const char *text; /* as the API writes it: "8", "true", "A100", "1.2.3", "80Gi" */
};

struct cel_device {
    const char *driver;
    const struct cel_field *fields;
    size_t n_fields;
    bool shareable; /* allowMultipleAllocations */
};

enum cel_verdict {
    CEL_NO,
    CEL_YES,
    CEL_FAILS,   /* Kubernetes certainly gets an error, or something other than a bool */
    CEL_UNKNOWN, /* over our cost limit, or a corner that we do not model */
};

struct cel_program;

/* NULL if `expression`, which is only borrowed, is outside the subset or the limits. */
struct cel_program *cel_compile(struct str expression, struct error *err);
/* Sets `steps` to what it cost, and `err` for CEL_FAILS and CEL_UNKNOWN. */
enum cel_verdict cel_matches(const struct cel_program *p, const struct cel_device *d,
                             uint64_t *steps, struct error *err);
/* Accepts NULL. */
void cel_free(struct cel_program *p);
