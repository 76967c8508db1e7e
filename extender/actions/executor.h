/* executor: carries out the scheduler's actions against the API server, one attempt each, and
 * reports how each ended. No write can land on a successor of the object that it was meant for. */
#pragma once

#include "extender/actions/status_cache.h"
#include "extender/decode/pod.h"
#include "extender/driver.h"
#include "extender/throttle.h"
#include "extender/watch_position.h"
#include "pkg/base/rng.h"
#include "pkg/kube/client.h"

/* See eviction_line.c. */
struct eviction_line {
    struct task *first, *last; /* none waits unless some are under way */
    size_t under_way;
};

/* The owner sets the first eight fields and zeroes the rest. The executor must outlive the client,
 * whose closing ends all actions, and so frees all that the executor holds. */
struct executor {
    struct kube_client *client;
    struct driver *driver;
    struct telemetry *telemetry;
    struct status_cache *statuses;
    const struct watch_position *budgets_seen;
    const struct served *served;
    struct pod_decode_options pods;
    struct rng rng; /* seeded at random */

    size_t events_under_way;
    struct eviction_line evictions;
    bool closing;
    struct throttle failure_logs[ACTION_NOTICE + 1];
};

/* Any action but ACTION_ANSWER. Copies what it needs. */
void executor_start(struct executor *executor, const struct action *action);
