/* report: summaries, for people and for programs. The caller checks `out` for write errors. */
#pragma once

#include "extender/simulate/summary.h"

/* What was replayed. */
struct experiment {
    const char *trace_name;
    const struct trace *trace;
    const struct replay_settings *settings;
};

void report_as_text(const struct experiment *e, const struct summary *summary, FILE *out);
void report_as_json(const struct experiment *e, const struct summary *summary, FILE *out);
/* One page that needs no other file, no script and no network. */
void report_as_html(const struct experiment *e, const struct summary summaries[REPLAY_POLICY_COUNT],
                    FILE *out);
