#include "pkg/base/duration.h"

#include <ctype.h>

#include "pkg/base/alloc.h"
#include "pkg/base/str.h"

#define LONGEST_DURATION_MS (INT64_C(365) * 24 * 60 * 60 * 1000)

static const struct unit {
    const char *name;
    int64_t ms;
} units[] = {
    {"ms", 1}, {"s", 1000}, {"m", 60 * 1000}, {"h", 60 * 60 * 1000}, {"d", 24 * 60 * 60 * 1000}};

static const struct unit *unit_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_starts_with(str_of(text), units[i].name))
            return &units[i];
    return NULL;
}

bool duration_parse(const char *text, int64_t *out_ms, struct error *err)
{
    int64_t total_ms = 0;

    for (const char *p = text; *p;) {
        char *end = NULL;
        long long count = strtoll(p, &end, 10);
        const struct unit *unit = unit_at(end);

        if (!isdigit((unsigned char)*p) || !unit)
            return error_set(err, "\"%s\" is not a duration such as 500ms, 20s or 1m30s", text);
        if (count > (LONGEST_DURATION_MS - total_ms) / unit->ms)
            return error_set(err, "%s is too long", text);
        total_ms += count * unit->ms;
        p = end + strlen(unit->name);
    }
    if (total_ms == 0)
        return error_set(err, "must be longer than zero");
    *out_ms = total_ms;
    return true;
}
