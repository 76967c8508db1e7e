#include "pkg/cel/lexer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "pkg/base/alloc.h"

void cel_lexer_fail(struct cel_lexer *l, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (!l->failed)
        vsnprintf(l->err->text, sizeof l->err->text, format, args);
    va_end(args);
    l->failed = true;
    l->rest = STR("");
    l->token = (struct cel_token){.kind = TOKEN_END};
}

static struct str take_bytes(struct str *text, size_t n)
{
    struct str taken = cel_slice(*text, 0, MIN(n, text->len));

    *text = cel_slice(*text, taken.len, text->len);
    return taken;
}

static void skip_blanks_and_comments(struct str *rest)
{
    cel_take_all(rest, " \t\r\n\f");
    while (cel_take(rest, "//")) {
        while (rest->len > 0 && !cel_take(rest, "\n"))
            take_bytes(rest, 1);
        cel_take_all(rest, " \t\r\n\f");
    }
}

/* Reads what follows a backslash. Returns how many bytes it wrote: 0 for a bad escape. */
static size_t unescape(struct str *rest, char *out)
{
    static const char names[] = "abfnrtv\\'\"`?", meanings[] = "\a\b\f\n\r\t\v\\'\"`?";
    char first = cel_byte_at(*rest, 0);
    size_t n_digits = 3;
    unsigned base = 8;
    uint64_t code = 0;

    if (cel_is_one_of(first, names)) {
        take_bytes(rest, 1);
        *out = meanings[strchr(names, first) - names];
        return 1;
    }
    if (cel_is_one_of(first, "xXuU")) {
        take_bytes(rest, 1);
        n_digits = first == 'U' ? 8 : first == 'u' ? 4 : 2;
        base = 16;
    } else if (!cel_is_one_of(first, "0123")) {
        return 0;
    }
    if (rest->len < n_digits || !cel_parse_digits(take_bytes(rest, n_digits), base, &code))
        return 0;
    return cel_utf8_encode(code, out);
}

/* The text between the quotes. False if they do not close. */
static bool take_quoted(struct str *rest, bool raw, struct str *body)
{
    const char *triple = cel_byte_at(*rest, 0) == '"' ? "\"\"\"" : "'''";
    const char *quote = str_starts_with(*rest, triple) ? triple : triple + 2;

    cel_take(rest, quote);
    for (struct str start = *rest; rest->len > 0;) {
        *body = cel_slice(start, 0, start.len - rest->len);
        if (cel_take(rest, quote))
            return true;
        if (rest->ptr[0] == '\n' && quote != triple)
            break;
        take_bytes(rest, rest->ptr[0] == '\\' && !raw ? 2 : 1);
    }
    return false;
}

static void read_string(struct cel_lexer *l)
{
    bool raw = cel_take(&l->rest, "r") || cel_take(&l->rest, "R");
    struct str body = {0};

    if (!take_quoted(&l->rest, raw, &body)) {
        cel_lexer_fail(l, "a string has no closing quote");
        return;
    }

    char *out = arena_array(l->arena, body.len, 1);
    size_t len = 0;
    while (body.len > 0) {
        char c = *take_bytes(&body, 1).ptr;
        size_t written = 1;

        if (c == '\\' && !raw)
            written = unescape(&body, out + len);
        else
            out[len] = c;
        if (written == 0 || c == '\r') {
            cel_lexer_fail(l, "a string has %s", written ? "a carriage return" : "a bad escape");
            return;
        }
        len += written;
    }
    l->token = (struct cel_token){TOKEN_STRING, .string = {out, len}};
}

static void read_number(struct cel_lexer *l)
{
    if (cel_take(&l->rest, "0x"))
        cel_take_all(&l->rest, CEL_DIGITS "abcdefABCDEF");
    else
        take_bytes(&l->rest, cel_number_length(l->rest));
    if (!cel_take(&l->rest, "u"))
        cel_take(&l->rest, "U");
    l->token.kind = TOKEN_NUMBER;
}

static bool is_word_byte(char c)
{
    return cel_is_letter(c) || cel_is_digit(c) || c == '_';
}

static void read_symbol(struct cel_lexer *l)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "&&", "||"};

    l->token.kind = TOKEN_SYMBOL;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (cel_take(&l->rest, pairs[i]))
            return;
    }
    take_bytes(&l->rest, cel_utf8_offset(l->rest, 1));
}

void cel_lexer_advance(struct cel_lexer *l)
{
    skip_blanks_and_comments(&l->rest);

    struct str start = l->rest;
    char first = cel_byte_at(start, 0);
    bool prefixes_quote = cel_is_one_of(cel_byte_at(start, 1), "'\"");

    l->token = (struct cel_token){.kind = TOKEN_END};
    if (cel_is_one_of(first, "'\"") || (cel_is_one_of(first, "rR") && prefixes_quote)) {
        read_string(l);
    } else if (cel_is_one_of(first, "bB") && prefixes_quote) {
        cel_lexer_fail(l, "bytes are not supported");
    } else if (cel_number_length(start) > 0) {
        read_number(l);
    } else if (is_word_byte(first)) {
        while (is_word_byte(cel_byte_at(l->rest, 0)))
            take_bytes(&l->rest, 1);
        l->token.kind = TOKEN_WORD;
    } else if (start.len > 0) {
        read_symbol(l);
    }
    if (!l->failed)
        l->token.text = cel_slice(start, 0, start.len - l->rest.len);
}

struct cel_value cel_lexer_number(struct cel_lexer *l, bool negative)
{
    struct str written = l->token.text, digits = written;
    bool is_unsigned = cel_is_one_of(cel_byte_at(digits, digits.len - 1), "uU");
    uint64_t magnitude = 0;
    int64_t integer = 0;

    digits.len -= is_unsigned;
    unsigned base = cel_take(&digits, "0x") ? 16 : 10;
    const char *text = arena_str(l->arena, digits);
    if (base == 10 && !is_unsigned && strpbrk(text, ".eE")) {
        double real = strtod(text, NULL);

        if (isfinite(real))
            return cel_double(negative ? -real : real);
    } else if (cel_parse_digits(digits, base, &magnitude)) {
        if (is_unsigned && !negative)
            return cel_uint(magnitude);
        if (!is_unsigned && !__builtin_mul_overflow(magnitude, negative ? -1 : 1, &integer))
            return cel_int(integer);
    }
    cel_lexer_fail(l, "bad number %s%.*s", negative ? "-" : "", STR_ARG(written));
    return cel_int(0);
}
