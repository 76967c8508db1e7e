#include "extender/simulate/chart.h"
#include "extender/simulate/report.h"
#include "pkg/json/build.h"

#define EACH_POLICY(item)                                                                          \
    for (enum replay_policy item = REPLAY_MUSTER; item < REPLAY_POLICY_COUNT; item++)

/* The three colours stay apart for readers who are colour-blind. */
static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2128;--faint:#59636e;--rule:#d8dee4;--paper:#fff}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--faint:#9aa4af;--rule:#30363d;"
    "--paper:#0d1117}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1100px;margin:2em auto;padding:0 1em;overflow-wrap:break-word}\n"
    "h1{font-size:1.6em;margin-bottom:0}h2{font-size:1.2em;margin-top:2em}\n"
    "p,dd{color:var(--faint)}dl{display:grid;grid-template-columns:auto 1fr;gap:.2em 1em}"
    "dt{font-weight:600}dd{margin:0}\n"
    ".table{overflow-x:auto}table{border-collapse:collapse;width:100%;"
    "font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.3em .7em;text-align:right;border-bottom:1px solid var(--rule)}"
    "tr>:first-child{text-align:left}.best{font-weight:700}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,440px),1fr));"
    "gap:2em}figure{margin:0}figcaption{font-weight:600}\n"
    ".legend{margin:0;font-size:.85em}.legend span{margin-right:1.2em}"
    ".legend i{display:inline-block;width:.8em;height:.8em;margin-right:.4em;"
    "background:currentColor}\n"
    "svg text{font-size:12px;fill:var(--faint);text-anchor:middle}svg .tick{text-anchor:end}"
    "svg .value{font-size:11px;fill:var(--ink)}.grid{stroke:var(--rule)}\n"
    "rect{fill:currentColor}polyline{fill:none;stroke:currentColor;stroke-width:1.5;"
    "stroke-linejoin:round}\n"
    ".s0{color:#1f7fd0}.s1{color:#e69f00}.s2{color:#cc79a7}\n";

static const char policies[] =
    "<dl>\n<dt>muster<dd>Work that fits may overtake, until a gang has waited long enough to "
    "reserve room.\n"
    "<dt>greedy<dd>Whatever fits starts, and nothing is reserved.\n"
    "<dt>fifo<dd>Jobs start strictly by priority and then age.\n</dl>\n";

/* Text from the trace. It goes through JSON to become valid UTF-8. */
static void put_escaped(const char *text, FILE *out)
{
    json_t *valid = build_text(text);

    for (const char *c = json_string_value(valid); *c; c++) {
        if (strchr("<>&\"'", *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc((unsigned char)*c < ' ' ? ' ' : *c, out);
    }
    json_decref(valid);
}

static void write_opening(const struct experiment *e, const struct summary *any, FILE *out)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<title>Replay of ",
          out);
    put_escaped(e->trace_name, out);
    fprintf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>Replay of ", style);
    put_escaped(e->trace_name, out);
    fprintf(out,
            "</h1>\n<p>%zu jobs, %zu of them multi-node, on %d nodes of %d GPUs. Run times are %s "
            "to the scheduler.",
            e->trace->jobs.len, any->multi_node.jobs, e->settings->nodes,
            e->settings->gpus_per_node, e->settings->runtimes_known ? "known" : "unknown");
    if (any->too_large)
        fprintf(out, " Too large for the cluster, and left out of all figures: %zu, from line %zu.",
                any->too_large, any->first_too_large_line);
    fprintf(out, "</p>\n%s", policies);
}

/* Less is better if `sign` is 1, more if it is -1, and neither if it is 0. The best is marked,
 * unless all tie. */
static void write_row(const char *name, const double values[REPLAY_POLICY_COUNT], int decimals,
                      int sign, FILE *out)
{
    char shown[REPLAY_POLICY_COUNT][32];
    enum replay_policy best = REPLAY_MUSTER;
    bool differ = false;

    EACH_POLICY (p) {
        snprintf(shown[p], sizeof shown[p], "%.*f", decimals, values[p]);
        best = sign * values[p] < sign * values[best] ? p : best;
        differ |= sign != 0 && !text_equal(shown[p], shown[0]);
    }
    fprintf(out, "<tr><td>%s</td>", name);
    EACH_POLICY (p)
        fprintf(out, "<td%s>%s</td>",
                differ && text_equal(shown[p], shown[best]) ? " class=\"best\"" : "", shown[p]);
    fputs("</tr>\n", out);
}

#define ACROSS(s, figure) ((const double[]){(s)[0].figure, (s)[1].figure, (s)[2].figure})

static void write_comparison(const struct summary *s, FILE *out)
{
    double evictions[REPLAY_POLICY_COUNT];

    fputs("<div class=\"table\"><table>\n<tr><th></th>", out);
    EACH_POLICY (p) {
        fprintf(out, "<th>%s</th>", replay_policy_name(p));
        evictions[p] = (double)s[p].evictions;
    }
    fputs("</tr>\n", out);
    write_row("Mean wait of all jobs, hours", ACROSS(s, all.mean), 2, 1, out);
    if (s->multi_node.jobs) {
        write_row("Mean wait of multi-node jobs, hours", ACROSS(s, multi_node.mean), 2, 1, out);
        write_row("99th percentile of those, hours", ACROSS(s, multi_node.p99), 2, 1, out);
    }
    write_row("Longest wait, hours", ACROSS(s, all.max), 2, 1, out);
    write_row("Utilisation, %", ACROSS(s, utilisation * 100), 1, -1, out);
    write_row("GPU-hours held idle by reservations", ACROSS(s, gpu_hours_held_idle), 1, 0, out);
    write_row("GPU-hours lost to eviction", ACROSS(s, gpu_hours_lost), 1, 1, out);
    write_row("Evictions", evictions, 0, 1, out);
    fputs("</table></div>\n", out);
}

