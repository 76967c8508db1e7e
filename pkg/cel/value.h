/* value: what an expression evaluates to. Values are immutable, and borrow their memory from the
 * program, the device or the run. Errors are values too, because `&&` and `||` can absorb them. */
#pragma once

#include "pkg/cel/text.h"
#include "pkg/kube/quantity.h"

/* The letters spell the signatures of functions. */
enum cel_type {
    VALUE_ABSENT = 0,    /* an argument that was left out */
    VALUE_ERROR = '!',   /* Kubernetes gets an error here */
    VALUE_UNKNOWN = '?', /* it gets some value or error; see also cel_abandon */
    VALUE_NULL = 'n',
    VALUE_BOOL = 'b',
    VALUE_INT = 'i',
    VALUE_UINT = 'u',
    VALUE_DOUBLE = 'd',
    VALUE_STRING = 's',
    VALUE_LIST = 'l',
    VALUE_MAP = 'm',
    VALUE_OPTIONAL = 'o',
    VALUE_QUANTITY = 'q',
    VALUE_VERSION = 'v',
    VALUE_TYPE = 't',
    VALUE_PATTERN = 'p',
    VALUE_DEVICE = 'D',
};

struct cel_list {
    const struct cel_value *items;
    size_t len;
    bool unordered; /* it came from a map, which Go walks in random order */
};

/* The device's maps are views of its fields, so that nothing is built for a plain look-up. */
struct cel_map {
    enum { MAP_LITERAL, MAP_OF_DOMAINS, MAP_OF_FIELDS } source;
    bool capacities;
    union {
        struct {
            const struct cel_value *pairs; /* key, value, key, value... */
            size_t n_pairs;
        };
        struct str domain;
    };
};

/* Go holds a quantity as an int64 times 10^scale, or else as a big decimal, and it shows. */
struct cel_quantity {
    struct quantity amount;
    int scale;
    bool big;
    bool computed; /* the result of add or sub */
};

struct cel_value {
    enum cel_type type;
    union {
        struct {
            const char *why;
            struct str about;
        } fault;
        bool boolean;
        int64_t integer;
        uint64_t natural;
        double real;
        struct str string;
        struct cel_list list;
        struct cel_map map;
        const struct cel_value *held; /* NULL in an empty optional */
        struct cel_quantity quantity;
        const struct cel_version *version;
        enum cel_type denoted;
        const struct cel_pattern *pattern;
    };
};

static inline struct cel_value cel_bool(bool b)
{
    return (struct cel_value){VALUE_BOOL, .boolean = b};
}

static inline struct cel_value cel_int(int64_t i)
{
    return (struct cel_value){VALUE_INT, .integer = i};
}

static inline struct cel_value cel_uint(uint64_t u)
{
    return (struct cel_value){VALUE_UINT, .natural = u};
}

static inline struct cel_value cel_double(double d)
{
    return (struct cel_value){VALUE_DOUBLE, .real = d};
}

static inline struct cel_value cel_string(struct str s)
{
    return (struct cel_value){VALUE_STRING, .string = s};
}

static inline struct cel_value cel_list(const struct cel_value *items, size_t len, bool unordered)
{
    return (struct cel_value){VALUE_LIST, .list = {items, len, unordered && len > 1}};
}

static inline struct cel_value cel_none(void)
{
    return (struct cel_value){VALUE_OPTIONAL, .held = NULL};
}

static inline struct cel_value cel_error_about(const char *why, struct str about)
{
    return (struct cel_value){VALUE_ERROR, .fault = {why, about}};
}

static inline struct cel_value cel_error(const char *why)
{
    return cel_error_about(why, STR(""));
}

static inline struct cel_value cel_unknown_about(const char *why, struct str about)
{
    return (struct cel_value){VALUE_UNKNOWN, .fault = {why, about}};
}

static inline struct cel_value cel_unknown(const char *why)
{
    return cel_unknown_about(why, STR(""));
}

static inline bool cel_is_fault(struct cel_value v)
{
    return v.type == VALUE_ERROR || v.type == VALUE_UNKNOWN;
}

static inline bool cel_is(struct cel_value v, bool truth)
{
    return v.type == VALUE_BOOL && v.boolean == truth;
}

/* Keeps in `*worst` the first unknown, or else the first error. */
static inline void cel_note_fault(struct cel_value *worst, struct cel_value v)
{
    if (cel_is_fault(v) && worst->type != VALUE_UNKNOWN && worst->type != v.type)
        *worst = v;
}

/* Whether `v` is not an error, as a bool; an unknown stays one. */
static inline struct cel_value cel_succeeded(struct cel_value v)
{
    return v.type == VALUE_UNKNOWN ? v : cel_bool(v.type != VALUE_ERROR);
}
