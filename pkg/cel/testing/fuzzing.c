#include "pkg/cel/testing/fuzzing.h"

#include "pkg/base/alloc.h"
#include "pkg/cel/testing/samples.h"

/* In these, # is an expression, @ a map of the device, and ~ a piece of a pattern. */
/* clang-format off */
static const char *const leaves[] = {
    "true", "false", "0", "1", "-1", "2u", "1.5", "9223372036854775807", "null", "''", "'gpu'",
    "'é,\\n'", "'1.2.3-a.1'", "'1.5Gi'", "'-5e-3'", "[]", "{}", "device", "device.driver",
    "device.attributes", "@", "@.type", "@.index", "@.memory", "@.driverVersion", "@.lanes",
    "@.?type", "@.?memory", "has(@.index)", "optional.none()", "string",
};
static const char *const branches[] = {
    "(# && #)", "(# || #)", "!(#)", "-(#)", "(# ? # : #)", "(# == #)", "(# != #)", "(# < #)",
    "(# >= #)", "(# in #)", "(# + #)", "(# - #)", "(# * #)", "(# / #)", "(# % #)", "[#, #]",
    "{#: #, 'a': #}", "#[#]", "#[?#]", "#.a", "#.?a", "has(#.type)", "size(#)", "int(#)", "uint(#)",
    "double(#)", "string(#)", "bool(#)", "type(#)", "#.all(x, x == #)", "#.exists(x, #[x] == #)",
    "#.exists_one(x, #)", "#.map(x, [x, #])", "#.filter(x, x != #)", "cel.bind(x, #, x + x == #)",
    "optional.of(#)", "#.or(#)", "#.orValue(#)", "#.value()", "#.hasValue()", "quantity(#)",
    "#.add(#)", "#.sub(#)", "#.asInteger()", "#.asApproximateFloat()", "#.compareTo(#)",
    "semver(#)", "semver(#, true)", "#.major()", "#.contains(#)", "#.endsWith(#)", "#.trim()",
    "#.lowerAscii()", "#.split(#)", "#.split(#, #)", "#.replace(#, #)", "#.substring(#, #)",
    "#.charAt(#)", "#.indexOf(#, #)", "#.lastIndexOf(#)", "#.join(#)", "#.matches(#)",
    "#.matches(r'~~')", "#.findAll(r'~|~')",
};
static const char *const pieces[] = {
    "", "g", ".*", "^", "$", "\\w+?", "[^a-f]", "[[:alpha:]]{1,3}", "(~|~)", "(?:g~)+",
};
/* clang-format on */

static void expand(struct rng *rng, const char *form, int depth, struct buf *out)
{
    for (; *form; form++) {
        if (*form == '#' && depth > 0 && rng_percent(rng, 70))
            expand(rng, branches[rng_next(rng) % COUNT_OF(branches)], depth - 1, out);
        else if (*form == '#')
            expand(rng, leaves[rng_next(rng) % COUNT_OF(leaves)], 0, out);
        else if (*form == '~')
            expand(rng, pieces[rng_next(rng) % COUNT_OF(pieces)], 0, out);
        else if (*form == '@')
            buf_printf(out, "device.%s[device.driver]",
                       rng_percent(rng, 75) ? "attributes" : "capacity");
        else
            buf_putc(out, *form);
    }
}

void generate_expression(struct rng *rng, struct buf *out)
{
    expand(rng, rng_percent(rng, 50) ? "#" : "# != #", rng_between(rng, 1, 4), out);
}

static enum cel_verdict verdict_in_reverse(const struct cel_program *p, struct cel_device d)
{
    struct cel_field *fields = xcalloc(d.n_fields, sizeof *fields);
    struct error err;

    for (size_t i = 0; i < d.n_fields; i++)
        fields[i] = d.fields[d.n_fields - 1 - i];
    d.fields = fields;

    enum cel_verdict verdict = cel_matches(p, &d, &(uint64_t){0}, &err);
    free(fields);
    return verdict;
}

static bool contradict(enum cel_verdict a, enum cel_verdict b)
{
    return a != b && a != CEL_UNKNOWN && b != CEL_UNKNOWN;
}

static const char *broken_on(const struct cel_device *d, const struct cel_program *p,
                             const struct cel_program *negated, size_t *tally)
{
    struct error err = {0};
    enum cel_verdict verdict = cel_matches(p, d, &(uint64_t){0}, &err);
    enum cel_verdict opposite = verdict == CEL_YES ? CEL_NO : verdict == CEL_NO ? CEL_YES : verdict;

    tally[verdict]++;
    if ((verdict == CEL_FAILS || verdict == CEL_UNKNOWN) && !err.text[0])
        return "a fault has a message";
    if (contradict(verdict, verdict_in_reverse(p, *d)))
        return "the order of the fields does not matter";
    if (negated && contradict(opposite, cel_matches(negated, d, &(uint64_t){0}, &err)))
        return "negation swaps yes and no";
    return NULL;
}

const char *broken_property(struct str expression, size_t *tally)
{
    const struct cel_device *devices[] = {&sample_card, &sample_slice, &sample_nic, &sample_oddity};
    struct error err = {0};
    struct cel_program *p = cel_compile(expression, &err);
    struct buf text = {0};
    const char *broken = NULL;

    if (!p)
        return err.text[0] ? NULL : "a refusal has a message";
    buf_puts(&text, "!(");
    buf_append(&text, expression.ptr, expression.len);
    buf_puts(&text, "\n)");

    struct cel_program *negated = cel_compile(buf_str(&text), &err); /* may be over a limit */
    for (size_t i = 0; i < COUNT_OF(devices) && !broken; i++)
        broken = broken_on(devices[i], p, negated, tally);
    cel_free(negated);
    cel_free(p);
    buf_release(&text);
    return broken;
}
