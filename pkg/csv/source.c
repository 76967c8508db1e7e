#include "pkg/csv/source.h"

#include <errno.h>
#include <string.h>

static int read_byte(struct source *s)
{
    int byte = getc_unlocked(s->file);

    if (byte == EOF && ferror(s->file) && !s->read_errno)
        s->read_errno = errno ? errno : EIO;
    return byte;
}

static void put_back(struct source *s, int byte)
{
    if (byte != EOF)
        s->waiting[s->n_waiting++] = (unsigned char)byte;
}

void source_open(struct source *s, FILE *file)
{
    *s = (struct source){.file = file, .line = 1};
    int first = read_byte(s);
    int second = read_byte(s);

    if ((first == 0xFF && second == 0xFE) || (first == 0xFE && second == 0xFF)) {
        s->encoding = first == 0xFF ? SOURCE_UTF16_LITTLE : SOURCE_UTF16_BIG;
        return;
    }
    int third = read_byte(s);

    if (first == 0xEF && second == 0xBB && third == 0xBF)
        return;
    put_back(s, third);
    put_back(s, second);
    put_back(s, first);
}

static int read_unit(struct source *s)
{
    int first = read_byte(s);
    int second = read_byte(s);

    s->malformed |= first != EOF && second == EOF;
    if (first == EOF || second == EOF)
        return EOF;
    return s->encoding == SOURCE_UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static int read_code_point(struct source *s)
{
    int high = read_unit(s);

    if (high < 0xD800 || high > 0xDFFF)
        return high;
    int low = read_unit(s);

    s->malformed |= high > 0xDBFF || low < 0xDC00 || low > 0xDFFF;
    return s->malformed ? EOF : 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

/* Not iconv, which loads its UTF-16 from a module that a minimal image lacks. */
static int read_utf8(struct source *s)
{
    if (s->n_waiting)
        return s->waiting[--s->n_waiting];
    if (s->malformed || s->read_errno)
        return EOF;
    if (s->encoding == SOURCE_BYTES)
        return read_byte(s);
    int point = read_code_point(s);

    if (point < 0x80)
        return point;
    int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

    for (int i = 0; i < trailing; i++, point >>= 6)
        put_back(s, 0x80 | (point & 0x3F));
    return (0xFF80 >> trailing & 0xFF) | point;
}

int source_next(struct source *s)
{
    int byte = read_utf8(s);

    if (byte == '\n' && s->after_return)
        byte = read_utf8(s);
    s->after_return = byte == '\r';
    if (byte != '\r' && byte != '\n')
        return byte;
    s->line++;
    return '\n';
}

bool source_check(const struct source *s, struct error *err)
{
    if (s->read_errno)
        return error_set(err, "%s", strerror(s->read_errno));
    return !s->malformed || error_set(err, "line %zu: the text is not valid UTF-16", s->line);
}
