/* functions: every operator and function that evaluates all its arguments, in tables by family. */
#pragma once

#include "pkg/cel/run.h"

enum { CEL_MAX_ARGUMENTS = 4 };

enum cel_style {
    CALL_GLOBAL = 1,
    CALL_METHOD = 2,
    CALL_EITHER = CALL_GLOBAL | CALL_METHOD,
    CALL_OPERATOR = 4,
};

struct cel_function {
    const char *name;
    enum cel_style style;
    /* A letter of enum cel_type for each argument, the receiver first. '.' is any value, and '*'
     * any value or error. Only the second can be a pattern. */
    const char *signature;
    /* Gets CEL_MAX_ARGUMENTS arguments, of which the surplus are VALUE_ABSENT. */
    struct cel_value (*call)(struct cel_run *run, const struct cel_value *args);
};

/* Each ends with an entry that has no name. */
extern const struct cel_function cel_arithmetic_functions[], cel_comparison_functions[],
    cel_container_functions[], cel_conversion_functions[], cel_pattern_functions[],
    cel_quantity_functions[], cel_string_functions[], cel_version_functions[];

/* What one call may mean. The types of the arguments choose. */
struct cel_overloads {
    const struct cel_function **items;
    size_t len;
};

bool cel_is_function(struct str name);
struct cel_overloads cel_find_overloads(struct arena *arena, struct str name, enum cel_style style,
                                        size_t n_args);
bool cel_takes_pattern(const struct cel_function *f);
/* May overwrite `args`. */
struct cel_value cel_call(struct cel_run *run, struct cel_overloads overloads,
                          struct cel_value args[CEL_MAX_ARGUMENTS]);

/* An argument that limits a number of results: if absent or negative, it does not. */
static inline size_t cel_limit(struct cel_value arg)
{
    return arg.type == VALUE_INT && arg.integer >= 0 ? (size_t)arg.integer : SIZE_MAX;
}
