#include <stdlib.h>

#include "extender/commands/command.h"
#include "pkg/base/str.h"

static int run(const struct command *self, const char *const *args)
{
    const char *output = NULL;
    const struct flag flags[] = {
        text_or_json_flag(&output),
        {0},
    };
    int exit_code = EXIT_SUCCESS;

    if (command_parse(self, flags, args, &exit_code))
        puts(text_equal(output, "json") ? "{\"version\":\"" MUSTER_VERSION "\"}"
                                        : "muster " MUSTER_VERSION);
    return exit_code;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print Muster's version.",
    .run = run,
};
