/* fuzz: what libFuzzer calls, and what a target may call. See `make fuzz`. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "pkg/base/str.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static inline struct str fuzz_text(const uint8_t *data, size_t size)
{
    return (struct str){(const char *)data, size};
}

static inline void fuzz_expect(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "it does not hold that %s\n", property);
    abort();
}
