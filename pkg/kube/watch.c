#include "pkg/kube/watch.h"

#include <inttypes.h>

#include "pkg/base/alarm.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"
#include "pkg/base/rng.h"
#include "pkg/json/scan.h"
#include "pkg/kube/exchange.h"
#include "pkg/kube/splitter.h"
#include "pkg/kube/status.h"

enum {
    DEFAULT_PAGE_SIZE = 500,
    DEFAULT_MIN_BACKOFF_MS = 800,
    DEFAULT_MAX_BACKOFF_MS = 30 * 1000,
    DEFAULT_SILENCE_MS = 90 * 1000,
    SLICE_US = 500, /* a large call takes several turns of the loop, and waits in each */
    MIN_WATCH_S = 300,
    MAX_WATCH_S = 600,
    SHORT_WATCH_MS = 1000, /* one that ends sooner, having brought nothing, has failed */
    MAX_DOUBLINGS = 20,
};

/* One request: a page of the list, or a stretch of the watch. */
struct attempt {
    struct exchange *exchange;
    struct splitter splitter;
    size_t consumed;   /* of the watch's `input` */
    int64_t opened_ms; /* when its 200 was taken up, or 0 */
    bool page_ended, page_has_metadata;
    bool advanced; /* it has moved the version */
};

struct kube_watch {
    struct kube_session *session;
    struct kube_watch_options options;
    char *path;
    struct http_pool *pool;
    struct alarm *timer; /* silence while there is an attempt, else backoff */
    struct alarm *next_slice;
    struct rng rng;

    bool listed;
    struct buf version;
    struct buf page_token, next_page_token;
    unsigned failures; /* in a row */
    unsigned timeouts; /* since the watch was last open */
    int64_t interrupted_ms;

    struct attempt attempt;
    struct buf url, input;
    bool running, stopped; /* a callback may stop the watch, which is then freed afterwards */
};

/* A connection may be dead or the server slow, so each new one gets more time. */
static int64_t patience_ms(const struct kube_watch *w)
{
    return MIN(w->options.quiet_ms << MIN(w->timeouts, MAX_DOUBLINGS), w->options.silence_ms);
}

static void on_activity(void *data)
{
    struct kube_watch *w = data;

    if (w->listed)
        w->timeouts = 0;
    alarm_set(w->timer, patience_ms(w));
    alarm_set(w->next_slice, 0);
}

static void end_attempt(struct kube_watch *w)
{
    exchange_free(w->attempt.exchange);
    w->attempt = (struct attempt){.splitter.max_bytes = w->options.max_object_bytes};
    alarm_cancel(w->next_slice);
}

static void start_attempt(struct kube_watch *w)
{
    end_attempt(w);
    buf_release(&w->input);
    buf_clear(&w->url);
    buf_printf(&w->url, "%s%c", w->path, strchr(w->path, '?') ? '&' : '?');
    if (w->listed) {
        buf_printf(&w->url,
                   "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
                   rng_between(&w->rng, MIN_WATCH_S, MAX_WATCH_S));
        kube_put_escaped(&w->url, buf_str(&w->version));
    } else {
        buf_printf(&w->url, "limit=%u%s", w->options.page_size,
                   w->page_token.len ? "&continue=" : "");
        kube_put_escaped(&w->url, buf_str(&w->page_token));
    }
    struct exchange_spec spec = {
        .method = "GET",
        .path = buf_text(&w->url),
        .pool = w->pool,
        .reply = &w->input,
        .on_progress = on_activity,
        .on_done = on_activity,
        .data = w,
    };

    w->attempt.exchange = exchange_start(w->session, &spec);
    alarm_set(w->timer, patience_ms(w));
}

static int64_t backoff_ms(struct kube_watch *w)
{
    int64_t ceiling = MIN(w->options.min_backoff_ms << MIN(w->failures, MAX_DOUBLINGS),
                          w->options.max_backoff_ms);

    return ceiling - (int64_t)(rng_next(&w->rng) % (uint64_t)(ceiling / 2 + 1));
}

/* How long the server has been streaming changes, or -1 if it is not. */
static int64_t streamed_ms(const struct kube_watch *w)
{
    return w->listed && w->attempt.opened_ms ? clock_monotonic_ms() - w->attempt.opened_ms : -1;
}

/* A watch that opens only to close again must not pass for a fresh view. */
static bool has_worked(const struct kube_watch *w)
{
    return w->attempt.advanced || streamed_ms(w) >= MIN(SHORT_WATCH_MS, w->options.silence_ms / 2);
}

static void resume(struct kube_watch *w)
{
    w->failures = 0;
    w->interrupted_ms = clock_monotonic_ms();
    start_attempt(w);
}

