#include "extender/ask/session.h"

#include "pkg/base/alloc.h"
#include "pkg/base/log.h"
#include "pkg/json/scan.h"

enum { PAGE_SIZE = 500 };

struct call {
    bool done;
    int status;
    struct buf *reply;
    struct error *err;
};

struct session *session_open(const struct ask_options *options, struct error *err)
{
    struct session *session = xcalloc(1, sizeof *session);
    struct kube_client_options client = {.user_agent = "muster-cli/" MUSTER_VERSION};
    struct kube_config_source source = options->source;
    int failure = uv_loop_init(&session->loop);

    if (failure) {
        error_set(err, "cannot start: %s", uv_strerror(failure));
        free(session);
        return NULL;
    }
    log_configure(LOG_LEVEL_WARN, LOG_FORMAT_TEXT, stderr);
    source.kubeconfig_first = true;
    session->config = kube_config_load(&source, err);
    if (session->config)
        session->client = kube_client_new(&session->loop, session->config, &client, err);
    if (!session->config || !session->client) {
        session_close(session);
        return NULL;
    }
    session->namespace = options->namespace ? options->namespace : session->config->namespace;
    session->timeout_ms = options->request_timeout_ms;
    return session;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    kube_client_close(session->client);
    uv_run(&session->loop, UV_RUN_DEFAULT);
    uv_loop_close(&session->loop);
    kube_config_free(session->config);
    free(session);
}

const char *session_path(struct arena *arena, const char *api_path, const char *namespace,
                         const char *resource, const char *name)
{
    struct buf path = {0};

    buf_printf(&path, "%s/namespaces/", api_path);
    kube_put_escaped(&path, str_of(namespace));
    buf_printf(&path, "/%s%s", resource, name ? "/" : "");
    kube_put_escaped(&path, str_of(name));
    const char *kept = arena_str(arena, buf_str(&path));

    buf_release(&path);
    return kept;
}

static void on_reply(void *data, const struct kube_result *result)
{
    struct call *call = data;

    call->done = true;
    call->status = result->status;
    if (result->error)
        error_set(call->err, "%s", result->error);
    if (call->reply) {
        buf_clear(call->reply);
        buf_append(call->reply, result->body.ptr, result->body.len);
    }
}

int session_send(struct session *session, const struct kube_request *request, struct buf *reply,
                 struct error *err)
{
    struct call call = {.reply = reply, .err = err};
    struct kube_request timed = *request;

    if (!timed.timeout_ms)
        timed.timeout_ms = session->timeout_ms;
    uv_update_time(&session->loop);
    kube_client_send(session->client, &timed, on_reply, &call);
    while (!call.done)
        uv_run(&session->loop, UV_RUN_ONCE);
    return call.status;
}

static int get_text(struct session *session, const char *path, struct buf *reply, struct error *err)
{
    return session_send(session, &(struct kube_request){.method = "GET", .path = path}, reply, err);
}

static int refuse_reply(const struct session *session, struct error *err)
{
    error_set(err, "the reply of %s is not what a Kubernetes API server sends",
              session->config->server);
    return 0;
}

int session_get(struct session *session, const char *path, json_t **object, struct error *err)
{
    struct buf reply = {0};
    int status = get_text(session, path, &reply, err);

    *object = session_ok(status) ? json_loadb(buf_text(&reply), reply.len, 0, NULL) : NULL;
    buf_release(&reply);
    return session_ok(status) && !*object ? refuse_reply(session, err) : status;
}

/* Sets `token` to what asks for the next page, or empties it. */
static bool read_page(struct str page, session_item_fn *each, void *data, struct buf *token)
{
    struct scan s = scan_begin(page);
    bool has_items = false;

    buf_clear(token);
    for (struct scan_loop m = scan_object(&s); scan_next(&m);) {
        if (str_is(m.key, "metadata")) {
            struct str escaped = scan_find_string(scan_raw(&s), "continue");
            char *text = xmalloc(escaped.len + 1);

            kube_put_escaped(token, (struct str){text, scan_unescape(escaped, text)});
            free(text);
        } else if (str_is(m.key, "items")) {
            has_items = true;
            for (struct scan_loop item = scan_array(&s); scan_next(&item);) {
                struct str object = scan_raw(&s);

                if (!s.failed)
                    each(data, object);
            }
        }
    }
    return scan_end(&s) && !s.mistyped && has_items;
}

int session_list(struct session *session, const char *path, session_item_fn *each, void *data,
                 struct error *err)
{
    struct buf page = {0};
    struct buf token = {0};
    int status = 0;

    do {
        char *url = xasprintf("%s%climit=%d%s%s", path, strchr(path, '?') ? '&' : '?', PAGE_SIZE,
                              token.len ? "&continue=" : "", buf_text(&token));

        status = get_text(session, url, &page, err);
        free(url);
        if (session_ok(status) && !read_page(buf_str(&page), each, data, &token))
            status = refuse_reply(session, err);
    } while (session_ok(status) && token.len > 0);
    buf_release(&page);
    buf_release(&token);
    return status;
}

static void append_item(void *items, struct str object)
{
    json_array_append_new(items, json_loadb(object.ptr, object.len, 0, NULL));
}

int session_list_json(struct session *session, const char *path, json_t **items, struct error *err)
{
    *items = json_array();
    int status = session_list(session, path, append_item, *items, err);

    if (!session_ok(status)) {
        json_decref(*items);
        *items = NULL;
    }
    return status;
}

void session_discover(struct session *session, struct discovery *discovery)
{
    struct buf reply = {0};
    struct error err;

    for (const char *path = NULL; (path = discovery_next(discovery));) {
        int status = get_text(session, path, &reply, &err);

        discovery_take(discovery, status, buf_str(&reply), session_ok(status) ? NULL : err.text);
    }
    buf_release(&reply);
}
