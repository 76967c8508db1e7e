#include <math.h>

#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/base/testing/fuzz.h"
#include "pkg/csv/csv.h"

static const struct csv_column columns[] = {{"a", .required = true}, {"b", .alias = "c"}};

static void put_quoted(struct buf *out, struct str cell)
{
    buf_putc(out, '"');
    for (size_t i = 0; i < cell.len; i++) {
        if (cell.ptr[i] == '"')
            buf_putc(out, '"');
        buf_putc(out, cell.ptr[i]);
    }
    buf_puts(out, "\",");
}

static void put_row(struct buf *out, struct csv *csv)
{
    if (csv_cell(csv, 0).len + csv_cell(csv, 1).len == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        struct error err;
        double number = 0;

        fuzz_expect(!csv_number(csv, i, &number, &err) || isfinite(number), "a number is finite");
        put_quoted(out, csv_cell(csv, i));
    }
    buf_putc(out, '\n');
}

/* Writes what could be read as a table of one fixed form. */
static void rewrite(struct str text, struct buf *out)
{
    FILE *file = fmemopen((void *)text.ptr, text.len, "r");
    struct error err = {0};
    struct csv *csv = csv_open(file, columns, COUNT_OF(columns), &err);
    enum csv_step step = CSV_REFUSED;

    buf_puts(out, "a,b\n");
    for (size_t line = 1; csv && (step = csv_next(csv, &err)) == CSV_ROW; line = csv_line(csv)) {
        fuzz_expect(csv_line(csv) > line, "lines ascend");
        put_row(out, csv);
    }
    for (const char *c = err.text; step == CSV_REFUSED && (*c || c == err.text); c++)
        fuzz_expect(*c >= ' ' && *c <= '~', "a refusal has a printable reason");
    csv_free(csv);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf once = {0}, twice = {0};

    if (size == 0)
        return 0;
    rewrite(fuzz_text(data, size), &once);
    rewrite(buf_str(&once), &twice);
    fuzz_expect(str_equal(buf_str(&once), buf_str(&twice)), "cells survive being written and read");
    buf_release(&once);
    buf_release(&twice);
    return 0;
}
