#include "extender/doctor/report.h"

#include "extender/ask/table.h"
#include "pkg/base/printable.h"
#include "pkg/json/build.h"

enum { OBJECTS_SHOWN = 5 };

static const enum result severities[] = {RESULT_PROBLEM, RESULT_WARNING, RESULT_UNKNOWN};

static json_t *optional(const char *text)
{
    return text ? build_text(text) : NULL;
}

static json_t *component_json(const struct component *component)
{
    return build_json("{s:s, s:o*, s:o*, s:s, s:o*}", "component", role_name(component->role),
                      "instance", optional(component->instance), "version",
                      optional(component->version), "source", gate_source_name(component->source),
                      "detail", optional(component->detail));
}

static json_t *feature_json(const struct exam *exam, const struct components *components,
                            const struct feature_row *row)
{
    json_t *states = json_array();

    VEC_EACH (component, components)
        json_array_append_new(
            states,
            build_json("{s:s, s:o*, s:s, s:s}", "component", role_name(component->role), "instance",
                       optional(component->instance), "source", gate_source_name(component->source),
                       "state", gate_state_name(component_gate(component, row->gate))));
    return build_json("{s:s, s:s, s:s*, s:o, s:{s:s, s:o*, s:o*}}", "gate", row->gate, "default",
                      gate_state_name(gate_default(row->gate, exam->release)), "stage",
                      gate_stage(row->gate, exam->release), "components", states, "api", "state",
                      api_state_name(row->api.state), "resource", optional(row->api.resource),
                      "detail", optional(row->api.detail));
}

static json_t *finding_json(const struct finding *finding)
{
    json_t *objects = json_array();

    VEC_EACH (object, &finding->objects)
        json_array_append_new(objects, build_text(*object));
    return build_json("{s:s, s:s, s:s, s:o, s:o, s:o}", "check", check_name(finding->check),
                      "severity", result_name(finding->severity), "reason", finding->reason,
                      "message", build_text(finding->message), "objects", objects, "fix",
                      build_text(finding->fix));
}

static json_t *report_json(struct exam *exam, const struct components *components,
                           const struct feature_rows *rows)
{
    json_t *report = build_json(
        "{s:o, s:s, s:s, s:[], s:[], s:{}, s:[]}", "serverVersion", build_text(exam->version),
        "release", exam_text(exam, "1.%d", exam->release), "targetRelease",
        exam_text(exam, "1.%d", exam->target), "components", "features", "checks", "findings");

    VEC_EACH (component, components)
        json_array_append_new(json_at(report, "components"), component_json(component));
    VEC_EACH (row, rows)
        json_array_append_new(json_at(report, "features"), feature_json(exam, components, row));
    for (enum check check = 0; check < CHECK_COUNT; check++)
        json_object_set_new(json_at(report, "checks"), check_name(check),
                            json_string(result_name(exam->results[check])));
    for (size_t i = 0; i < COUNT_OF(severities); i++)
        VEC_EACH (finding, &exam->findings)
            if ((*finding)->severity == severities[i])
                json_array_append_new(json_at(report, "findings"), finding_json(*finding));
    return report;
}

static void print_components(const struct components *components, bool wide)
{
    struct table table = {0};

    TABLE_ROW(&table, "COMPONENT", "INSTANCE", "VERSION", "GATES FROM", wide ? "NO METRICS" : "");
    VEC_EACH (c, components)
        TABLE_ROW(&table, role_name(c->role), c->instance ? c->instance : "-",
                  c->version ? c->version : "unknown", gate_source_name(c->source),
                  wide && c->detail ? c->detail : "");
    table_finish(&table, stdout);
}

/* What the instances of a role say together. Returns whether that rests on flags alone. */
static bool add_role_cell(struct table *table, const struct components *components, enum role role,
                          const char *gate)
{
    enum gate_state together = GATE_UNKNOWN;
    bool mixed = false;
    bool measured = false;

    VEC_EACH (component, components) {
        enum gate_state state = component_gate(component, gate);

        if (component->role != role || state == GATE_UNKNOWN)
            continue;
        mixed |= together != GATE_UNKNOWN && together != state;
        measured |= component->source == SOURCE_METRICS;
        together = state;
    }

    bool inferred = together != GATE_UNKNOWN && !measured;

    table_cell(table, "%s%s", mixed ? "mixed" : gate_state_name(together), inferred ? "*" : "");
    return inferred;
}

static void print_features(const struct exam *exam, const struct components *components,
                           const struct feature_rows *rows, bool wide)
{
    struct table table = {0};
    bool inferred = false;

    TABLE_ROW(&table, "GATE", "DEFAULT", "APISERVER", "SCHEDULER", "CONTROLLERS", "KUBELET",
              "MUSTER", "API", wide ? "DETAIL" : "");
    VEC_EACH (row, rows) {
        const char *stage = gate_stage(row->gate, exam->release);
        const char *detail = row->api.detail ? row->api.detail : row->api.resource;

        table_cell(&table, "%s", row->gate);
        table_cell(&table, "%s%s%s", gate_state_name(gate_default(row->gate, exam->release)),
                   stage ? ", " : "", stage ? stage : "");
        for (enum role role = 0; role < ROLE_COUNT; role++)
            inferred |= add_role_cell(&table, components, role, row->gate);
        TABLE_ROW(&table, api_state_name(row->api.state), wide && detail ? detail : "");
    }
    table_finish(&table, stdout);
    if (inferred)
        puts("* From the pod's flags and image; its metrics could not be read.");
}

static void print_checks(const struct exam *exam)
{
    struct table table = {0};

    TABLE_ROW(&table, "CHECK", "RESULT");
    for (enum check check = 0; check < CHECK_COUNT; check++)
        TABLE_ROW(&table, check_name(check), result_name(exam->results[check]));
    table_finish(&table, stdout);
}

static void print_finding(const struct finding *finding, bool wide)
{
    size_t shown = wide ? finding->objects.len : MIN(finding->objects.len, OBJECTS_SHOWN);

    putchar('\n');
    print_line(stdout, "%s (%s): %s", result_name(finding->severity), check_name(finding->check),
               finding->message);
    for (size_t i = 0; i < shown; i++)
        print_line(stdout, "  - %s", finding->objects.items[i]);
    if (shown < finding->objects.len)
        printf("  and %zu more; -o wide lists all\n", finding->objects.len - shown);
    print_line(stdout, "  Fix: %s", finding->fix);
}

void report_print(struct exam *exam, const struct components *components,
                  const struct feature_rows *rows)
{
    bool wide = text_equal(exam->options->ask.output, "wide");
    size_t problems = exam_count(exam, RESULT_PROBLEM);
    size_t warnings = exam_count(exam, RESULT_WARNING);

    if (ask_wants_data(&exam->options->ask)) {
        ask_print_data(&exam->options->ask, report_json(exam, components, rows));
        return;
    }
    print_components(components, wide);
    putchar('\n');
    print_features(exam, components, rows, wide);
    putchar('\n');
    print_checks(exam);
    for (size_t i = 0; i < COUNT_OF(severities); i++)
        VEC_EACH (finding, &exam->findings)
            if ((*finding)->severity == severities[i])
                print_finding(*finding, wide);
    printf("\n%zu problem%s, %zu warning%s, %zu unknown\n", problems, plural(problems), warnings,
           plural(warnings), exam_count(exam, RESULT_UNKNOWN));
}
