/* progress: how far a replay is, on stderr. It says nothing in a short run. A terminal gets one
 * line that changes, and anything else a new line now and then. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct progress {
    FILE *out;
    bool on_terminal, shown;
    const char *label; /* the caller's to change */
    int64_t due_ms;
};

struct progress progress_start(FILE *out, int64_t now_ms);
void progress_show(struct progress *p, int64_t now_ms, size_t ended, size_t all);
/* Clears a terminal's line. */
void progress_end(struct progress *p);
