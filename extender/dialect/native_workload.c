#include "extender/dialect/native_workload.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/native.h"

#define KIND "Workload." NATIVE_GROUP

bool native_workload_read_link(struct decoder *d, const struct pod_clues *clues,
                               struct pod_info *pod)
{
    if (!clues->workload_ref.len)
        return false;
    struct str workload = scan_find_string(clues->workload_ref, "name");
    struct str group = scan_find_string(clues->workload_ref, "podGroup");
    struct str key = scan_find_string(clues->workload_ref, "podGroupReplicaKey");

    pod->group_kind = KIND;
    pod->group = arena_printf(d->arena, "%s/%s%s%s", scan_unescaped(workload, d->arena),
                              scan_unescaped(group, d->arena), key.len ? "/" : "",
                              scan_unescaped(key, d->arena));
    if (!workload.len || !group.len)
        decoder_complain(d, "spec.workloadRef needs a name and a podGroup");
    return true;
}

static void read_policy(struct decoder *d, struct str policy, struct group_info *group)
{
    struct str gang = scan_find(policy, "gang");
    struct scan count = scan_begin(scan_find(gang, "minCount"));
    int64_t min_count = scan_integer(&count);
    bool is_gang = str_starts_with(gang, "{");

    if (is_gang == str_starts_with(scan_find(policy, "basic"), "{"))
        decoder_complain(d, "its policy must have exactly one of basic and gang");
    else if (is_gang && (min_count < 1 || min_count > INT32_MAX))
        decoder_complain(d, "its policy.gang.minCount must be at least 1");
    else
        group->min_count = (int32_t)min_count;
}

static void read_pod_group(struct decoder *d, struct str spec, struct group_info *group)
{
    const char *rest = strchrnul(group->name, '/');
    struct str wanted = {rest + (*rest == '/'), 0};
    struct scan s = scan_begin(scan_find(spec, "podGroups"));

    wanted.len = strcspn(wanted.ptr, "/");
    for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
        struct str entry = scan_raw(&s);

        if (str_equal(scan_find_string(entry, "name"), wanted)) {
            read_policy(d, scan_find(entry, "policy"), group);
            return;
        }
    }
    decoder_complain(d, "the Workload's spec.podGroups has no \"%.*s\"", STR_ARG(wanted));
}

static bool decode_part(struct str json, const char *name, struct arena *arena,
                        struct group_info *group, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct str spec = {0};
    struct group_info info = {
        .kind = KIND, .name = name, .terms.fallback_mode = DISRUPTION_ELASTIC};

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        if (str_is(m.key, "spec"))
            spec = scan_raw(&d.scan);
    if (name)
        read_pod_group(&d, spec, &info);
    annotations_read_group(&d, &meta, &info);
    return decoder_end_group(&d, &meta, info, group, err);
}

static bool decode_whole(struct str json, struct arena *arena, struct group_info *group,
                         struct error *err)
{
    return decode_part(json, NULL, arena, group, err);
}

const struct dialect native_workload_dialect = {KIND, decode_whole, .decode_part = decode_part};
