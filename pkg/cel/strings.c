/* The string functions of CEL and of its strings extension. Positions count code points. */
#include "pkg/base/alloc.h"
#include "pkg/cel/functions.h"

#define NOWHERE SIZE_MAX

/* Kubernetes prices a search by the product of the lengths. */
static bool pay_for_search(struct cel_run *run, struct str text, struct str part)
{
    return cel_spend(run, text.len * part.len / CEL_BYTES_PER_STEP / CEL_BYTES_PER_STEP);
}

static bool is_at(struct str text, size_t at, struct str part)
{
    return at + part.len <= text.len && str_equal(cel_slice(text, at, at + part.len), part);
}

static size_t search(struct str text, size_t from, struct str part)
{
    for (size_t at = from; at + part.len <= text.len; at++) {
        if (is_at(text, at, part))
            return at;
    }
    return NOWHERE;
}

static struct cel_value joined(struct cel_run *run, struct cel_list parts, struct str separator)
{
    size_t len = 0;

    if (!cel_spend(run, parts.len))
        return cel_stopped(run);
    for (size_t i = 0; i < parts.len; i++) {
        if (parts.items[i].type != VALUE_STRING)
            return cel_unknown("join is applied to what is not a string");
        len += parts.items[i].string.len + (i > 0 ? separator.len : 0);
    }

    char *text = cel_allocate(run, len, 1), *end = text;
    if (!text)
        return cel_stopped(run);
    for (size_t i = 0; i < parts.len; i++) {
        struct str part = parts.items[i].string;

        if (i > 0 && separator.len > 0)
            end = mempcpy(end, separator.ptr, separator.len);
        if (part.len > 0)
            end = mempcpy(end, part.ptr, part.len);
    }
    return cel_string((struct str){text, len});
}

/* Cuts at no more than `most` separators. The empty separator is found before and after every code
 * point. Returns the number of pieces; `out` may be NULL. */
static size_t cut(struct str text, struct str separator, size_t most, struct cel_value *out)
{
    size_t n = 0, start = 0;

    for (size_t from = 0, at; n < most && (at = search(text, from, separator)) != NOWHERE; n++) {
        if (out)
            out[n] = cel_string(cel_slice(text, start, at));
        from = start = at + separator.len;
        if (separator.len == 0)
            from += at < text.len ? cel_utf8_offset(cel_slice(text, at, text.len), 1) : 1;
    }
    if (out)
        out[n] = cel_string(cel_slice(text, start, text.len));
    return n + 1;
}

static struct cel_value pieces(struct cel_run *run, struct str text, struct str separator,
                               size_t most_cuts)
{
    if (!pay_for_search(run, text, separator))
        return cel_stopped(run);

    struct cel_value *items =
        cel_allocate(run, cut(text, separator, most_cuts, NULL), sizeof *items);
    return items ? cel_list(items, cut(text, separator, most_cuts, items), false)
                 : cel_stopped(run);
}

static struct cel_value split(struct cel_run *run, const struct cel_value *args)
{
    struct str text = args[0].string, separator = args[1].string;
    size_t most = cel_limit(args[2]);

    if (separator.len == 0)
        most = MIN(most, cel_utf8_length(text));
    if (most == 0)
        return cel_list(NULL, 0, false);
    if (separator.len > 0)
        return pieces(run, text, separator, most - 1);

    /* The first cut is before the first code point, and gives no piece. */
    struct cel_value all = pieces(run, text, separator, most);
    return cel_is_fault(all) ? all : cel_list(all.list.items + 1, all.list.len - 1, false);
}

static struct cel_value replace(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value kept = pieces(run, args[0].string, args[1].string, cel_limit(args[3]));

    return cel_is_fault(kept) ? kept : joined(run, kept.list, args[2].string);
}

static struct cel_value join(struct cel_run *run, const struct cel_value *args)
{
    if (args[0].list.unordered)
        return cel_unknown("a map's keys have no order");
    return joined(run, args[0].list, args[1].type == VALUE_STRING ? args[1].string : STR(""));
}

static struct cel_value concatenate(struct cel_run *run, const struct cel_value *args)
{
    return joined(run, (struct cel_list){.items = args, .len = 2}, STR(""));
}

static struct cel_value size(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return cel_int((int64_t)cel_utf8_length(args[0].string));
}

static struct cel_value contains(struct cel_run *run, const struct cel_value *args)
{
    if (!pay_for_search(run, args[0].string, args[1].string))
        return cel_stopped(run);
    return cel_bool(search(args[0].string, 0, args[1].string) != NOWHERE);
}

static struct cel_value starts_with(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return cel_bool(is_at(args[0].string, 0, args[1].string));
}

static struct cel_value ends_with(struct cel_run *run, const struct cel_value *args)
{
    struct str text = args[0].string, end = args[1].string;

    (void)run;
    return cel_bool(end.len <= text.len && is_at(text, text.len - end.len, end));
}

