#include "pkg/csv/record.h"

enum position { BEFORE_FIELD, IN_PLAIN, IN_QUOTES, AT_QUOTE, AFTER_QUOTES };

static bool is_space(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\0';
}

static bool separates(struct record *r, int byte)
{
    if (!r->separator && (byte == ',' || byte == ';' || byte == '\t'))
        r->separator = (char)byte;
    return r->separator && byte == r->separator;
}

/* False if the byte cannot stand there. */
static bool take(struct record *r, enum position *at, int byte)
{
    if (byte == '"' && *at != IN_PLAIN && *at != AFTER_QUOTES) {
        if (*at == AT_QUOTE)
            buf_putc(&r->text, '"');
        *at = *at == IN_QUOTES ? AT_QUOTE : IN_QUOTES;
    } else if (*at == IN_QUOTES) {
        buf_putc(&r->text, (char)byte);
    } else if (separates(r, byte)) {
        VEC_PUSH(&r->ends, r->text.len);
        *at = BEFORE_FIELD;
    } else if (*at == AT_QUOTE || *at == AFTER_QUOTES) {
        *at = AFTER_QUOTES;
        return is_space(byte);
    } else if (*at == IN_PLAIN || !is_space(byte)) {
        buf_putc(&r->text, (char)byte);
        *at = IN_PLAIN;
    }
    return true;
}

static bool read_any(struct record *r, struct source *source, struct error *err)
{
    enum position at = BEFORE_FIELD;
    size_t n_bytes = 0;
    int byte = 0;

    buf_clear(&r->text);
    r->ends.len = 0;
    r->line = source->line;
    while ((byte = source_next(source)) != EOF && (byte != '\n' || at == IN_QUOTES)) {
        if (++n_bytes > LONGEST_RECORD_BYTES)
            return error_set(err, "line %zu: the row is longer than %d bytes%s", r->line,
                             LONGEST_RECORD_BYTES,
                             at == IN_QUOTES ? "; is a quote left open?" : "");
        if (!take(r, &at, byte))
            return error_set(err,
                             "line %zu: field %zu goes on after its closing quote; write a quote "
                             "inside quotes twice",
                             r->line, r->ends.len + 1);
    }
    if (!source_check(source, err))
        return false;
    if (at == IN_QUOTES)
        return error_set(err, "line %zu: the quote of field %zu is never closed", r->line,
                         r->ends.len + 1);
    if (n_bytes > 0 || byte != EOF)
        VEC_PUSH(&r->ends, r->text.len);
    return true;
}

static bool is_blank(const struct record *r)
{
    for (size_t i = 0; i < r->text.len; i++)
        if (!is_space(r->text.data[i]))
            return false;
    return true;
}

bool record_read(struct record *r, struct source *source, struct error *err)
{
    char separator = r->separator;

    do {
        r->separator = separator;
        if (!read_any(r, source, err))
            return false;
    } while (r->ends.len > 0 && is_blank(r));
    return true;
}

struct str record_field(const struct record *r, size_t index)
{
    if (index >= r->ends.len)
        return STR("");
    const char *text = buf_text(&r->text);
    size_t start = index ? r->ends.items[index - 1] : 0, end = r->ends.items[index];

    while (start < end && is_space(text[start]))
        start++;
    while (start < end && is_space(text[end - 1]))
        end--;
    return (struct str){text + start, end - start};
}

void record_release(struct record *r)
{
    buf_release(&r->text);
    VEC_RELEASE(&r->ends);
}
