#include "extender/verbs/verbs.h"

#include "extender/reply.h"
#include "extender/verbs/wire.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"
#include "pkg/base/map.h"

enum {
    LARGEST_BODY_BYTES = 128 * 1024 * 1024, /* a NodeList of 5,000 nodes of 25 KiB */
    MOST_BUFFERED_BYTES = 2 * LARGEST_BODY_BYTES,
    LARGEST_BIND_BYTES = 64 * 1024,
    /* Names come back in the reply, where one byte can take six. */
    MOST_NAME_BYTES = 16 * 1024 * 1024,
    MOST_PARKED_CALLS = 2 * LARGEST_QUORUM,
};

struct verbs {
    struct verbs_options options;
    struct http_server *server;
    struct arena arena; /* of the call being handled */
    struct map parked;  /* struct parked_call, by id */
    uint64_t last_call_id;
    int64_t called_ms;
};

struct parked_call {
    uint64_t id;
    struct verbs *verbs;
    struct http_request *request;
    char *pod_uid;
    int64_t start_us;
};

/* One call, from its arrival until its handler returns. */
struct exchange {
    struct http_request *request;
    struct str body;
    int64_t start_us;
    struct buf answer; /* stays empty if the call was parked */
    struct error err;
};

/* False if the request cannot be read. */
typedef bool verb_fn(struct verbs *verbs, struct exchange *x);

static struct str key_of_id(const uint64_t *id)
{
    return (struct str){(const char *)id, sizeof *id};
}

static struct str key_of_call(const void *item)
{
    const struct parked_call *call = item;

    return key_of_id(&call->id);
}

static void free_call(struct parked_call *call)
{
    free(call->pod_uid);
    free(call);
}

static void send_answer(struct verbs *verbs, enum verb verb, struct http_request *request,
                        int64_t start_us, struct buf *answer)
{
    http_reply_buf(request, 200, "application/json", answer);
    histogram_observe(&verbs->options.telemetry->verb_seconds[verb], seconds_since(start_us));
}

static bool is_active(const struct verbs *verbs)
{
    return !driver_why_inactive(verbs->options.driver);
}

static void write_not_ready(struct verbs *verbs, struct buf *answer)
{
    wire_write_error(answer, arena_printf(&verbs->arena, "muster is not ready: %s",
                                          driver_why_inactive(verbs->options.driver)));
}

static bool check_name_bytes(size_t bytes, struct error *err)
{
    return bytes <= MOST_NAME_BYTES ||
           error_set(err, "its names exceed the limit of %d bytes", MOST_NAME_BYTES);
}

static bool read_offer(struct verbs *verbs, struct exchange *x, struct offer *offer)
{
    size_t bytes = 0;

    if (!wire_read_offer(x->body, verbs->options.pods, &verbs->arena, offer, &x->err))
        return false;
    for (size_t i = 0; i < offer->n_nodes; i++)
        bytes += offer->names[i].len;
    return check_name_bytes(bytes, &x->err);
}

static bool read_preempt(struct verbs *verbs, struct exchange *x, struct preempt_args *args)
{
    size_t bytes = 0;

    if (!wire_read_preempt(x->body, verbs->options.pods, &verbs->arena, args, &x->err))
        return false;
    for (size_t i = 0; i < args->n_candidates; i++) {
        bytes += strlen(args->candidates[i].node);
        for (size_t v = 0; v < args->candidates[i].n_victims; v++)
            bytes += strlen(args->candidates[i].victim_uids[v]);
    }
    return check_name_bytes(bytes, &x->err);
}

static bool serve_filter(struct verbs *verbs, struct exchange *x)
{
    struct offer offer;

    if (!read_offer(verbs, x, &offer))
        return false;
    if (!is_active(verbs)) {
        write_not_ready(verbs, &x->answer);
        return true;
    }

    bool *allowed = arena_array(&verbs->arena, offer.n_nodes, sizeof *allowed);
    const char *refusal = scheduler_filter(driver_enter(verbs->options.driver), &offer.pod,
                                           offer.names, offer.n_nodes, allowed);
    LOG_DEBUG("filter", LOG_TEXT("namespace", offer.pod.namespace), LOG_TEXT("pod", offer.pod.name),
              LOG_INT("offered", offer.n_nodes), LOG_TEXT("refusal", refusal));
    wire_write_filter(&x->answer, &offer, allowed, refusal);
    return true;
}

static bool serve_prioritize(struct verbs *verbs, struct exchange *x)
{
    struct offer offer;

    if (!read_offer(verbs, x, &offer))
        return false;

    uint8_t *scores = arena_array(&verbs->arena, offer.n_nodes, sizeof *scores);
    if (is_active(verbs))
        scheduler_prioritize(driver_enter(verbs->options.driver), &offer.pod, offer.names,
                             offer.n_nodes, scores);
    wire_write_scores(&x->answer, offer.names, scores, is_active(verbs) ? offer.n_nodes : 0);
    return true;
}

static bool serve_preempt(struct verbs *verbs, struct exchange *x)
{
    struct preempt_args args;

    if (!read_preempt(verbs, x, &args))
        return false;

    bool *allowed = arena_array(&verbs->arena, args.n_candidates, sizeof *allowed);
    if (is_active(verbs))
        scheduler_preempt(driver_enter(verbs->options.driver), &args.pod, args.candidates,
                          args.n_candidates, allowed);
    wire_write_preempt(&x->answer, &args, allowed);
    return true;
}

