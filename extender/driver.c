#include "extender/driver.h"

#include <time.h>

#include "pkg/base/alarm.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"

/* Each event of a gang of thousands costs a walk over its members. So after a run that was costly
 * and left nothing to do, events are gathered for a moment. */
enum { PAUSE_PER_RUN_TIME = 10, LONGEST_PAUSE_MS = 10 };

struct driver {
    struct scheduler *scheduler;
    struct driver_hooks hooks;
    struct telemetry *telemetry;
    char *why_inactive;
    bool run_wanted;
    int64_t paused_until_ms;
    uv_prepare_t before_sleep;
    struct alarm *alarm;
};

struct scheduler *driver_enter(struct driver *driver)
{
    driver->run_wanted = true;
    scheduler_set_time(driver->scheduler, clock_monotonic_ms(), time(NULL));
    return driver->scheduler;
}

static void on_alarm(void *data)
{
    struct driver *driver = data;

    driver->run_wanted = true;
}

static void on_before_sleep(uv_prepare_t *prepare)
{
    struct driver *driver = prepare->data;

    if (!driver->run_wanted)
        return;
    int64_t pause_ms = driver->why_inactive ? 0 : driver->paused_until_ms - clock_monotonic_ms();

    if (pause_ms > 0) {
        alarm_set(driver->alarm, pause_ms);
        return;
    }
    driver->hooks.before_run(driver->hooks.data);

    int64_t start_us = clock_monotonic_us();
    int64_t due_ms = scheduler_run(driver_enter(driver));
    histogram_observe(&driver->telemetry->planning_seconds, seconds_since(start_us));
    pause_ms = PAUSE_PER_RUN_TIME * (clock_monotonic_us() - start_us) / 1000;
    driver->paused_until_ms = MIN(clock_monotonic_ms() + MIN(pause_ms, LONGEST_PAUSE_MS), due_ms);

    driver->run_wanted = false;
    for (const struct action *action; (action = scheduler_next_action(driver->scheduler));)
        driver->hooks.carry_out(driver->hooks.data, action);
    if (driver->run_wanted)
        alarm_set(driver->alarm, 0);
    else if (due_ms != TIME_NEVER)
        alarm_set(driver->alarm, due_ms - clock_monotonic_ms());
    else
        alarm_cancel(driver->alarm);
}

struct driver *driver_new(uv_loop_t *loop, const struct scheduler_config *config,
                          struct driver_hooks hooks, struct telemetry *telemetry)
{
    struct driver *driver = xmalloc(sizeof *driver);

    *driver = (struct driver){
        .scheduler = scheduler_new(config),
        .hooks = hooks,
        .telemetry = telemetry,
        .why_inactive = xstrdup("not synced: starting"),
        .alarm = alarm_new(loop, on_alarm, driver),
    };
    uv_prepare_init(loop, &driver->before_sleep);
    driver->before_sleep.data = driver;
    uv_prepare_start(&driver->before_sleep, on_before_sleep);
    return driver;
}

static void on_closed(uv_handle_t *handle)
{
    struct driver *driver = handle->data;

    scheduler_free(driver->scheduler);
    free(driver->why_inactive);
    free(driver);
}

void driver_close(struct driver *driver)
{
    uv_close((uv_handle_t *)&driver->before_sleep, on_closed);
    alarm_free(driver->alarm);
}

void driver_activate(struct driver *driver)
{
    if (driver->why_inactive)
        scheduler_set_active(driver_enter(driver), true);
    free(driver->why_inactive);
    driver->why_inactive = NULL;
}

void driver_deactivate(struct driver *driver, const char *why)
{
    if (!driver->why_inactive)
        scheduler_set_active(driver_enter(driver), false);
    free(driver->why_inactive);
    driver->why_inactive = xstrdup(why);
}

const char *driver_why_inactive(const struct driver *driver)
{
    return driver->why_inactive;
}
