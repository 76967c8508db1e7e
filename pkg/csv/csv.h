/* csv: reads a table by the names of its columns, a row at a time, as people and spreadsheets save
 * it: with commas, semicolons or tabs, quotes, blank rows, and a title above the header.
 *
 * Memory is bounded by the longest row. An error names the line and the cause, and ends the read.
 */
#pragma once

#include <stdio.h>

#include "pkg/base/error.h"
#include "pkg/base/str.h"

/* Headers match names whatever their case, spaces, hyphens and underscores. */
struct csv_column {
    const char *name;
    const char *alias; /* optional: counts if no header has the name */
    bool required;
};

enum csv_step { CSV_ROW, CSV_END, CSV_REFUSED };

struct csv;

/* Reads up to the header. Returns NULL on failure. `file` and `columns` must outlive the result. */
struct csv *csv_open(FILE *file, const struct csv_column *columns, size_t n_columns,
                     struct error *err);
/* Accepts NULL. */
void csv_free(struct csv *csv);
/* Rows may be trusted only once this has returned CSV_END: see csv_number. */
enum csv_step csv_next(struct csv *csv, struct error *err);

/* The rest is about the current row. `column` is an index into `columns`. */

size_t csv_line(const struct csv *csv);
/* Trimmed, and empty if the file or the row lacks the column. Valid until the next row. */
struct str csv_cell(const struct csv *csv, size_t column);
/* Takes a decimal point or a decimal comma. Where 1,234 or 1.234 could as well be a thousand and
 * more, some other number must show that the mark is decimal, or the file is refused at its end. */
bool csv_number(struct csv *csv, size_t column, double *out, struct error *err);
/* Sets an error such as `line 3: duration "soon" is not a number`, and returns false. */
bool csv_refuse(const struct csv *csv, size_t column, const char *cause, struct error *err);
