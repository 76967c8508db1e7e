#include "extender/dialect/pod_group.h"

#include "extender/decode/pod_claims.h"
#include "extender/dialect/annotations.h"
#include "extender/dialect/status.h"
#include "extender/dialect/template.h"
#include "extender/dialect/topology.h"
#include "pkg/base/alloc.h"

static int32_t decode_minimum(struct decoder *d, const char *field)
{
    int32_t minimum = 0;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, field))
            minimum = decode_int32(d);
    if (minimum < 1)
        decoder_complain(d, "spec.schedulingPolicy.gang.%s must be at least 1", field);
    return MAX(minimum, 1);
}

/* Returns how many policies are set. */
static int decode_policy(struct decoder *d, struct group_info *group)
{
    int n_policies = 0;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (scan_peek(&d->scan) == SCAN_NULL)
            continue;
        n_policies += str_is(m.key, "gang") || str_is(m.key, "basic");
        if (str_is(m.key, "gang"))
            group->min_count = decode_minimum(d, group->composite ? "minGroupCount" : "minCount");
    }
    return n_policies;
}

/* As Kubernetes 1.36 has it. */
static enum disruption_mode decode_disruption_word(struct decoder *d)
{
    static const char *const words[] = {"Pod", "PodGroup"};
    int word = decode_word(d, words, COUNT_OF(words));

    if (word < 0)
        decoder_complain(d, "spec.disruptionMode, as a string, must be Pod or PodGroup");
    return word == 0 ? DISRUPTION_SINGLE : DISRUPTION_ALL;
}

static enum disruption_mode decode_disruption_mode(struct decoder *d)
{
    bool single = false, all = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "single"))
            single = decode_is_set(d);
        else if (str_is(m.key, "all"))
            all = decode_is_set(d);
    }
    if (single && all)
        decoder_complain(d, "spec.disruptionMode must have only one of single and all");
    if (all)
        return DISRUPTION_ALL;
    return single ? DISRUPTION_SINGLE : DISRUPTION_UNSET;
}

static void decode_topology_entry(struct decoder *d, struct topology_info *topology)
{
    const char *key = NULL;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "key"))
            key = decode_text(d);
    if (!key || !is_label_key(key))
        decoder_complain(d, "spec.schedulingConstraints.topology needs the key of a node label");
    else if (topology->required)
        decoder_complain(d, "spec.schedulingConstraints.topology may have only one entry");
    else
        topology->required = key;
}

static void decode_constraints(struct decoder *d, struct topology_info *topology)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "topology"))
            for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
                decode_topology_entry(d, topology);
}

/* Returns how many scheduling policies are set. */
static int decode_spec(struct decoder *d, struct group_info *group)
{
    int n_policies = 0;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "schedulingPolicy"))
            n_policies = decode_policy(d, group);
        else if (str_is(m.key, "disruptionMode") && scan_peek(&d->scan) == SCAN_STRING)
            group->disruption_mode = decode_disruption_word(d);
        else if (str_is(m.key, "disruptionMode"))
            group->disruption_mode = decode_disruption_mode(d);
        else if (str_is(m.key, "priorityClassName"))
            group->priority_class = decode_text(d);
        else if (str_is(m.key, "preemptionPolicy"))
            group->never_preempts = decode_never_preempts(d);
        else if (str_is(m.key, "parentCompositePodGroupName"))
            group->parent = decode_text(d);
        else if (str_is(m.key, "schedulingConstraints"))
            decode_constraints(d, &group->topology);
        else if (str_is(m.key, "resourceClaims"))
            group->claims = decode_claim_entries(d);
    }
    return n_policies;
}

/* Members cannot learn a generated name, since no controller passes it on to them. */
static struct claim_entries claims_to_make(struct decoder *d, struct claim_entries stated,
                                           const char *group)
{
    struct claim_entries made = {0};

    for (size_t i = 0; group && i < stated.len; i++) {
        struct claim_entry entry = stated.items[i];

        if (text_is_empty(entry.name) ||
            text_is_empty(entry.claim) == text_is_empty(entry.template))
            decoder_complain(d, "each of spec.resourceClaims needs a name, and one of "
                                "resourceClaimName and resourceClaimTemplateName");
        else if (text_is_empty(entry.claim)) {
            entry.claim = arena_printf(d->arena, "%s-%s", group, entry.name);
            DECODER_APPEND(d, made.items, made.len, entry);
        }
    }
    return made;
}

bool pod_group_decode_as(const struct group_form *form, struct str json, struct arena *arena,
                         struct group_info *group, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct group_info info = {.kind = form->kind, .composite = form->composite};
    const struct status_words *words = form->composite ? &composite_words : &pod_group_words;
    int n_policies = 0;

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            n_policies = decode_spec(&d, &info);
        else if (str_is(m.key, "status"))
            info.status = status_read(words, scan_raw(&d.scan), arena);
    }
    if (n_policies != 1)
        decoder_complain(&d, "spec.schedulingPolicy must have exactly one of basic and gang");
    /* Kubernetes makes those of its own groups. One that is being deleted must get no new ones. */
    if (form->kind || meta.terminating)
        info.claims.len = 0;
    info.claims = claims_to_make(&d, info.claims, meta.name);
    annotations_read_group(&d, &meta, &info);
    template_read_marks(&meta, arena, &info);
    info.shows_prospects = !form->kind || text_equal(form->kind, COMPOSITE_KIND);
    info.parent_kind = text_is_empty(info.parent) ? NULL : form->parent_kind;
    return decoder_end_group(&d, &meta, info, group, err);
}

static bool decode_pod_group(struct str json, struct arena *arena, struct group_info *group,
                             struct error *err)
{
    static const struct group_form form = {NULL, COMPOSITE_KIND, .composite = false};

    return pod_group_decode_as(&form, json, arena, group, err);
}

static bool decode_composite(struct str json, struct arena *arena, struct group_info *group,
                             struct error *err)
{
    static const struct group_form form = {COMPOSITE_KIND, COMPOSITE_KIND, .composite = true};

    return pod_group_decode_as(&form, json, arena, group, err);
}

static json_t *patch_pod_group(struct status_basis basis, const struct group_status *status,
                               int64_t now_unix)
{
    return status_patch(&pod_group_words, basis, status, now_unix);
}

static json_t *patch_composite(struct status_basis basis, const struct group_status *status,
                               int64_t now_unix)
{
    return status_patch(&composite_words, basis, status, now_unix);
}

const struct dialect pod_group_dialect = {.decode = decode_pod_group,
                                          .status_patch = patch_pod_group};
const struct dialect composite_dialect = {
    .group_kind = COMPOSITE_KIND, .decode = decode_composite, .status_patch = patch_composite};
