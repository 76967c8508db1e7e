#include "extender/doctor/component_metrics.h"

/* NULL unless the line is a series of `metric` with that label. */
static const char *label_of(struct exam *exam, struct str line, const char *metric,
                            const char *label)
{
    if (!str_starts_with(line, metric))
        return NULL;
    const char *text = arena_str(&exam->arena, line) + strlen(metric);
    const char *wanted = exam_text(exam, "%s=\"", label);
    const char *found = *text == '{' ? strstr(text, wanted) : NULL;

    if (!found)
        return NULL;
    found += strlen(wanted);
    return arena_str(&exam->arena, (struct str){found, strcspn(found, "\"")});
}

bool component_read_metrics(struct exam *exam, struct str text, struct component *component)
{
    json_t *gates = exam_keep(exam, json_object());
    const char *version = NULL;
    int emulated = 0;

    for (const char *at = text.ptr, *end = at + text.len; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        struct str line = {at, (size_t)((newline ? newline : end) - at)};
        const char *gate = label_of(exam, line, "kubernetes_feature_enabled", "name");

        if (gate)
            json_object_set_new(gates, gate, json_boolean(memmem(at, line.len, "} 1", 3)));
        if (!version)
            version = label_of(exam, line, "kubernetes_build_info", "git_version");
        if (!emulated)
            emulated = release_of(label_of(exam, line, "version_info", "emulation"));
        at = newline ? newline + 1 : end;
    }
    if (json_object_size(gates) == 0)
        return false;
    component->source = SOURCE_METRICS;
    component->gates = gates;
    if (version) {
        component->version = version;
        component->release = emulated ? emulated : release_of(version);
    }
    return true;
}

void component_fetch_metrics(struct exam *exam, const char *path, int64_t timeout_ms,
                             struct component *component)
{
    struct kube_request request = {
        .method = "GET",
        .path = path,
        .timeout_ms = MIN(timeout_ms, exam->session->timeout_ms),
    };
    struct buf text = {0};
    struct error err;

    if (!session_ok(session_send(exam->session, &request, &text, &err)))
        component->detail = arena_text(&exam->arena, err.text);
    else if (!component_read_metrics(exam, buf_str(&text), component))
        component->detail = "its metrics have no kubernetes_feature_enabled";
    else
        component->detail = NULL;
    buf_release(&text);
}
