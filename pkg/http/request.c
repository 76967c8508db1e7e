/* One request's life in the server: receiving, handling, parking, and the reply. */
#include <assert.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "pkg/base/alloc.h"
#include "pkg/http/server_internal.h"

enum {
    /* A client that is still sending rarely sees an early reply, so a refused body is read to its
     * end, unless it goes on for this much longer. */
    MAX_DISCARDED_BYTES = 64 * 1024 * 1024,
    HANGUP_BATCH = 256,
    MOST_KEPT_CONNECTIONS = 64,
};

enum request_state { RECEIVING, HANDLING, PARKED, ANSWERED, ABANDONED };

/* Freed only in a run of the daemon, so it outlives the reply that ends it for the handler. */
struct http_request {
    struct http_server *server;
    struct MHD_Connection *connection; /* NULL once it is detached */
    int fd;
    enum request_state state;
    bool suspended;
    bool keep_alive; /* as far as its caller is concerned */

    struct buf body;
    size_t received_bytes;
    unsigned refusal; /* the status that it will get instead of the handler, or 0 */

    struct list parked_link;
    http_hangup_fn *on_hangup; /* set if it was ever parked */
    void *hangup_data;

    struct http_answer answer;
};

static void drop_body(struct http_request *r)
{
    r->server->buffered_bytes -= r->body.len;
    buf_release(&r->body);
}

static void unpark(struct http_request *r)
{
    struct http_server *s = r->server;

    epoll_ctl(s->hangup_fd, EPOLL_CTL_DEL, r->fd, NULL);
    list_remove(&r->parked_link);
    s->n_parked--;
    if (!r->connection)
        list_append(&s->ended, &r->parked_link);
    else if (r->suspended)
        MHD_resume_connection(r->connection);
    else
        return;
    r->suspended = false;
    s->resumed = true;
    alarm_set(s->next_run, 0);
}

static bool watch_for_hangup(struct http_request *r, int fd)
{
    struct epoll_event interest = {.events = EPOLLRDHUP, .data.ptr = r};

    return epoll_ctl(r->server->hangup_fd, EPOLL_CTL_ADD, fd, &interest) == 0;
}

/* After this MHD must close the connection, and forget the request. */
static bool detach(struct http_request *r)
{
    int own = fcntl(r->fd, F_DUPFD_CLOEXEC, 0);

    if (own < 0)
        return false;
    if (!watch_for_hangup(r, own)) {
        close(own);
        return false;
    }
    epoll_ctl(r->server->hangup_fd, EPOLL_CTL_DEL, r->fd, NULL);
    r->fd = own;
    r->connection = NULL;
    return true;
}

bool http_park(struct http_request *request, http_hangup_fn *on_hangup, void *data)
{
    struct http_server *s = request->server;

    assert(request->state == HANDLING);
    if (s->close_by_ms || s->n_parked >= s->options.max_parked ||
        !watch_for_hangup(request, request->fd))
        return false;
    request->state = PARKED;
    request->on_hangup = on_hangup;
    request->hangup_data = data;
    list_append(&s->parked, &request->parked_link);
    s->n_parked++;
    return true;
}

void http_server_poll_hangups(struct http_server *server)
{
    struct epoll_event events[HANGUP_BATCH];
    int n = HANGUP_BATCH;

    while (n == HANGUP_BATCH) {
        n = epoll_wait(server->hangup_fd, events, HANGUP_BATCH, 0);
        for (int i = 0; i < n; i++) {
            struct http_request *r = events[i].data.ptr;

            if (r->state != PARKED) /* an earlier callback has answered it */
                continue;
            unpark(r);
            r->state = ABANDONED;
            r->on_hangup(r->hangup_data);
        }
    }
}

/* Connections that were parked must not stay on, idle, by the thousand. */
static bool may_stay_open(const struct http_request *r)
{
    const struct http_server *s = r->server;
    size_t suspended = s->tls ? s->n_parked : 0;

    return !s->close_by_ms &&
           (!r->on_hangup || http_server_connections(s) <= suspended + MOST_KEPT_CONNECTIONS);
}

void http_reply_buf(struct http_request *request, unsigned status, const char *content_type,
                    struct buf *body)
{
    struct http_server *s = request->server;

    assert(request->state != ANSWERED && request->state != ABANDONED);
    if (request->state == PARKED)
        unpark(request);
    request->state = ANSWERED;
    request->answer = (struct http_answer){status, content_type, *body};
    *body = (struct buf){0};
    s->buffered_bytes += request->answer.body.len;
    s->n_unsent_replies++;
}

static enum MHD_Result queue_answer(struct http_request *r)
{
    const struct http_answer *answer = &r->answer;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body.len, answer->body.data, MHD_RESPMEM_PERSISTENT);

    if (!response)
        abort();
    if (answer->content_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer->content_type);
    if (!may_stay_open(r))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(r->connection, answer->status, response);

    MHD_destroy_response(response); /* the connection has its own reference */
    return result;
}

static void request_free(struct http_request *r)
{
    assert(r->state != PARKED);
    if (r->state == ANSWERED)
        r->server->n_unsent_replies--;
    r->server->buffered_bytes -= r->answer.body.len;
    buf_release(&r->answer.body);
    drop_body(r);
    free(r);
}

