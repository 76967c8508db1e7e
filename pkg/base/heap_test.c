#include "pkg/base/heap.h"

#include "pkg/base/rng.h"
#include "pkg/base/testing/test.h"

static void entries_leave_by_key_and_then_by_tie(void **state)
{
    enum { COUNT = 1000 };
    struct heap h = {0};
    struct rng rng = {1};
    int64_t last = -1;
    size_t popped = 0;

    (void)state;
    assert_null(heap_first(&h));
    for (int i = 0; i < COUNT; i++)
        heap_push(&h, (struct heap_entry){rng_between(&rng, 0, 50), COUNT - 1 - i, .item = &h});
    for (; heap_first(&h); popped++) {
        struct heap_entry entry = heap_pop(&h);

        assert_true(entry.key * COUNT + entry.tie > last);
        assert_ptr_equal(entry.item, &h);
        last = entry.key * COUNT + entry.tie;
    }
    assert_int_equal(popped, COUNT);
    heap_release(&h);
}

static void an_entry_is_removed_by_its_place(void **state)
{
    enum { COUNT = 1000 };
    struct heap h = {0};
    struct rng rng = {1};
    size_t places[COUNT];

    (void)state;
    for (int i = 0; i < COUNT; i++)
        heap_push(&h, (struct heap_entry){rng_between(&rng, 0, 50), i, .place = &places[i]});
    for (int i = 1; i < COUNT; i += 2)
        assert_int_equal(heap_remove(&h, places[i]).tie, i);
    assert_int_equal(h.entries.len, COUNT / 2);
    for (int64_t last = 0; heap_first(&h);) {
        struct heap_entry entry = heap_pop(&h);

        assert_true(entry.key >= last && entry.tie % 2 == 0);
        last = entry.key;
    }
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(places[i], 0);
    heap_release(&h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_leave_by_key_and_then_by_tie),
        cmocka_unit_test(an_entry_is_removed_by_its_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
