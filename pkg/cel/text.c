#include "pkg/cel/text.h"

#include "pkg/base/alloc.h"

int cel_text_order(struct str a, struct str b)
{
    int difference = a.len && b.len ? memcmp(a.ptr, b.ptr, MIN(a.len, b.len)) : 0;

    return difference ? COMPARE(difference, 0) : COMPARE(a.len, b.len);
}

bool cel_take(struct str *text, const char *prefix)
{
    if (!str_starts_with(*text, prefix))
        return false;
    *text = cel_slice(*text, strlen(prefix), text->len);
    return true;
}

struct str cel_take_all(struct str *text, const char *any)
{
    struct str whole = *text;
    size_t n = 0;

    while (cel_is_one_of(cel_byte_at(whole, n), any))
        n++;
    *text = cel_slice(whole, n, whole.len);
    return cel_slice(whole, 0, n);
}

bool cel_parse_digits(struct str digits, unsigned base, uint64_t *out)
{
    uint64_t value = 0;

    for (size_t i = 0; i < digits.len; i++) {
        char c = digits.ptr[i];
        unsigned digit = base;

        if (cel_is_digit(c))
            digit = (unsigned)(c - '0');
        else if (cel_is_letter(c))
            digit = (unsigned)((c | ' ') - 'a' + 10);
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = value;
    return digits.len > 0;
}

bool cel_parse_int(struct str text, int64_t *out)
{
    bool negative = !cel_take(&text, "+") && cel_take(&text, "-");
    uint64_t magnitude = 0;

    return cel_parse_digits(text, 10, &magnitude) &&
           !__builtin_mul_overflow(magnitude, negative ? -1 : 1, out);
}

size_t cel_number_length(struct str text)
{
    struct str rest = text;

    cel_take_all(&rest, CEL_DIGITS);
    if (cel_is_digit(cel_byte_at(rest, 1)) && cel_take(&rest, "."))
        cel_take_all(&rest, CEL_DIGITS);

    size_t mantissa = text.len - rest.len;
    if (mantissa == 0 || !(cel_take(&rest, "e") || cel_take(&rest, "E")))
        return mantissa;
    if (!cel_take(&rest, "+"))
        cel_take(&rest, "-");
    return cel_take_all(&rest, CEL_DIGITS).len > 0 ? text.len - rest.len : mantissa;
}

static bool continues(char c)
{
    return (c & 0xC0) == 0x80;
}

bool cel_utf8_is_valid(struct str text)
{
    while (text.len > 0) {
        size_t len = cel_utf8_offset(text, 1);
        char shortest[4];

        if (len > sizeof shortest)
            return false;

        uint64_t code = (unsigned char)text.ptr[0] & (len == 1 ? 0x7FU : 0x7FU >> len);
        for (size_t i = 1; i < len; i++)
            code = code << 6 | (text.ptr[i] & 0x3F);
        if (cel_utf8_encode(code, shortest) != len || memcmp(shortest, text.ptr, len) != 0)
            return false;
        text = cel_slice(text, len, text.len);
    }
    return true;
}

size_t cel_utf8_length(struct str text)
{
    size_t n = 0;

    for (size_t i = 0; i < text.len; i++)
        n += i == 0 || !continues(text.ptr[i]);
    return n;
}

size_t cel_utf8_offset(struct str text, size_t index)
{
    size_t at = 0;

    for (; index > 0 && at < text.len; index--) {
        at++;
        while (continues(cel_byte_at(text, at)))
            at++;
    }
    return at;
}

size_t cel_utf8_encode(uint64_t code, char *out)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t extra = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    for (size_t i = extra; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[extra] | code);
    return extra + 1;
}