void http_request_finish_detached(struct http_server *server)
{
    /* Later versions of MHD count a connection that is handed back only in their next run. */
    size_t handed_back = 0;

    LIST_EACH (r, &server->ended, struct http_request, parked_link) {
        bool stays = r->keep_alive && may_stay_open(r) && handed_back < MOST_KEPT_CONNECTIONS;

        if (r->state == ANSWERED)
            http_detached_reply(server, r->fd, &r->answer, stays);
        else
            close(r->fd);
        handed_back += stays;
        list_remove(&r->parked_link);
        request_free(r);
    }
}

static void send_refusal(struct http_request *r)
{
    const struct http_server_options *limits = &r->server->options;
    struct buf text = {0};

    if (r->refusal == MHD_HTTP_CONTENT_TOO_LARGE)
        buf_printf(&text, "the request body is larger than the limit of %zu bytes\n",
                   limits->max_body_bytes);
    else if (r->server->close_by_ms)
        buf_puts(&text, "the server is shutting down\n");
    else
        buf_printf(&text, "the request bodies in progress exceed the limit of %zu bytes\n",
                   limits->max_buffered_bytes);
    http_reply_buf(r, r->refusal, "text/plain; charset=utf-8", &text);
}

void http_request_refuse_parked(struct http_server *server)
{
    LIST_EACH (r, &server->parked, struct http_request, parked_link) {
        r->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
        send_refusal(r);
    }
}

static const char *header_of(const struct http_request *r, const char *name)
{
    return MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
}

/* A reply this early also closes the connection, and the body is never read. */
static enum MHD_Result refuse_caller(struct http_request *r, const char *why)
{
    struct buf text = {0};

    buf_printf(&text, "%s\n", why);
    http_reply_buf(r, MHD_HTTP_FORBIDDEN, "text/plain; charset=utf-8", &text);
    return queue_answer(r);
}

static enum MHD_Result begin(struct http_request *r)
{
    const char *length = header_of(r, MHD_HTTP_HEADER_CONTENT_LENGTH);
    unsigned long long declared = length ? strtoull(length, NULL, 10) : 0;
    size_t limit = r->server->options.max_body_bytes;
    struct error err;

    if (r->server->tls && !tls_peer_check(http_peer_of(r->connection)->tls, &err))
        return refuse_caller(r, err.text);
    if (declared <= limit)
        return MHD_YES;
    r->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    if (declared - limit <= MAX_DISCARDED_BYTES && !header_of(r, MHD_HTTP_HEADER_EXPECT))
        return MHD_YES;
    send_refusal(r);
    return queue_answer(r);
}

static enum MHD_Result receive(struct http_request *r, const char *bytes, size_t len)
{
    struct http_server *s = r->server;

    r->received_bytes += len;
    if (r->received_bytes > s->options.max_body_bytes)
        r->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    else if (!r->refusal && s->buffered_bytes + len > s->options.max_buffered_bytes)
        r->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;

    if (r->refusal) {
        drop_body(r);
        return r->received_bytes > s->options.max_body_bytes + MAX_DISCARDED_BYTES ? MHD_NO
                                                                                   : MHD_YES;
    }
    buf_append(&r->body, bytes, len);
    s->buffered_bytes += len;
    return MHD_YES;
}

static void handle(struct http_request *r, const char *method, const char *path)
{
    struct http_server *s = r->server;

    if (s->close_by_ms)
        r->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    r->state = HANDLING;
    if (r->refusal)
        send_refusal(r);
    else
        s->options.handler(s->options.data, r,
                           &(struct http_call){method, path, buf_str(&r->body)});
    assert(r->state != HANDLING);
    drop_body(r);
}

enum MHD_Result http_request_advance(void *cls, struct MHD_Connection *connection, const char *url,
                                     const char *method, const char *version, const char *upload,
                                     size_t *upload_len, void **slot)
{
    struct http_request *r = *slot;
    size_t len = *upload_len;

    if (!r) {
        *slot = r = xmalloc(sizeof *r);
        *r = (struct http_request){
            .server = cls, .connection = connection, .fd = http_peer_of(connection)->fd};
        r->keep_alive = text_equal(version, MHD_HTTP_VERSION_1_1) &&
                        !text_equal(header_of(r, MHD_HTTP_HEADER_CONNECTION), "close");
        return begin(r);
    }
    *upload_len = 0;
    if (len)
        return receive(r, upload, len);
    if (r->state == RECEIVING)
        handle(r, method, url);
    if (r->state == ANSWERED)
        return queue_answer(r);
    if (r->state == ABANDONED)
        return MHD_NO;
    list_remove(&http_peer_of(connection)->link);
    if (!r->server->tls && detach(r)) {
        *slot = NULL;
        return MHD_NO;
    }
    r->suspended = true;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

void http_request_completed(void *cls, struct MHD_Connection *connection, void **slot,
                            enum MHD_RequestTerminationCode why)
{
    struct http_server *s = cls;
    struct http_request *r = *slot;

    (void)why;
    if (!r)
        return;
    http_peer_renew(s, http_peer_of(connection));
    request_free(r);
    *slot = NULL;
}
