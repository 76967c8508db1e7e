/* int(), string() and their kin. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/functions.h"

static struct cel_value cannot_convert(struct str type)
{
    return cel_error_about("a value cannot be converted to this type", type);
}

static struct cel_value to_int(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value v = args[0];
    int64_t parsed = 0;

    (void)run;
    if (v.type == VALUE_UINT && v.natural <= INT64_MAX)
        return cel_int((int64_t)v.natural);
    if (v.type == VALUE_DOUBLE && fabs(v.real) < 0x1p63)
        return cel_int((int64_t)v.real);
    if (v.type == VALUE_STRING && cel_parse_int(v.string, &parsed))
        return cel_int(parsed);
    return v.type == VALUE_INT ? v : cannot_convert(STR("int"));
}

static struct cel_value to_uint(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value v = args[0];
    uint64_t parsed = 0;

    (void)run;
    if (v.type == VALUE_INT && v.integer >= 0)
        return cel_uint((uint64_t)v.integer);
    if (v.type == VALUE_DOUBLE && v.real >= 0 && v.real < 0x1p64)
        return cel_uint((uint64_t)v.real);
    if (v.type == VALUE_STRING && cel_parse_digits(v.string, 10, &parsed))
        return cel_uint(parsed);
    return v.type == VALUE_UINT ? v : cannot_convert(STR("uint"));
}

static struct cel_value parse_double(struct cel_run *run, struct str text)
{
    struct str number = text;

    if (!cel_take(&number, "+"))
        cel_take(&number, "-");
    if (!cel_is_one_of(cel_byte_at(number, 0), CEL_DIGITS ".iInN"))
        return cannot_convert(STR("double"));
    /* Go also reads hexadecimal, infinities and more. */
    if (cel_number_length(number) != number.len)
        return cel_unknown_about("not a plain decimal number", text);

    double real = strtod(arena_str(&run->store.arena, text), NULL);
    return isfinite(real) ? cel_double(real) : cannot_convert(STR("double"));
}

static struct cel_value to_double(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value v = args[0];

    if (v.type == VALUE_INT)
        return cel_double((double)v.integer);
    if (v.type == VALUE_UINT)
        return cel_double((double)v.natural);
    if (v.type == VALUE_STRING)
        return parse_double(run, v.string);
    return v.type == VALUE_DOUBLE ? v : cannot_convert(STR("double"));
}

static struct cel_value to_string(struct cel_run *run, const struct cel_value *args)
{
    const size_t room = sizeof "-9223372036854775808";
    struct cel_value v = args[0];

    if (v.type == VALUE_BOOL)
        return cel_string(str_of(v.boolean ? "true" : "false"));
    if (v.type == VALUE_DOUBLE)
        return cel_unknown("a double is converted to a string");
    if (v.type != VALUE_INT && v.type != VALUE_UINT)
        return v.type == VALUE_STRING ? v : cannot_convert(STR("string"));

    char *text = cel_allocate(run, room, 1);
    if (!text)
        return cel_stopped(run);
    if (v.type == VALUE_INT)
        snprintf(text, room, "%" PRId64, v.integer);
    else
        snprintf(text, room, "%" PRIu64, v.natural);
    return cel_string(str_of(text));
}

static struct cel_value to_bool(struct cel_run *run, const struct cel_value *args)
{
    static const char *const spellings[][2] = {
        {"0", "1"}, {"f", "t"}, {"F", "T"}, {"false", "true"}, {"False", "True"}, {"FALSE", "TRUE"},
    };
    struct cel_value v = args[0];

    (void)run;
    for (size_t i = 0; i < COUNT_OF(spellings) && v.type == VALUE_STRING; i++) {
        if (str_is(v.string, spellings[i][0]) || str_is(v.string, spellings[i][1]))
            return cel_bool(str_is(v.string, spellings[i][1]));
    }
    return v.type == VALUE_BOOL ? v : cannot_convert(STR("bool"));
}

static struct cel_value to_dyn(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return args[0];
}

static struct cel_value type_of(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return (struct cel_value){VALUE_TYPE, .denoted = args[0].type};
}

const struct cel_function cel_conversion_functions[] = {
    {"int", CALL_GLOBAL, ".", to_int},       {"uint", CALL_GLOBAL, ".", to_uint},
    {"double", CALL_GLOBAL, ".", to_double}, {"string", CALL_GLOBAL, ".", to_string},
    {"bool", CALL_GLOBAL, ".", to_bool},     {"dyn", CALL_GLOBAL, ".", to_dyn},
    {"type", CALL_GLOBAL, ".", type_of},     {0},
};
