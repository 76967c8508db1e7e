/* kube client: requests to the API server, inside a libuv loop.
 *
 * Every request gets exactly one callback, and never from inside the call that submits it.
 * Two things are retried, both of which the server refused without acting: a 401, once, with
 * fresh credentials; and a 429, after its Retry-After, while the request's time lasts.
 * Everything else is the caller's to decide. */
#pragma once

#include <uv.h>

#include "pkg/base/buf.h"
#include "pkg/kube/config.h"

#define KUBE_JSON "application/json"
#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_STRATEGIC_PATCH "application/strategic-merge-patch+json"

struct kube_client;

/* Each lane starts its requests in order, and has its own limit and its own connections. */
enum kube_lane {
    KUBE_LANE_URGENT,     /* bindings, deletions, fresh reads */
    KUBE_LANE_BACKGROUND, /* status and events */
    KUBE_LANE_HEARTBEAT,  /* reads that must never wait behind other work */
    KUBE_LANE_COUNT,
};

enum { KUBE_URGENT_IN_FLIGHT = 64 }; /* unless the options say otherwise */

struct kube_request {
    const char *method;
    const char *path;         /* from "/api" on, with any query; see kube_put_escaped */
    const char *content_type; /* KUBE_JSON if NULL */
    struct str body;
    enum kube_lane lane;
    int64_t timeout_ms; /* from now, time in the queue included; 30 s if 0 */
    uint64_t term;      /* in which a write was decided; see kube_client_fence_writes */
};

/* Borrowed until the callback returns. */
struct kube_result {
    int status;        /* 0 if no whole reply came */
    struct str body;   /* followed by a NUL */
    const char *error; /* NULL for a 2xx; else one line: the server's message, or what broke */
    bool not_sent;     /* with status 0: the server certainly did not act on the request */
    bool cancelled;    /* by kube_client_close */
};

typedef void kube_done_fn(void *data, const struct kube_result *result);
/* For metrics: called for each attempt, those of watches included. `status` is 0 for no reply. */
typedef void kube_observe_fn(void *data, const char *method, int status, int64_t elapsed_us);

/* A number that is zero takes the default. */
struct kube_client_options {
    const char *user_agent;
    size_t max_in_flight[KUBE_LANE_COUNT]; /* 64 urgent, 4 in the background, 1 heartbeat */
    int64_t reload_ms;                     /* how often credential files are reread: 60 s */
    int64_t exec_timeout_ms;               /* how long a credential plugin may take: 60 s */
    kube_observe_fn *observe;              /* may be NULL */
    void *observe_data;
};

/* Reads the credential files, but connects to nothing yet. NULL on failure. */
struct kube_client *kube_client_new(uv_loop_t *loop, const struct kube_config *config,
                                    const struct kube_client_options *options, struct error *err);
/* Runs the callback of every open request, as cancelled, before it returns; those callbacks must
 * submit nothing. Stop all watches first. The loop must run once more to free the memory.
 * May be called from a callback. Accepts NULL. */
void kube_client_close(struct kube_client *client);

/* Copies what it needs of `request`. `done` may be NULL. */
void kube_client_send(struct kube_client *client, const struct kube_request *request,
                      kube_done_fn *done, void *data);
/* From now on, anything but a GET goes out only if it carries this `term`, and only before
 * `until_ms` on clock_monotonic_ms. That is checked at the last moment of every attempt; a write
 * that is stopped fails as not sent. A new client is in term 0, without end. */
void kube_client_fence_writes(struct kube_client *client, uint64_t term, int64_t until_ms);
uint64_t kube_client_term(const struct kube_client *client);
/* Requests of the lane that are queued or in flight. */
size_t kube_client_pending(const struct kube_client *client, enum kube_lane lane);
/* clock_monotonic_ms of the last reply or watch data that showed a working server; 0 if never.
 * A 401 or a 5xx does not count. */
int64_t kube_client_last_contact_ms(const struct kube_client *client);

/* Appends `text` so that it stays one path segment or one query value, whatever it holds. */
void kube_put_escaped(struct buf *url, struct str text);
