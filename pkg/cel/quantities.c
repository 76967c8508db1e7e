#include "pkg/cel/quantities.h"

#include <stdio.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/functions.h"

enum { LONGEST_TEXT = 64, NANO = -9, INT64_DIGITS = 18 };

static __int128 nanos_in(int scale)
{
    __int128 nanos = 1;

    for (int i = NANO; i < scale; i++)
        nanos *= 10;
    return nanos;
}

/* Whether an int64 can count `amount` in units of 10^scale. */
static bool fits(struct quantity amount, int scale)
{
    __int128 count = amount.nanos / nanos_in(scale);

    return count > -INT64_MAX && count < INT64_MAX;
}

static struct cel_value checked(struct cel_quantity q)
{
    if (!fits(q.amount, 0))
        return cel_unknown("a quantity is too large");
    return (struct cel_value){VALUE_QUANTITY, .quantity = q};
}

/* Go reads some texts that have no number, such as "+" or ".Gi", as zero. */
static bool lacks_only_digits(struct str unsigned_text)
{
    char padded[LONGEST_TEXT + 2];
    struct quantity ignored;

    snprintf(padded, sizeof padded, "0%.*s", STR_ARG(unsigned_text));
    return quantity_parse(str_of(padded), &ignored);
}

/* Decides as Go's parser does, from the number of digits. False for an outlandish exponent. */
static bool choose_form(struct cel_quantity *q, struct str unsigned_text)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE";
    struct str suffix = unsigned_text;

    cel_take_all(&suffix, "0");
    size_t n_whole = cel_take_all(&suffix, CEL_DIGITS).len;
    size_t n_fraction = cel_take(&suffix, ".") ? cel_take_all(&suffix, CEL_DIGITS).len : 0;
    int n_digits = (int)(MAX(n_whole, 1) + n_fraction);
    int64_t exponent = 0;

    if (cel_byte_at(suffix, 1) == 'i') {
        q->big = n_fraction > 0 || n_digits > 11 - 3 * (strchr(binary, suffix.ptr[0]) - binary);
        return true;
    }
    if (suffix.len == 1)
        exponent = NANO + 3 * (strchr(decimal, suffix.ptr[0]) - decimal);
    else if (suffix.len > 1 && !cel_parse_int(cel_slice(suffix, 1, suffix.len), &exponent))
        return false;
    if (exponent < -INT64_DIGITS || exponent > INT64_DIGITS)
        return false;
    q->scale = (int)exponent - (int)n_fraction;
    q->big = n_digits > INT64_DIGITS || q->scale < NANO;
    return true;
}

struct cel_value cel_quantity_parse(struct str text)
{
    struct cel_quantity q = {0};
    struct str unsigned_text = text;

    if (!cel_take(&unsigned_text, "+"))
        cel_take(&unsigned_text, "-");
    if (text.len <= LONGEST_TEXT) {
        bool valid = quantity_parse(text, &q.amount);

        if (valid && choose_form(&q, unsigned_text))
            return checked(q);
        if (!valid && (text.len == 0 || !lacks_only_digits(unsigned_text)))
            return cel_error_about("not a quantity", text);
    }
    return cel_unknown_about("an unusual quantity", text);
}

/* A comparison with a big decimal turns its receiver into one, in place. We do not track which
 * value that was, or when, so a run may either do that or depend on a form, but not both. */
static void check_forms(struct cel_run *run)
{
    if (run->quantity_form_changed && run->quantity_form_read)
        cel_abandon(run, "a comparison may change how Kubernetes holds a quantity");
}

static struct cel_quantity with_form(struct cel_run *run, struct cel_value v)
{
    run->quantity_form_read = true;
    check_forms(run);
    return v.quantity;
}

int cel_quantity_order(struct cel_run *run, struct cel_quantity a, struct cel_quantity b)
{
    run->quantity_form_changed |= b.big && !a.big;
    check_forms(run);
    return COMPARE(a.amount.nanos, b.amount.nanos);
}

