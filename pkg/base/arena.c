#include "pkg/base/arena.h"

#include <stdalign.h>

#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"

enum { SMALLEST_BLOCK = 256, LARGEST_KEPT_BLOCK = 64 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t used, cap;
    alignas(max_align_t) char bytes[];
};

void *arena_array(struct arena *a, size_t count, size_t size)
{
    struct arena_block *block = a->blocks;
    size_t bytes = 0;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
        abort();
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!block || block->cap - block->used < bytes) {
        size_t usual = block ? MIN(block->cap * 2, LARGEST_KEPT_BLOCK) : SMALLEST_BLOCK;
        size_t cap = MAX(bytes, usual);

        block = xmalloc(sizeof *block + cap);
        *block = (struct arena_block){.older = a->blocks, .cap = cap};
        a->blocks = block;
    }
    void *memory = block->bytes + block->used;
    block->used += bytes;
    return memset(memory, 0, bytes);
}

void *arena_copy(struct arena *a, const void *from, size_t count, size_t size)
{
    return count ? memcpy(arena_array(a, count, size), from, count * size) : NULL;
}

char *arena_str(struct arena *a, struct str text)
{
    char *copy = arena_array(a, text.len + 1, 1);

    if (text.len)
        memcpy(copy, text.ptr, text.len);
    return copy;
}

char *arena_text(struct arena *a, const char *text)
{
    return text ? arena_str(a, str_of(text)) : NULL;
}

char *arena_printf(struct arena *a, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    char *copy = arena_str(a, buf_str(&text));
    buf_release(&text);
    return copy;
}

void arena_reset(struct arena *a)
{
    struct arena_block *kept = a->blocks;

    if (!kept || kept->cap > LARGEST_KEPT_BLOCK) {
        arena_release(a);
        return;
    }
    a->blocks = kept->older;
    arena_release(a);
    kept->older = NULL;
    kept->used = 0;
    a->blocks = kept;
}

void arena_release(struct arena *a)
{
    while (a->blocks) {
        struct arena_block *older = a->blocks->older;

        free(a->blocks);
        a->blocks = older;
    }
}
