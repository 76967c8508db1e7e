#include "extender/dialect/volcano_min_member.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/terms.h"

#define KIND "VolcanoGang"

bool min_member_is_meant(const struct metadata *meta, struct arena *arena)
{
    const char *text = text_map_get(meta->annotations, MIN_MEMBER_ANNOTATION, arena);

    return text && !text_equal(text, "0") && !text_equal(text, "1");
}

bool volcano_read_min_member(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    const struct metadata *meta = clues->meta;

    if (!min_member_is_meant(meta, d->arena))
        return false;
    pod->group_kind = KIND;
    pod->terms.fallback_mode = DISRUPTION_ELASTIC;
    if (meta->controller_uid.len == 0) {
        pod->group = meta->name;
        pod->min_count = 1;
        terms_ignore(d, &pod->terms, "the annotation %s on a pod that has no controller",
                     MIN_MEMBER_ANNOTATION);
        return true;
    }
    pod->group = arena_printf(d->arena, "%s-%.8s", scan_unescaped(meta->controller_name, d->arena),
                              arena_str(d->arena, meta->controller_uid));
    pod->min_count = parse_count(d, "annotation", MIN_MEMBER_ANNOTATION,
                                 text_map_get(meta->annotations, MIN_MEMBER_ANNOTATION, d->arena));
    operators_read(d, meta, pod);
    if (!pod->terms.hint)
        pod->terms.hint = "their owner must create as many pods at once as " MIN_MEMBER_ANNOTATION
                          " says; a Deployment needs strategy: Recreate, and for a Job's last "
                          "completions use muster.dev/gang";
    return true;
}
