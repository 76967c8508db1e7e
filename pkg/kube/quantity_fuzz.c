#include <math.h>

#include "pkg/base/arena.h"
#include "pkg/base/testing/fuzz.h"
#include "pkg/kube/quantity.h"

/* In floating point, for a text that is a quantity. */
static long double approximate(char *text)
{
    static const char decimal[] = "num kMGTPE", binary[] = " KMGTPE";
    char *suffix = text + strspn(text, "+-0123456789.");
    long double scale = 1;

    if (*suffix && suffix[1] == 'i')
        scale = powl(1024, (long double)(strchr(binary, *suffix) - binary));
    else if (*suffix && !suffix[1])
        scale = powl(1000, (long double)(strchr(decimal, *suffix) - decimal - 3));
    return strtold(text, NULL) * scale;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct quantity q;

    if (!quantity_parse(fuzz_text(data, size), &q))
        return 0;
    long double want = approximate(arena_str(&arena, fuzz_text(data, size)));
    long double got = (long double)q.nanos / 1e9L;

    want = fminl(fmaxl(want, -(long double)INT64_MAX), INT64_MAX);
    fuzz_expect(fabsl(got - want) <= 1.001e-9L + fabsl(want) * 1e-15L, "it has the value written");
    fuzz_expect(fabsl((long double)quantity_units(q)) >= fabsl(got) * (1 - 1e-15L),
                "units are rounded away from zero");
    fuzz_expect(quantity_add(q, q).nanos == quantity_times(q, 2).nanos, "sums saturate alike");
    arena_release(&arena);
    return 0;
}