static void on_hangup(void *data)
{
    struct parked_call *call = data;

    map_remove(&call->verbs->parked, call);
    scheduler_call_lost(driver_enter(call->verbs->options.driver), call->id, call->pod_uid);
    free_call(call);
}

static bool serve_bind(struct verbs *verbs, struct exchange *x)
{
    struct bind_args args;

    if (x->body.len > LARGEST_BIND_BYTES)
        return error_set(&x->err, "it is larger than the limit of %d bytes", LARGEST_BIND_BYTES);
    if (!wire_read_bind(x->body, &verbs->arena, &args, &x->err))
        return false;
    if (!is_active(verbs)) {
        write_not_ready(verbs, &x->answer);
        return true;
    }

    struct parked_call *call = xmalloc(sizeof *call);
    *call = (struct parked_call){
        .id = ++verbs->last_call_id,
        .verbs = verbs,
        .request = x->request,
        .pod_uid = xstrdup(args.pod.uid),
        .start_us = x->start_us,
    };
    if (!http_park(x->request, on_hangup, call)) {
        free_call(call);
        wire_write_error(&x->answer,
                         arena_printf(&verbs->arena, "muster cannot park more than %zu bind calls",
                                      http_server_max_parked(verbs->server)));
        return true;
    }
    LOG_DEBUG("bind", LOG_TEXT("namespace", args.pod.namespace), LOG_TEXT("pod", args.pod.name),
              LOG_TEXT("node", args.node), LOG_INT("call", call->id));
    map_add(&verbs->parked, call);
    scheduler_bind(driver_enter(verbs->options.driver), call->id, &args.pod, args.node);
    return true;
}

void verbs_answer(struct verbs *verbs, uint64_t call, const char *error)
{
    struct parked_call *parked = map_get(&verbs->parked, key_of_id(&call));
    struct buf answer = {0};

    if (!parked)
        return;
    LOG_DEBUG("answer", LOG_INT("call", call), LOG_TEXT("error", error));
    map_remove(&verbs->parked, parked);
    wire_write_error(&answer, error);
    send_answer(verbs, VERB_BIND, parked->request, parked->start_us, &answer);
    free_call(parked);
}

/* VERB_COUNT if there is none. */
static enum verb verb_at(const char *path)
{
    enum verb verb = 0;

    while (verb < VERB_COUNT && !(path[0] == '/' && text_equal(path + 1, verb_name(verb))))
        verb++;
    return verb;
}

static void on_request(void *data, struct http_request *request, const struct http_call *call)
{
    static verb_fn *const serve[VERB_COUNT] = {
        [VERB_FILTER] = serve_filter,
        [VERB_PRIORITIZE] = serve_prioritize,
        [VERB_PREEMPT] = serve_preempt,
        [VERB_BIND] = serve_bind,
    };
    struct verbs *verbs = data;
    struct exchange x = {.request = request, .body = call->body, .start_us = clock_monotonic_us()};
    enum verb verb = verb_at(call->path);

    if (verb != VERB_COUNT)
        verbs->called_ms = clock_monotonic_ms();
    if (verb == VERB_COUNT)
        reply_text(request, 404,
                   "no such path; there are /filter, /prioritize, /preempt and /bind");
    else if (!text_equal(call->method, "POST"))
        reply_text(request, 405, "the method for %s must be POST", call->path);
    else if (!serve[verb](verbs, &x))
        reply_text(request, 400, "malformed %s request: %s", verb_name(verb), x.err.text);
    else if (x.answer.len > 0)
        send_answer(verbs, verb, request, x.start_us, &x.answer);
    arena_reset(&verbs->arena);
}

struct verbs *verbs_start(uv_loop_t *loop, const struct verbs_options *options, struct error *err)
{
    struct verbs *verbs = xmalloc(sizeof *verbs);
    struct http_server_options server = {
        .address = options->address,
        .tls = options->tls,
        .handler = on_request,
        .data = verbs,
        .max_body_bytes = LARGEST_BODY_BYTES,
        .max_buffered_bytes = MOST_BUFFERED_BYTES,
        .max_parked = MOST_PARKED_CALLS,
    };

    *verbs = (struct verbs){.options = *options, .parked = map_make(key_of_call, 0)};
    verbs->server = http_server_start(loop, &server, err);
    if (!verbs->server || !(options->tls || http_server_is_loopback(verbs->server))) {
        if (verbs->server)
            error_set(err, "%s is not a loopback address, so it needs TLS", verbs_address(verbs));
        verbs_close(verbs);
        return NULL;
    }
    if (http_server_max_parked(verbs->server) < LARGEST_QUORUM)
        LOG_WARN("the limit on open files caps the size of a gang",
                 LOG_INT("largest", http_server_max_parked(verbs->server)));
    return verbs;
}

void verbs_close(struct verbs *verbs)
{
    if (!verbs)
        return;
    http_server_close(verbs->server);
    MAP_EACH (call, &verbs->parked, struct parked_call)
        free_call(call);
    map_release(&verbs->parked);
    arena_release(&verbs->arena);
    free(verbs);
}

const char *verbs_address(const struct verbs *verbs)
{
    return http_server_address(verbs->server);
}

int64_t verbs_called_ms(const struct verbs *verbs)
{
    return verbs->called_ms;
}

void verbs_poll_hangups(struct verbs *verbs)
{
    http_server_poll_hangups(verbs->server);
}
