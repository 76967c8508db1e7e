#include "pkg/http/server.h"

#include <sys/wait.h>
#include <unistd.h>

#include "pkg/base/alloc.h"
#include "pkg/http/testing/wire.h"

#define PARK "POST /park HTTP/1.1\r\nHost: h\r\nContent-Length: 0\r\n\r\n"

enum { MANY = 12000 };

/* Parks calls to /park, and echoes every other. */
static struct {
    struct http_server *server;
    struct http_request *parked[MANY];
    size_t n_calls, n_parked, n_hangups;
} app;

static void on_hangup(void *slot)
{
    *(struct http_request **)slot = NULL;
    app.n_hangups++;
}

static void reply_with(struct http_request *request, unsigned status, const char *content_type,
                       const char *text)
{
    struct buf body = {0};

    buf_puts(&body, text);
    http_reply_buf(request, status, content_type, &body);
}

static void on_call(void *data, struct http_request *request, const struct http_call *call)
{
    struct buf echo = {0};

    (void)data;
    app.n_calls++;
    if (!text_equal(call->path, "/park")) {
        buf_printf(&echo, "%s %s %s", call->method, call->path, call->body.ptr);
        http_reply_buf(request, 200, "text/plain", &echo);
    } else if (http_park(request, on_hangup, app.parked + app.n_parked)) {
        app.parked[app.n_parked++] = request;
    } else {
        reply_with(request, 429, NULL, "full");
    }
}

static void serve(struct http_server_options options)
{
    struct error err;

    memset(&app, 0, sizeof app);
    options.address = "127.0.0.1:0";
    options.handler = on_call;
    app.server = http_server_start(sandbox_loop(), &options, &err);
    if (!app.server)
        fail_msg("%s", err.text);
}

static struct wire call_with(const char *text)
{
    struct wire w = wire_connect(http_server_port(app.server));

    wire_printf(&w, "%s", text);
    return w;
}

static struct wire parked_call(void)
{
    size_t before = app.n_parked;
    struct wire w = call_with(PARK);

    AWAIT(app.n_parked > before);
    return w;
}

static const char *post_of(int len)
{
    return arena_printf(sandbox_arena(),
                        "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%*s", len, len,
                        "");
}

static void expect_last_reply(struct wire w, const char *status, const char *body)
{
    struct wire_message reply = wire_receive(&w);

    assert_contains(reply.first_line, status);
    assert_contains(reply.body, body);
    wire_close(&w);
}

static void one_connection_carries_small_large_and_chunked_calls(void **state)
{
    (void)state;
    serve((struct http_server_options){0});
    struct wire w = call_with("GET /a%20b?q=1%262 HTTP/1.1\r\nHost: h\r\n\r\n");
    struct wire_message reply = wire_receive(&w);

    assert_contains(reply.head, "Content-Type: text/plain");
    assert_string_equal(reply.body, "GET /a b ");
    wire_printf(&w, "%s", post_of(1024 * 1024));
    assert_int_equal(strlen(wire_receive(&w).body), strlen("POST / ") + 1024 * 1024);
    wire_printf(&w, "PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
                    "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
    expect_last_reply(w, "200", "PUT / abc");
    http_server_close(app.server);
}

static void an_oversized_body_gets_413_however_it_comes(void **state)
{
    const char *const calls[] = {
        post_of(5),
        post_of(8 * 1024 * 1024),
        "PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nabcde\r\n0\r\n\r\n",
        "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 5\r\nExpect: 100-continue\r\n\r\n",
        "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 99999999999\r\n\r\n",
    };

    (void)state;
    serve((struct http_server_options){.max_body_bytes = 4});
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        expect_last_reply(call_with(calls[i]), "413", "larger than the limit of 4 bytes");
    assert_int_equal(app.n_calls, 0);
    expect_last_reply(call_with(post_of(4)), "200", "POST");
    http_server_close(app.server);
}

static void unfinished_bodies_share_one_budget_and_give_it_back(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_body_bytes = 10, .max_buffered_bytes = 12});
    struct wire slow = call_with("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 10\r\n\r\n12345678");

    expect_last_reply(call_with(post_of(4)), "200", "POST");
    expect_last_reply(call_with(post_of(5)), "503", "exceed the limit of 12 bytes");
    shutdown(slow.fd, SHUT_WR);
    wire_await_end(&slow);
    wire_close(&slow);
    expect_last_reply(call_with(post_of(10)), "200", "POST");
    http_server_close(app.server);
}

static void parked_calls_are_bounded_and_answered_later(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_parked = 1});
    struct wire w = parked_call();

    expect_last_reply(call_with(PARK), "429", "full");
    assert_false(wire_poll(&w));
    reply_with(app.parked[0], 201, NULL, "late");
    assert_int_equal(http_server_parked(app.server), 0);
    assert_string_equal(wire_receive(&w).body, "late");
    wire_printf(&w, PARK);
    AWAIT(app.n_parked == 2);
    reply_with(app.parked[1], 200, NULL, "again");
    expect_last_reply(w, "200", "again");
    http_server_close(app.server);
}

static void a_reply_that_is_not_read_counts_against_the_budget(void **state)
{
    enum { LARGE = 48 * 1024 * 1024 }; /* more than the sockets take in */

    (void)state;
    serve((struct http_server_options){.max_body_bytes = LARGE, .max_buffered_bytes = LARGE});
    struct wire deaf = call_with(post_of(LARGE));

    AWAIT(app.n_calls == 1);
    expect_last_reply(call_with(post_of(1)), "503", "exceed the limit");
    expect_last_reply(deaf, "200", "POST");
    expect_last_reply(call_with(post_of(1)), "200", "POST");
    http_server_close(app.server);
}

