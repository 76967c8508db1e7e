#include "pkg/kube/watch.h"

#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/json/scan.h"
#include "pkg/kube/testing/api.h"

#define POD(name, version) "{'metadata':{'name':'" name "','resourceVersion':'" version "'}}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"
#define PAGE(version, token, items)                                                                \
    "{'metadata':{'resourceVersion':'" version "','continue':'" token "'},'items':[" items "]}"
#define FIRST_PAGE "GET /pods?limit=500 "

/* AddressSanitizer's own count; GCC ships no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void);

static struct {
    struct kube_watch *watch;
    char trace[256]; /* "[ +a ] -a !403 ": a list with a, its deletion, and a failure */
    struct error failure;
    const char *stop_at;
    size_t n_objects, peak_heap_bytes;
} seen;

static void note(const char *mark, struct str detail)
{
    size_t len = strlen(seen.trace);

    snprintf(seen.trace + len, sizeof seen.trace - len, "%s%.*s ", mark, STR_ARG(detail));
    if (text_equal(mark, seen.stop_at))
        kube_watch_stop(seen.watch);
}

static struct str name_of(struct str object)
{
    return scan_find_string(scan_find(object, "metadata"), "name");
}

static void on_list_begin(void *data)
{
    (void)data;
    note("[", STR(""));
}

static void on_list_end(void *data)
{
    (void)data;
    note("]", STR(""));
}

static void on_put(void *data, struct str object)
{
    (void)data;
    note("+", name_of(object));
}

static void on_deleted(void *data, struct str object)
{
    (void)data;
    note("-", name_of(object));
}

static void on_failed(void *data, int status, const char *message)
{
    (void)data;
    error_set(&seen.failure, "%s", message);
    note("!", str_of(arena_printf(sandbox_arena(), "%d", status)));
}

static void start(struct kube_watch_options options)
{
    memset(&seen, 0, sizeof seen);
    options.path = options.path ? options.path : "/pods";
    options.min_backoff_ms = options.min_backoff_ms ? options.min_backoff_ms : 1;
    options.handler = (struct kube_watch_handler){
        on_list_begin, options.handler.put ? options.handler.put : on_put, on_deleted, on_list_end,
        on_failed};
    api_connect((struct kube_client_options){0});
    seen.watch = kube_watch_start(api.client, &options);
}

/* What has happened since the last call. */
static void expect_trace(const char *want)
{
    AWAIT(strlen(seen.trace) >= strlen(want));
    assert_string_equal(seen.trace, want);
    *seen.trace = '\0';
}

static struct api_request open_watch(const char *version)
{
    struct api_request request = api_expect("watch=true&allowWatchBookmarks=true&timeoutSeconds=");

    assert_contains(request.line, arena_printf(sandbox_arena(), "&resourceVersion=%s ", version));
    api_begin_stream(request);
    return request;
}

static struct api_request start_watching(struct kube_watch_options options)
{
    start(options);
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("5", "", ""));
    expect_trace("[ ] ");
    return open_watch("5");
}

static bool is_established(void)
{
    return kube_watch_is_established(seen.watch, &(int64_t){0});
}

static void pages_are_followed_by_changes_from_the_version_of_the_list(void **state)
{
    (void)state;
    start((struct kube_watch_options){.path = "/pods?s=1", .page_size = 2});
    struct api_request page = api_expect("GET /pods?s=1&limit=2 ");

    api_begin_stream(page);
    api_stream(page, "{'items':[" POD("a", "1") ",{'meta");
    expect_trace("[ +a "); /* before the page is whole */
    api_stream(page, "data':{'name':'b'}}],'metadata':{'resourceVersion':'5','continue':'x+\\/'}}");
    api_stream(page, "");
    api_reply(api_expect("/pods?s=1&limit=2&continue=x%2B%2F "), 200, PAGE("5", "", POD("c", "2")));
    expect_trace("+b +c ] ");
    assert_false(is_established());
    api_stream(open_watch("5"), EVENT("ADDED", POD("d", "6")) EVENT("MODIFIED", POD("a", "7"))
                                    EVENT("DELETED", POD("b", "8")));
    expect_trace("+d +a -b ");
    assert_true(is_established());
    kube_watch_stop(seen.watch);
}

