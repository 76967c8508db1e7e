/* submission: what `kubectl apply` of some manifests would add to a snapshot, and what Muster would
 * make of it. Call the functions in the order in which they stand here. */
#pragma once

#include "extender/ask/answer.h"
#include "extender/forecast/workload.h"

#define FORECAST_UID "forecast"

/* The pods of a template, a group's object, or something that pods depend on. */
struct submitted {
    size_t feed;
    const struct manifest *manifest;
    const struct pod_template *template; /* NULL unless it is pods */
    json_t *object;
    const char *refusal; /* why the cluster would not take it */
};

/* The owner sets the first three. */
struct submission {
    struct snapshot *snapshot;
    struct manifests manifests;
    bool admit_locally;

    struct pod_templates templates;
    VEC(struct submitted) objects;
};

/* Needs no cluster. */
bool submission_read(struct submission *submission, struct error *err);
/* Needs the snapshot's session. */
bool submission_admit(struct submission *submission, struct error *err);
/* The one that its pods name, to choose among installs; or NULL. */
const char *submission_scheduler_name(const struct submission *submission);
/* Needs the whole snapshot, and uses it up. One answer for each tree or group, and one for each
 * workload whose pods have none. They live in the snapshot's arena. NULL on failure. */
const struct answer *submission_forecast(struct submission *submission, size_t *n_answers,
                                         struct error *err);
void submission_release(struct submission *submission);
