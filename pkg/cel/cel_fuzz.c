/* The entry points for libFuzzer: see `make fuzz`. */
#include <stdio.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/testing/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t tally[CEL_UNKNOWN + 1] = {0};
    const char *broken = broken_property((struct str){(const char *)data, size}, tally);

    if (broken) {
        fprintf(stderr, "it does not hold that %s\n", broken);
        abort();
    }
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
