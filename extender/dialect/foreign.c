#include "extender/dialect/foreign.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/terms.h"
#include "pkg/base/alloc.h"
#include "pkg/json/build.h"
#include "scheduler/scheduler.h"

int32_t decode_minimum_of(struct decoder *d, const char *field)
{
    int32_t minimum = decode_int32(d);

    if (minimum < 0)
        decoder_complain(d, "%s must not be negative", field);
    return MAX(minimum, 0);
}

/* Volcano's controllers write it as a ResourceQuota would: `count/pods`, `limits.cpu` and
 * `requests.nvidia.com/gpu` are no resources of a node. */
static void decode_min_resources(struct decoder *d, struct terms_info *terms)
{
    const struct str requests = str_of("requests.");
    struct resources stated = {0}, total = {0};

    decode_resources(d, &stated);
    for (size_t i = 0; i < stated.len; i++) {
        struct resource r = stated.items[i];

        if (str_starts_with(r.name, requests.ptr))
            r.name = (struct str){r.name.ptr + requests.len, r.name.len - requests.len};
        if (!str_starts_with(r.name, "count/") && !str_starts_with(r.name, "limits."))
            resources_raise(d, &total, r);
    }
    terms_set_min_resources(d, terms, &total);
}

static void decode_spec(struct decoder *d, spec_reader *more, struct foreign_group *group)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "minMember")) {
            group->info.min_count = decode_minimum_of(d, "spec.minMember");
        } else if (str_is(m.key, "minResources")) {
            decode_min_resources(d, &group->info.terms);
        } else if (!more(d, m.key, group) && decode_is_set(d)) {
            const char *field = scan_unescaped(m.key, d->arena);

            terms_ignore(d, &group->info.terms, "spec.%.*s", excerpt_length(field), field);
        }
    }
}

struct foreign_group foreign_group_read(struct decoder *d, const char *kind, spec_reader *more)
{
    struct foreign_group group = {.info = {.kind = kind}};

    for (struct scan_loop m = scan_object(&d->scan); decode_next_part(d, &m, &group.meta);) {
        if (str_is(m.key, "spec"))
            decode_spec(d, more, &group);
        else if (str_is(m.key, "status"))
            group.status = scan_raw(&d->scan);
    }
    group.info.terms.fallback_mode = DISRUPTION_ELASTIC;
    annotations_read_group(d, &group.meta, &group.info);
    return group;
}

static uint32_t stored_count(struct str status, const char *key)
{
    struct scan s = scan_begin(scan_find(status, key));
    int64_t count = scan_integer(&s);

    return count > 0 && count <= INT32_MAX ? (uint32_t)count : 0;
}

struct group_status foreign_status_read(struct str status)
{
    return (struct group_status){.bound = stored_count(status, "running"),
                                 .n_succeeded = stored_count(status, "succeeded"),
                                 .n_failed = stored_count(status, "failed")};
}

/* The other writers of these objects leave a zero out. */
static json_t *count_or_null(uint32_t count)
{
    return count ? json_integer(count) : json_null();
}

json_t *foreign_status(const char *phase, const struct group_status *status)
{
    return build_json("{s:s, s:o, s:o, s:o}", "phase", phase, "running",
                      count_or_null(status->bound), "succeeded", count_or_null(status->n_succeeded),
                      "failed", count_or_null(status->n_failed));
}

json_t *foreign_status_patch(struct status_basis basis, json_t *wanted)
{
    json_t *stored = json_loadb(basis.status.ptr, basis.status.len, 0, NULL), *value = NULL;
    const char *key = NULL;
    bool differs = false;

    json_object_foreach (wanted, key, value) {
        const json_t *old = json_object_get(stored, key);

        differs |= !json_equal(old ? old : json_null(), value);
    }
    json_decref(stored);
    if (differs)
        return build_json("{s:{s:o}, s:o}", "metadata", "resourceVersion", build_str(basis.version),
                          "status", wanted);
    json_decref(wanted);
    return NULL;
}

void foreign_join(struct decoder *d, const char *kind, const char *place, const char *key,
                  const char *group, struct pod_info *pod)
{
    if (!*group)
        decoder_complain(d, "the %s %s is empty", place, key);
    pod->group = group;
    pod->group_kind = kind;
    pod->terms.fallback_mode = DISRUPTION_ELASTIC;
}
