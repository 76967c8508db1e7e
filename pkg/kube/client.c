#include "pkg/kube/client.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>

#include "pkg/base/alarm.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"
#include "pkg/kube/exchange.h"

enum {
    DEFAULT_TIMEOUT_MS = 30 * 1000,
    HTTP2_CONNECTIONS = 2,
    MIN_RETRY_DELAY_MS = 50,
    SUSPICIOUS_SILENCE_MS = 1000,
};

static const size_t default_in_flight[KUBE_LANE_COUNT] = {
    [KUBE_LANE_URGENT] = KUBE_URGENT_IN_FLIGHT,
    [KUBE_LANE_BACKGROUND] = 4,
    [KUBE_LANE_HEARTBEAT] = 1,
};

struct lane {
    struct kube_client *client;
    size_t max_in_flight, in_flight, pending;
    struct list queue;
    struct alarm *next_start;
    struct http_pool *pool;
    int64_t silent_since_ms; /* the first attempt since the pool's last reply, or 0 */
};

struct kube_client {
    struct kube_session session;
    struct lane lanes[KUBE_LANE_COUNT];
    struct list calls;
    bool closing;
};

/* A request is queued, in flight (it has an exchange), or sitting out a Retry-After. */
struct call {
    struct list link, queue_link;
    struct lane *lane;
    struct kube_request request;
    struct arena copies;
    kube_done_fn *done;
    void *data;

    struct alarm *alarm;
    int64_t deadline_ms;
    bool throttled;
    bool refreshed; /* its one retry after a 401 is spent */

    struct exchange *exchange;
    struct http_pool *pool;
    int64_t started_ms;
    struct buf reply;
};

static void renew_pool(struct lane *lane)
{
    const struct kube_session *session = &lane->client->session;

    http_pool_release(lane->pool);
    lane->pool = http_pool_new(session->loop,
                               session->route.is_tls ? HTTP2_CONNECTIONS : lane->max_in_flight);
    lane->silent_since_ms = 0;
}

static void end_attempt(struct call *call)
{
    if (!call->exchange)
        return;
    exchange_free(call->exchange);
    call->exchange = NULL;
    call->lane->in_flight--;
    alarm_set(call->lane->next_start, 0);
}

/* The callback may close the client, so nothing of it is touched afterwards. */
static void finish(struct call *call, const struct kube_result *result)
{
    end_attempt(call);
    alarm_free(call->alarm);
    list_remove(&call->link);
    list_remove(&call->queue_link);
    call->lane->pending--;
    if (call->done)
        call->done(call->data, result);
    buf_release(&call->reply);
    arena_release(&call->copies);
    free(call);
}

static struct kube_result unanswered(const struct call *call, const char *why)
{
    return (struct kube_result){
        .body = STR(""),
        .error = why,
        .not_sent = !call->exchange || !exchange_state(call->exchange)->may_be_sent,
    };
}

static void queue_first(struct call *call)
{
    list_append(call->lane->queue.next, &call->queue_link);
    alarm_set(call->lane->next_start, 0);
}

static bool retry(struct call *call, const struct exchange_state *state)
{
    int64_t delay_ms = MAX(state->retry_after_ms, MIN_RETRY_DELAY_MS);

    if (state->status == 401 && !call->refreshed) {
        call->refreshed = true;
        queue_first(call);
    } else if (state->status == 429 && state->retry_after_ms >= 0 &&
               clock_monotonic_ms() + delay_ms < call->deadline_ms) {
        call->throttled = true;
        alarm_set(call->alarm, delay_ms);
    } else {
        return false;
    }
    end_attempt(call);
    return true;
}

static void on_exchange_done(void *data)
{
    struct call *call = data;
    struct lane *lane = call->lane;
    struct exchange_state state = *exchange_state(call->exchange);
    struct kube_result result = unanswered(call, state.error.text);

    if (!state.broken) {
        if (call->pool == lane->pool)
            lane->silent_since_ms = 0;
        /* A load balancer that speaks only HTTP/1.1 needs a connection for each request. */
        if (!state.multiplexed)
            http_pool_set_max_connections(call->pool, lane->max_in_flight);
        if (retry(call, &state))
            return;
        result = (struct kube_result){.status = state.status,
                                      .body = buf_str(&call->reply),
                                      .error = state.status < 300 ? NULL : state.error.text};
    }
    finish(call, &result);
}

/* libcurl goes on using an HTTP/2 connection that has silently died, so a timeout costs the lane
 * its pool. But not if the queue used up the time: reconnecting would only add to an overload. */
static bool doubts_connection(const struct call *call)
{
    const struct lane *lane = call->lane;

    if (!call->exchange || call->pool != lane->pool)
        return false;
    int64_t since_ms =
        lane->silent_since_ms ? MIN(lane->silent_since_ms, call->started_ms) : call->started_ms;

    return clock_monotonic_ms() - since_ms >=
           MIN(call->request.timeout_ms / 2, SUSPICIOUS_SILENCE_MS);
}

static void on_alarm(void *data)
{
    struct call *call = data;
    struct error why = {0};
    struct kube_result result = unanswered(call, why.text);

    if (call->throttled) {
        call->throttled = false;
        alarm_set(call->alarm, call->deadline_ms - clock_monotonic_ms());
        queue_first(call);
        return;
    }
    error_set(&why, "timed out after %" PRId64 " ms, %s %s", call->request.timeout_ms,
              !call->exchange   ? "in the queue for"
              : result.not_sent ? "waiting for credentials or a connection to"
                                : "waiting for a reply from",
              call->lane->client->session.config->server);
    if (doubts_connection(call))
        renew_pool(call->lane);
    finish(call, &result);
}

