/* log: structured records on stderr, one line each, as JSON or as logfmt-style text.
 * Values are escaped, so text that a tenant chose can forge neither a field nor a record.
 * One of more than 8 KiB is cut.
 *
 *     LOG_INFO("bound a pod", LOG_TEXT("pod", name), LOG_INT("attempt", 2));
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "pkg/base/error.h"
#include "pkg/base/str.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARN, LOG_LEVEL_ERROR };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

struct log_field {
    const char *key; /* chosen by the program, and written as it is */
    bool is_number;
    struct str text;
    int64_t number;
};

#define LOG_STR(name, value) ((struct log_field){.key = (name), .text = (value)})
#define LOG_TEXT(name, value) LOG_STR(name, str_of(value))
#define LOG_INT(name, value)                                                                       \
    ((struct log_field){.key = (name), .is_number = true, .number = (int64_t)(value)})

/* Each takes a message and any number of fields, which are evaluated only if the level is on. */
#define LOG_DEBUG(...) LOG_AT(LOG_LEVEL_DEBUG, __VA_ARGS__, {0})
#define LOG_INFO(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__, {0})
#define LOG_WARN(...) LOG_AT(LOG_LEVEL_WARN, __VA_ARGS__, {0})
#define LOG_ERROR(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__, {0})
#define LOG_AT(level, message, ...)                                                                \
    (log_enabled(level) ? log_write(level, message, (const struct log_field[]){__VA_ARGS__})       \
                        : (void)0)

/* For the whole process. Until it is called: info and above, as text, on stderr. */
void log_configure(enum log_level lowest, enum log_format format, FILE *stream);
bool log_enabled(enum log_level level);
/* `fields` ends with one whose key is NULL. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);

/* "debug", "info", "warn" or "error". */
bool log_parse_level(const char *name, enum log_level *out, struct error *err);
/* "text" or "json". */
bool log_parse_format(const char *name, enum log_format *out, struct error *err);
