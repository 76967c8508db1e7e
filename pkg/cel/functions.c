#include "pkg/cel/functions.h"

#include <assert.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/pattern.h"

enum { MOST_OVERLOADS = 6 };

static const struct cel_function *const families[] = {
    cel_arithmetic_functions, cel_comparison_functions, cel_container_functions,
    cel_conversion_functions, cel_pattern_functions,    cel_quantity_functions,
    cel_string_functions,     cel_version_functions,
};

bool cel_is_function(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct cel_function *f = families[i]; f->name; f++) {
            if (str_is(name, f->name))
                return true;
        }
    }
    return false;
}

struct cel_overloads cel_find_overloads(struct arena *arena, struct str name, enum cel_style style,
                                        size_t n_args)
{
    struct cel_overloads found = {arena_array(arena, MOST_OVERLOADS, sizeof *found.items), 0};

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct cel_function *f = families[i]; f->name; f++) {
            if ((f->style & style) && strlen(f->signature) == n_args && str_is(name, f->name)) {
                assert(found.len < MOST_OVERLOADS);
                found.items[found.len++] = f;
            }
        }
    }
    return found;
}

bool cel_takes_pattern(const struct cel_function *f)
{
    return strchr(f->signature, VALUE_PATTERN);
}

static bool accepts(const struct cel_function *f, const struct cel_value *args)
{
    for (size_t i = 0; f->signature[i]; i++) {
        char wanted = f->signature[i];

        if (wanted != (char)args[i].type && wanted != '*' &&
            (wanted != '.' || cel_is_fault(args[i])))
            return false;
    }
    return true;
}

struct cel_value cel_call(struct cel_run *run, struct cel_overloads overloads,
                          struct cel_value args[CEL_MAX_ARGUMENTS])
{
    struct cel_value fault = {0};

    if (args[1].type == VALUE_STRING && cel_takes_pattern(overloads.items[0]))
        args[1] = cel_pattern_value(run, args[1].string);
    for (size_t i = 0; i < CEL_MAX_ARGUMENTS; i++) {
        if (args[i].type == VALUE_DEVICE)
            args[i] = cel_unknown("the device is used as a whole");
        if (args[i].type == VALUE_STRING)
            cel_spend(run, args[i].string.len / CEL_BYTES_PER_STEP);
        cel_note_fault(&fault, args[i]);
    }
    if (run->abandoned)
        return cel_stopped(run);
    for (size_t i = 0; i < overloads.len && fault.type != VALUE_UNKNOWN; i++) {
        if (accepts(overloads.items[i], args))
            return overloads.items[i]->call(run, args);
    }
    if (cel_is_fault(fault))
        return fault;
    return cel_error_about("no such overload", str_of(overloads.items[0]->name));
}
