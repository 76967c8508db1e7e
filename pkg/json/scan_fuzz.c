#include "pkg/base/testing/fuzz.h"
#include "pkg/json/testing/oracle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_expect(scan_agrees_with_jansson(fuzz_text(data, size), true),
                "the scanner agrees with jansson");
    return 0;
}