struct cel_value cel_quantity_equal(struct cel_run *run, struct cel_quantity a, struct cel_value b)
{
    if (b.type != VALUE_QUANTITY)
        return cel_unknown("a quantity is compared with something else");
    /* Its Go type differs, which == does not expect on the right. */
    if (b.quantity.computed)
        return cel_unknown("the result of add or sub is on the right of == or !=");
    return cel_bool(cel_quantity_order(run, a, b.quantity) == 0);
}

static struct cel_value sum(struct cel_run *run, const struct cel_value *args, int sign)
{
    struct cel_quantity a = with_form(run, args[0]), b = {0}, total = {.computed = true};

    /* Kubernetes then changes the receiver too, wherever else it is used. */
    if (a.big)
        return cel_abandon(run, "add or sub is applied to a quantity held as a big decimal");
    if (args[1].type == VALUE_INT)
        b.amount.nanos = args[1].integer * nanos_in(0);
    else
        b = args[1].quantity;
    /* Go negates the least int, and overflows. */
    if (!fits(b.amount, 0))
        return checked(b);
    total.amount.nanos = a.amount.nanos + sign * b.amount.nanos;
    total.scale = b.amount.nanos == 0   ? a.scale
                  : a.amount.nanos == 0 ? b.scale
                                        : MIN(a.scale, b.scale);
    total.big = b.big || !fits(a.amount, total.scale) || !fits(b.amount, total.scale) ||
                !fits(total.amount, total.scale);
    return checked(total);
}

static struct cel_value add(struct cel_run *run, const struct cel_value *args)
{
    return sum(run, args, 1);
}

static struct cel_value sub(struct cel_run *run, const struct cel_value *args)
{
    return sum(run, args, -1);
}

static struct cel_value as_integer(struct cel_run *run, const struct cel_value *args)
{
    struct cel_quantity q = with_form(run, args[0]);

    if (q.amount.nanos % nanos_in(0) != 0)
        return cel_error("the quantity is not an integer");
    if (q.big || q.scale < 0)
        return cel_unknown("Kubernetes may not see that a quantity such as 1000m is an integer");
    return cel_int(quantity_units(q.amount));
}

static struct cel_value is_integer(struct cel_run *run, const struct cel_value *args)
{
    return cel_succeeded(as_integer(run, args));
}

static struct cel_value as_float(struct cel_run *run, const struct cel_value *args)
{
    struct cel_quantity q = with_form(run, args[0]);

    if (q.big)
        return cel_unknown("asApproximateFloat is applied to a quantity held as a big decimal");

    /* In Go's steps, so that it rounds alike. */
    int64_t count = (int64_t)(q.amount.nanos / nanos_in(q.scale));
    double power = (double)nanos_in(abs(q.scale) + NANO);
    return cel_double((double)count * (q.scale < 0 ? 1 / power : power));
}

static struct cel_value sign_of(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return cel_int(COMPARE(args[0].quantity.amount.nanos, 0));
}

static struct cel_value to_quantity(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return cel_quantity_parse(args[0].string);
}

static struct cel_value is_quantity(struct cel_run *run, const struct cel_value *args)
{
    return cel_succeeded(to_quantity(run, args));
}

const struct cel_function cel_quantity_functions[] = {
    {"quantity", CALL_GLOBAL, "s", to_quantity},
    {"isQuantity", CALL_GLOBAL, "s", is_quantity},
    {"sign", CALL_EITHER, "q", sign_of}, /* documented as a method; 1.34 has only sign(q) */
    {"add", CALL_METHOD, "qq", add},
    {"add", CALL_METHOD, "qi", add},
    {"sub", CALL_METHOD, "qq", sub},
    {"sub", CALL_METHOD, "qi", sub},
    {"asInteger", CALL_METHOD, "q", as_integer},
    {"isInteger", CALL_METHOD, "q", is_integer},
    {"asApproximateFloat", CALL_METHOD, "q", as_float},
    {0},
};
