/* sandbox: a scheduler for fuzz targets, with two nodes. Every write works, and none shows. */
#pragma once

#include "extender/intake.h"

struct sandbox {
    struct intake intake;
    struct pod_decode_options pods;
    struct parts parts;
    struct arena arena;
    int64_t now_ms;
};

void sandbox_open(struct sandbox *box);
/* Runs the scheduler, a bounded number of times. */
void sandbox_run(struct sandbox *box, int64_t duration_ms);
void sandbox_close(struct sandbox *box);
