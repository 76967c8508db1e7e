#include <inttypes.h>
#include <time.h>

#include "extender/ask/answer.h"
#include "extender/ask/table.h"
#include "extender/dialect/annotations.h"
#include "pkg/base/printable.h"

struct status {
    struct snapshot snapshot;
    struct flag_list names;
    bool all_namespaces, no_headers;
    VEC(struct answer) answers;
    VEC(int) depths; /* of each in the tree that is shown */
};

static bool has_name(const struct gang_summary *gang, const char *name, struct arena *arena)
{
    return text_equal(gang->name, name) || text_equal(answer_name(gang, arena), name);
}

/* A group that is asked for comes with its descendants. `depth` is 0 outside such a group. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static void add_if_asked_for(struct status *status, const struct gang_report *gang, int depth)
{
    bool asked = depth > 0 || status->names.len == 0;

    for (size_t i = 0; i < status->names.len; i++)
        asked |= has_name(&gang->summary, status->names.items[i], &status->snapshot.arena);
    if (asked) {
        VEC_PUSH(&status->answers, (struct answer){*gang, .depth = ANSWER_SUMMARY});
        VEC_PUSH(&status->depths, depth);
    }
    for (size_t i = 0; i < gang->n_children; i++)
        add_if_asked_for(status, &gang->children[i], depth + asked);
}

static bool check_all_found(struct status *status, struct error *err)
{
    for (size_t i = 0; i < status->names.len; i++) {
        bool found = false;

        VEC_EACH (answer, &status->answers)
            found |=
                has_name(&answer->report.summary, status->names.items[i], &status->snapshot.arena);
        if (!found)
            return error_set(err, "Muster has no group %s in %s%s", status->names.items[i],
                             status->all_namespaces ? "any namespace" : "namespace ",
                             status->all_namespaces ? "" : status->snapshot.session->namespace);
    }
    return true;
}

static void add_heading(struct table *table, bool with_namespace, bool wide)
{
    if (with_namespace)
        table_cell(table, "NAMESPACE");
    table_cell(table, "NAME");
    if (wide)
        TABLE_ROW(table, "STATE", "MIN", "PODS", "BOUND", "AGE", "PRIORITY", "MODE", "PARENT",
                  "REASON");
    else
        TABLE_ROW(table, "STATE", "MIN", "PODS", "BOUND", "AGE", "REASON");
}

static void print_table(struct status *status)
{
    bool wide = text_equal(status->snapshot.options.output, "wide");
    struct table table = {0};
    int64_t now = time(NULL);

    if (!status->no_headers)
        add_heading(&table, status->all_namespaces, wide);
    VEC_EACH (answer, &status->answers) {
        const struct gang_summary *g = &answer->report.summary;

        if (status->all_namespaces)
            table_cell(&table, "%s", g->namespace);
        table_cell(&table, "%*s%s", 2 * status->depths.items[answer - status->answers.items], "",
                   answer_name(g, &table.arena));
        table_cell(&table, "%s", gang_phase_name(g->phase));
        table_cell(&table, "%u", g->min);
        table_cell(&table, "%u", g->members);
        table_cell(&table, "%u", g->bound);
        table_cell(&table, "%s",
                   g->created_at ? format_age(now - g->created_at, &table.arena) : "<none>");
        if (wide) {
            table_cell(&table, "%" PRId32, g->priority);
            table_cell(&table, "%s", disruption_mode_name(g->disruption_mode));
            table_cell(&table, "%s", g->parent ? g->parent : "<none>");
        }
        TABLE_ROW(&table, g->message);
    }
    table_finish(&table, stdout);
}

static bool report(struct status *status, struct error *err)
{
    struct snapshot *snapshot = &status->snapshot;
    size_t n_gangs = 0;

    if (!snapshot_connect(snapshot, err) || !snapshot_take(snapshot, NULL, err))
        return false;
    const struct gang_report *gangs =
        inspect_gangs(snapshot->scheduler, &snapshot->arena, &n_gangs);

    for (size_t i = 0; i < n_gangs; i++)
        if (status->all_namespaces ||
            text_equal(gangs[i].summary.namespace, snapshot->session->namespace))
            add_if_asked_for(status, &gangs[i], 0);
    if (!check_all_found(status, err))
        return false;
    if (ask_wants_data(&snapshot->options))
        ask_print_data(&snapshot->options,
                       answers_to_json(snapshot, status->answers.items, status->answers.len));
    else if (status->answers.len > 0)
        print_table(status);
    else if (n_gangs == 0)
        print_line(stderr, "No groups found.");
    else
        print_line(stderr, "No groups found in namespace %s; -A shows those of all namespaces.",
                   snapshot->session->namespace);
    return true;
}

static int run(const struct command *self, const char *const *args)
{
    struct status status = {0};
    const struct flag flags[] = {
        {.name = "group", .operand = true, .placeholder = "[GROUP]...", .list = &status.names},
        {.name = "all-namespaces",
         .letter = 'A',
         .help = "List the groups of every namespace.",
         .on = &status.all_namespaces},
        {.name = "no-headers", .help = "Leave out the table's heading.", .on = &status.no_headers},
        SNAPSHOT_FLAGS(&status.snapshot),
        {0},
    };
    struct error err;
    int exit_code = EXIT_SUCCESS;

    if (command_parse(self, flags, args, &exit_code) && !report(&status, &err))
        exit_code = command_fail(self, EXIT_FAILURE, &err);
    VEC_RELEASE(&status.answers);
    VEC_RELEASE(&status.depths);
    snapshot_release(&status.snapshot);
    return exit_code;
}

const struct command status_command = {
    .name = "status",
    .summary = "List the gangs, with their state, size, age and reason.",
    .run = run,
};
