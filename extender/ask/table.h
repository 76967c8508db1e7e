/* table: columns aligned as kubectl aligns them. All zero is an empty table.
 * Control characters are shown as "?", so that text from a cluster cannot drive the terminal. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "pkg/base/arena.h"
#include "pkg/base/vec.h"

struct table {
    const char *indent; /* optional: put before each line */
    struct arena arena;
    VEC(const char *) cells; /* NULL ends a row */
};

/* Adds a row of strings, which are copied. */
#define TABLE_ROW(table, ...) table_add_row(table, (const char *const[]){__VA_ARGS__, NULL})

void table_add_row(struct table *table, const char *const *cells);
/* Or cell by cell. */
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_end_row(struct table *table);
/* Prints the table, and releases it. */
void table_finish(struct table *table, FILE *out);

/* As in kubectl's AGE column: "45s", "3m10s", "5h", "12d". */
const char *format_age(int64_t seconds, struct arena *arena);
