/* The input is a list of API objects. They go through the decoders into a scheduler, which plans,
 * preempts and reports with whatever they say. */
#include "extender/testing/sandbox.h"
#include "pkg/json/scan.h"
#include "pkg/json/testing/mutate.h"

static void apply(struct sandbox *box, struct str object, bool deleted)
{
    const char *version = scan_unescaped(scan_find_string(object, "apiVersion"), &box->arena);

    for (size_t feed = 0; feed < FEED_CONTROL; feed++) {
        struct error err = {0};

        if (str_is(scan_find_string(object, "kind"), collection_of(feed)->kind) &&
            collection_in_version(feed, version))
            fuzz_expect(intake_apply(&box->intake, feed, object, deleted, &err) || err.text[0],
                        "a refusal has a reason");
    }
    arena_reset(&box->arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sandbox box;

    sandbox_open(&box);
    for (int deleted = 0; deleted <= 1; deleted++) {
        struct scan s = scan_begin(fuzz_text(data, size));

        for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
            apply(&box, scan_raw(&s), deleted);
            sandbox_run(&box, deleted);
        }
        sandbox_run(&box, 60 * 1000);
    }
    sandbox_close(&box);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
