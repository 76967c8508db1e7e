/* str: borrowed text as pointer and length, not terminated. All zero is the empty string. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct str {
    const char *ptr;
    size_t len;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})
/* The two arguments of a "%.*s". */
#define STR_ARG(s) (int)(s).len, (s).len ? (s).ptr : ""

/* NULL gives the empty string. */
static inline struct str str_of(const char *text)
{
    return (struct str){text, text ? strlen(text) : 0};
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool str_is(struct str a, const char *text)
{
    return str_equal(a, str_of(text));
}

static inline bool str_starts_with(struct str a, const char *prefix)
{
    struct str start = str_of(prefix);

    return a.len >= start.len && str_equal((struct str){a.ptr, start.len}, start);
}

/* Without the white space at either end. */
static inline struct str str_trimmed(struct str a)
{
    while (a.len && isspace((unsigned char)a.ptr[0]))
        a = (struct str){a.ptr + 1, a.len - 1};
    while (a.len && isspace((unsigned char)a.ptr[a.len - 1]))
        a.len--;
    return a;
}

/* Compares terminated strings; NULL equals "". */
static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static inline bool text_is_empty(const char *text)
{
    return !text || !*text;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
