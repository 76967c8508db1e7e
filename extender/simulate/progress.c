#include "extender/simulate/progress.h"

#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { FIRST_MS = 1000, TERMINAL_EVERY_MS = 200, LOG_EVERY_MS = 5000 };

struct progress progress_start(FILE *out, int64_t now_ms)
{
    return (struct progress){out, isatty(fileno(out)), .due_ms = now_ms + FIRST_MS};
}

void progress_show(struct progress *p, int64_t now_ms, size_t ended, size_t all)
{
    if (now_ms < p->due_ms)
        return;
    fprintf(p->out, "%s%s: %zu of %zu jobs have ended (%zu%%)%s", p->on_terminal ? CLEAR_LINE : "",
            p->label, ended, all, ended * 100 / all, p->on_terminal ? "" : "\n");
    p->shown = true;
    p->due_ms = now_ms + (p->on_terminal ? TERMINAL_EVERY_MS : LOG_EVERY_MS);
}

void progress_end(struct progress *p)
{
    if (p->shown && p->on_terminal)
        fputs(CLEAR_LINE, p->out);
}
