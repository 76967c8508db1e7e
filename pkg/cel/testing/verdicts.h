/* Tables of expressions and their verdicts. Unless a table says otherwise, each CEL_YES, CEL_NO and
 * CEL_FAILS is what kube-scheduler 1.34.3 makes of that expression and device.
 * In an expression, @A and @C stand for the attributes and capacities of gpu.nvidia.com. */
#pragma once

#include "pkg/base/alloc.h"
#include "pkg/base/testing/test.h"
#include "pkg/cel/testing/samples.h"

struct verdict_case {
    enum cel_verdict want;
    const char *expression;
};

#define CHECK_VERDICTS(device, cases) check_verdicts(device, cases, COUNT_OF(cases))

struct cel_program *compile_abbreviated(const char *expression, struct error *err);
/* Fails the test if `expression` does not compile. */
enum cel_verdict verdict_on(const struct cel_device *d, const char *expression, struct error *err);
void check_verdicts(const struct cel_device *d, const struct verdict_case *cases, size_t n);
