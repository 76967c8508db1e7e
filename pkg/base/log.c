#include "pkg/base/log.h"

#include <inttypes.h>
#include <time.h>

#include "pkg/base/alloc.h"
#include "pkg/base/printable.h"

/* Container runtimes split a line at 16 KiB. */
enum { LONGEST_VALUE = 8 * 1024 };

static const char *const level_names[] = {"debug", "info", "warn", "error"};

static struct {
    enum log_level lowest;
    enum log_format format;
    FILE *stream;
} settings = {.lowest = LOG_LEVEL_INFO};

void log_configure(enum log_level lowest, enum log_format format, FILE *stream)
{
    settings.lowest = lowest;
    settings.format = format;
    settings.stream = stream;
}

bool log_enabled(enum log_level level)
{
    return level >= settings.lowest;
}

static bool needs_quotes(struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];

        if (c <= ' ' || c > '~' || strchr("\"=\\", c))
            return true;
    }
    return text.len == 0 || text.len > LONGEST_VALUE;
}

static void put_quoted(struct buf *line, struct str text)
{
    struct str kept = printable_prefix(text, LONGEST_VALUE);
    struct buf quoted = {0};

    buf_put_json_string(&quoted, kept);
    printable_put_json(line, (struct str){quoted.data, quoted.len - 1});
    buf_puts(line, kept.len < text.len ? "...\"" : "\"");
    buf_release(&quoted);
}

static void put_field(struct buf *line, struct log_field field)
{
    bool json = settings.format == LOG_FORMAT_JSON;

    if (json)
        buf_printf(line, "%c\"%s\":", line->len ? ',' : '{', field.key);
    else
        buf_printf(line, "%s%s=", line->len ? " " : "", field.key);

    if (field.is_number)
        buf_printf(line, "%" PRId64, field.number);
    else if (json || needs_quotes(field.text))
        put_quoted(line, field.text);
    else
        buf_append(line, field.text.ptr, field.text.len);
}

static void put_time(struct buf *line)
{
    struct timespec now;
    struct tm utc;
    char text[48];

    clock_gettime(CLOCK_REALTIME, &now);
    size_t len = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));

    (void)snprintf(text + len, sizeof text - len, ".%03ldZ", now.tv_nsec / 1000000);
    put_field(line, LOG_TEXT("time", text));
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    struct buf line = {0};

    put_time(&line);
    put_field(&line, LOG_TEXT("level", level_names[level]));
    put_field(&line, LOG_TEXT("msg", message));
    for (; fields->key; fields++)
        put_field(&line, *fields);
    buf_puts(&line, settings.format == LOG_FORMAT_JSON ? "}\n" : "\n");
    /* One write, so that a plugin that shares our stderr cannot cut into the line. */
    (void)fwrite(line.data, 1, line.len, settings.stream ? settings.stream : stderr);
    buf_release(&line);
}

bool log_parse_level(const char *name, enum log_level *out, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(level_names); i++) {
        if (text_equal(name, level_names[i])) {
            *out = (enum log_level)i;
            return true;
        }
    }
    return error_set(err, "unknown log level \"%s\": use debug, info, warn or error", name);
}

bool log_parse_format(const char *name, enum log_format *out, struct error *err)
{
    if (!text_equal(name, "text") && !text_equal(name, "json"))
        return error_set(err, "unknown log format \"%s\": use text or json", name);
    *out = text_equal(name, "json") ? LOG_FORMAT_JSON : LOG_FORMAT_TEXT;
    return true;
}
