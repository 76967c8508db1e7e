/* session: blocking requests to the API server, for a command that asks and then ends.
 *
 * Each request returns the HTTP status, or 0 if no usable reply came. Unless that is a 2xx (see
 * session_ok), `err` holds the server's message or what broke. */
#pragma once

#include <jansson.h>

#include "extender/ask/options.h"
#include "extender/discovery.h"
#include "pkg/kube/client.h"

struct session {
    uv_loop_t loop;
    struct kube_config *config;
    struct kube_client *client;
    const char *namespace; /* of -n, else of the context */
    int64_t timeout_ms;
};

/* Connects to nothing yet. NULL on failure. `options` must outlive the session. */
struct session *session_open(const struct ask_options *options, struct error *err);
/* Accepts NULL. */
void session_close(struct session *session);

static inline bool session_ok(int status)
{
    return status >= 200 && status < 300;
}

/* The path of a namespace's collection, or with a `name`, of that object in it. */
const char *session_path(struct arena *arena, const char *api_path, const char *namespace,
                         const char *resource, const char *name);

/* Replaces the contents of `reply`, which may be NULL, with the body, whatever the status. */
int session_send(struct session *session, const struct kube_request *request, struct buf *reply,
                 struct error *err);
/* Sets `*object`, which the caller owns; to NULL on failure. */
int session_get(struct session *session, const char *path, json_t **object, struct error *err);

/* `object` is borrowed for the call, and may lack `kind` and `apiVersion`. */
typedef void session_item_fn(void *data, struct str object);
/* Reads a collection page by page. `path` may have selectors as its query. */
int session_list(struct session *session, const char *path, session_item_fn *each, void *data,
                 struct error *err);
/* The same for a small collection. Sets `*items`, an array that the caller owns; NULL on failure.
 */
int session_list_json(struct session *session, const char *path, json_t **items, struct error *err);
/* Runs `discovery` to its end. */
void session_discover(struct session *session, struct discovery *discovery);
