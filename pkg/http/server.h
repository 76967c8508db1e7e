/* http server: HTTP/1.1 inside a libuv loop, for handlers that answer now or much later.
 *
 * A handler sees a request only once its whole body has arrived. Before it returns it either
 * replies or parks the request. A parked request ends in exactly one way: by a reply, or by its
 * hang-up callback. It has no deadline of its own. Parked requests never use up the connections
 * that other requests need, nor do idle callers: a full server closes the stalest connection.
 *
 * The reply to a parked request must fit a socket's buffer (a few KiB always do), and its caller
 * must not have sent a further request behind it. */
#pragma once

#include <uv.h>

#include "pkg/base/buf.h"
#include "pkg/base/error.h"
#include "pkg/http/tls.h"

struct http_server;
struct http_request;

/* Borrowed until the handler returns, whether it has replied or not. */
struct http_call {
    const char *method;
    const char *path; /* decoded, without the query */
    struct str body;  /* followed by a NUL */
};

typedef void http_handler_fn(void *data, struct http_request *request,
                             const struct http_call *call);
/* The caller is gone, and so is the request: forget it and do not reply. */
typedef void http_hangup_fn(void *data);

/* A limit of zero takes the default. */
struct http_server_options {
    const char *address; /* "127.0.0.1:8888", "[::1]:8888", "localhost:0" or ":9090" */
    const struct server_tls_options *tls; /* optional; a client that it refuses gets 403 */
    http_handler_fn *handler;
    void *data;
    size_t max_body_bytes;     /* 1 MiB; a larger body gets 413 */
    size_t max_buffered_bytes; /* of bodies and unsent replies, 4 times the above; then 503 */
    size_t max_parked;         /* none; may be lowered to fit the limit on open files */
    unsigned idle_timeout_s;   /* 120, so that a Go client, at 90, always closes first */
};

/* Raises the process's limit on open files as needed, and ignores SIGPIPE. NULL on failure. */
struct http_server *http_server_start(uv_loop_t *loop, const struct http_server_options *options,
                                      struct error *err);
/* Stops listening and answers what is still parked with 503; no callback follows. The server
 * keeps the loop alive until the replies have left, 2 s at most, and then frees itself.
 * Accepts NULL. */
void http_server_close(struct http_server *server);

/* The address that was bound, as HOST:PORT. */
const char *http_server_address(const struct http_server *server);
uint16_t http_server_port(const struct http_server *server);
bool http_server_is_loopback(const struct http_server *server);
size_t http_server_max_parked(const struct http_server *server);
size_t http_server_parked(const struct http_server *server);

/* Runs, before it returns, the hang-up callback of every parked request whose caller has gone.
 * The loop does so too; this is for the moment before an action that needs the callers alive.
 * One system call if there is none. */
void http_server_poll_hangups(struct http_server *server);

/* Only inside the handler. False if too many are parked: the handler must reply instead. */
bool http_park(struct http_request *request, http_hangup_fn *on_hangup, void *data);
/* Ends the request, and runs no callback. Takes over the memory of `body` and leaves it empty.
 * `content_type` is a constant or NULL. */
void http_reply_buf(struct http_request *request, unsigned status, const char *content_type,
                    struct buf *body);
