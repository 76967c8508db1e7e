#include "pkg/csv/number.h"

#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 64 };

static const char *why_not(const char *text)
{
    /* The last bytes are those of no-break spaces. */
    bool grouped = strspn(text, DIGITS) && !text[strspn(text, DIGITS ".,' \xC2\xA0\xE2\x80\xAF")];

    return grouped ? "is not a plain number; save it with no thousands separators"
                   : "is not a number";
}

const char *number_parse(struct str text, struct number *out)
{
    char copy[LONGEST_NUMBER + 1] = {0}, *end = NULL;

    if (text.len == 0 || text.len > LONGEST_NUMBER)
        return "is not a number";
    memcpy(copy, text.ptr, text.len);
    /* strtod would also take "nan", "inf" and hexadecimal. */
    if (strspn(copy, DIGITS ".,+-eE") < text.len)
        return why_not(copy);
    char *digits = copy + strspn(copy, "+-"), *mark = digits + strspn(digits, DIGITS);
    struct number number = {0};

    if (*mark == '.' || *mark == ',') {
        number.mark = *mark;
        number.may_group = mark > digits && mark - digits <= 3 && *digits != '0' &&
                           strspn(mark + 1, DIGITS) == 3 && !mark[4];
        *mark = '.';
    }
    number.value = strtod(copy, &end);
    if (*end)
        return why_not(copy);
    if (!isfinite(number.value))
        return "is too large";
    *out = number;
    return NULL;
}
