/* Operators on numbers, which never mix types and never wrap around. */
#include "pkg/cel/functions.h"

static struct cel_value on_doubles(char symbol, double a, double b)
{
    switch (symbol) {
    case '+':
        return cel_double(a + b);
    case '-':
        return cel_double(a - b);
    case '*':
        return cel_double(a * b);
    default:
        return cel_double(a / b);
    }
}

static struct cel_value calculate(char symbol, struct cel_value left, struct cel_value right)
{
    if (left.type == VALUE_DOUBLE)
        return on_doubles(symbol, left.real, right.real);

    bool is_signed = left.type == VALUE_INT, overflow = false;
    __int128 a = is_signed ? (__int128)left.integer : (__int128)left.natural;
    __int128 b = is_signed ? (__int128)right.integer : (__int128)right.natural;
    __int128 exact = 0;

    if (symbol == '+' || symbol == '-') {
        exact = symbol == '+' ? a + b : a - b;
    } else if (symbol == '*') {
        overflow = __builtin_mul_overflow(a, b, &exact);
    } else if (b == 0) {
        return cel_error("division by zero");
    } else {
        overflow = a == INT64_MIN && b == -1; /* for the remainder too */
        exact = symbol == '/' ? a / b : a % b;
    }
    if (overflow || exact != (is_signed ? (__int128)(int64_t)exact : (__int128)(uint64_t)exact))
        return cel_error("integer overflow");
    return is_signed ? cel_int((int64_t)exact) : cel_uint((uint64_t)exact);
}

static struct cel_value add(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return calculate('+', args[0], args[1]);
}

static struct cel_value subtract(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return calculate('-', args[0], args[1]);
}

static struct cel_value multiply(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return calculate('*', args[0], args[1]);
}

static struct cel_value divide(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return calculate('/', args[0], args[1]);
}

static struct cel_value modulo(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return calculate('%', args[0], args[1]);
}

static struct cel_value negate(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    if (args[0].type == VALUE_BOOL)
        return cel_bool(!args[0].boolean);
    if (args[0].type == VALUE_DOUBLE)
        return cel_double(-args[0].real);
    return calculate('-', cel_int(0), args[0]);
}

const struct cel_function cel_arithmetic_functions[] = {
    {"+", CALL_OPERATOR, "ii", add},      {"+", CALL_OPERATOR, "uu", add},
    {"+", CALL_OPERATOR, "dd", add},      {"-", CALL_OPERATOR, "ii", subtract},
    {"-", CALL_OPERATOR, "uu", subtract}, {"-", CALL_OPERATOR, "dd", subtract},
    {"*", CALL_OPERATOR, "ii", multiply}, {"*", CALL_OPERATOR, "uu", multiply},
    {"*", CALL_OPERATOR, "dd", multiply}, {"/", CALL_OPERATOR, "ii", divide},
    {"/", CALL_OPERATOR, "uu", divide},   {"/", CALL_OPERATOR, "dd", divide},
    {"%", CALL_OPERATOR, "ii", modulo},   {"%", CALL_OPERATOR, "uu", modulo},
    {"-", CALL_OPERATOR, "i", negate},    {"-", CALL_OPERATOR, "d", negate},
    {"!", CALL_OPERATOR, "b", negate},    {0},
};