static void a_watch_resumes_from_the_last_bookmark_or_whole_event(void **state)
{
    struct api_request stream = start_watching((struct kube_watch_options){0});

    (void)state;
    api_stream(stream, EVENT("BOOKMARK", POD("", "9")));
    api_stream(stream, "");
    stream = open_watch("9");
    api_stream(stream, EVENT("ADDED", POD("a", "10")) "{'type':'ADDED','object':" POD("b", "11"));
    wire_close(stream.wire);
    expect_trace("+a !0 ");
    api_stream(open_watch("10"), EVENT("ADDED", POD("b", "11")));
    expect_trace("+b ");
    kube_watch_stop(seen.watch);
}

static void a_410_event_leads_to_a_new_list_and_is_no_failure(void **state)
{
    (void)state;
    api_stream(start_watching((struct kube_watch_options){0}), EVENT("ERROR", "{'code':410}"));
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("20", "", POD("a", "19")));
    expect_trace("[ +a ] ");
    open_watch("20");
    kube_watch_stop(seen.watch);
}

static void an_expired_continue_token_starts_the_list_over(void **state)
{
    (void)state;
    start((struct kube_watch_options){0});
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("5", "t", POD("a", "1")));
    api_reply(api_expect("continue=t "), 410, "{'metadata':{'continue':'inconsistent'}}");
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("9", "", POD("b", "8")));
    expect_trace("[ +a [ +b ] ");
    kube_watch_stop(seen.watch);
}

static void a_refused_watch_relists_only_if_its_version_is_in_doubt(void **state)
{
    static const struct {
        int status;
        const char *body, *trace, *next;
    } cases[] = {
        {410, "", "", FIRST_PAGE},
        {404, "", "!404 ", FIRST_PAGE},
        {504, "{'message':'Timeout: Too large resource version'}", "!504 ", FIRST_PAGE},
        {200, "nonsense\n", "!0 ", FIRST_PAGE},
        {401, "", "", "resourceVersion=5 "},
        {429, "", "!429 ", "resourceVersion=5 "},
        {503, "", "!503 ", "resourceVersion=5 "},
        {200, "", "!0 ", "resourceVersion=5 "},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start((struct kube_watch_options){0});
        api_reply(api_expect(FIRST_PAGE), 200, PAGE("5", "", ""));
        expect_trace("[ ] ");
        api_reply(api_expect("watch=true"), cases[i].status, cases[i].body);
        api_expect(cases[i].next);
        expect_trace(cases[i].trace);
        assert_false(is_established());
        kube_watch_stop(seen.watch);
    }
}

static void a_page_that_breaks_off_is_asked_for_again(void **state)
{
    (void)state;
    start((struct kube_watch_options){0});
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("5", "t", POD("a", "1")));
    api_reply(api_expect("continue=t "), 200,
              "{'metadata':{'resourceVersion':'5','continue':'u'},'items':[" POD("b", "2"));
    api_reply(api_expect("continue=t "), 200, PAGE("5", "", POD("b", "2")));
    expect_trace("[ +a +b !0 +b ] ");
    kube_watch_stop(seen.watch);
}

static void what_is_not_a_list_never_passes_for_an_empty_one(void **state)
{
    static const char *const cases[][2] = {
        {"<html>", "not a Kubernetes list"},
        {"{'items':[]}", "no resourceVersion"},
        {"", "broke off"},
        {POD("a-single-object", "5"), "not a Kubernetes list"},
    };

    (void)state;
    start((struct kube_watch_options){0});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        api_reply(api_expect(FIRST_PAGE), 200, cases[i][0]);
        expect_trace("[ !0 ");
        assert_contains(seen.failure.text, cases[i][1]);
    }
    kube_watch_stop(seen.watch);
}

static void a_failure_is_reported_and_waited_out(void **state)
{
    (void)state;
    start((struct kube_watch_options){.min_backoff_ms = 3600000, .max_backoff_ms = 3600000});
    api_reply(api_expect(FIRST_PAGE), 403, "{'message':'pods is forbidden'}");
    expect_trace("!403 ");
    assert_string_equal(seen.failure.text, "pods is forbidden");
    struct api_outcome *other = api_get("/other");

    api_reply(api_expect("/other"), 200, "");
    api_await(other);
    kube_watch_stop(seen.watch);
    assert_int_equal(api.observed[0], 0); /* stopping abandoned no attempt */
}

static void a_silent_watch_moves_to_a_new_connection(void **state)
{
    static const struct kube_watch_options cases[] = {{.silence_ms = 500}, {.quiet_ms = 500}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wire_await_end(start_watching(cases[i]).wire);
        api_stream(open_watch("5"), EVENT("ADDED", POD("a", "6")));
        expect_trace("+a ");
        kube_watch_stop(seen.watch);
    }
}

