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
        heap_push(&h, (struct heap_entry){rng_between(&rng, 0, 50), COUNT - 1 - i, &h});
    for (; heap_first(&h); popped++) {
        struct heap_entry entry = heap_pop(&h);

        assert_true(entry.key * COUNT + entry.tie > last);
        assert_ptr_equal(entry.item, &h);
        last = entry.key * COUNT + entry.tie;
    }
    assert_int_equal(popped, COUNT);
    heap_release(&h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(entries_leave_by_key_and_then_by_tie)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
