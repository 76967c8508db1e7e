#include <errno.h>

#include "extender/commands/command.h"
#include "pkg/base/alloc.h"
#include "pkg/base/str.h"

static const struct command *const commands[] = {
    &status_command,           &explain_command,  &fit_command,
    &doctor_command,           &simulate_command, &serve_command,
    &scheduler_config_command, &version_command,
};

static void print_usage(FILE *out)
{
    fprintf(out,
            "Muster is a gang-aware extender for kube-scheduler.\n\n"
            "Usage: %s COMMAND [flags]\n\nCommands:\n",
            command_program());
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-18s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(out, "\nSee `%s COMMAND --help` for its flags.\n", command_program());
}

static int dispatch(const char *name, const char *const *args)
{
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (text_equal(name, "--version"))
        name = version_command.name;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(name, commands[i]->name))
            return commands[i]->run(commands[i], args);
    fprintf(stderr, "muster: unknown command \"%s\"\nSee `%s --help`.\n", name, command_program());
    return EXIT_USAGE;
}

/* How many words at the start are kubectl's own flags, which its users often put first. */
static int count_leading_flags(int n, char **words)
{
    static const char *const flags[] = {"--namespace", "--context", "--kubeconfig",
                                        "--request-timeout"};
    int taken = 0;

    while (taken < n) {
        const char *word = words[taken];
        bool is_short = str_starts_with(str_of(word), "-n");
        struct str name = {word, is_short ? strlen("-n") : strcspn(word, "=")};
        bool known = is_short;

        for (size_t i = 0; i < COUNT_OF(flags); i++)
            known |= str_is(name, flags[i]);
        if (!known)
            break;
        taken += word[name.len] ? 1 : 2;
    }
    return taken;
}

int main(int argc, char **argv)
{
    int leading = count_leading_flags(argc - 1, argv + 1);

    if (argc < 2 + leading) {
        print_usage(stderr);
        return EXIT_USAGE;
    }

    const char *name = argv[1 + leading];

    memmove(argv + 2, argv + 1, (size_t)leading * sizeof *argv);
    int exit_code = dispatch(name, (const char *const *)argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "muster: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return exit_code;
}
