/* arena: many small allocations that end together. All zero is an empty arena. */
#pragma once

#include "pkg/base/str.h"

struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and aligned for any type. */
void *arena_array(struct arena *a, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL if `count` is 0. */
void *arena_copy(struct arena *a, const void *from, size_t count, size_t size);
#define ARENA_COPY(a, array, count) arena_copy(a, array, count, sizeof *(array))
/* A terminated copy. */
char *arena_str(struct arena *a, struct str text) __attribute__((returns_nonnull));
/* A copy; NULL stays NULL. */
char *arena_text(struct arena *a, const char *text);
char *arena_printf(struct arena *a, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Ends every allocation, and keeps one block of modest size for the next round. */
void arena_reset(struct arena *a);
void arena_release(struct arena *a);
