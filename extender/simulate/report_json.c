#include <math.h>

#include "extender/simulate/report.h"
#include "pkg/json/build.h"

enum { SIGNIFICANT_DIGITS = 15 };

/* To a millionth, which is finer than the replay is true. */
static json_t *figure(double value)
{
    return json_real(round(value * 1e6) / 1e6);
}

static json_t *with_waits(json_t *object, const struct waits *waits)
{
    json_object_update_new(
        object, build_json("{s:o, s:o, s:o, s:o}", "mean_wait_hours", figure(waits->mean),
                           "p50_wait_hours", figure(waits->p50), "p99_wait_hours",
                           figure(waits->p99), "max_wait_hours", figure(waits->max)));
    return object;
}

static json_t *waits_json(const struct waits *waits)
{
    return with_waits(build_json("{s:I}", "jobs", (json_int_t)waits->jobs), waits);
}

static json_t *sizes_json(const struct summary *s)
{
    json_t *sizes = json_array();

    VEC_EACH (size, &s->sizes) {
        json_t *entry =
            build_json("{s:i, s:i}", "min_gpus", size->fewest_gpus, "max_gpus", size->most_gpus);

        json_object_update_new(entry, waits_json(&size->waits));
        json_array_append_new(sizes, entry);
    }
    return sizes;
}

void report_as_json(const struct experiment *e, const struct summary *summary, FILE *out)
{
    json_t *report = build_json(
        "{s:s, s:s, s:i, s:i, s:I, s:I}", "policy", replay_policy_name(summary->policy), "runtimes",
        e->settings->runtimes_known ? "known" : "unknown", "nodes", e->settings->nodes,
        "gpus_per_node", e->settings->gpus_per_node, "jobs", (json_int_t)e->trace->jobs.len,
        "jobs_too_large", (json_int_t)summary->too_large);

    with_waits(report, &summary->all);
    json_object_set_new(report, "span_hours", figure(summary->span_hours));
    json_object_set_new(report, "utilisation", figure(summary->utilisation));
    json_object_set_new(report, "gpu_hours_used", figure(summary->gpu_hours_used));
    json_object_set_new(report, "gpu_hours_held_idle", figure(summary->gpu_hours_held_idle));
    json_object_set_new(report, "gpu_hours_lost_to_eviction", figure(summary->gpu_hours_lost));
    json_object_set_new(report, "evictions", json_integer((json_int_t)summary->evictions));
    json_object_set_new(report, "single_node", waits_json(&summary->single_node));
    json_object_set_new(report, "multi_node", waits_json(&summary->multi_node));
    json_object_set_new(report, "by_size", sizes_json(summary));
    json_dumpf(report, out, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputc('\n', out);
    json_decref(report);
}
