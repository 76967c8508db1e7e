/* defaults: settings on which the daemon, doctor and the shipped scheduler file must agree.
 */
#pragma once

#include "scheduler/scheduler.h"

#define DEFAULT_SCHEDULER_NAME "muster"
#define DEFAULT_CONTROL_CONFIGMAP "kube-system/muster"
#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:8888"

enum {
    /* How long kube-scheduler waits for the answer to a call. */
    HTTP_TIMEOUT_MS = 6 * 60 * 1000,
    /* All the requests of one action together. */
    ACTION_TIMEOUT_MS = 20 * 1000,
    /* A caller that gave up frees the pod's room while its Binding may still land. */
    LONGEST_COMMIT_TIMEOUT_MS = HTTP_TIMEOUT_MS - LONGEST_PARK_MS - ACTION_TIMEOUT_MS - 10 * 1000,
};
