#include "extender/ask/answer.h"

#include <inttypes.h>
#include <time.h>

#include "extender/ask/table.h"
#include "pkg/base/printable.h"
#include "pkg/kube/timestamp.h"

#define INDENT "  "

enum { MOST_NODES_SHOWN = 10, MOST_SHAPES_SHOWN = 10 };

const char *answer_outlook_name(enum outlook outlook)
{
    static const char *const names[OUTLOOK_COUNT] = {
        [OUTLOOK_NOTHING_PENDING] = "NothingPending",
        [OUTLOOK_STARTS] = "Starts",
        [OUTLOOK_PREEMPTS] = "Preempts",
        [OUTLOOK_WAITS] = "Waits",
    };

    return names[outlook];
}

const char *answer_quantity(const struct amount *amount, struct arena *arena)
{
    static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti"};
    bool in_bytes = !strchr(amount->resource, '/');
    int64_t value = amount->value;
    size_t power = 0;

    if (text_equal(amount->resource, "cpu"))
        return value % 1000 ? arena_printf(arena, "%" PRId64 "m", value)
                            : arena_printf(arena, "%" PRId64, value / 1000);
    for (; in_bytes && value > 0 && value % 1024 == 0 && power + 1 < COUNT_OF(suffixes); power++)
        value /= 1024;
    return arena_printf(arena, "%" PRId64 "%s", value, suffixes[power]);
}

const char *answer_kind(const struct answer *answer)
{
    if (answer->workload_kind)
        return answer->workload_kind;
    if (answer->report.summary.lone)
        return "Pod";
    return answer->report.summary.composite ? "Composite" : GROUP_KIND;
}

const char *answer_name(const struct gang_summary *gang, struct arena *arena)
{
    return gang->composite ? arena_printf(arena, "composite/%s", gang->name) : gang->name;
}

