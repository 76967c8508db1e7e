#include "extender/control.h"

#include "extender/decode/decoder.h"
#include "pkg/base/alloc.h"

#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum { LONGEST_EXCERPT = 40 };

const char *eviction_mode_name(enum eviction_mode mode)
{
    static const char *const names[EVICTION_MODE_COUNT] = {
        [EVICTIONS_ON] = "on",
        [EVICTIONS_PAUSED] = "paused",
        [EVICTIONS_DRY_RUN] = "dry-run",
    };

    return names[mode];
}

bool eviction_mode_parse(struct str name, enum eviction_mode *mode, struct error *err)
{
    for (enum eviction_mode candidate = 0; candidate < EVICTION_MODE_COUNT; candidate++) {
        if (str_is(name, eviction_mode_name(candidate))) {
            *mode = candidate;
            return true;
        }
    }
    name.len = MIN(name.len, (size_t)LONGEST_EXCERPT);
    return error_set(err, "\"%.*s\" is not on, paused or dry-run", STR_ARG(name));
}

bool control_check_reference(const char *reference, struct error *err)
{
    size_t slash = strspn(reference, LABEL_CHARACTERS);
    const char *name = slash > 0 && reference[slash] == '/' ? reference + slash + 1 : "";

    return (*name && !name[strspn(name, LABEL_CHARACTERS ".")]) ||
           error_set(err, "\"%s\" is not NAMESPACE/NAME, as in kube-system/muster", reference);
}

char *control_watch_path(const char *reference)
{
    size_t slash = strcspn(reference, "/");

    /* With this selector, a permission for the one name is enough. */
    return xasprintf("/api/v1/namespaces/%.*s/configmaps?fieldSelector=metadata.name%%3D%s",
                     (int)slash, reference, reference + slash + 1);
}

void control_begin_list(struct control *control)
{
    control->seen_in_list = false;
}

void control_end_list(struct control *control)
{
    if (!control->seen_in_list)
        control_remove(control);
}

static bool decode_mode(struct str json, struct arena *arena, enum eviction_mode *mode,
                        struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    const char *value = NULL;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);)
        if (str_is(m.key, "data"))
            value = text_map_get(decode_text_map(&d), CONTROL_KEY, arena);
    if (decoder_end(&d))
        return error_set(err, "%s", d.problem);
    *mode = EVICTIONS_ON;
    /* A value that was made from a file ends with a newline. */
    return !value || eviction_mode_parse(str_trimmed(str_of(value)), mode, err) ||
           error_wrap(err, "the key " CONTROL_KEY);
}

bool control_put(struct control *control, struct str json, struct arena *arena, struct error *err)
{
    bool readable = decode_mode(json, arena, &control->stored, err);

    control->seen_in_list = true;
    /* Whoever wrote it most likely wanted something stopped. */
    if (!readable)
        control->stored = EVICTIONS_PAUSED;
    return readable;
}

void control_remove(struct control *control)
{
    control->stored = EVICTIONS_ON;
}

_Static_assert(EVICTIONS_ON < EVICTIONS_PAUSED && EVICTIONS_PAUSED < EVICTIONS_DRY_RUN,
               "the modes are in order of strictness");

enum eviction_mode control_mode(const struct control *control)
{
    return MAX(control->flag, control->stored);
}
