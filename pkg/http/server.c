#include "pkg/http/server.h"

#include <errno.h>
#include <gnutls/abstract.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/http/server_internal.h"

enum {
    DEFAULT_MAX_BODY_BYTES = 1024 * 1024,
    DEFAULT_BUFFERED_BODIES = 4,
    DEFAULT_IDLE_TIMEOUT_S = 120,
    SPARE_CONNECTIONS = 1024,
    /* Beside the parked: one share for other requests, two for the rest of the process. */
    SPARE_SHARES = 3,
    FLUSH_MS = 2000,
};

/* Returns the limit that is in force afterwards. */
static size_t raise_file_limit(size_t wanted)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {MIN(wanted, limit.rlim_max), limit.rlim_max};

    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        return raised.rlim_cur;
    return limit.rlim_cur;
}

static void settle_limits(struct http_server *s)
{
    struct http_server_options *o = &s->options;
    size_t files = raise_file_limit(o->max_parked + (size_t)SPARE_SHARES * SPARE_CONNECTIONS);

    s->spare_connections = MIN(SPARE_CONNECTIONS, files / 8);
    o->max_parked = MIN(o->max_parked, files - SPARE_SHARES * s->spare_connections);
    s->max_connections = s->spare_connections + (s->tls ? o->max_parked : 0);
    if (!o->max_body_bytes)
        o->max_body_bytes = DEFAULT_MAX_BODY_BYTES;
    if (!o->max_buffered_bytes)
        o->max_buffered_bytes = DEFAULT_BUFFERED_BODIES * o->max_body_bytes;
    if (!o->idle_timeout_s)
        o->idle_timeout_s = DEFAULT_IDLE_TIMEOUT_S;
}

size_t http_server_connections(const struct http_server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
        ->num_connections;
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct http_server *s = poll->data;

    if (--s->open_polls == 0)
        free(s);
}

static void finish_closing(struct http_server *s)
{
    alarm_free(s->next_run);
    uv_close((uv_handle_t *)&s->daemon_poll, on_poll_closed);
    uv_close((uv_handle_t *)&s->hangup_poll, on_poll_closed);
    MHD_stop_daemon(s->daemon);
    server_tls_free(s->tls);
    close(s->hangup_fd);
}

static void run_daemon(void *data)
{
    struct http_server *s = data;
    MHD_UNSIGNED_LONG_LONG wanted_ms = 0;
    int64_t delay_ms = INT32_MAX;

    http_request_finish_detached(s);
    size_t connections_before = http_server_connections(s);

    s->resumed = false;
    MHD_run(s->daemon);

    /* A full daemon starts to accept again only in the run after a connection has gone. */
    if (s->resumed || http_server_connections(s) < connections_before)
        delay_ms = 0;
    else if (MHD_get_timeout(s->daemon, &wanted_ms) == MHD_YES)
        delay_ms = (int64_t)MIN(wanted_ms, INT32_MAX);
    int64_t room_ms = http_peers_make_room(s);

    delay_ms = MIN(delay_ms, room_ms);
    if (s->close_by_ms) {
        int64_t left_ms = s->close_by_ms - clock_monotonic_ms();

        /* MHD aborts if it is stopped before it has taken up a resumed connection. */
        if (!s->resumed && (s->n_unsent_replies == 0 || left_ms <= 0)) {
            finish_closing(s);
            return;
        }
        delay_ms = MIN(delay_ms, left_ms);
    }
    alarm_set(s->next_run, delay_ms);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct http_server *s = poll->data;

    (void)status;
    (void)events;
    if (poll == &s->hangup_poll)
        http_server_poll_hangups(s);
    else
        run_daemon(s);
}

static void start_poll(struct http_server *s, uv_loop_t *loop, uv_poll_t *poll, int fd)
{
    uv_poll_init(loop, poll, fd);
    poll->data = s;
    uv_poll_start(poll, UV_READABLE, on_ready);
    s->open_polls++;
}

/* MHD insists on a source of certificates, though every session is given its own instead. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers, int n_issuers,
                          const gnutls_pk_algorithm_t *algorithms, int n_algorithms,
                          gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
    (void)session, (void)issuers, (void)n_issuers, (void)algorithms, (void)n_algorithms;
    *chain = NULL;
    *length = 0;
    *key = NULL;
    return -1;
}

static struct MHD_Daemon *start_daemon(struct http_server *s)
{
    /* In turbo mode MHD closes a socket without shutting it down, so a duplicate lives on. */
    unsigned flags =
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (s->tls ? MHD_USE_TLS : MHD_USE_TURBO);

    /* Without TLS, the list ends early. */
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, http_request_advance, s,
                            MHD_OPTION_LISTEN_SOCKET, s->listener.fd,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)s->max_connections,
                            MHD_OPTION_CONNECTION_TIMEOUT, s->options.idle_timeout_s,
                            MHD_OPTION_NOTIFY_COMPLETED, http_request_completed, s,
                            MHD_OPTION_NOTIFY_CONNECTION, http_peer_notify, s,
                            s->tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END,
                            SERVER_TLS_PRIORITIES,
                            MHD_OPTION_HTTPS_CERT_CALLBACK, no_certificate,
                            MHD_OPTION_END);
    /* clang-format on */
}

struct http_server *http_server_start(uv_loop_t *loop, const struct http_server_options *options,
                                      struct error *err)
{
    struct listener listener;
    struct server_tls *tls = options->tls ? server_tls_new(options->tls, err) : NULL;

    if ((options->tls && !tls) || !listener_open(options->address, &listener, err)) {
        server_tls_free(tls);
        return NULL;
    }
    struct http_server *s = xmalloc(sizeof *s);

    *s = (struct http_server){.options = *options, .listener = listener, .tls = tls};
    list_init(&s->peers);
    list_init(&s->parked);
    list_init(&s->ended);
    settle_limits(s);
    (void)signal(SIGPIPE, SIG_IGN);

    s->hangup_fd = epoll_create1(EPOLL_CLOEXEC);
    s->daemon = s->hangup_fd < 0 ? NULL : start_daemon(s);
    if (!s->daemon) {
        error_set(err, "cannot serve HTTP on %s: %s", listener.address, strerror(errno));
        if (s->hangup_fd >= 0)
            close(s->hangup_fd);
        close(listener.fd);
        server_tls_free(tls);
        free(s);
        return NULL;
    }
    s->next_run = alarm_new(loop, run_daemon, s);
    start_poll(s, loop, &s->hangup_poll, s->hangup_fd);
    start_poll(s, loop, &s->daemon_poll,
               MHD_get_daemon_info(s->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    alarm_set(s->next_run, 0);
    return s;
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    server->close_by_ms = clock_monotonic_ms() + FLUSH_MS;
    close(MHD_quiesce_daemon(server->daemon));
    http_request_refuse_parked(server);
    alarm_set(server->next_run, 0);
}

const char *http_server_address(const struct http_server *server)
{
    return server->listener.address;
}

uint16_t http_server_port(const struct http_server *server)
{
    return server->listener.port;
}

bool http_server_is_loopback(const struct http_server *server)
{
    return server->listener.is_loopback;
}

size_t http_server_max_parked(const struct http_server *server)
{
    return server->options.max_parked;
}

size_t http_server_parked(const struct http_server *server)
{
    return server->n_parked;
}
