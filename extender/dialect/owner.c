#include "extender/dialect/owner.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/template_link.h"
#include "extender/dialect/volcano_min_member.h"
#include "pkg/base/alloc.h"

/* A group is known by its name, which a new owner may take while the pods of the old one still run.
 * So the minimum is for a role that only the pods of one owner have. */
static const char *role_of(struct str uid, struct arena *arena)
{
    return arena_printf(arena, "owner-%.8s", arena_str(arena, uid));
}

static const char *owner_kind(const struct metadata *meta)
{
    if (str_is(meta->controller_kind, JOB_KIND) && str_is(meta->controller_api, "batch/v1"))
        return JOB_KIND;
    if (str_is(meta->controller_kind, STATEFUL_SET_KIND) && str_is(meta->controller_api, "apps/v1"))
        return STATEFUL_SET_KIND;
    return NULL;
}

bool owner_read_pod(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;
    const char *value = text_map_get(meta->annotations, GANG_ANNOTATION, d->arena);

    if (!value && text_map_get(meta->labels, GANG_ANNOTATION, d->arena))
        decoder_complain(d, "%s must be an annotation, not a label", GANG_ANNOTATION);
    if (!value || text_equal(value, "false"))
        return false;
    if (!text_equal(value, "true")) {
        decoder_complain(d, "the annotation %s must be true or false, not \"%.*s\"",
                         GANG_ANNOTATION, excerpt_length(value), value);
        return true;
    }
    pod->terms.fallback_mode = DISRUPTION_ELASTIC;
    if (leader_worker_set_read_pod(d, clues, pod))
        return true;
    pod->group_kind = owner_kind(meta);
    if (pod->group_kind) {
        pod->group = scan_unescaped(meta->controller_name, d->arena);
        pod->role = role_of(meta->controller_uid, d->arena);
    } else if (!text_is_empty(pod->node)) {
        /* Orphaned. As the member of a group that cannot be found, it is not evicted. */
        pod->group_kind = STATEFUL_SET_KIND;
        pod->group = meta->name;
    } else {
        decoder_complain(
            d,
            "the annotation %s is for the pods of a Job, JobSet, LeaderWorkerSet or "
            "StatefulSet; give this one the label %s and the annotation %s in its place",
            GANG_ANNOTATION, GROUP_LABEL, MIN_COUNT_ANNOTATION);
    }
    return true;
}

void owner_defer_minimum(struct pod_info *pod)
{
    if (text_equal(pod->group_kind, JOB_KIND) || text_equal(pod->group_kind, STATEFUL_SET_KIND))
        pod->min_count = 0;
}

static struct metadata metadata_of(struct decoder *d, struct str object)
{
    struct str json = scan_find(object, "metadata");
    struct decoder inner = decoder_begin(json, d->arena);
    struct metadata meta = {0};

    decode_metadata(&inner, &meta);
    if (json.len && decoder_end(&inner))
        decoder_complain(d, "%s", inner.problem);
    return meta;
}

struct metadata owner_template(struct decoder *d, struct str spec)
{
    return metadata_of(d, scan_find(spec, "template"));
}

bool owner_asks_for_gang(const struct metadata *meta, struct arena *arena)
{
    return text_equal(text_map_get(meta->annotations, GANG_ANNOTATION, arena), "true");
}

bool owner_gets_gang(const struct metadata *pods, struct arena *arena)
{
    return owner_asks_for_gang(pods, arena) && !text_map_get(pods->labels, GROUP_LABEL, arena) &&
           !text_map_get(pods->labels, LEADER_WORKER_PREFIX "name", arena) &&
           !template_link_is_meant(pods, arena);
}

const char *owner_misplacement(const struct metadata *owner, const struct metadata *pods,
                               struct arena *arena)
{
    if (owner_asks_for_gang(pods, arena))
        return NULL;
    if (owner_asks_for_gang(owner, arena))
        return MISPLACED_CAVEAT;
    return min_member_is_meant(owner, arena) && !min_member_is_meant(pods, arena)
               ? MIN_MEMBER_CAVEAT
               : NULL;
}

static bool mentions(struct str json, const char *text)
{
    return memmem(json.ptr, json.len, text, strlen(text));
}

bool owner_declines(struct str json)
{
    struct arena arena = {0};

    if (!mentions(json, GANG_ANNOTATION) && !mentions(json, MIN_MEMBER_ANNOTATION))
        return true;
    struct owner o = owner_begin(json, NULL, &arena);
    struct metadata pods = owner_template(&o.d, o.spec);
    bool misplaced = owner_misplacement(&o.meta, &pods, &arena);
    /* The pods of one that is being deleted must not stand in for those of its successor. */
    bool declines = o.meta.terminating || !(misplaced || owner_gets_gang(&pods, &arena));

    arena_release(&arena);
    return declines;
}

struct owner owner_begin(struct str json, const char *kind, struct arena *arena)
{
    struct owner o = {.d = decoder_begin(json, arena),
                      .group = {.kind = kind, .terms.fallback_mode = DISRUPTION_ELASTIC}};

    for (struct scan_loop m = scan_object(&o.d.scan); decode_next_part(&o.d, &m, &o.meta);) {
        if (str_is(m.key, "spec"))
            o.spec = scan_raw(&o.d.scan);
        else if (str_is(m.key, "status"))
            o.status = scan_raw(&o.d.scan);
    }
    return o;
}

int32_t owner_count(struct owner *o, struct str object, const char *key, int32_t fallback)
{
    struct str json = scan_find(object, key);
    struct scan s = scan_begin(json);

    if (json.len == 0 || str_is(json, "null"))
        return fallback;
    int64_t count = scan_integer(&s);

    if (!s.mistyped && count >= 0 && count <= INT32_MAX)
        return (int32_t)count;
    decoder_complain(&o->d, "the field %s must be a whole number from 0 up", key);
    return fallback;
}

static const char *scheduler_of(const struct owner *o)
{
    struct str pods = scan_find(scan_find(o->spec, "template"), "spec");
    const char *name = scan_unescaped(scan_find_string(pods, "schedulerName"), o->d.arena);

    return text_is_empty(name) ? "default-scheduler" : name;
}

void owner_set_size(struct owner *o, int32_t size)
{
    struct arena *arena = o->d.arena;
    struct metadata pods = owner_template(&o->d, o->spec);
    const char *stated = text_map_get(pods.annotations, MIN_COUNT_ANNOTATION, arena);
    int32_t enough = stated ? parse_count(&o->d, "annotation", MIN_COUNT_ANNOTATION, stated) : size;
    struct role_minimum *role = arena_array(arena, 1, sizeof *role);

    /* Never 0, which would let the pods of a later size start one by one. */
    o->group.min_count = MAX(MIN(size, enough), 1);
    *role = (struct role_minimum){role_of(str_of(o->meta.uid ? o->meta.uid : ""), arena),
                                  o->group.min_count, .implicit = true};
    o->group.terms.roles = role;
    o->group.terms.n_roles = 1;
    o->group.terms.caveat = owner_misplacement(&o->meta, &pods, arena);
    /* Volcano itself may be running, and its annotation is then none of our business. */
    if (text_equal(o->group.terms.caveat, MIN_MEMBER_CAVEAT))
        o->group.only_for = scheduler_of(o);
}

bool owner_end(struct owner *o, struct group_info *group, struct error *err)
{
    annotations_read_group(&o->d, &o->meta, &o->group);
    return decoder_end_group(&o->d, &o->meta, o->group, group, err);
}