/* `relist` gives up the version, or the place in the list. */
static void fail(struct kube_watch *w, int status, const char *message, bool relist)
{
    int64_t retry_after_ms = exchange_state(w->attempt.exchange)->retry_after_ms;

    if (has_worked(w))
        w->interrupted_ms = clock_monotonic_ms();
    if (streamed_ms(w) >= w->options.max_backoff_ms)
        w->failures = 0;
    /* An expired version or token is routine, unless it follows on another failure. */
    bool routine = (status == 410 || status == 401) && w->failures == 0;
    int64_t delay_ms = routine ? 0 : backoff_ms(w);

    end_attempt(w);
    w->failures++;
    if (relist) {
        w->listed = false;
        buf_clear(&w->page_token);
    }
    alarm_set(w->timer, MAX(delay_ms, MIN(retry_after_ms, w->options.max_backoff_ms)));
    if (routine)
        LOG_DEBUG("restarting a watch", LOG_TEXT("path", w->path), LOG_TEXT("cause", message));
    else
        w->options.handler.failed(w->options.data, status, message);
}

static void assign_unescaped(struct buf *b, struct str escaped)
{
    buf_clear(b);
    buf_reserve(b, escaped.len);
    b->len = scan_unescape(escaped, b->data);
}

static void warn_skipped(const struct kube_watch *w, const char *why)
{
    LOG_WARN("skipped an object", LOG_TEXT("path", w->path), LOG_TEXT("cause", why));
}

static void apply_error_event(struct kube_watch *w, struct str object)
{
    struct scan code = scan_begin(scan_find(object, "code"));
    int64_t number = scan_integer(&code);
    int status = number >= 400 && number < 600 ? (int)number : 500;
    struct error message;

    kube_status_describe(status, object, &message);
    /* Watching again from the same version would most likely meet the same error. */
    fail(w, status, message.text, status != 429);
}

static void apply_event(struct kube_watch *w, struct str line)
{
    struct scan s = scan_begin(line);
    struct str type = {0};
    struct str object = {0};

    for (struct scan_loop member = scan_object(&s); scan_next(&member);) {
        if (str_is(member.key, "type"))
            type = scan_string(&s);
        else if (str_is(member.key, "object"))
            object = scan_raw(&s);
    }
    if (!scan_end(&s) || !type.len || !str_starts_with(object, "{")) {
        /* A change may be lost with it, and a list gets past it. */
        fail(w, 0, "the server sent a watch event that cannot be read", true);
        return;
    }
    if (str_is(type, "ERROR")) {
        apply_error_event(w, object);
        return;
    }
    struct str version = scan_find_string(scan_find(object, "metadata"), "resourceVersion");

    if (version.len && !str_equal(version, buf_str(&w->version))) {
        assign_unescaped(&w->version, version);
        w->attempt.advanced = true;
    }
    if (str_is(type, "ADDED") || str_is(type, "MODIFIED"))
        w->options.handler.put(w->options.data, object);
    else if (str_is(type, "DELETED"))
        w->options.handler.deleted(w->options.data, object);
}

static void apply(struct kube_watch *w, enum split found, struct str piece)
{
    if (found == SPLIT_INVALID) {
        fail(w, 0, "the reply is not a Kubernetes list", true);
    } else if (found == SPLIT_OVERSIZE) {
        warn_skipped(w, "it is too large");
    } else if (found == SPLIT_METADATA) {
        assign_unescaped(&w->version, scan_find_string(piece, "resourceVersion"));
        assign_unescaped(&w->next_page_token, scan_find_string(piece, "continue"));
        w->attempt.page_has_metadata = w->version.len > 0 && scan_is_valid(piece);
    } else if (w->listed) {
        apply_event(w, piece);
    } else if (str_starts_with(piece, "{")) {
        w->options.handler.put(w->options.data, piece);
    } else {
        warn_skipped(w, "it is not a JSON object");
    }
}

/* True if the input is used up and the attempt is still on. */
static bool deliver(struct kube_watch *w)
{
    int64_t until_us = clock_monotonic_us() + SLICE_US;
    struct attempt *a = &w->attempt;

    if (!a->opened_ms) {
        a->opened_ms = clock_monotonic_ms();
        if (!w->listed && !w->page_token.len)
            w->options.handler.list_begin(w->options.data);
    }
    while (a->exchange) {
        struct str rest = {buf_text(&w->input) + a->consumed, w->input.len - a->consumed};
        struct str piece = {0};
        enum split found = w->listed ? split_lines(&a->splitter, &rest, &piece)
                                     : split_list(&a->splitter, &rest, &piece);

        a->page_ended = found == SPLIT_END;
        a->consumed = w->input.len - (a->page_ended ? 0 : rest.len);
        if (found == SPLIT_MORE || found == SPLIT_END)
            return true;
        apply(w, found, piece);
        if (a->exchange && clock_monotonic_us() >= until_us) {
            on_activity(w);
            break;
        }
    }
    return false;
}