static int by_text(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

void answer_sort_names(const char **names, size_t n_names)
{
    qsort((void *)names, n_names, sizeof *names, by_text);
}

static const char *join(const char **names, size_t n_names, size_t most, struct arena *arena)
{
    struct buf text = {0};

    answer_sort_names(names, n_names);
    for (size_t i = 0; i < MIN(n_names, most); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", names[i]);
    if (n_names > most)
        buf_printf(&text, " and %zu more", n_names - most);
    const char *kept = arena_str(arena, buf_str(&text));

    buf_release(&text);
    return kept;
}

static void add_prospects(struct table *table, const struct gang_report *r, struct arena *arena)
{
    struct timestamp start = timestamp_format(r->prospects.start_at);

    if (r->prospects.position)
        TABLE_ROW(table, "Queue:", arena_printf(arena, "position %u", r->prospects.position));
    if (r->prospects.start_at)
        TABLE_ROW(table, "Start:",
                  arena_printf(arena, "in about %s, at %s",
                               format_age(MAX(r->prospects.start_at - time(NULL), 0), arena),
                               start.text));
}

static void print_head(const struct answer *answer, struct arena *arena)
{
    static const char *const forecasts[OUTLOOK_COUNT] = {
        [OUTLOOK_NOTHING_PENDING] = "it has no pod to start",
        [OUTLOOK_STARTS] = "yes, it would start now",
        [OUTLOOK_PREEMPTS] = "yes, it would start once room is cleared",
        [OUTLOOK_WAITS] = "no, it would wait",
    };
    const struct gang_summary *g = &answer->report.summary;
    struct table table = {0};

    TABLE_ROW(&table, arena_printf(arena, "%s:", answer_kind(answer)),
              arena_printf(arena, "%s/%s", g->namespace, g->name));
    if (g->parent)
        TABLE_ROW(&table, "Parent:", g->parent);
    if (answer->depth == ANSWER_FORECAST)
        TABLE_ROW(&table, "Answer:", forecasts[answer->report.outlook]);
    else if (g->phase != PHASE_UNKNOWN)
        TABLE_ROW(&table, "State:", gang_phase_name(g->phase));
    TABLE_ROW(&table, "Reason:", g->message);
    add_prospects(&table, &answer->report, arena);
    if (g->composite)
        TABLE_ROW(
            &table, "Groups:",
            arena_printf(arena, "%zu%s", answer->report.n_children,
                         g->min_groups ? arena_printf(arena, ", minimum %u", g->min_groups) : ""));
    TABLE_ROW(&table, "Pods:",
              arena_printf(arena, "%u%s%s", g->members,
                           g->bound ? arena_printf(arena, ", %u bound", g->bound) : "",
                           g->min ? arena_printf(arena, ", minimum %u", g->min) : ""));
    if (g->members > 0)
        TABLE_ROW(&table, "Priority:", arena_printf(arena, "%" PRId32, g->priority));
    table_finish(&table, stdout);
}

/* NOLINTBEGIN(misc-no-recursion): one call for each level of a tree */

static void add_children(struct table *table, const struct gang_report *parent, int indent)
{
    for (size_t i = 0; i < parent->n_children; i++) {
        const struct gang_summary *g = &parent->children[i].summary;

        table_cell(table, "%*s%s", indent, "", answer_name(g, &table->arena));
        table_cell(table, "%u", g->min);
        table_cell(table, "%u", g->members);
        table_cell(table, "%u", g->bound);
        TABLE_ROW(table, answer_outlook_name(parent->children[i].outlook));
        add_children(table, &parent->children[i], indent + 2);
    }
}

static void add_levels(struct table *table, const struct gang_report *r, bool wide)
{
    for (const struct topology_level *l = r->levels; l < r->levels + r->n_levels; l++) {
        if (table->cells.len == 0)
            TABLE_ROW(table, "GROUP", "LABEL", "RULE", "DOMAINS");
        TABLE_ROW(table, answer_name(&r->summary, &table->arena), l->key,
                  l->required ? "required" : "preferred",
                  l->n_domains ? join(l->domains, l->n_domains, wide ? SIZE_MAX : MOST_NODES_SHOWN,
                                      &table->arena)
                               : "<none>");
    }
    for (size_t i = 0; i < r->n_children; i++)
        add_levels(table, &r->children[i], wide);
}

/* NOLINTEND(misc-no-recursion) */

static void print_tree(const struct gang_report *report, bool wide)
{
    struct table groups = {.indent = INDENT}, levels = {.indent = INDENT};

    if (report->n_children > 0) {
        puts("\nIts groups:");
        TABLE_ROW(&groups, "NAME", "MIN", "PODS", "BOUND", "OUTLOOK");
    }
    add_children(&groups, report, 0);
    table_finish(&groups, stdout);
    add_levels(&levels, report, wide);
    if (levels.cells.len > 0)
        puts("\nTopology:");
    table_finish(&levels, stdout);
}

static void add_nodes_row(struct table *table, struct node_names nodes, const char *verdict,
                          bool with_names)
{
    table_cell(table, "%zu node%s:", nodes.len, plural(nodes.len));
    table_cell(table, "%s", verdict);
    if (with_names)
        table_cell(table, "%s", join(nodes.items, nodes.len, SIZE_MAX, &table->arena));
    table_end_row(table);
}

static void print_shape(const struct shape_report *shape, const char *last_refusal, bool show_nodes,
                        struct arena *arena)
{
    struct table table = {.indent = INDENT};
    struct buf requests = {0};

    for (size_t i = 0; i < shape->n_requests; i++)
        buf_printf(&requests, "%s%s %s", i ? ", " : "", shape->requests[i].resource,
                   answer_quantity(&shape->requests[i], arena));
    putchar('\n');
    print_line(stdout, "%u pod%s like %s (%s): free room for %u%s%s", shape->pending,
               plural(shape->pending), shape->example,
               requests.len ? buf_text(&requests) : "no requests", shape->fit,
               shape->within ? " in one " : "", shape->within ? shape->within : "");
    buf_release(&requests);
    if (show_nodes && shape->feasible.len > 0)
        add_nodes_row(&table, shape->feasible, "feasible", true);
    for (size_t i = 0; (show_nodes || shape->fit < shape->pending) && i < shape->n_obstructions;
         i++)
        add_nodes_row(&table, shape->obstructions[i].nodes, shape->obstructions[i].message,
                      show_nodes);
    table_finish(&table, stdout);
    if (shape->unmodelled)
        print_line(stdout, INDENT "Not checked: %s, which only kube-scheduler evaluates",
                   shape->unmodelled);
    if (shape->unmodelled && last_refusal)
        print_line(stdout, INDENT "kube-scheduler last said: %s", last_refusal);
}

static void print_rivals(const struct gang_report *report, struct arena *arena)
{
    static const char *const relations[RIVAL_KIND_COUNT] = {
        [RIVAL_RUNS] = "running",
        [RIVAL_HOLDS] = "about to start",
        [RIVAL_AHEAD] = "ahead in the queue",
        [RIVAL_LEAVES] = "leaving",
    };
    struct table table = {.indent = INDENT};

    if (report->n_rivals == 0)
        return;
    puts("\nWaits for:");
    TABLE_ROW(&table, "NAME", "PODS", "ACCELERATORS", "PRIORITY", "STATE");
    for (const struct rival *r = report->rivals; r < report->rivals + report->n_rivals; r++)
        TABLE_ROW(&table,
                  arena_printf(arena, "%s %s/%s", r->lone ? "pod" : "group", r->namespace, r->name),
                  arena_printf(arena, "%u", r->pods),
                  arena_printf(arena, "%" PRId64, r->accelerators),
                  arena_printf(arena, "%" PRId32, r->priority), relations[r->kind]);
    table_finish(&table, stdout);
}

static void print_each_pod(const struct pod_place *places, size_t n_places)
{
    struct table table = {.indent = INDENT};

    TABLE_ROW(&table, "NAMESPACE", "POD", "GROUP", "NODE");
    for (const struct pod_place *p = places; p < places + n_places; p++)
        TABLE_ROW(&table, p->namespace, p->name, p->group ? p->group : "<none>", p->node);
    table_finish(&table, stdout);
}

/* A row for each distinct text, with how often it occurs. Sorts `texts`. */
static void print_tally(const char *heading, const char **texts, size_t n_texts, size_t most_rows)
{
    struct table table = {.indent = INDENT};
    size_t rows = 0;

    answer_sort_names(texts, n_texts);
    TABLE_ROW(&table, heading, "PODS");
    for (size_t first = 0, end = 0; first < n_texts; first = end) {
        while (end < n_texts && text_equal(texts[first], texts[end]))
            end++;
        if (++rows > most_rows)
            continue;
        table_cell(&table, "%s", texts[first]);
        table_cell(&table, "%zu", end - first);
        table_end_row(&table);
    }
    table_finish(&table, stdout);
    if (rows > most_rows)
        printf(INDENT "and %zu more; -o wide shows all\n", rows - most_rows);
}

static void print_placements(const struct gang_report *r, bool wide, struct arena *arena)
{
    const char **nodes = arena_array(arena, r->n_placements, sizeof *nodes);

    if (r->n_placements == 0)
        return;
    printf("\nRoom for %zu pod%s:\n", r->n_placements, plural(r->n_placements));
    for (size_t i = 0; i < r->n_placements; i++)
        nodes[i] = r->placements[i].node;
    if (wide)
        print_each_pod(r->placements, r->n_placements);
    else
        print_tally("NODE", nodes, r->n_placements, MOST_NODES_SHOWN);
}

/* No victim is ever left out. */
static void print_victims(const struct gang_report *r, bool wide, struct arena *arena)
{
    const char **owners = arena_array(arena, r->n_victims, sizeof *owners);

    if (r->n_victims == 0)
        return;
    printf("\nEvicts %zu pod%s", r->n_victims, plural(r->n_victims));
    if (r->violations)
        printf(", %u beyond what PodDisruptionBudgets allow", r->violations);
    puts(":");
    for (size_t i = 0; i < r->n_victims; i++) {
        const struct pod_place *v = &r->victims[i];

        owners[i] = arena_printf(arena, "%s %s/%s", v->group ? "group" : "pod", v->namespace,
                                 v->group ? v->group : v->name);
    }
    if (wide)
        print_each_pod(r->victims, r->n_victims);
    else
        print_tally("NAME", owners, r->n_victims, SIZE_MAX);
}

static void print_answer(const struct answer *answer, const struct ask_options *options,
                         struct arena *arena)
{
    bool wide = text_equal(options->output, "wide");
    const struct gang_report *r = &answer->report;
    size_t n_shown = wide ? r->n_shapes : MIN(r->n_shapes, (size_t)MOST_SHAPES_SHOWN);

    print_head(answer, arena);
    print_tree(r, wide);
    for (size_t i = 0; i < n_shown; i++)
        print_shape(&r->shapes[i], answer->last_refusals ? answer->last_refusals[i] : NULL,
                    options->show_nodes, arena);
    if (n_shown < r->n_shapes)
        printf("\nand %zu more kinds of pod; -o wide shows all\n", r->n_shapes - n_shown);
    print_placements(r, wide, arena);
    print_victims(r, wide, arena);
    print_rivals(r, arena);
}

int answers_print(struct snapshot *snapshot, const struct answer *answers, size_t n_answers)
{
    const struct ask_options *options = &snapshot->options;
    int exit_code = EXIT_SUCCESS;

    if (ask_wants_data(options))
        ask_print_data(options, answers_to_json(snapshot, answers, n_answers));
    for (size_t i = 0; i < n_answers; i++) {
        if (answers[i].report.outlook == OUTLOOK_WAITS)
            exit_code = EXIT_ANSWER_IS_NO;
        if (ask_wants_data(options))
            continue;
        if (i > 0)
            puts("\n");
        print_answer(&answers[i], options, &snapshot->arena);
    }
    return exit_code;
}
