#include "pkg/base/testing/fuzz.h"
#include "pkg/kube/timestamp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int64_t seconds = 0, again = 0;

    if (!timestamp_parse(fuzz_text(data, size), &seconds) || seconds < 0 ||
        seconds > TIMESTAMP_LATEST)
        return 0;
    struct timestamp written = timestamp_format(seconds);

    fuzz_expect(timestamp_parse(str_of(written.text), &again) && again == seconds,
                "a time survives being written and read");
    return 0;
}