static void conclude_page(struct kube_watch *w)
{
    if (!w->attempt.page_ended) {
        fail(w, 0, "the list broke off", false);
        return;
    }
    if (!w->attempt.page_has_metadata) {
        fail(w, 0, "the list has no resourceVersion", true);
        return;
    }
    buf_clear(&w->page_token);
    buf_puts(&w->page_token, buf_text(&w->next_page_token));
    w->listed = w->page_token.len == 0;
    start_attempt(w);
    if (w->listed)
        w->options.handler.list_end(w->options.data);
}

static bool needs_relist(const struct kube_watch *w, int status)
{
    if (status >= 500)
        return strcasestr(buf_text(&w->input), "too large resource version") != NULL;
    /* Beside 410: a resource that went away may come back with other versions. */
    return status != 401 && status != 429;
}

static void conclude(struct kube_watch *w)
{
    struct exchange_state state = *exchange_state(w->attempt.exchange);

    if (state.broken)
        fail(w, 0, state.error.text, false);
    else if (state.status != 200)
        fail(w, state.status, *state.error.text ? state.error.text : "the reply is not a 200",
             needs_relist(w, state.status));
    else if (!w->listed)
        conclude_page(w);
    else if (has_worked(w))
        resume(w);
    else
        fail(w, 0, "the server closed the watch at once", false);
}

static void work(struct kube_watch *w)
{
    const struct exchange_state *state = exchange_state(w->attempt.exchange);

    if (state->status == 200 && !deliver(w))
        return;
    if (state->done) {
        conclude(w);
        return;
    }
    buf_consume(&w->input, w->attempt.consumed);
    w->attempt.consumed = 0;
    exchange_read_more(w->attempt.exchange);
}

static void time_out(struct kube_watch *w)
{
    struct error why;

    if (!w->attempt.exchange) {
        start_attempt(w);
    } else if (streamed_ms(w) >= 0) {
        resume(w); /* silence may be healthy; a new connection tells */
    } else {
        error_set(&why, "%s: no data for %" PRId64 " ms", w->session->config->server,
                  patience_ms(w));
        w->timeouts++;
        fail(w, 0, why.text, false);
    }
}

static void release(struct kube_watch *w)
{
    buf_release(&w->version);
    buf_release(&w->page_token);
    buf_release(&w->next_page_token);
    buf_release(&w->url);
    buf_release(&w->input);
    free(w->path);
    free(w);
}

static void run(struct kube_watch *w, void (*step)(struct kube_watch *))
{
    w->running = true;
    step(w);
    w->running = false;
    if (w->stopped)
        release(w);
}

static void on_slice(void *w)
{
    run(w, work);
}

static void on_timer(void *w)
{
    run(w, time_out);
}

static struct kube_watch_options with_defaults(struct kube_watch_options o)
{
    o.page_size = o.page_size ? o.page_size : DEFAULT_PAGE_SIZE;
    o.max_object_bytes = o.max_object_bytes ? o.max_object_bytes : KUBE_LARGEST_OBJECT_BYTES;
    o.min_backoff_ms = o.min_backoff_ms ? o.min_backoff_ms : DEFAULT_MIN_BACKOFF_MS;
    o.max_backoff_ms = o.max_backoff_ms ? o.max_backoff_ms : DEFAULT_MAX_BACKOFF_MS;
    o.silence_ms = o.silence_ms ? o.silence_ms : DEFAULT_SILENCE_MS;
    o.quiet_ms = o.quiet_ms ? MIN(o.quiet_ms, o.silence_ms) : o.silence_ms;
    return o;
}

struct kube_watch *kube_watch_start(struct kube_client *client,
                                    const struct kube_watch_options *options)
{
    struct kube_session *session = kube_client_session(client);
    struct kube_watch *w = xmalloc(sizeof *w);

    *w = (struct kube_watch){
        .session = session,
        .options = with_defaults(*options),
        .path = xstrdup(options->path),
        .pool = http_pool_new(session->loop, 1),
        .timer = alarm_new(session->loop, on_timer, w),
        .next_slice = alarm_new(session->loop, on_slice, w),
        .rng = {uv_hrtime()},
        .interrupted_ms = clock_monotonic_ms(),
    };
    start_attempt(w);
    return w;
}

void kube_watch_stop(struct kube_watch *watch)
{
    if (!watch)
        return;
    end_attempt(watch);
    alarm_free(watch->timer);
    alarm_free(watch->next_slice);
    http_pool_release(watch->pool);
    watch->stopped = true;
    if (!watch->running)
        release(watch);
}

bool kube_watch_is_established(const struct kube_watch *watch, int64_t *since_ms)
{
    if (streamed_ms(watch) >= 0)
        return true;
    *since_ms = watch->interrupted_ms;
    return false;
}

struct str kube_watch_version(const struct kube_watch *watch)
{
    return buf_str(&watch->version);
}
