#include "extender/commands/command.h"

#include <errno.h>
#include <stdlib.h>

#include "extender/defaults.h"
#include "pkg/base/printable.h"

const char *command_program(void)
{
    return text_equal(program_invocation_short_name, "kubectl-muster") ? "kubectl muster"
                                                                       : "muster";
}

bool command_parse(const struct command *command, const struct flag *flags, const char *const *args,
                   int *exit_code)
{
    struct error err;
    enum flags_outcome outcome = flags_parse(flags, args, &err);

    if (outcome == FLAGS_HELP) {
        printf("%s\n\nUsage: %s %s", command->summary, command_program(), command->name);
        for (const struct flag *flag = flags; flag->name; flag++)
            if (flag->operand)
                printf(" %s", flag->placeholder);
        printf(" [flags]\n\nFlags:\n");
        flags_print_help(flags, stdout);
    }
    *exit_code = outcome == FLAGS_INVALID ? command_fail(command, EXIT_USAGE, &err) : EXIT_SUCCESS;
    return outcome == FLAGS_PARSED;
}

int command_fail(const struct command *command, int exit_code, const struct error *err)
{
    print_line(stderr, "muster %s: %s", command->name, err->text);
    if (exit_code == EXIT_USAGE)
        fprintf(stderr, "See `%s %s --help`.\n", command_program(), command->name);
    return exit_code;
}

/* The API server holds spec.schedulerName, and the name of a Lease, to this. */
bool check_dns_subdomain(const char *name, struct error *err)
{
    bool valid = strlen(name) <= 253;

    for (const char *part = name; valid; part++) {
        size_t len = strspn(part, "abcdefghijklmnopqrstuvwxyz0123456789-");

        valid = len > 0 && part[0] != '-' && part[len - 1] != '-';
        part += len;
        if (valid && *part == '\0')
            return true;
        valid = valid && *part == '.';
    }
    return error_set(err, "\"%s\" is not a DNS name of lower-case letters, digits, - and .", name);
}

struct flag scheduler_name_flag(struct flag_list *names)
{
    return (struct flag){
        .name = "scheduler-name",
        .placeholder = "NAME",
        .help = "The spec.schedulerName of the pods that Muster schedules.",
        .fallback = DEFAULT_SCHEDULER_NAME,
        .check = check_dns_subdomain,
        .list = names,
    };
}

bool check_either(const char *value, const char *one, const char *other, struct error *err)
{
    return text_equal(value, one) || text_equal(value, other) ||
           error_set(err, "must be %s or %s, not \"%s\"", one, other, value);
}

static bool check_text_or_json(const char *value, struct error *err)
{
    return check_either(value, "text", "json", err);
}

struct flag text_or_json_flag(const char **format)
{
    return (struct flag){
        .name = "output",
        .letter = 'o',
        .placeholder = "text|json",
        .help = "The format.",
        .fallback = "text",
        .check = check_text_or_json,
        .text = format,
    };
}
