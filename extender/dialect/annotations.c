#include "extender/dialect/annotations.h"

#include <stdlib.h>

#include "extender/dialect/terms.h"
#include "extender/dialect/topology.h"
#include "pkg/base/alloc.h"
#include "pkg/base/duration.h"
#include "scheduler/scheduler.h"

enum { SHORTEST_TIMEOUT_MS = 1000, LONGEST_RECOVERY_MS = 24 * 60 * 60 * 1000 };

static const char *const mode_names[] = {
    [DISRUPTION_SINGLE] = "single", [DISRUPTION_ELASTIC] = "elastic", [DISRUPTION_ALL] = "all"};

const char *disruption_mode_name(enum disruption_mode mode)
{
    return mode_names[MAX(mode, DISRUPTION_SINGLE)];
}

enum disruption_mode disruption_mode_named(const char *name)
{
    for (size_t mode = DISRUPTION_SINGLE; mode < COUNT_OF(mode_names); mode++)
        if (text_equal(name, mode_names[mode]))
            return (enum disruption_mode)mode;
    return DISRUPTION_UNSET;
}

int32_t parse_count(struct decoder *d, const char *place, const char *key, const char *text)
{
    long long count = text[strspn(text, "0123456789")] ? 0 : strtoll(text, NULL, 10);

    if (count >= 1 && count <= INT32_MAX)
        return (int32_t)count;
    decoder_complain(d, "the %s %s must be an integer of at least 1, not \"%.*s\"", place, key,
                     excerpt_length(text), text);
    return 0;
}

static enum disruption_mode read_disruption_mode(struct decoder *d, const struct metadata *meta)
{
    const char *text = text_map_get(meta->annotations, DISRUPTION_ANNOTATION, d->arena);

    enum disruption_mode mode = disruption_mode_named(text);

    if (text && mode == DISRUPTION_UNSET)
        decoder_complain(d, "the annotation %s must be single, elastic or all, not \"%.*s\"",
                         DISRUPTION_ANNOTATION, excerpt_length(text), text);
    return mode;
}

static void read_timeout(struct decoder *d, const struct metadata *meta, const char *key,
                         int longest_ms, int64_t *timeout_ms)
{
    const char *text = text_map_get(meta->annotations, key, d->arena);
    int64_t ms = 0;
    struct error ignored;

    if (text && duration_parse(text, &ms, &ignored) && ms >= SHORTEST_TIMEOUT_MS &&
        ms <= longest_ms)
        *timeout_ms = ms;
    else if (text)
        decoder_complain(
            d, "the annotation %s must be a duration such as 1m30s, from 1s to %dm, not \"%.*s\"",
            key, longest_ms / 60000, excerpt_length(text), text);
}

static void read_timeouts(struct decoder *d, const struct metadata *meta, struct terms_info *terms)
{
    read_timeout(d, meta, PLACEMENT_TIMEOUT_ANNOTATION, LONGEST_PARK_MS,
                 &terms->placement_timeout_ms);
    read_timeout(d, meta, RECOVERY_TIMEOUT_ANNOTATION, LONGEST_RECOVERY_MS,
                 &terms->recovery_timeout_ms);
}

void limit_runtime(int64_t *seconds, int64_t limit)
{
    if (limit > 0 && (*seconds <= 0 || limit < *seconds))
        *seconds = limit;
}

void annotations_read_runtime(struct decoder *d, const struct metadata *meta, int64_t *seconds)
{
    const char *text = text_map_get(meta->annotations, MAX_RUNTIME_ANNOTATION, d->arena);
    int64_t ms = 0;
    struct error ignored;

    if (!text)
        return;
    bool is_bare = text[strspn(text, "0123456789")] == '\0';

    if (duration_parse(is_bare ? arena_printf(d->arena, "%ss", text) : text, &ms, &ignored))
        limit_runtime(seconds, (ms + 999) / 1000);
    else
        decoder_complain(d,
                         "the annotation %s must be a duration such as 90m, 2d or 3600, up to "
                         "365d, not \"%.*s\"",
                         MAX_RUNTIME_ANNOTATION, excerpt_length(text), text);
}

/* A misspelt mode would otherwise go unnoticed until the wrong pods were evicted. */
static void report_unknown(struct decoder *d, const struct metadata *meta, struct terms_info *terms)
{
    static const char prefix[] = "muster.dev/";
    static const char *const known[] = {"backfill",
                                        "commit",
                                        "disruption-mode",
                                        "eviction",
                                        "gang",
                                        "last-checkpoint",
                                        "made-as",
                                        "max-runtime",
                                        "min-count",
                                        "nominated-node",
                                        "placement-timeout",
                                        "preemption-blocked",
                                        "preferred-topology",
                                        "recovery-timeout",
                                        "replica",
                                        "required-topology",
                                        "run",
                                        "template-priority-class",
                                        "wake"};

    for (size_t i = 0; i < meta->annotations.len; i++) {
        struct str key = meta->annotations.pairs[i].key;
        bool is_known = !str_starts_with(key, prefix);

        for (size_t k = 0; !is_known && k < COUNT_OF(known); k++)
            is_known =
                str_is((struct str){key.ptr + strlen(prefix), key.len - strlen(prefix)}, known[k]);
        if (!is_known)
            terms_ignore(d, terms, "the unknown annotation %.*s", STR_ARG(key));
    }
}

void annotations_read_pod(struct decoder *d, const struct metadata *meta, struct pod_info *pod)
{
    const char *min_count = text_map_get(meta->annotations, MIN_COUNT_ANNOTATION, d->arena);

    if (min_count)
        pod->min_count = parse_count(d, "annotation", MIN_COUNT_ANNOTATION, min_count);
    pod->disruption_mode = read_disruption_mode(d, meta);
    pod->topology.required = topology_read_required(d, meta);
    pod->topology.preferred = topology_read_preferred(d, meta);
    read_timeouts(d, meta, &pod->terms);
    if (pod->group)
        report_unknown(d, meta, &pod->terms);

    /* A pod that was meant for a gang must not start alone because of a slip. */
    const char *for_groups = min_count                 ? MIN_COUNT_ANNOTATION
                             : pod->topology.required  ? REQUIRED_TOPOLOGY_ANNOTATION
                             : pod->topology.preferred ? PREFERRED_TOPOLOGY_ANNOTATION
                                                       : NULL;
    if (for_groups && !pod->group)
        decoder_complain(d, "the annotation %s needs the label %s", for_groups, GROUP_LABEL);
}

void annotations_read_group(struct decoder *d, const struct metadata *meta,
                            struct group_info *group)
{
    enum disruption_mode mode = read_disruption_mode(d, meta);
    const char *required = topology_read_required(d, meta);
    const char *preferred = topology_read_preferred(d, meta);

    /* Some APIs fill in `single` by themselves, but `all` was always asked for. */
    if (mode && mode != DISRUPTION_ALL && group->disruption_mode == DISRUPTION_ALL)
        group->terms.caveat =
            "the annotation " DISRUPTION_ANNOTATION " is ignored, since the spec says all";
    else if (mode)
        group->disruption_mode = mode;
    if (required && group->topology.required && !text_equal(required, group->topology.required))
        decoder_complain(d, "the annotation %s names %s, but the spec names %s",
                         REQUIRED_TOPOLOGY_ANNOTATION, required, group->topology.required);
    else if (required)
        group->topology.required = required;
    if (preferred)
        group->topology.preferred = preferred;
    read_timeouts(d, meta, &group->terms);
    report_unknown(d, meta, &group->terms);
    annotations_read_runtime(d, meta, &group->terms.max_runtime_seconds);
}
