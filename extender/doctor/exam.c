#include "extender/doctor/exam.h"

#include "pkg/json/build.h"

bool exam_begin(struct exam *exam, const struct doctor_options *options, struct error *err)
{
    *exam = (struct exam){.options = options, .kept = json_array(), .discovered = json_object()};
    exam->session = session_open(&options->ask, err);

    json_t *version = NULL;

    if (exam->session)
        session_get(exam->session, "/version", &version, err);
    if (!exam_keep(exam, version))
        return false;
    exam->version = json_text_at(version, "gitVersion");
    exam->release = release_of(exam->version);
    if (!exam->release)
        return error_set(err, "%s does not state a Kubernetes version",
                         exam->session->config->server);

    const char *emulated = json_text_at(version, "emulationMinor");

    if (emulated && release_of(exam_text(exam, "1.%s", emulated)))
        exam->release = release_of(exam_text(exam, "1.%s", emulated));
    exam->target =
        options->target_version ? release_of(options->target_version) : exam->release + 1;
    return true;
}

void exam_release(struct exam *exam)
{
    session_close(exam->session);
    VEC_EACH (finding, &exam->findings)
        VEC_RELEASE(&(*finding)->objects);
    VEC_RELEASE(&exam->findings);
    json_decref(exam->kept);
    json_decref(exam->discovered);
    arena_release(&exam->arena);
}

json_t *exam_keep(struct exam *exam, json_t *value)
{
    json_array_append_new(exam->kept, value);
    return value;
}

json_t *exam_list(struct exam *exam, const char *path, struct error *err)
{
    json_t *items = NULL;

    session_list_json(exam->session, path, &items, err);
    return exam_keep(exam, items);
}

int exam_post(struct exam *exam, const char *path, json_t *body, json_t **reply, struct error *err)
{
    struct buf sent = {0};
    struct buf received = {0};

    build_finish(body, &sent);

    struct kube_request request = {.method = "POST", .path = path, .body = buf_str(&sent)};
    int status = session_send(exam->session, &request, &received, err);

    if (reply)
        *reply = exam_keep(exam, json_loadb(buf_text(&received), received.len, 0, NULL));
    buf_release(&sent);
    buf_release(&received);
    return status;
}

const char *exam_escaped(struct exam *exam, const char *text)
{
    struct buf escaped = {0};

    kube_put_escaped(&escaped, str_of(text));
    text = arena_str(&exam->arena, buf_str(&escaped));
    buf_release(&escaped);
    return text;
}

const char *exam_scoped(struct exam *exam, const char *api_path, const char *resource)
{
    const char *namespace = exam->options->ask.namespace;

    if (!namespace || exam->options->all_namespaces)
        return exam_text(exam, "%s/%s", api_path, resource);
    return exam_text(exam, "%s/namespaces/%s/%s", api_path, namespace, resource);
}

struct finding *exam_find(struct exam *exam, enum check check, enum result severity,
                          const char *reason, const char *message, const char *fix)
{
    struct finding *finding = arena_array(&exam->arena, 1, sizeof *finding);

    *finding = (struct finding){check, severity, reason, message, fix, {0}};
    VEC_PUSH(&exam->findings, finding);
    exam->results[check] = MAX(exam->results[check], severity);
    return finding;
}

void exam_cannot_read(struct exam *exam, enum check check, const char *what,
                      const struct error *err)
{
    exam_find(exam, check, RESULT_UNKNOWN, "CannotRead",
              exam_text(exam, "Cannot read %s: %s", what, err->text), FIX_NO_ACCESS);
}

void exam_find_in(struct exam *exam, const char *object, const struct finding *finding)
{
    struct finding *same = NULL;

    VEC_EACH (earlier, &exam->findings)
        if ((*earlier)->check == finding->check && (*earlier)->severity == finding->severity &&
            text_equal((*earlier)->message, finding->message))
            same = *earlier;
    if (!same)
        same = exam_find(exam, finding->check, finding->severity, finding->reason, finding->message,
                         finding->fix);
    VEC_PUSH(&same->objects, object);
}

size_t exam_count(const struct exam *exam, enum result severity)
{
    size_t count = 0;

    VEC_EACH (finding, &exam->findings)
        count += (*finding)->severity == severity;
    return count;
}

const char *check_name(enum check check)
{
    static const char *const names[CHECK_COUNT] = {
        [CHECK_GATE_AGREEMENT] = "gate-agreement",
        [CHECK_API_SERVED] = "api-served",
        [CHECK_GATE_NAMES] = "gate-names",
        [CHECK_DEVICE_CLASSES] = "device-classes",
        [CHECK_PARTIAL_EVICTION] = "partial-eviction",
        [CHECK_SELINUX_LABELS] = "selinux-labels",
        [CHECK_INSTALL] = "install",
        [CHECK_CRDS] = "crds",
        [CHECK_RBAC] = "rbac",
        [CHECK_VERSION_SKEW] = "version-skew",
        [CHECK_SCHEDULER_SETTINGS] = "scheduler-settings",
        [CHECK_PROBE] = "probe",
    };

    return names[check];
}

const char *result_name(enum result result)
{
    static const char *const names[] = {"ok", "skipped", "unknown", "warning", "problem"};

    return names[result];
}

const char *exam_name_of(struct exam *exam, const json_t *object)
{
    struct str namespace = str_of(json_text_at(object, "metadata.namespace"));

    return exam_text(exam, "%.*s%s%.*s", STR_ARG(namespace), namespace.len ? "/" : "",
                     STR_ARG(str_of(json_text_at(object, "metadata.name"))));
}
