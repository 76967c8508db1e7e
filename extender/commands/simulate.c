#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "extender/commands/command.h"
#include "extender/commands/policy.h"
#include "extender/simulate/progress.h"
#include "extender/simulate/report.h"
#include "pkg/base/clock.h"

enum { MOST_NODES = 100 * 1000, MOST_GPUS_PER_NODE = 1024 };

struct simulation {
    const char *trace_path, *html_path, *output;
    enum replay_policy policy;
    struct replay_settings settings;
    struct trace trace;
    struct summary summaries[REPLAY_POLICY_COUNT];
};

/* 0 unless it is a plain number from 1 to `most`. */
static int32_t count_up_to(const char *text, int32_t most)
{
    char *end = NULL;
    long count = strtol(text, &end, 10);

    return isdigit((unsigned char)*text) && !*end && count <= most ? (int32_t)count : 0;
}

static bool check_count(const char *text, int32_t most, struct error *err)
{
    return count_up_to(text, most) > 0 ||
           error_set(err, "\"%s\" is not a number from 1 to %d", text, most);
}

static bool check_nodes(const char *text, struct error *err)
{
    return check_count(text, MOST_NODES, err);
}

static bool check_gpus_per_node(const char *text, struct error *err)
{
    return check_count(text, MOST_GPUS_PER_NODE, err);
}

/* REPLAY_POLICY_COUNT if there is none. */
static enum replay_policy policy_named(const char *name)
{
    enum replay_policy policy = REPLAY_MUSTER;

    while (policy < REPLAY_POLICY_COUNT && !text_equal(name, replay_policy_name(policy)))
        policy++;
    return policy;
}

static bool check_policy(const char *name, struct error *err)
{
    return policy_named(name) < REPLAY_POLICY_COUNT ||
           error_set(err, "must be muster, greedy or fifo, not \"%s\"", name);
}

static bool check_runtimes(const char *value, struct error *err)
{
    return check_either(value, "known", "unknown", err);
}

static bool reads_stdin(const struct simulation *sim)
{
    return text_equal(sim->trace_path, "-");
}

static const char *trace_name(const struct simulation *sim)
{
    return reads_stdin(sim) ? "standard input" : sim->trace_path;
}

static bool is_at(FILE *file, const char *path)
{
    struct stat open, named;

    return path && fstat(fileno(file), &open) == 0 && stat(path, &named) == 0 &&
           open.st_dev == named.st_dev && open.st_ino == named.st_ino;
}

static bool load_trace(struct simulation *sim, struct error *err)
{
    FILE *file = reads_stdin(sim) ? stdin : fopen(sim->trace_path, "re");

    if (!file)
        return error_set(err, "cannot read %s: %s", sim->trace_path, strerror(errno));
    bool ok = is_at(file, sim->html_path) ? error_set(err, "--html would overwrite the trace")
                                          : trace_read(&sim->trace, file, err);

    if (file != stdin)
        fclose(file);
    if (ok && sim->trace.n_without_gpus)
        fprintf(stderr, "warning: rows that ask for no GPU are left out: %zu, from line %zu\n",
                sim->trace.n_without_gpus, sim->trace.first_line_without_gpus);
    return ok || error_wrap(err, "%s", trace_name(sim));
}

static void show_progress(void *progress, size_t ended, size_t all)
{
    progress_show(progress, clock_monotonic_ms(), ended, all);
}

static bool replay_policies(struct simulation *sim, struct error *err)
{
    struct progress progress = progress_start(stderr, clock_monotonic_ms());
    bool ok = true;

    for (enum replay_policy policy = REPLAY_MUSTER; ok && policy < REPLAY_POLICY_COUNT; policy++) {
        struct replay_result result;

        if (policy != sim->policy && !sim->html_path)
            continue;
        progress.label = replay_policy_name(policy);
        ok = replay_run(&sim->trace, &sim->settings, policy,
                        &(struct replay_observer){show_progress, &progress}, &result, err);
        if (ok)
            summary_make(&sim->summaries[policy], &sim->trace, &sim->settings, policy, &result);
        replay_result_release(&result);
    }
    progress_end(&progress);
    return ok;
}

static bool cannot_write(const char *path, struct error *err)
{
    return error_set(err, "cannot write %s: %s", path, strerror(errno));
}

