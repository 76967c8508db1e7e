#include "extender/ask/table.h"

#include <inttypes.h>

#include "pkg/base/printable.h"

enum { GAP = 3, MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, YEAR = 365 * DAY };

void table_cell(struct table *table, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    printable_mask(&text);
    VEC_PUSH(&table->cells, arena_str(&table->arena, buf_str(&text)));
    buf_release(&text);
}

void table_end_row(struct table *table)
{
    VEC_PUSH(&table->cells, NULL);
}

void table_add_row(struct table *table, const char *const *cells)
{
    while (*cells)
        table_cell(table, "%s", *cells++);
    table_end_row(table);
}

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

void table_finish(struct table *table, FILE *out)
{
    size_t *widths = xcalloc(table->cells.len, sizeof *widths);
    size_t column = 0;
    size_t padding = 0; /* owed before the next text, so that no line ends in spaces */

    VEC_EACH (cell, &table->cells) {
        if (*cell)
            widths[column] = MAX(widths[column], width_of(*cell));
        column = *cell ? column + 1 : 0;
    }
    column = 0;
    VEC_EACH (cell, &table->cells) {
        if (!*cell) {
            fputc('\n', out);
            column = padding = 0;
            continue;
        }
        if (column == 0 && table->indent)
            fputs(table->indent, out);
        if (**cell) {
            fprintf(out, "%*s%s", (int)padding, "", *cell);
            padding = 0;
        }
        padding += widths[column++] + GAP - width_of(*cell);
    }
    free(widths);
    VEC_RELEASE(&table->cells);
    arena_release(&table->arena);
}

const char *format_age(int64_t seconds, struct arena *arena)
{
    static const struct step {
        int64_t below, unit, minor_unit;
        char name, minor_name;
    } steps[] = {
        {2 * MINUTE, 1, 0, 's', 0},    {10 * MINUTE, MINUTE, 1, 'm', 's'},
        {3 * HOUR, MINUTE, 0, 'm', 0}, {8 * HOUR, HOUR, MINUTE, 'h', 'm'},
        {2 * DAY, HOUR, 0, 'h', 0},    {8 * DAY, DAY, HOUR, 'd', 'h'},
        {2 * YEAR, DAY, 0, 'd', 0},    {INT64_MAX, YEAR, DAY, 'y', 'd'},
    };
    const struct step *step = steps;

    seconds = MAX(seconds, 0); /* our clock may be behind the server's */
    while (seconds >= step->below && step < steps + COUNT_OF(steps) - 1)
        step++;
    int64_t minor = step->minor_unit ? seconds % step->unit / step->minor_unit : 0;

    if (minor == 0)
        return arena_printf(arena, "%" PRId64 "%c", seconds / step->unit, step->name);
    return arena_printf(arena, "%" PRId64 "%c%" PRId64 "%c", seconds / step->unit, step->name,
                        minor, step->minor_name);
}
