/* fuzz_file: a fuzzer's input as a file in memory, for readers that take a path. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pkg/base/testing/fuzz.h"

struct fuzz_file {
    int fd; /* for the caller to close */
    char path[32];
};

static inline struct fuzz_file fuzz_file_open(const uint8_t *data, size_t size)
{
    struct fuzz_file file = {.fd = memfd_create("input", 0)};

    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    fuzz_expect(write(file.fd, data, size) == (ssize_t)size, "the input can be stored");
    return file;
}
