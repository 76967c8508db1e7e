/* exam: one run of `muster doctor`: what it was asked, what it has seen, and what it has found.
 * Text in it lives in `arena`, and JSON until exam_release. */
#pragma once

#include "extender/ask/manifest.h"
#include "extender/ask/session.h"
#include "extender/doctor/gate.h"
#include "extender/doctor/lookup.h"

#define FIX_NO_ACCESS "Run doctor with an identity that may read this, or try again."

enum check {
    CHECK_GATE_AGREEMENT,
    CHECK_API_SERVED,
    CHECK_GATE_NAMES,
    CHECK_DEVICE_CLASSES,
    CHECK_PARTIAL_EVICTION,
    CHECK_SELINUX_LABELS,
    CHECK_INSTALL,
    CHECK_CRDS,
    CHECK_RBAC,
    CHECK_VERSION_SKEW,
    CHECK_SCHEDULER_SETTINGS,
    CHECK_PROBE,
    CHECK_COUNT,
};

/* A check's result is the highest of its findings. */
enum result { RESULT_OK, RESULT_SKIPPED, RESULT_UNKNOWN, RESULT_WARNING, RESULT_PROBLEM };

struct finding {
    enum check check;
    enum result severity;
    const char *reason; /* one CamelCase word, for programs */
    const char *message, *fix;
    VEC(const char *) objects; /* what it is about */
};

struct doctor_options {
    struct ask_options ask;
    struct flag_list gates, files, components, nodes, scheduler_names;
    const char *scheduler_config, *target_version;
    const char *component_ca;
    bool component_insecure;
    bool all_namespaces;
    bool probe;
    const char *probe_image;
    int64_t probe_timeout_ms;
};

struct exam {
    const struct doctor_options *options;
    struct session *session;
    struct arena arena;
    json_t *kept;
    json_t *discovered; /* see api_lookup */

    const char *version; /* the API server's */
    int release;         /* that it behaves as */
    int target;          /* the release that the next upgrade leads to */

    enum result results[CHECK_COUNT];
    VEC(struct finding *) findings;
};

/* Asks the API server for its version. Call exam_release whatever the outcome. */
bool exam_begin(struct exam *exam, const struct doctor_options *options, struct error *err);
void exam_release(struct exam *exam);

#define exam_text(exam, ...) arena_printf(&(exam)->arena, __VA_ARGS__)
/* Takes `value`, which may be NULL, and returns it. */
json_t *exam_keep(struct exam *exam, json_t *value);
/* The items of a collection. NULL on failure. */
json_t *exam_list(struct exam *exam, const char *path, struct error *err);
/* Takes `body`. Returns the status, and sets `*reply`, unless that is NULL, to what came back. */
int exam_post(struct exam *exam, const char *path, json_t *body, json_t **reply, struct error *err);
/* As one segment of a path, or one value of a query. */
const char *exam_escaped(struct exam *exam, const char *text);
/* The path of a namespaced collection, in the namespace of -n or in all. */
const char *exam_scoped(struct exam *exam, const char *api_path, const char *resource);

/* `message` and `fix` are sentences that last as long as the exam. */
struct finding *exam_find(struct exam *exam, enum check check, enum result severity,
                          const char *reason, const char *message, const char *fix);
/* Records that `what` could not be read. */
void exam_cannot_read(struct exam *exam, enum check check, const char *what,
                      const struct error *err);
/* Adds to the earlier finding with the same check, severity and message, if there is one. */
void exam_find_in(struct exam *exam, const char *object, const struct finding *finding);
size_t exam_count(const struct exam *exam, enum result severity);

const char *check_name(enum check check);
const char *result_name(enum result result);
/* "namespace/name", or the name alone. */
const char *exam_name_of(struct exam *exam, const json_t *object);
