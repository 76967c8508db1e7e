/* api_server: the replay's nodes and pods. The scheduler sees each change at once, and no request
 * of its fails. */
#pragma once

#include "extender/simulate/state.h"

#define REPLAY_SCHEDULER_NAME "muster"
#define REPLAY_NAMESPACE "trace"

/* `info` points into the rest. */
struct pod_view {
    struct pod_info info;
    struct amount gpus;
    char group[NAME_SIZE];
};

void api_server_start(struct replay *r);
void api_server_stop(struct replay *r);
/* Moves the scheduler's clock to the replay's. */
void api_server_tell_time(const struct replay *r);
/* Lets the scheduler run, and carries out what it asks. Returns when it is next due, which is now
 * if anything was done. */
int64_t api_server_serve(struct replay *r);

void api_server_create_pod(struct replay *r, struct replay_job *job);
void api_server_view_pod(const struct replay *r, const struct replay_pod *pod,
                         struct pod_view *view);
void api_server_pod_changed(const struct replay *r, const struct replay_pod *pod);
/* Frees the pod. */
void api_server_remove_pod(struct replay *r, struct replay_pod *pod);
