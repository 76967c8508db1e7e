#include "pkg/cel/testing/verdicts.h"

#include "pkg/base/buf.h"

struct cel_program *compile_abbreviated(const char *expression, struct error *err)
{
    struct buf text = {0};

    for (const char *c = expression; *c; c++) {
        if (c[0] == '@' && (c[1] == 'A' || c[1] == 'C'))
            buf_printf(&text, "device.%s['gpu.nvidia.com']",
                       *++c == 'A' ? "attributes" : "capacity");
        else
            buf_putc(&text, *c);
    }

    struct cel_program *p = cel_compile(buf_str(&text), err);
    buf_release(&text);
    return p;
}

enum cel_verdict verdict_on(const struct cel_device *d, const char *expression, struct error *err)
{
    struct cel_program *p = compile_abbreviated(expression, err);

    if (!p)
        fail_msg("%s: %s", expression, err->text);

    enum cel_verdict verdict = cel_matches(p, d, &(uint64_t){0}, err);
    cel_free(p);
    return verdict;
}

void check_verdicts(const struct cel_device *d, const struct verdict_case *cases, size_t n)
{
    static const char *const names[] = {"no", "yes", "fails", "unknown"};

    for (size_t i = 0; i < n; i++) {
        struct error err = {0};
        enum cel_verdict got = verdict_on(d, cases[i].expression, &err);

        if (got != cases[i].want)
            fail_msg("%s: want %s, got %s %s", cases[i].expression, names[cases[i].want],
                     names[got], err.text);
    }
}
