#include "extender/dialect/coscheduling.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/foreign.h"
#include "extender/dialect/koordinator.h"
#include "extender/dialect/operators.h"
#include "extender/dialect/terms.h"

#define KIND "PodGroup." COSCHEDULING_GROUP
#define LEGACY_KIND "PodGroup." LEGACY_COSCHEDULING_GROUP
#define LABELS_KIND "CoschedulingGang"

#define LINK_LABEL COSCHEDULING_GROUP "/pod-group"
#define LEGACY_LINK_LABEL "pod-group." LEGACY_COSCHEDULING_GROUP
#define NAME_LABEL LEGACY_LINK_LABEL "/name"
#define MINIMUM_LABEL LEGACY_LINK_LABEL "/min-available"

static bool join(struct decoder *d, const struct metadata *meta, const char *kind,
                 const char *label, struct pod_info *pod)
{
    const char *group = text_map_get(meta->labels, label, d->arena);

    if (!group)
        return false;
    foreign_join(d, kind, "label", label, group, pod);
    koordinator_read_terms(d, meta, group, &pod->terms);
    operators_read(d, meta, pod);
    return true;
}

bool coscheduling_read_link(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    return join(d, clues->meta, KIND, LINK_LABEL, pod) ||
           join(d, clues->meta, LEGACY_KIND, LEGACY_LINK_LABEL, pod);
}

bool coscheduling_read_labels(struct decoder *d, const struct pod_clues *clues,
                              struct pod_info *pod)
{
    const char *minimum = text_map_get(clues->meta->labels, MINIMUM_LABEL, d->arena);
    bool named = join(d, clues->meta, LABELS_KIND, NAME_LABEL, pod);

    if (named && minimum)
        pod->min_count = parse_count(d, "label", MINIMUM_LABEL, minimum);
    else if (named || minimum)
        decoder_complain(d, "the labels %s and %s need each other", NAME_LABEL, MINIMUM_LABEL);
    return named || minimum;
}

static bool read_spec(struct decoder *d, struct str key, struct foreign_group *group)
{
    const char *field = "spec.scheduleTimeoutSeconds";

    if (!str_is(key, "scheduleTimeoutSeconds"))
        return false;
    terms_set_timeout(d, &group->info.terms, field, INT64_C(1000) * decode_minimum_of(d, field));
    return true;
}

static bool has_ended(struct str phase)
{
    return str_is(phase, "Finished") || str_is(phase, "Failed");
}

static bool decode_as(const char *kind, struct str json, struct arena *arena,
                      struct group_info *group, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct foreign_group read = foreign_group_read(&d, kind, read_spec);
    struct str phase = scan_find_string(read.status, "phase");

    koordinator_read_terms(&d, &read.meta, read.meta.name, &read.info.terms);
    read.info.status = foreign_status_read(read.status);
    read.info.status.ever_scheduled = str_is(phase, "Running") || has_ended(phase);
    return decoder_end_group(&d, &read.meta, read.info, group, err);
}

static bool decode_current(struct str json, struct arena *arena, struct group_info *group,
                           struct error *err)
{
    return decode_as(KIND, json, arena, group, err);
}

static bool decode_legacy(struct str json, struct arena *arena, struct group_info *group,
                          struct error *err)
{
    return decode_as(LEGACY_KIND, json, arena, group, err);
}

static const char *phase_of(const struct group_status *status)
{
    switch (status->phase) {
    case PHASE_GATHERING:
    case PHASE_INVALID:
        return "Pending";
    case PHASE_RUNNING:
        return "Running";
    case PHASE_DEGRADED:
        return "Unknown";
    case PHASE_FINISHED:
        /* With no pod left at all, it may have been evicted. */
        return status->n_failed ? "Failed" : status->n_succeeded ? "Finished" : "Pending";
    default:
        return "Scheduling";
    }
}

static json_t *patch(struct status_basis basis, const struct group_status *status, int64_t now_unix)
{
    bool has_pods = status->members + status->n_succeeded + status->n_failed > 0;

    (void)now_unix;
    /* The outcome outlasts the pods, whichever scheduler they had. */
    if (!has_pods && has_ended(scan_find_string(basis.status, "phase")))
        return NULL;
    return foreign_status_patch(basis, foreign_status(phase_of(status), status));
}

const struct dialect coscheduling_dialect = {
    .group_kind = KIND, .decode = decode_current, .status_patch = patch};
/* Its CRD has no status subresource. */
const struct dialect legacy_coscheduling_dialect = {.group_kind = LEGACY_KIND,
                                                    .decode = decode_legacy,
                                                    .status_patch = patch,
                                                    .status_in_main_resource = true};