static bool simulate(struct simulation *sim, struct error *err)
{
    struct experiment experiment = {trace_name(sim), &sim->trace, &sim->settings};

    if (!load_trace(sim, err))
        return false;
    /* Now, so that a bad path does not cost a long replay. */
    FILE *html = sim->html_path ? fopen(sim->html_path, "we") : NULL;

    if (sim->html_path && !html)
        return cannot_write(sim->html_path, err);
    bool ok = replay_policies(sim, err);

    if (html) {
        if (ok)
            report_as_html(&experiment, sim->summaries, html);
        bool failed = ferror(html);

        if ((fclose(html) != 0 || failed) && ok)
            ok = cannot_write(sim->html_path, err);
    }
    if (ok && text_equal(sim->output, "json"))
        report_as_json(&experiment, &sim->summaries[sim->policy], stdout);
    else if (ok)
        report_as_text(&experiment, &sim->summaries[sim->policy], stdout);
    return ok;
}

/* False if the command must end with `*exit_code`. */
static bool parse(const struct command *self, const char *const *args, struct simulation *sim,
                  int *exit_code)
{
    const char *nodes = NULL, *gpus_per_node = NULL, *policy = NULL, *runtimes = NULL;
    struct policy daemon = {0};
    const struct flag flags[] = {
        {.name = "trace",
         .placeholder = "FILE",
         .help = "CSV with submission_time and duration, in seconds, and num_gpu; - for stdin.\n"
                 "        Optional columns: job_id, priority, disruption_mode, max_runtime.",
         .text = &sim->trace_path},
        {.name = "nodes",
         .placeholder = "N",
         .help = "How many nodes the cluster has.",
         .check = check_nodes,
         .text = &nodes},
        {.name = "gpus-per-node",
         .placeholder = "N",
         .help = "A job that needs more than this is a gang of whole nodes.",
         .fallback = "8",
         .check = check_gpus_per_node,
         .text = &gpus_per_node},
        {.name = "policy",
         .placeholder = "muster|greedy|fifo",
         .help = "Greedy reserves nothing. Under fifo no job overtakes another.",
         .fallback = "muster",
         .check = check_policy,
         .text = &policy},
        {.name = "runtimes",
         .placeholder = "known|unknown",
         .help = "Whether jobs declare their run times, which allows backfill.",
         .fallback = "unknown",
         .check = check_runtimes,
         .text = &runtimes},
        text_or_json_flag(&sim->output),
        {.name = "html",
         .placeholder = "FILE",
         .help = "Also replay the other policies, and write a page that compares all three.",
         .text = &sim->html_path},
        RESERVATION_FLAGS(&daemon),
        policy_flag(&daemon, SETTING_DEFAULT_DISRUPTION_MODE),
        policy_flag(&daemon, SETTING_RECOVERY_TIMEOUT),
        {0},
    };
    struct error err;

    if (!command_parse(self, flags, args, exit_code))
        return false;
    if (!sim->trace_path || !nodes) {
        error_set(&err, sim->trace_path ? "give the cluster's size with --nodes N"
                                        : "name the trace with --trace FILE");
        *exit_code = command_fail(self, EXIT_USAGE, &err);
        return false;
    }
    sim->policy = policy_named(policy);
    sim->settings = (struct replay_settings){count_up_to(nodes, MOST_NODES),
                                             count_up_to(gpus_per_node, MOST_GPUS_PER_NODE),
                                             text_equal(runtimes, "known"),
                                             {.placement_timeout_ms = DEFAULT_PLACEMENT_TIMEOUT_MS,
                                              .commit_timeout_ms = DEFAULT_COMMIT_TIMEOUT_MS}};
    policy_configure(&daemon, &sim->settings.scheduler, &(struct pod_decode_options){0});
    return true;
}

static int run(const struct command *self, const char *const *args)
{
    struct simulation sim = {0};
    struct error err;
    int exit_code = EXIT_SUCCESS;

    if (parse(self, args, &sim, &exit_code) && !simulate(&sim, &err))
        exit_code = command_fail(self, EXIT_FAILURE, &err);
    for (size_t i = 0; i < COUNT_OF(sim.summaries); i++)
        summary_release(&sim.summaries[i]);
    trace_release(&sim.trace);
    return exit_code;
}

const struct command simulate_command = {
    .name = "simulate",
    .summary = "Replay a job trace through the scheduler, and report the waits. Needs no cluster.",
    .run = run,
};