static void a_parked_caller_may_ask_for_the_connection_to_end(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_parked = 1});
    struct wire w = call_with("GET /park HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n");

    AWAIT(app.n_parked == 1);
    reply_with(app.parked[0], 200, "text/plain", "late");
    assert_contains(wire_receive(&w).head, "Content-Type: text/plain");
    wire_await_end(&w);
    wire_close(&w);
    http_server_close(app.server);
}

static void silent_callers_lock_out_nobody_and_end_no_parked_call(void **state)
{
    static struct wire silent[1100];

    (void)state;
    serve((struct http_server_options){.max_parked = 1});
    struct wire parked = parked_call();

    for (size_t i = 0; i < COUNT_OF(silent); i++)
        silent[i] = wire_connect(http_server_port(app.server));
    expect_last_reply(call_with(post_of(1)), "200", "POST");
    wire_await_end(&silent[0]);
    reply_with(app.parked[0], 200, NULL, "late");
    expect_last_reply(parked, "200", "late");
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        wire_close(&silent[i]);
    http_server_close(app.server);
}

static void an_idle_connection_is_closed_but_not_a_parked_one(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_parked = 1, .idle_timeout_s = 1});
    struct wire parked = parked_call(), idle = call_with(post_of(1));

    assert_contains(wire_receive(&idle).first_line, "200");
    wire_await_end(&idle);
    wire_close(&idle);
    assert_int_equal(app.n_hangups, 0);
    reply_with(app.parked[0], 200, NULL, "late");
    expect_last_reply(parked, "200", "late");
    http_server_close(app.server);
}

static void a_hang_up_is_seen_by_the_loop_or_by_a_poll(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_parked = 3});
    struct wire wires[] = {parked_call(), parked_call(), parked_call()};

    wire_close(&wires[0]);
    AWAIT(!app.parked[0]);
    wire_close(&wires[1]);
    while (app.parked[1]) /* without a turn of the loop */
        http_server_poll_hangups(app.server);
    assert_int_equal(app.n_hangups, 2);
    assert_int_equal(http_server_parked(app.server), 1);

    wire_close(&wires[2]);
    reply_with(app.parked[2], 200, NULL, "nobody hears this");
    expect_last_reply(call_with(post_of(0)), "200", "POST");
    assert_int_equal(app.n_hangups, 2);
    http_server_close(app.server);
}

static void closing_delivers_replies_and_refuses_what_is_still_parked(void **state)
{
    (void)state;
    serve((struct http_server_options){.max_parked = 2});
    struct wire answered = parked_call();
    struct wire left = parked_call();

    reply_with(app.parked[0], 200, NULL, "done");
    http_server_close(app.server);
    expect_last_reply(answered, "200", "done");
    expect_last_reply(left, "503", "shutting down");
    assert_int_equal(app.n_hangups, 0);
}

/* Runs in a process of its own, which has its own limit on open files. Leaves after half the
 * replies. */
static int call_many_times(uint16_t port, size_t count)
{
    static int fds[MANY];
    const struct linger reset = {.l_onoff = 1}; /* leaves no ports in TIME_WAIT */
    char status[sizeof "HTTP/1.1 200" - 1];

    for (size_t i = 0; i < count; i++) {
        fds[i] = wire_connect(port).fd;
        setsockopt(fds[i], SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        if (write(fds[i], PARK, strlen(PARK)) < 0)
            return 1;
    }
    for (size_t i = 0, answered = 0; answered < count / 2; i = (i + 1) % count) {
        if (recv(fds[i], status, sizeof status, MSG_DONTWAIT | MSG_PEEK) != sizeof status)
            continue;
        if (memcmp(status, "HTTP/1.1 200", sizeof status) != 0)
            return 2;
        close(fds[i]);
        fds[i] = -1;
        answered++;
    }
    return 0;
}

static void thousands_of_parked_calls_leave_room_for_others(void **state)
{
    int exit_status = -1;

    (void)state;
    serve((struct http_server_options){.max_parked = MANY});
    size_t count = http_server_max_parked(app.server);
    pid_t caller = fork();

    if (caller == 0) {
        alarm(120); /* in case the test fails before it has answered */
        _exit(call_many_times(http_server_port(app.server), count));
    }
    AWAIT(app.n_parked == count);
    expect_last_reply(call_with(PARK), "429", "full");
    expect_last_reply(call_with(post_of(1)), "200", "POST");
    for (size_t i = 0; i < count / 2; i++)
        reply_with(app.parked[i], 200, NULL, "");
    AWAIT(app.n_hangups == count - count / 2);
    assert_int_equal(waitpid(caller, &exit_status, 0), caller);
    assert_int_equal(exit_status, 0);
    assert_int_equal(http_server_parked(app.server), 0);
    http_server_close(app.server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(one_connection_carries_small_large_and_chunked_calls),
        SANDBOX_TEST(an_oversized_body_gets_413_however_it_comes),
        SANDBOX_TEST(unfinished_bodies_share_one_budget_and_give_it_back),
        SANDBOX_TEST(parked_calls_are_bounded_and_answered_later),
        SANDBOX_TEST(a_reply_that_is_not_read_counts_against_the_budget),
        SANDBOX_TEST(a_parked_caller_may_ask_for_the_connection_to_end),
        SANDBOX_TEST(silent_callers_lock_out_nobody_and_end_no_parked_call),
        SANDBOX_TEST(an_idle_connection_is_closed_but_not_a_parked_one),
        SANDBOX_TEST(a_hang_up_is_seen_by_the_loop_or_by_a_poll),
        SANDBOX_TEST(closing_delivers_replies_and_refuses_what_is_still_parked),
        SANDBOX_TEST(thousands_of_parked_calls_leave_room_for_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
