#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/testing/fuzz.h"
#include "pkg/kube/splitter.h"

typedef enum split split_fn(struct splitter *s, struct str *input, struct str *piece);

/* All that is found if the text arrives `step` bytes at a time. */
static struct buf transcript(split_fn *split, struct str text, size_t step)
{
    struct splitter splitter = {.max_bytes = 64};
    struct str input = {text.ptr, 0}, piece;
    struct buf found = {0};

    for (enum split result = SPLIT_MORE; result != SPLIT_END && result != SPLIT_INVALID;) {
        size_t unsent = (size_t)(text.ptr + text.len - (input.ptr + input.len));

        if (result == SPLIT_MORE && unsent == 0)
            break;
        input.len += result == SPLIT_MORE ? MIN(step, unsent) : 0;
        result = split(&splitter, &input, &piece);
        if (result != SPLIT_MORE)
            buf_printf(&found, "\n%d", result);
        if (result == SPLIT_ITEM || result == SPLIT_METADATA)
            buf_append(&found, piece.ptr, piece.len);
    }
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static split_fn *const splits[] = {split_list, split_lines};

    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        struct buf whole = transcript(splits[i], fuzz_text(data, size), size);
        struct buf cut = transcript(splits[i], fuzz_text(data, size), 1 + size % 5);

        fuzz_expect(str_equal(buf_str(&whole), buf_str(&cut)), "cuts make no difference");
        buf_release(&whole);
        buf_release(&cut);
    }
    return 0;
}
