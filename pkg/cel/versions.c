#include "pkg/cel/versions.h"

#include "pkg/base/alloc.h"
#include "pkg/cel/functions.h"

#define IDENTIFIER CEL_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-"

enum { MAJOR, MINOR, PATCH, N_NUMBERS };

struct cel_version {
    uint64_t numbers[N_NUMBERS];
    struct str prerelease;
};

static bool parse_number(struct str digits, uint64_t *out)
{
    return cel_parse_digits(digits, 10, out) && (digits.len == 1 || digits.ptr[0] != '0');
}

static bool is_numeric(struct str identifier)
{
    cel_take_all(&identifier, CEL_DIGITS);
    return identifier.len == 0;
}

static bool take_identifiers(struct str *rest, bool checks_numbers)
{
    do {
        struct str identifier = cel_take_all(rest, IDENTIFIER);
        uint64_t ignored = 0;

        if (identifier.len == 0 ||
            (checks_numbers && is_numeric(identifier) && !parse_number(identifier, &ignored)))
            return false;
    } while (cel_take(rest, "."));
    return true;
}

/* What follows the patch number. */
static bool parse_labels(struct str rest, struct cel_version *v)
{
    if (cel_take(&rest, "-")) {
        v->prerelease = rest;
        if (!take_identifiers(&rest, true))
            return false;
        v->prerelease.len -= rest.len;
    }
    return (!cel_take(&rest, "+") || take_identifiers(&rest, false)) && rest.len == 0;
}

static bool parse(struct str rest, struct cel_version *v)
{
    for (size_t i = 0; i < N_NUMBERS; i++) {
        if ((i > 0 && !cel_take(&rest, ".")) ||
            !parse_number(cel_take_all(&rest, CEL_DIGITS), &v->numbers[i]))
            return false;
    }
    return parse_labels(rest, v);
}

struct cel_value cel_version_parse(struct cel_run *run, struct str text)
{
    struct cel_version *v = cel_allocate(run, 1, sizeof *v);

    if (!v)
        return cel_stopped(run);
    if (!parse(text, v))
        return cel_error_about("not a semantic version", text);
    return (struct cel_value){VALUE_VERSION, .version = v};
}

/* Forgives a leading "v", leading zeros, and a missing minor or patch. */
static struct cel_value parse_loosely(struct cel_run *run, struct str text)
{
    struct cel_version *v = cel_allocate(run, 1, sizeof *v);
    struct str rest = text;
    size_t n = 0;

    if (!v)
        return cel_stopped(run);
    cel_take(&rest, "v");
    do {
        struct str digits = cel_take_all(&rest, CEL_DIGITS);

        /* Kubernetes makes up a zero for the patch of "1.2.-rc". */
        if (n == PATCH && digits.len == 0)
            return cel_unknown_about("an unusual version", text);
        if (!cel_parse_digits(digits, 10, &v->numbers[n++]))
            return cel_error_about("not a semantic version", text);
    } while (n < N_NUMBERS && cel_take(&rest, "."));
    if (n < N_NUMBERS ? rest.len > 0 : !parse_labels(rest, v))
        return cel_error_about("not a semantic version", text);
    return (struct cel_value){VALUE_VERSION, .version = v};
}

static int order_identifiers(struct str a, struct str b)
{
    if (is_numeric(a) != is_numeric(b))
        return is_numeric(a) ? -1 : 1;
    return is_numeric(a) && a.len != b.len ? COMPARE(a.len, b.len) : cel_text_order(a, b);
}

int cel_version_order(struct cel_run *run, const struct cel_version *a, const struct cel_version *b)
{
    struct str x = a->prerelease, y = b->prerelease;

    for (size_t i = 0; i < N_NUMBERS; i++) {
        if (a->numbers[i] != b->numbers[i])
            return COMPARE(a->numbers[i], b->numbers[i]);
    }
    /* A release comes after its prereleases. */
    if (x.len == 0 || y.len == 0)
        return COMPARE(y.len, x.len);
    cel_spend(run, (x.len + y.len) / 2);
    while (x.len > 0 && y.len > 0) {
        int sign = order_identifiers(cel_take_all(&x, IDENTIFIER), cel_take_all(&y, IDENTIFIER));

        if (sign != 0)
            return sign;
        cel_take(&x, ".");
        cel_take(&y, ".");
    }
    return COMPARE(x.len, y.len);
}

struct cel_value cel_version_equal(struct cel_run *run, const struct cel_version *a,
                                   struct cel_value b)
{
    if (b.type != VALUE_VERSION)
        return cel_error("no such overload: a version is compared with something else");
    return cel_bool(cel_version_order(run, a, b.version) == 0);
}

static struct cel_value to_version(struct cel_run *run, const struct cel_value *args)
{
    if (cel_is(args[1], true))
        return parse_loosely(run, args[0].string);
    return cel_version_parse(run, args[0].string);
}

static struct cel_value is_version(struct cel_run *run, const struct cel_value *args)
{
    return cel_succeeded(to_version(run, args));
}

static struct cel_value number_of(struct cel_value v, size_t which)
{
    uint64_t number = v.version->numbers[which];

    return number > INT64_MAX ? cel_unknown("a version is too large") : cel_int((int64_t)number);
}

static struct cel_value major_of(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return number_of(args[0], MAJOR);
}

static struct cel_value minor_of(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return number_of(args[0], MINOR);
}

static struct cel_value patch_of(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return number_of(args[0], PATCH);
}

const struct cel_function cel_version_functions[] = {
    {"semver", CALL_GLOBAL, "s", to_version},   {"semver", CALL_GLOBAL, "sb", to_version},
    {"isSemver", CALL_GLOBAL, "s", is_version}, {"isSemver", CALL_GLOBAL, "sb", is_version},
    {"major", CALL_METHOD, "v", major_of},      {"minor", CALL_METHOD, "v", minor_of},
    {"patch", CALL_METHOD, "v", patch_of},      {0},
};
