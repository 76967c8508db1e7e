/* text: code points and digits, for the lexer and the functions alike. */
#pragma once

#include <stdint.h>

#include "pkg/base/str.h"

#define CEL_DIGITS "0123456789"

static inline bool cel_is_one_of(char c, const char *any)
{
    return c != '\0' && strchr(any, c);
}

static inline bool cel_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool cel_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* NUL past the end. */
static inline char cel_byte_at(struct str text, size_t at)
{
    return (char)(at < text.len ? text.ptr[at] : '\0');
}

static inline struct str cel_slice(struct str text, size_t from, size_t to)
{
    return from < to ? (struct str){text.ptr + from, to - from} : STR("");
}

/* -1, 0 or 1, byte by byte. */
int cel_text_order(struct str a, struct str b);
/* Drops `prefix` from `text` if it is there. */
bool cel_take(struct str *text, const char *prefix);
/* Drops the leading bytes that are among `any`, and returns them. */
struct str cel_take_all(struct str *text, const char *any);
/* False unless `digits` is one or more digits of `base`, and fits. */
bool cel_parse_digits(struct str digits, unsigned base, uint64_t *out);
/* Decimal, with an optional sign. */
bool cel_parse_int(struct str text, int64_t *out);
/* The length of the decimal number, such as "1", ".5" or "1.5e3", that `text` starts with. */
size_t cel_number_length(struct str text);

bool cel_utf8_is_valid(struct str text);
size_t cel_utf8_length(struct str text);
/* Where code point number `index` starts; the end, if there is none. */
size_t cel_utf8_offset(struct str text, size_t index);
/* Writes up to four bytes and returns their number: 0 if `code` is not a character. */
size_t cel_utf8_encode(uint64_t code, char *out);
