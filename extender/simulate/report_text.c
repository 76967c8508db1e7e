#include <inttypes.h>

#include "extender/ask/table.h"
#include "extender/simulate/report.h"
#include "pkg/base/printable.h"

static void add_waits(struct table *table, const struct waits *waits)
{
    const double hours[] = {waits->mean, waits->p50, waits->p99, waits->max};

    table_cell(table, "%zu", waits->jobs);
    for (size_t i = 0; i < COUNT_OF(hours); i++)
        table_cell(table, waits->jobs ? "%.2f" : "-", hours[i]);
    table_end_row(table);
}

static void print_waits(const struct summary *s, FILE *out)
{
    struct table table = {0};

    TABLE_ROW(&table, "WAIT IN HOURS", "JOBS", "MEAN", "MEDIAN", "P99", "LONGEST");
    table_cell(&table, "all jobs");
    add_waits(&table, &s->all);
    table_cell(&table, "single-node");
    add_waits(&table, &s->single_node);
    table_cell(&table, "multi-node");
    add_waits(&table, &s->multi_node);
    VEC_EACH (size, &s->sizes) {
        table_cell(&table, "%s GPU%s", size->label, plural(size->most_gpus));
        add_waits(&table, &size->waits);
    }
    table_finish(&table, out);
}

void report_as_text(const struct experiment *e, const struct summary *summary, FILE *out)
{
    print_line(out, "Trace:             %s, %zu job%s", e->trace_name, e->trace->jobs.len,
               plural(e->trace->jobs.len));
    print_line(out, "Cluster:           %d node%s of %d GPU%s", e->settings->nodes,
               plural(e->settings->nodes), e->settings->gpus_per_node,
               plural(e->settings->gpus_per_node));
    print_line(out, "Policy:            %s, run times %s", replay_policy_name(summary->policy),
               e->settings->runtimes_known ? "known" : "unknown");
    print_line(out, "Utilisation:       %.1f%% over %.1f hours", 100 * summary->utilisation,
               summary->span_hours);
    print_line(out, "Held idle:         %.1f GPU-hours", summary->gpu_hours_held_idle);
    print_line(out, "Lost to eviction:  %.1f GPU-hours, in %" PRIu64 " eviction%s",
               summary->gpu_hours_lost, summary->evictions, plural(summary->evictions));
    if (summary->too_large)
        print_line(out, "Too large:         %zu of the jobs never start; the first is on line %zu",
                   summary->too_large, summary->first_too_large_line);
    fputc('\n', out);
    print_waits(summary, out);
}
