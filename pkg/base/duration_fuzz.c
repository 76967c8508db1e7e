#include <inttypes.h>

#include "pkg/base/arena.h"
#include "pkg/base/duration.h"
#include "pkg/base/testing/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error err = {0};
    int64_t ms = 0, again = 0;

    if (duration_parse(arena_str(&arena, fuzz_text(data, size)), &ms, &err))
        fuzz_expect(duration_parse(arena_printf(&arena, "%" PRId64 "ms", ms), &again, &err) &&
                        again == ms,
                    "a duration survives being written and read");
    else
        fuzz_expect(err.text[0], "a refusal has a reason");
    arena_release(&arena);
    return 0;
}
