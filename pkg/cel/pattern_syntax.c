#include "pkg/cel/pattern_syntax.h"

#include "pkg/base/alloc.h"
#include "pkg/cel/text.h"

enum { MOST_COPIES = 1000 /* Go's limit */, DEEPEST_GROUP = 32 };

struct checker {
    struct str rest;
    const char *objection;
    bool ignores_case, has_alternatives;
    /* A bit for each letter: those written as a capital, and those written like [Aa]. */
    uint32_t capitals, case_pairs;
};

struct shape {
    bool may_be_empty;
    uint64_t copies; /* the greatest product of nested counts */
};

static struct shape check_alternatives(struct checker *c, int depth);

/* Ends the input, so that every loop stops. */
static void object(struct checker *c, const char *objection)
{
    if (!c->objection)
        c->objection = objection;
    c->rest = STR("");
}

static char take_byte(struct checker *c)
{
    char byte = cel_byte_at(c->rest, 0);

    c->rest = cel_slice(c->rest, 1, c->rest.len);
    if (byte == '\0' || (byte & 0x80))
        object(c, "an early end, or a character beyond ASCII");
    return byte;
}

static uint32_t letter_bit(char letter)
{
    return UINT32_C(1) << ((letter | ' ') - 'a');
}

static void note_literal(struct checker *c, char byte)
{
    if (byte >= 'A' && byte <= 'Z')
        c->capitals |= letter_bit(byte);
}

/* After the backslash of an escape that stands for one character. */
static void check_escape(struct checker *c)
{
    char name = take_byte(c);
    uint64_t code = 0;

    if (name == 'x' && c->rest.len >= 2 && cel_parse_digits(cel_slice(c->rest, 0, 2), 16, &code) &&
        code < 0x80) {
        note_literal(c, (char)code);
        c->rest = cel_slice(c->rest, 2, c->rest.len);
    } else if (cel_is_digit(name) || (cel_is_letter(name) && !cel_is_one_of(name, "dDsSwWtnrf"))) {
        object(c, "a back-reference or an unusual escape");
    }
}

static void check_named_class(struct checker *c)
{
    static const char *const names[] = {
        ":alnum:]", ":alpha:]", ":blank:]", ":digit:]", ":graph:]",
        ":print:]", ":punct:]", ":space:]", ":word:]",  ":xdigit:]",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (cel_take(&c->rest, names[i]))
            return;
    }
    if (c->ignores_case || !(cel_take(&c->rest, ":lower:]") || cel_take(&c->rest, ":upper:]")))
        object(c, "an unusual [ inside brackets");
}

static void check_class(struct checker *c)
{
    char first = cel_byte_at(c->rest, 0);

    if (cel_is_letter(first) && cel_byte_at(c->rest, 1) == (first ^ ' ') &&
        cel_byte_at(c->rest, 2) == ']') {
        c->case_pairs |= letter_bit(first);
        c->rest = cel_slice(c->rest, 3, c->rest.len);
        return;
    }
    if (cel_byte_at(c->rest, 1) == ']')
        note_literal(c, first);
    cel_take(&c->rest, "^");
    do {
        if (str_starts_with(c->rest, "--") || str_starts_with(c->rest, "-["))
            object(c, "an unusual range");

        char byte = take_byte(c);
        if (byte == '\\')
            check_escape(c);
        else if (byte == '[')
            check_named_class(c);
    } while (!c->objection && !cel_take(&c->rest, "]"));
}

/* Go turns (?:A|a) into [Aa]. */
static void note_case_alternatives(struct checker *c)
{
    char first = cel_byte_at(c->rest, 0);

    if (cel_is_letter(first) && cel_byte_at(c->rest, 1) == '|' &&
        cel_byte_at(c->rest, 2) == (first ^ ' '))
        c->case_pairs |= letter_bit(first);
}

static struct shape check_atom(struct checker *c, int depth)
{
    struct shape shape = {.copies = 1};
    char byte = take_byte(c);

    if (byte == '(') {
        if (cel_take(&c->rest, "?:"))
            note_case_alternatives(c);
        else if (cel_take(&c->rest, "?"))
            object(c, "look-around, a named group, or flags other than a leading (?i) or (?s)");
        shape = check_alternatives(c, depth + 1);
        if (!cel_take(&c->rest, ")"))
            object(c, "an unclosed group");
    } else if (byte == '[') {
        check_class(c);
    } else if (byte == '\\') {
        check_escape(c);
    } else if (cel_is_one_of(byte, "*+?{")) {
        object(c, "a misplaced or possessive repetition");
    } else {
        note_literal(c, byte);
    }
    return shape;
}

static uint64_t take_count(struct checker *c)
{
    struct str digits = cel_take_all(&c->rest, CEL_DIGITS);
    uint64_t count = 0;

    if (!cel_parse_digits(digits, 10, &count) || (digits.len > 1 && digits.ptr[0] == '0'))
        object(c, "a { that does not start a plain count");
    return MIN(count, MOST_COPIES + 1);
}

static struct shape check_repetition(struct checker *c, struct shape shape)
{
    char symbol = cel_byte_at(c->rest, 0);
    uint64_t least = symbol == '+';

    if (!cel_is_one_of(symbol, "*+?{"))
        return shape;
    take_byte(c);
    if (symbol == '{') {
        uint64_t most = least = take_count(c);

        if (cel_take(&c->rest, ",") && !str_starts_with(c->rest, "}"))
            most = take_count(c);
        shape.copies *= MAX(most, 1);
        if (!cel_take(&c->rest, "}") || most == 0 || shape.copies > MOST_COPIES)
            object(c, "an unusual count");
    }
    /* The engines leave such a loop at different points. */
    if (shape.may_be_empty && symbol != '?')
        object(c, "repetition of what may be empty");
    cel_take(&c->rest, "?");
    shape.may_be_empty |= least == 0;
    return shape;
}

static bool take_anchor(struct checker *c)
{
    static const char *const anchors[] = {"^", "$", "\\A", "\\z", "\\b", "\\B"};

    for (size_t i = 0; i < COUNT_OF(anchors); i++) {
        if (cel_take(&c->rest, anchors[i]))
            return true;
    }
    return false;
}

static struct shape check_alternatives(struct checker *c, int depth)
{
    struct shape whole = {.copies = 1};
    bool branch_may_be_empty = true;

    if (depth > DEEPEST_GROUP)
        object(c, "groups nested too deeply");
    while (c->rest.len > 0 && c->rest.ptr[0] != ')') {
        if (cel_take(&c->rest, "|")) {
            whole.may_be_empty |= branch_may_be_empty;
            branch_may_be_empty = c->has_alternatives = true;
        } else if (!take_anchor(c)) {
            struct shape part = check_repetition(c, check_atom(c, depth));

            branch_may_be_empty &= part.may_be_empty;
            whole.copies = MAX(whole.copies, part.copies);
        }
    }
    whole.may_be_empty |= branch_may_be_empty;
    return whole;
}

const char *cel_pattern_objection(struct str pattern)
{
    struct checker c = {.rest = pattern};

    c.ignores_case =
        cel_take(&c.rest, "(?i)") || cel_take(&c.rest, "(?is)") || cel_take(&c.rest, "(?si)");
    cel_take(&c.rest, "(?s)");
    check_alternatives(&c, 0);
    if (c.rest.len > 0)
        object(&c, "an unopened group");
    /* Kubernetes 1.34's Go merges the starts of A.|[Aa], which then does not match "a". */
    if (c.has_alternatives && !c.ignores_case && (c.capitals & c.case_pairs))
        object(&c, "alternatives with both A and [Aa]");
    return c.objection;
}