static void start_attempt(struct call *call)
{
    struct lane *lane = call->lane;
    struct exchange_spec spec = {
        .method = call->request.method,
        .path = call->request.path,
        .content_type = call->request.content_type,
        .body = call->request.body,
        .term = call->request.term,
        .pool = lane->pool,
        .reply = &call->reply,
        .on_done = on_exchange_done,
        .data = call,
    };

    buf_clear(&call->reply);
    call->pool = lane->pool;
    call->started_ms = clock_monotonic_ms();
    if (!lane->silent_since_ms)
        lane->silent_since_ms = call->started_ms;
    lane->in_flight++;
    call->exchange = exchange_start(&lane->client->session, &spec);
}

static void start_queued(void *data)
{
    struct lane *lane = data;

    LIST_EACH (call, &lane->queue, struct call, queue_link) {
        if (lane->in_flight >= lane->max_in_flight)
            return;
        list_remove(&call->queue_link);
        /* One whose time is up stays unsent; its alarm is about to ring. */
        if (clock_monotonic_ms() < call->deadline_ms)
            start_attempt(call);
    }
}

void kube_client_send(struct kube_client *client, const struct kube_request *request,
                      kube_done_fn *done, void *data)
{
    struct call *call = xmalloc(sizeof *call);
    struct lane *lane = &client->lanes[request->lane];

    assert(!client->closing && request->lane < KUBE_LANE_COUNT && request->path[0] == '/');
    *call = (struct call){.lane = lane, .done = done, .data = data};
    call->request = (struct kube_request){
        .method = arena_text(&call->copies, request->method),
        .path = arena_text(&call->copies, request->path),
        .content_type =
            request->content_type ? arena_text(&call->copies, request->content_type) : KUBE_JSON,
        .body = {arena_str(&call->copies, request->body), request->body.len},
        .timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
        .term = request->term,
    };
    call->deadline_ms = clock_monotonic_ms() + call->request.timeout_ms;
    call->alarm = alarm_new(client->session.loop, on_alarm, call);
    alarm_set(call->alarm, call->request.timeout_ms);
    list_append(&client->calls, &call->link);
    list_append(&lane->queue, &call->queue_link);
    lane->pending++;
    alarm_set(lane->next_start, 0);
}

static bool open_session(struct kube_session *s, struct error *err)
{
    const struct kube_config *c = s->config;

    if (!http_route_make(c->server, c->tls_server_name, c->proxy_url, &s->arena, &s->route, err))
        return false;
    if (!s->route.is_tls && !s->route.is_local && (c->token || c->token_path || c->exec))
        return error_set(err, "credentials would travel unencrypted to %s: use https", c->server);
    s->credentials = credentials_new(s->loop, c, &s->options, err);
    s->options.user_agent = arena_text(&s->arena, s->options.user_agent);
    return s->credentials != NULL;
}

struct kube_client *kube_client_new(uv_loop_t *loop, const struct kube_config *config,
                                    const struct kube_client_options *options, struct error *err)
{
    struct kube_client *client = xmalloc(sizeof *client);

    *client =
        (struct kube_client){.session = {.loop = loop, .config = config, .options = *options}};
    kube_client_fence_writes(client, 0, INT64_MAX);
    list_init(&client->calls);
    if (!open_session(&client->session, err)) {
        if (config->origin)
            error_wrap(err, "%s", config->origin);
        kube_client_close(client);
        return NULL;
    }
    if (config->insecure_skip_tls_verify)
        LOG_WARN("the API server's certificate is not verified: insecure-skip-tls-verify is set",
                 LOG_TEXT("server", config->server), LOG_TEXT("config", config->origin));
    for (size_t i = 0; i < KUBE_LANE_COUNT; i++) {
        struct lane *lane = &client->lanes[i];

        lane->client = client;
        lane->max_in_flight =
            options->max_in_flight[i] ? options->max_in_flight[i] : default_in_flight[i];
        lane->next_start = alarm_new(loop, start_queued, lane);
        list_init(&lane->queue);
        renew_pool(lane);
    }
    return client;
}

void kube_client_close(struct kube_client *client)
{
    if (!client || client->closing)
        return;
    client->closing = true;
    LIST_EACH (call, &client->calls, struct call, link) {
        struct kube_result result = unanswered(call, "cancelled: the client is closing");

        result.cancelled = true;
        finish(call, &result);
    }
    for (size_t i = 0; i < KUBE_LANE_COUNT; i++) {
        alarm_free(client->lanes[i].next_start);
        http_pool_release(client->lanes[i].pool);
    }
    credentials_free(client->session.credentials);
    arena_release(&client->session.arena);
    free(client);
}

struct kube_session *kube_client_session(struct kube_client *client)
{
    return &client->session;
}

void kube_client_fence_writes(struct kube_client *client, uint64_t term, int64_t until_ms)
{
    client->session.term = term;
    client->session.writes_until_ms = until_ms;
}

uint64_t kube_client_term(const struct kube_client *client)
{
    return client->session.term;
}

size_t kube_client_pending(const struct kube_client *client, enum kube_lane lane)
{
    return client->lanes[lane].pending;
}

int64_t kube_client_last_contact_ms(const struct kube_client *client)
{
    return client->session.last_contact_ms;
}

void kube_put_escaped(struct buf *url, struct str text)
{
    bool climbs = str_is(text, ".") || str_is(text, "..");

    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];

        if (!climbs && c && c < 0x80 && (isalnum(c) || strchr("-._~", c)))
            buf_putc(url, (char)c);
        else
            buf_printf(url, "%%%02X", c);
    }
}