static struct cel_value position(struct cel_run *run, const struct cel_value *args, bool last)
{
    struct str text = args[0].string, part = args[1].string;
    size_t at = last ? text.len : 0;

    if (args[2].type == VALUE_INT) {
        /* An error in some releases of cel-go, and -1 in others. */
        if (args[2].integer < 0 || (size_t)args[2].integer >= cel_utf8_length(text))
            return cel_unknown("a search starts outside its string");
        at = cel_utf8_offset(text, (size_t)args[2].integer);
    }
    if (!pay_for_search(run, text, part))
        return cel_stopped(run);
    if (!last)
        at = search(text, at, part);
    while (at != NOWHERE && !is_at(text, at, part))
        at = at > 0 ? at - 1 : NOWHERE;
    return cel_int(at == NOWHERE ? -1 : (int64_t)cel_utf8_length(cel_slice(text, 0, at)));
}

static struct cel_value index_of(struct cel_run *run, const struct cel_value *args)
{
    return position(run, args, false);
}

static struct cel_value last_index_of(struct cel_run *run, const struct cel_value *args)
{
    return position(run, args, true);
}

static struct cel_value position_in_list(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    (void)args;
    return cel_unknown("indexOf and lastIndexOf are not supported on lists");
}

static struct cel_value between(struct str text, int64_t from, int64_t to)
{
    if (from < 0 || from > to || (size_t)to > cel_utf8_length(text))
        return cel_error("a position is outside its string");
    return cel_string(
        cel_slice(text, cel_utf8_offset(text, (size_t)from), cel_utf8_offset(text, (size_t)to)));
}

static struct cel_value substring(struct cel_run *run, const struct cel_value *args)
{
    int64_t to = args[2].type == VALUE_INT ? args[2].integer : size(run, args).integer;

    return between(args[0].string, args[1].integer, to);
}

static struct cel_value char_at(struct cel_run *run, const struct cel_value *args)
{
    int64_t at = args[1].integer;

    return between(args[0].string, at, at < size(run, args).integer ? at + 1 : at);
}

/* Gives the other case to the 26 letters from `first`. */
static struct cel_value change_case(struct cel_run *run, struct str text, char first)
{
    char *changed = cel_allocate(run, text.len, 1);

    if (!changed)
        return cel_stopped(run);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];

        changed[i] = (char)(c >= first && c < first + 26 ? c ^ ('a' - 'A') : c);
    }
    return cel_string((struct str){changed, text.len});
}

static struct cel_value lower_ascii(struct cel_run *run, const struct cel_value *args)
{
    return change_case(run, args[0].string, 'A');
}

static struct cel_value upper_ascii(struct cel_run *run, const struct cel_value *args)
{
    return change_case(run, args[0].string, 'a');
}

static struct cel_value trim(struct cel_run *run, const struct cel_value *args)
{
    static const char blanks[] = " \t\n\v\f\r";
    struct str text = args[0].string;

    (void)run;
    cel_take_all(&text, blanks);
    while (text.len > 0 && cel_is_one_of(text.ptr[text.len - 1], blanks))
        text.len--;
    if (text.len > 0 && ((text.ptr[0] | text.ptr[text.len - 1]) & 0x80))
        return cel_unknown("trim meets a character beyond ASCII, which may be a space");
    return cel_string(text);
}

const struct cel_function cel_string_functions[] = {
    {"+", CALL_OPERATOR, "ss", concatenate},
    {"size", CALL_EITHER, "s", size},
    {"contains", CALL_METHOD, "ss", contains},
    {"startsWith", CALL_METHOD, "ss", starts_with},
    {"endsWith", CALL_METHOD, "ss", ends_with},
    {"indexOf", CALL_METHOD, "ss", index_of},
    {"indexOf", CALL_METHOD, "ssi", index_of},
    {"indexOf", CALL_METHOD, "l.", position_in_list},
    {"lastIndexOf", CALL_METHOD, "ss", last_index_of},
    {"lastIndexOf", CALL_METHOD, "ssi", last_index_of},
    {"lastIndexOf", CALL_METHOD, "l.", position_in_list},
    {"substring", CALL_METHOD, "si", substring},
    {"substring", CALL_METHOD, "sii", substring},
    {"charAt", CALL_METHOD, "si", char_at},
    {"lowerAscii", CALL_METHOD, "s", lower_ascii},
    {"upperAscii", CALL_METHOD, "s", upper_ascii},
    {"trim", CALL_METHOD, "s", trim},
    {"split", CALL_METHOD, "ss", split},
    {"split", CALL_METHOD, "ssi", split},
    {"replace", CALL_METHOD, "sss", replace},
    {"replace", CALL_METHOD, "sssi", replace},
    {"join", CALL_METHOD, "l", join},
    {"join", CALL_METHOD, "ls", join},
    {0},
};
