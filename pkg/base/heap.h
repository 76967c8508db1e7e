/* heap: a priority queue of pointers, least key first. It owns no item. All zero is empty. */
#pragma once

#include <stdint.h>

#include "pkg/base/vec.h"

struct heap_entry {
    int64_t key, tie; /* `tie` orders equal keys */
    void *item;
    size_t *place; /* optional: kept current for heap_remove, and 0 once the entry has left */
};

struct heap {
    VEC(struct heap_entry) entries;
};

void heap_push(struct heap *h, struct heap_entry entry);
/* NULL if it is empty. Valid until the heap changes. */
const struct heap_entry *heap_first(const struct heap *h);
/* It must not be empty. */
struct heap_entry heap_pop(struct heap *h);
struct heap_entry heap_remove(struct heap *h, size_t place);
void heap_release(struct heap *h);
