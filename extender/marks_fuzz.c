/* The input is the value of an annotation, which a tenant can write. It is tried as each record. */
#include "extender/marks.h"
#include "pkg/base/alloc.h"
#include "pkg/json/testing/mutate.h"

#define UID "u"

/* Each returns NULL if the text is no such record. */
typedef char *rewrite_fn(const char *text, struct arena *arena);

static char *rewrite_commit(const char *text, struct arena *arena)
{
    struct commit_record record = commit_record_parse(text, arena);

    return record.id ? commit_record_format(&record) : NULL;
}

static char *rewrite_eviction(const char *text, struct arena *arena)
{
    struct eviction_record record = eviction_record_parse(text, UID, arena);

    fuzz_expect(!record.id || !eviction_record_parse(text, "copy", arena).id,
                "a copy of a victim is not marked");
    return record.id ? eviction_record_format(&record, UID) : NULL;
}

static char *rewrite_block(const char *text, struct arena *arena)
{
    uint64_t spec = blocked_record_parse(text, arena);

    return spec ? blocked_record_format(spec) : NULL;
}

static char *rewrite_backfill(const char *text, struct arena *arena)
{
    struct backfill_record record = backfill_record_parse(text, UID, arena);

    return record.until ? backfill_record_format(record, UID) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static rewrite_fn *const rewrites[] = {rewrite_commit, rewrite_eviction, rewrite_block,
                                           rewrite_backfill};
    struct arena arena = {0};
    const char *text = arena_str(&arena, fuzz_text(data, size));

    for (size_t i = 0; i < COUNT_OF(rewrites); i++) {
        char *once = rewrites[i](text, &arena);

        if (!once)
            continue;
        /* The first writing replaces what is not UTF-8, so only the second must stay as it is. */
        char *twice = rewrites[i](once, &arena), *thrice = rewrites[i](twice, &arena);

        fuzz_expect(twice && text_equal(twice, thrice), "a record survives being written and read");
        free(once);
        free(twice);
        free(thrice);
    }
    arena_release(&arena);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
