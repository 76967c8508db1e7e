#include "extender/forecast/submission.h"

static bool check_admission(const char *value, struct error *err)
{
    return check_either(value, "server", "local", err);
}

static int forecast(struct submission *submission, const struct flag_list *files, struct error *err)
{
    struct snapshot *snapshot = submission->snapshot;
    size_t n_answers = 0;

    for (size_t i = 0; i < files->len; i++)
        if (!manifests_read(&submission->manifests, files->items[i], err))
            return EXIT_FAILURE;
    if (!submission_read(submission, err) || !snapshot_connect(snapshot, err) ||
        !submission_admit(submission, err) ||
        !snapshot_take(snapshot, submission_scheduler_name(submission), err))
        return EXIT_FAILURE;
    const struct answer *answers = submission_forecast(submission, &n_answers, err);

    return answers ? answers_print(snapshot, answers, n_answers) : EXIT_FAILURE;
}

static int run(const struct command *self, const char *const *args)
{
    struct snapshot snapshot = {0};
    struct submission submission = {.snapshot = &snapshot};
    struct flag_list files = {0};
    const char *admission = NULL;
    const struct flag flags[] = {
        {.name = "filename",
         .letter = 'f',
         .placeholder = "FILE",
         .help = "What you would give to kubectl apply: a file, a folder, or - for stdin.",
         .list = &files},
        {.name = "admission",
         .placeholder = "server|local",
         .help = "Who completes the pods: the API server, in a dry run, or this command.",
         .fallback = "server",
         .check = check_admission,
         .text = &admission},
        show_nodes_flag(&snapshot.options),
        SNAPSHOT_FLAGS(&snapshot),
        {0},
    };
    struct error err;
    int exit_code = EXIT_SUCCESS;

    if (!command_parse(self, flags, args, &exit_code))
        return exit_code;
    if (files.len == 0) {
        error_set(&err, "name the manifest with -f FILE");
        return command_fail(self, EXIT_USAGE, &err);
    }
    submission.admit_locally = text_equal(admission, "local");
    exit_code = forecast(&submission, &files, &err);
    if (exit_code == EXIT_FAILURE)
        command_fail(self, exit_code, &err);
    submission_release(&submission);
    snapshot_release(&snapshot);
    return exit_code;
}

const struct command fit_command = {
    .name = "fit",
    .summary = "Say if a job would start now, where, and who would be evicted. Writes nothing.",
    .run = run,
};
