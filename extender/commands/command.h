/* command: what a subcommand of `muster` looks like, and what they share. To add one, define it in
 * a file of its own, declare it here and list it in main.c. */
#pragma once

#include "extender/commands/flags.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;
    /* `args` follow the command's name, and end with NULL. Returns the exit code. */
    int (*run)(const struct command *self, const char *const *args);
};

extern const struct command serve_command, scheduler_config_command, version_command;
extern const struct command status_command, explain_command, fit_command, doctor_command;
extern const struct command simulate_command;

/* What the user typed to run us: "muster", or "kubectl muster" through the plugin's link. */
const char *command_program(void);

/* False if the command must end with `*exit_code`: the help or an error has been printed. */
bool command_parse(const struct command *command, const struct flag *flags, const char *const *args,
                   int *exit_code);
/* Prints the error, and returns `exit_code`. */
int command_fail(const struct command *command, int exit_code, const struct error *err);

/* --scheduler-name, the same wherever it appears. */
struct flag scheduler_name_flag(struct flag_list *names);
/* -o, for a command that has only these two formats. */
struct flag text_or_json_flag(const char **format);
/* For a flag's `check`. */
bool check_dns_subdomain(const char *name, struct error *err);
bool check_either(const char *value, const char *one, const char *other, struct error *err);
