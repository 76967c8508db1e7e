/* What server.c (the daemon and its place in the loop) shares with the server's other files.
 *
 * MHD keeps 32 KiB for a connection, and walks all suspended ones to resume one. So the socket of a
 * parked request is detached from MHD, and handed back after the reply. Under TLS the session is
 * MHD's, so there the connection is suspended instead. */
#pragma once

#include <microhttpd.h>

#include "pkg/base/alarm.h"
#include "pkg/base/list.h"
#include "pkg/http/listener.h"
#include "pkg/http/server.h"

struct http_server {
    struct http_server_options options; /* with the defaults filled in */
    struct listener listener;
    struct MHD_Daemon *daemon;
    struct server_tls *tls;
    size_t spare_connections; /* those that parked requests may not take */
    size_t max_connections;   /* that MHD has at a time */
    struct list peers;        /* of http_peer, the stalest first, without the parked */

    /* MHD does not watch parked sockets, so they are in an epoll set of ours. */
    int hangup_fd;
    uv_poll_t daemon_poll, hangup_poll;
    int open_polls;
    struct alarm *next_run;
    bool resumed;        /* a parked request has ended since the last run began */
    int64_t close_by_ms; /* 0 until the server is closing */

    struct list parked; /* of http_request */
    size_t n_parked;
    struct list ended; /* of http_request: detached, and answered or abandoned since the last run */
    size_t n_unsent_replies;
    size_t buffered_bytes; /* of request bodies, and of replies that have not left */
};

/* A connection's socket context. */
struct http_peer {
    struct list link;
    int64_t since_ms;
    int fd;
    struct tls_peer *tls;
};

struct http_answer {
    unsigned status;
    const char *content_type;
    struct buf body;
};

size_t http_server_connections(const struct http_server *server);

/* MHD's two callbacks; `cls` is the server. */
enum MHD_Result http_request_advance(void *cls, struct MHD_Connection *connection, const char *url,
                                     const char *method, const char *version, const char *upload,
                                     size_t *upload_len, void **slot);
void http_request_completed(void *cls, struct MHD_Connection *connection, void **slot,
                            enum MHD_RequestTerminationCode why);
void http_request_refuse_parked(struct http_server *server);
/* Not inside MHD_run. */
void http_request_finish_detached(struct http_server *server);

/* Takes over `fd`. */
void http_detached_reply(struct http_server *server, int fd, const struct http_answer *answer,
                         bool keep_alive);

/* MHD's callback for a connection that starts or ends; `cls` is the server. */
void http_peer_notify(void *cls, struct MHD_Connection *connection, void **context,
                      enum MHD_ConnectionNotificationCode code);
struct http_peer *http_peer_of(struct MHD_Connection *connection);
void http_peer_renew(struct http_server *server, struct http_peer *peer);
/* Ends the stalest connection of a full server, so that callers who send nothing cannot lock out
 * the others. Returns the milliseconds after which to call it again. */
int64_t http_peers_make_room(struct http_server *server);
