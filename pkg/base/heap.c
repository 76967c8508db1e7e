#include "pkg/base/heap.h"

#include <assert.h>
#include <stdbool.h>

static bool is_less(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

static void put(struct heap *h, size_t at, struct heap_entry entry)
{
    h->entries.items[at] = entry;
    if (entry.place)
        *entry.place = at + 1;
}

/* Moves the hole at `at` up or down to where `entry` belongs, and puts it there. */
static void fill(struct heap *h, size_t at, struct heap_entry entry)
{
    const struct heap_entry *entries = h->entries.items;
    size_t len = h->entries.len;

    for (; at > 0 && is_less(&entry, &entries[(at - 1) / 2]); at = (at - 1) / 2)
        put(h, at, entries[(at - 1) / 2]);
    for (size_t child = 2 * at + 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && is_less(&entries[child + 1], &entries[child]);
        if (!is_less(&entries[child], &entry))
            break;
        put(h, at, entries[child]);
    }
    put(h, at, entry);
}

void heap_push(struct heap *h, struct heap_entry entry)
{
    VEC_PUSH(&h->entries, entry);
    fill(h, h->entries.len - 1, entry);
}

const struct heap_entry *heap_first(const struct heap *h)
{
    return h->entries.len ? h->entries.items : NULL;
}

struct heap_entry heap_pop(struct heap *h)
{
    return heap_remove(h, 1);
}

struct heap_entry heap_remove(struct heap *h, size_t place)
{
    assert(place > 0 && place <= h->entries.len);
    struct heap_entry removed = h->entries.items[place - 1];
    struct heap_entry last = h->entries.items[--h->entries.len];

    if (place <= h->entries.len)
        fill(h, place - 1, last);
    if (removed.place)
        *removed.place = 0;
    return removed;
}

void heap_release(struct heap *h)
{
    VEC_RELEASE(&h->entries);
}
