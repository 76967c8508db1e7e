/* mutate: changes to a JSON document that leave it JSON, so that a fuzzer gets past the syntax. */
#pragma once

#include "pkg/base/testing/fuzz.h"

/* As LLVMFuzzerCustomMutator. Returns 0, and changes nothing, now and then and if it is no JSON. */
size_t mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Only a fuzz target can call this. */
static inline size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    size_t length = mutate_json(data, size, room, seed);

    return length ? length : LLVMFuzzerMutate(data, size, room);
}
