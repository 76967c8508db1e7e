/* The connections that MHD has, in the order in which they last finished a request or came. */
#include <sys/socket.h>

#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/http/server_internal.h"

/* Time enough for a caller that has connected to send its request. */
enum { GRACE_MS = 1000 };

struct http_peer *http_peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void http_peer_renew(struct http_server *server, struct http_peer *peer)
{
    peer->since_ms = clock_monotonic_ms();
    list_remove(&peer->link);
    list_append(&server->peers, &peer->link);
}

void http_peer_notify(void *cls, struct MHD_Connection *connection, void **context,
                      enum MHD_ConnectionNotificationCode code)
{
    struct http_server *s = cls;
    struct http_peer *peer = *context;

    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        list_remove(&peer->link);
        tls_peer_free(peer->tls);
        free(peer);
        *context = NULL;
        return;
    }
    *context = peer = xcalloc(1, sizeof *peer);
    peer->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (s->tls)
        peer->tls = tls_peer_new(
            s->tls,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    http_peer_renew(s, peer);
}

int64_t http_peers_make_room(struct http_server *server)
{
    struct http_peer *stalest = LIST_FIRST(&server->peers, struct http_peer, link);

    if (!stalest || http_server_connections(server) < server->max_connections)
        return INT32_MAX;
    int64_t left_ms = stalest->since_ms + GRACE_MS - clock_monotonic_ms();

    if (left_ms > 0)
        return left_ms;
    shutdown(stalest->fd, SHUT_RDWR); /* MHD sees the end, and closes it */
    list_remove(&stalest->link);
    return 0;
}
