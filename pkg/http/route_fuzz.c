/* The input's lines are $NO_PROXY, a server, its name for TLS and a proxy. Nothing is contacted. */
#include "pkg/base/testing/fuzz.h"
#include "pkg/http/route.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct http_route route = {0};
    struct error err = {0};
    char *rest = arena_str(&arena, (struct str){(const char *)data, size});

    setenv("HTTPS_PROXY", "http://proxy.invalid", 1);
    setenv("NO_PROXY", strsep(&rest, "\n"), 1);
    const char *url = strsep(&rest, "\n"), *name = strsep(&rest, "\n");

    if (!url || http_route_make(url, name, rest, &arena, &route, &err))
        fuzz_expect(!route.is_local || !*route.proxy, "a route through a proxy is not local");
    else
        fuzz_expect(err.text[0] != '\0', "a refusal has a reason");
    arena_release(&arena);
    return 0;
}
