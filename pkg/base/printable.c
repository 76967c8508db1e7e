#include "pkg/base/printable.h"

struct control {
    size_t len; /* 0 for any other character */
    unsigned code;
};

static bool is_continuation(char c)
{
    return (c & 0xC0) == 0x80;
}

static struct control control_at(const char *at, size_t available)
{
    unsigned code = (unsigned char)at[0];
    size_t len = code < 0x80 ? 1 : code == 0xC2 ? 2 : (code & 0xF0) == 0xE0 ? 3 : 0;

    if (len == 0 || len > available)
        return (struct control){0};
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(at[i]))
            return (struct control){0};
        code = (i == 1 ? code & 0x0F : code) << 6 | (at[i] & 0x3F);
    }
    bool drives = code < 0x20 || (code >= 0x7F && code < 0xA0);
    bool rearranges = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);

    return (struct control){drives || rearranges || code >= 0xFFFE ? len : 0, code};
}

void printable_mask(struct buf *text)
{
    for (size_t i = 0; i < text->len; i++)
        memset(text->data + i, '?', control_at(text->data + i, text->len - i).len);
}

void print_line(FILE *out, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    printable_mask(&text);
    fprintf(out, "%s\n", buf_text(&text));
    buf_release(&text);
}

void printable_put_json(struct buf *out, struct str json)
{
    size_t copied = 0;

    for (size_t i = 0; i < json.len; i++) {
        struct control control = control_at(json.ptr + i, json.len - i);

        if (control.len == 0 || control.code < ' ') /* those are escaped already, or are layout */
            continue;
        buf_append(out, json.ptr + copied, i - copied);
        buf_printf(out, "\\u%04x", control.code);
        copied = i + control.len;
    }
    if (copied < json.len)
        buf_append(out, json.ptr + copied, json.len - copied);
}

struct str printable_prefix(struct str text, size_t most_bytes)
{
    if (text.len <= most_bytes)
        return text;
    text.len = most_bytes;
    while (text.len > 0 && is_continuation(text.ptr[text.len]))
        text.len--;
    return text;
}
