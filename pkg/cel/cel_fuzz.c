#include "pkg/base/alloc.h"
#include "pkg/base/testing/fuzz.h"
#include "pkg/cel/testing/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t tally[CEL_UNKNOWN + 1] = {0};
    const char *broken = broken_property(fuzz_text(data, size), tally);

    fuzz_expect(!broken, broken);
    return 0;
}

/* The grammar takes the place of a corpus of seeds. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct rng rng = {seed};
    struct buf text = {0};

    if (rng_percent(&rng, 90))
        return LLVMFuzzerMutate(data, size, room);
    generate_expression(&rng, &text);
    size = MIN(text.len, room);
    memcpy(data, text.data, size);
    buf_release(&text);
    return size;
}
