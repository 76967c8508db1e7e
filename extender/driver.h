/* driver: runs the scheduler inside the loop. Whatever happens during one iteration is followed by
 * one run, just before the loop would sleep, or up to 10 ms later if runs are costly. The driver
 * owns the scheduler. */
#pragma once

#include <uv.h>

#include "extender/telemetry.h"
#include "scheduler/scheduler.h"

struct driver;

struct driver_hooks {
    void (*before_run)(void *data);
    void (*carry_out)(void *data, const struct action *action);
    void *data;
};

/* The scheduler starts inactive. `telemetry` must outlive the driver. */
struct driver *driver_new(uv_loop_t *loop, const struct scheduler_config *config,
                          struct driver_hooks hooks, struct telemetry *telemetry);
/* No hook runs afterwards. The loop must run once more to free the memory. */
void driver_close(struct driver *driver);

/* The way to tell or ask the scheduler anything: sets its time, and has it run afterwards. */
struct scheduler *driver_enter(struct driver *driver);

void driver_activate(struct driver *driver);
/* Copies `why`. May be repeated with a newer cause. */
void driver_deactivate(struct driver *driver, const char *why);
/* NULL while the scheduler is active. */
const char *driver_why_inactive(const struct driver *driver);