static void an_unanswered_list_is_repeated_with_more_patience(void **state)
{
    (void)state;
    start((struct kube_watch_options){.quiet_ms = 300});
    for (int ms = 300; ms <= 600; ms *= 2) {
        wire_await_end(api_expect(FIRST_PAGE).wire);
        expect_trace("!0 ");
        assert_contains(seen.failure.text, arena_printf(sandbox_arena(), "no data for %d ms", ms));
    }
    api_reply(api_expect(FIRST_PAGE), 200, PAGE("5", "", ""));
    expect_trace("[ ] ");
    kube_watch_stop(seen.watch);
}

static void any_callback_may_stop_the_watch(void **state)
{
    static const char *const cases[][2] = {{"[", "[ "}, {"+", "[ +a "}, {"]", "[ +a +b ] "}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start((struct kube_watch_options){0});
        seen.stop_at = cases[i][0];
        struct api_request page = api_expect(FIRST_PAGE);

        api_reply(page, 200, PAGE("5", "", POD("a", "1") "," POD("b", "2")));
        wire_await_end(page.wire);
        expect_trace(cases[i][1]);
    }
}

/* Takes its time, so that the server is ahead and a slice holds only a few objects. */
static void weigh(void *data, struct str object)
{
    (void)data, (void)object;
    for (int64_t until_us = clock_monotonic_us() + 100; clock_monotonic_us() < until_us;)
        seen.peak_heap_bytes = MAX(seen.peak_heap_bytes, __sanitizer_get_current_allocated_bytes());
    seen.n_objects++;
}

static void a_long_page_takes_little_memory_even_with_a_huge_object(void **state)
{
    const char *item = arena_printf(sandbox_arena(), "{'a':'%10000s'},", "");
    const char *filler = arena_printf(sandbox_arena(), "%10000s", "");

    (void)state;
    start((struct kube_watch_options){.handler.put = weigh, .max_object_bytes = 20000});
    struct api_request page = api_expect(FIRST_PAGE);
    size_t heap_bytes = __sanitizer_get_current_allocated_bytes();

    api_begin_stream(page);
    api_stream(page, "{'metadata':{'resourceVersion':'5'},'items':[{'huge':'");
    for (int i = 0; i < 1000; i++)
        api_stream(page, filler);
    api_stream(page, "'},");
    for (int i = 0; i < 2000; i++)
        api_stream(page, item);
    api_stream(page, "{}]}");
    api_stream(page, "");
    expect_trace("[ ] ");
    assert_int_equal(seen.n_objects, 2001);
    assert_in_range(seen.peak_heap_bytes, 1, heap_bytes + 2000000);
    assert_contains(sandbox_log(), "it is too large");
    kube_watch_stop(seen.watch);
}

static void the_loop_runs_between_slices_of_a_burst(void **state)
{
    struct api_request stream = start_watching((struct kube_watch_options){.handler.put = weigh});
    struct buf burst = {0};

    (void)state;
    for (int i = 0; i < 200; i++)
        buf_puts(&burst, EVENT("ADDED", "{}"));
    api_stream(stream, burst.data);
    buf_release(&burst);
    AWAIT(seen.n_objects > 0);
    assert_true(seen.n_objects < 200);
    AWAIT(seen.n_objects == 200);
    kube_watch_stop(seen.watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(pages_are_followed_by_changes_from_the_version_of_the_list),
        API_TEST(a_watch_resumes_from_the_last_bookmark_or_whole_event),
        API_TEST(a_410_event_leads_to_a_new_list_and_is_no_failure),
        API_TEST(an_expired_continue_token_starts_the_list_over),
        API_TEST(a_refused_watch_relists_only_if_its_version_is_in_doubt),
        API_TEST(a_page_that_breaks_off_is_asked_for_again),
        API_TEST(what_is_not_a_list_never_passes_for_an_empty_one),
        API_TEST(a_failure_is_reported_and_waited_out),
        API_TEST(a_silent_watch_moves_to_a_new_connection),
        API_TEST(an_unanswered_list_is_repeated_with_more_patience),
        API_TEST(any_callback_may_stop_the_watch),
        API_TEST(a_long_page_takes_little_memory_even_with_a_huge_object),
        API_TEST(the_loop_runs_between_slices_of_a_burst),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
