#include "extender/doctor/component_metrics.h"
#include "pkg/base/testing/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct exam exam = {.kept = json_array()};
    struct component component = {0};
    bool read = component_read_metrics(&exam, (struct str){(const char *)data, size}, &component);

    fuzz_expect(read == (json_object_size(component.gates) > 0), "there are gates, or no result");
    json_decref(exam.kept);
    arena_release(&exam.arena);
    return 0;
}
