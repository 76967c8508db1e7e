#include "extender/doctor/device_driver.h"

#define DRIVER "device.driver"

static struct str after(struct str text, size_t len)
{
    return (struct str){text.ptr + len, text.len - len};
}

/* Where `token` first stands outside quotes and brackets; text.len if nowhere. */
static size_t find_outermost(struct str text, const char *token)
{
    int depth = 0;
    char quote = 0;

    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];

        if (quote && c == '\\')
            i++;
        else if (quote)
            quote = (char)(c == quote ? 0 : quote);
        else if (depth == 0 && str_starts_with(after(text, i), token))
            return i;
        else if (c == '"' || c == '\'')
            quote = c;
        else
            depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    }
    return text.len;
}

static bool has_outermost(struct str text, const char *token)
{
    return find_outermost(text, token) < text.len;
}

static bool is_conditional(struct str text)
{
    for (size_t at = 0; (at = find_outermost(text, "?")) < text.len; text = after(text, at + 1))
        if (at == 0 || text.ptr[at - 1] != '.') /* not an optional field */
            return true;
    return false;
}

static struct str unquoted(struct str text)
{
    if (text.len < 2 || (text.ptr[0] != '"' && text.ptr[0] != '\''))
        return (struct str){0};

    struct str inner = {text.ptr + 1, text.len - 2};
    bool is_plain = memchr(text.ptr + 1, text.ptr[0], text.len - 1) == inner.ptr + inner.len &&
                    !memchr(inner.ptr, '\\', inner.len);

    return is_plain ? inner : (struct str){0};
}

static struct str of_term(struct str term)
{
    size_t equals = find_outermost(term, "==");

    if (term.len >= 2 && term.ptr[0] == '(' && find_outermost(after(term, 1), ")") == term.len - 2)
        return device_driver_required((struct str){term.ptr + 1, term.len - 2});
    if (equals == term.len)
        return (struct str){0};

    struct str left = str_trimmed((struct str){term.ptr, equals});
    struct str right = str_trimmed(after(term, equals + strlen("==")));

    if (str_is(left, DRIVER))
        return unquoted(right);
    return str_is(right, DRIVER) ? unquoted(left) : (struct str){0};
}

struct str device_driver_required(struct str expression)
{
    if (has_outermost(expression, "||") || has_outermost(expression, "//") ||
        is_conditional(expression))
        return (struct str){0};
    for (;;) {
        size_t end = find_outermost(expression, "&&");
        struct str driver = of_term(str_trimmed((struct str){expression.ptr, end}));

        if (driver.len || end == expression.len)
            return driver;
        expression = after(expression, end + strlen("&&"));
    }
}
