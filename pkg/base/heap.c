#include "pkg/base/heap.h"

#include <assert.h>
#include <stdbool.h>

static bool is_less(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

void heap_push(struct heap *h, struct heap_entry entry)
{
    size_t at = h->entries.len;

    VEC_PUSH(&h->entries, entry);
    for (; at > 0 && is_less(&entry, &h->entries.items[(at - 1) / 2]); at = (at - 1) / 2)
        h->entries.items[at] = h->entries.items[(at - 1) / 2];
    h->entries.items[at] = entry;
}

const struct heap_entry *heap_first(const struct heap *h)
{
    return h->entries.len ? h->entries.items : NULL;
}

struct heap_entry heap_pop(struct heap *h)
{
    assert(h->entries.len > 0);
    size_t len = --h->entries.len, at = 0;
    struct heap_entry *entries = h->entries.items, first = entries[0], last = entries[len];

    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && is_less(&entries[child + 1], &entries[child]);
        if (!is_less(&entries[child], &last))
            break;
        entries[at] = entries[child];
    }
    entries[at] = last;
    return first;
}

void heap_release(struct heap *h)
{
    VEC_RELEASE(&h->entries);
}
