#include "extender/dialect/koordinator.h"

#include <stdlib.h>

#include "extender/dialect/annotations.h"
#include "extender/dialect/foreign.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/terms.h"
#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/duration.h"

#define KIND "KoordinatorGang"
#define PARENT_KIND "KoordinatorGangGroup"
#define PREFIX "gang.scheduling.koordinator.sh/"
#define NAME PREFIX "name"
#define MINIMUM PREFIX "min-available"
#define GROUPS PREFIX "groups"
#define WAITING_TIME PREFIX "waiting-time"

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Every gang lists them all, in any order, and must arrive at the same parent. */
static void name_parent(struct decoder *d, const char **gangs, size_t n, struct terms_info *terms)
{
    struct buf name = {0};
    int32_t count = 0;

    qsort(gangs, n, sizeof *gangs, by_text);
    for (size_t i = 0; i < n; i++)
        if (i == 0 || !text_equal(gangs[i], gangs[i - 1]))
            buf_printf(&name, "%s%s", count++ ? "+" : "", gangs[i]);
    if (count > 1) {
        terms->parent = bounded_name(d->arena, arena_str(d->arena, buf_str(&name)));
        terms->parent_kind = PARENT_KIND;
        terms->parent_min_count = count;
    }
    buf_release(&name);
}

static void read_groups(struct decoder *d, const char *text, const char *namespace,
                        const char *gang, struct terms_info *terms)
{
    struct decoder inner = decoder_begin(str_of(text), d->arena);
    struct texts listed = decode_texts(&inner);
    const char **gangs = arena_array(d->arena, listed.len + 1, sizeof *gangs);
    const char *prefix = arena_printf(d->arena, "%s/", namespace);

    if (decoder_end(&inner)) {
        decoder_complain(d, "the annotation %s is not a JSON array of strings", GROUPS);
        return;
    }
    for (size_t i = 0; i < listed.len; i++) {
        const char *entry = listed.items[i];

        if (!str_starts_with(str_of(entry), prefix) || !entry[strlen(prefix)]) {
            decoder_complain(d,
                             "the annotation %s has \"%.*s\", and Muster joins only gangs of one "
                             "namespace, written as %sNAME",
                             GROUPS, excerpt_length(entry), entry, prefix);
            return;
        }
        gangs[i] = entry + strlen(prefix);
    }
    gangs[listed.len] = gang;
    name_parent(d, gangs, listed.len + 1, terms);
}

static void read_waiting_time(struct decoder *d, const char *text, struct terms_info *terms)
{
    struct error ignored;
    int64_t ms = 0;

    if (text_equal(text, "0") || text_equal(text, "0s") || duration_parse(text, &ms, &ignored))
        terms_set_timeout(d, terms, "the annotation " WAITING_TIME, ms);
    else
        decoder_complain(d, "the annotation %s must be a duration such as 90s, not \"%.*s\"",
                         WAITING_TIME, excerpt_length(text), text);
}

static void note_unless(struct decoder *d, const struct metadata *meta, const char *key,
                        const char *usual, struct terms_info *terms)
{
    const char *text = text_map_get(meta->annotations, key, d->arena);

    if (text && !text_equal(text, usual))
        terms_ignore(d, terms, "the annotation %s", key);
}

void koordinator_read_terms(struct decoder *d, const struct metadata *meta, const char *gang,
                            struct terms_info *terms)
{
    const char *groups = text_map_get(meta->annotations, GROUPS, d->arena);
    const char *waiting_time = text_map_get(meta->annotations, WAITING_TIME, d->arena);

    if (!text_is_empty(groups) && gang && meta->namespace)
        read_groups(d, groups, meta->namespace, gang, terms);
    if (waiting_time)
        read_waiting_time(d, waiting_time, terms);
    note_unless(d, meta, PREFIX "mode", "Strict", terms);
    note_unless(d, meta, PREFIX "match-policy", "waiting-and-running", terms);
}

bool koordinator_read(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;
    const char *gang = text_map_get(meta->annotations, NAME, d->arena);
    const char *minimum = text_map_get(meta->annotations, MINIMUM, d->arena);

    if (!gang && !minimum)
        return false;
    if (gang)
        foreign_join(d, KIND, "annotation", NAME, gang, pod);
    if (gang && minimum)
        pod->min_count = parse_count(d, "annotation", MINIMUM, minimum);
    else
        decoder_complain(d, "the annotations %s and %s need each other", NAME, MINIMUM);
    koordinator_read_terms(d, meta, gang, &pod->terms);
    operators_read(d, meta, pod);
    return true;
}