/* One series for each policy. Drawing it empties them for the next chart. */
struct plot {
    struct series series[REPLAY_POLICY_COUNT];
    VEC(const char *) categories; /* none for lines */
    FILE *out;
};

static void add_point(struct plot *plot, enum replay_policy policy, double x, double y)
{
    VEC_PUSH(&plot->series[policy].points, (struct point){x, y});
}

static void add_bars(struct plot *plot, const char *category,
                     const double values[REPLAY_POLICY_COUNT])
{
    VEC_PUSH(&plot->categories, category);
    EACH_POLICY (p)
        add_point(plot, p, 0, values[p]);
}

static void draw(struct plot *plot, const char *title, const char *x_label, const char *y_label)
{
    struct chart chart = {title, x_label, y_label, plot->series, REPLAY_POLICY_COUNT};

    EACH_POLICY (p)
        plot->series[p].name = replay_policy_name(p);
    if (plot->categories.len)
        chart_bars(&chart, plot->categories.items, plot->categories.len, plot->out);
    else
        chart_lines(&chart, plot->out);
    VEC_RELEASE(&plot->categories);
    EACH_POLICY (p)
        VEC_RELEASE(&plot->series[p].points);
}

static void draw_waits(struct plot *plot, const struct summary *s)
{
    add_bars(plot, "all jobs", ACROSS(s, all.mean));
    if (s->single_node.jobs && s->multi_node.jobs) {
        add_bars(plot, "single-node", ACROSS(s, single_node.mean));
        add_bars(plot, "multi-node", ACROSS(s, multi_node.mean));
    }
    draw(plot, "Mean wait", "", "hours");

    for (size_t i = 0; i < s->sizes.len; i++)
        add_bars(plot, s->sizes.items[i].label, ACROSS(s, sizes.items[i].waits.mean));
    draw(plot, "Mean wait by job size", "GPUs", "hours");

    for (size_t i = 0; i < s->sizes.len; i++)
        add_bars(plot, s->sizes.items[i].label, ACROSS(s, sizes.items[i].waits.p99));
    draw(plot, "99th percentile of the wait by job size", "GPUs", "hours");

    if (s->multi_node.jobs == 0)
        return;
    EACH_POLICY (p)
        for (size_t i = 0; i <= WAIT_QUANTILES; i++)
            add_point(plot, p, s[p].multi_node_quantiles[i],
                      100 - 100.0 * (double)i / WAIT_QUANTILES);
    draw(plot, "Multi-node jobs that waited at least this long", "hours", "% of multi-node jobs");
}

static void draw_level(struct plot *plot, const struct summary *s, enum level level,
                       const char *title, const char *unit)
{
    bool in_days = s->span_hours > 96;

    EACH_POLICY (p) {
        const struct timeline *t = &s[p].timeline;
        double step = (double)t->step_ms / MS_PER_HOUR / (in_days ? 24 : 1);

        for (size_t i = 0; i < timeline_steps(t); i++)
            add_point(plot, p, (double)i * step, timeline_mean(t, i, level));
    }
    draw(plot, title, in_days ? "days" : "hours", unit);
}

static void write_longest(const struct summary *s, FILE *out)
{
    if (s->longest.len == 0)
        return;
    fputs(
        "<h2>The longest waits under muster</h2>\n<div class=\"table\"><table>\n<tr><th>Job</th>"
        "<th>Line</th><th>GPUs</th><th>Priority</th><th>Evictions</th><th>Wait, hours</th></tr>\n",
        out);
    VEC_EACH (wait, &s->longest) {
        fputs("<tr><td>", out);
        put_escaped(wait->job->id ? wait->job->id : "-", out);
        fprintf(out, "</td><td>%zu</td><td>%d</td><td>%d</td><td>%u</td><td>%.2f</td></tr>\n",
                wait->job->line, wait->job->gpus, wait->job->priority, wait->evictions,
                wait->hours);
    }
    fputs("</table></div>\n", out);
}

void report_as_html(const struct experiment *e, const struct summary summaries[REPLAY_POLICY_COUNT],
                    FILE *out)
{
    struct plot plot = {.out = out};

    write_opening(e, summaries, out);
    if (summaries->all.jobs) {
        write_comparison(summaries, out);
        fputs("<h2>Waits</h2>\n<div class=\"charts\">\n", out);
        draw_waits(&plot, summaries);
        fputs("</div>\n<h2>Over time</h2>\n<div class=\"charts\">\n", out);
        draw_level(&plot, summaries, LEVEL_BUSY_GPUS, "GPUs in use", "GPUs");
        draw_level(&plot, summaries, LEVEL_WAITING_JOBS, "Jobs that wait", "jobs");
        fputs("</div>\n", out);
        write_longest(&summaries[REPLAY_MUSTER], out);
    }
    fputs("<p>Written by muster simulate " MUSTER_VERSION ".</p>\n</body>\n</html>\n", out);
}
