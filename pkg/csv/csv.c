#include "pkg/csv/csv.h"

#include <ctype.h>
#include <stdint.h>

#include "pkg/csv/number.h"
#include "pkg/csv/record.h"

#define ABSENT SIZE_MAX

enum { MOST_ROWS_ABOVE_HEADER = 50, LONGEST_EXCERPT = 40 };

/* What the numbers so far say of a point, or of a comma. */
struct evidence {
    bool is_decimal, in_doubt;
    struct error doubt;
};

struct csv {
    struct source source;
    struct record record;
    const struct csv_column *columns;
    size_t n_columns, n_headers;
    struct evidence point, comma;
    size_t fields[]; /* where each column is, or ABSENT */
};

/* Short, and safe for a terminal. */
static void put_excerpt(struct buf *out, struct str text)
{
    size_t len = MIN(text.len, LONGEST_EXCERPT);

    for (size_t i = 0; i < len; i++)
        buf_putc(out, (char)(text.ptr[i] >= ' ' && text.ptr[i] <= '~' ? text.ptr[i] : '?'));
    if (len < text.len)
        buf_puts(out, "...");
}

static bool is_gap(char c)
{
    return c == ' ' || c == '_' || c == '-';
}

static bool is_named(struct str header, const char *name)
{
    for (size_t i = 0; i < header.len; i++) {
        if (is_gap(header.ptr[i]))
            continue;
        while (is_gap(*name))
            name++;
        if (!*name || tolower((unsigned char)header.ptr[i]) != tolower((unsigned char)*name++))
            return false;
    }
    return !*name;
}

static size_t find_field(const struct record *r, const char *name, size_t from)
{
    for (size_t i = from; name && i < r->ends.len; i++)
        if (is_named(record_field(r, i), name))
            return i;
    return ABSENT;
}

/* Tries the current record as the header. Returns how many required columns it lacks. */
static size_t match_header(struct csv *csv, struct buf *lacking)
{
    size_t n_lacking = 0;

    buf_clear(lacking);
    for (size_t i = 0; i < csv->n_columns; i++) {
        const struct csv_column *column = &csv->columns[i];

        csv->fields[i] = find_field(&csv->record, column->name, 0);
        if (csv->fields[i] == ABSENT)
            csv->fields[i] = find_field(&csv->record, column->alias, 0);
        if (csv->fields[i] == ABSENT && column->required)
            buf_printf(lacking, "%s%s", n_lacking++ ? ", " : "", column->name);
    }
    return n_lacking;
}

static void blame_header(const struct record *r, const char *lacking, struct error *err)
{
    struct buf found = {0};

    if (memchr(buf_text(&r->text), '\0', r->text.len)) {
        error_set(err, "line %zu: this is not text; save it as CSV in UTF-8, uncompressed",
                  r->line);
        return;
    }
    for (size_t i = 0; i < r->ends.len && found.len < sizeof err->text; i++) {
        buf_puts(&found, i ? ", " : "");
        put_excerpt(&found, record_field(r, i));
    }
    error_set(err, "line %zu: the header lacks %s; it has: %s", r->line, lacking, buf_text(&found));
    buf_release(&found);
}

/* If no record will do, the one that comes closest is taken to be meant as the header. */
static bool find_header(struct csv *csv, struct error *err)
{
    struct buf lacking = {0};
    size_t fewest = SIZE_MAX;

    error_set(err, "the file is empty");
    for (int row = 0; fewest > 0 && row <= MOST_ROWS_ABOVE_HEADER; row++) {
        struct error later;

        csv->record.separator = 0;
        if (!record_read(&csv->record, &csv->source, row ? &later : err) || !csv->record.ends.len)
            break;
        size_t n_lacking = match_header(csv, &lacking);

        if (n_lacking > 0 && n_lacking < fewest)
            blame_header(&csv->record, buf_text(&lacking), err);
        fewest = MIN(fewest, n_lacking);
    }
    buf_release(&lacking);
    return fewest == 0;
}

static bool check_repeats(const struct csv *csv, struct error *err)
{
    for (size_t i = 0; i < csv->n_columns; i++) {
        const char *name = csv->columns[i].name;

        if (csv->fields[i] != ABSENT &&
            find_field(&csv->record, name, csv->fields[i] + 1) != ABSENT)
            return error_set(err, "line %zu: the header has %s twice", csv->record.line, name);
    }
    return true;
}

struct csv *csv_open(FILE *file, const struct csv_column *columns, size_t n_columns,
                     struct error *err)
{
    struct csv *csv = xcalloc(1, sizeof *csv + n_columns * sizeof *csv->fields);

    csv->columns = columns;
    csv->n_columns = n_columns;
    source_open(&csv->source, file);
    if (!find_header(csv, err) || !check_repeats(csv, err)) {
        csv_free(csv);
        return NULL;
    }
    csv->n_headers = csv->record.ends.len;
    if (!csv->record.separator)
        csv->record.separator = ',';
    /* Only those who write a decimal comma put points between thousands. */
    csv->point.is_decimal = csv->record.separator != ';';
    return csv;
}

void csv_free(struct csv *csv)
{
    if (csv)
        record_release(&csv->record);
    free(csv);
}

static bool check_evidence(const struct evidence *evidence, struct error *err)
{
    return !evidence->in_doubt || evidence->is_decimal ||
           error_set(err, "%s", evidence->doubt.text);
}

static bool check_width(const struct csv *csv, struct error *err)
{
    const struct record *r = &csv->record;
    bool fits = true;

    for (size_t i = csv->n_headers; i < r->ends.len; i++)
        fits &= record_field(r, i).len == 0;
    for (size_t i = 0; i < csv->n_columns; i++)
        fits &= !csv->columns[i].required || csv->fields[i] < r->ends.len;
    return fits || error_set(err, "line %zu: the row has %zu field%s, and the header has %zu",
                             r->line, r->ends.len, plural(r->ends.len), csv->n_headers);
}

enum csv_step csv_next(struct csv *csv, struct error *err)
{
    if (!record_read(&csv->record, &csv->source, err))
        return CSV_REFUSED;
    if (csv->record.ends.len > 0)
        return check_width(csv, err) ? CSV_ROW : CSV_REFUSED;
    return check_evidence(&csv->point, err) && check_evidence(&csv->comma, err) ? CSV_END
                                                                                : CSV_REFUSED;
}

size_t csv_line(const struct csv *csv)
{
    return csv->record.line;
}

struct str csv_cell(const struct csv *csv, size_t column)
{
    return record_field(&csv->record, csv->fields[column]);
}

bool csv_refuse(const struct csv *csv, size_t column, const char *cause, struct error *err)
{
    struct buf value = {0};

    put_excerpt(&value, csv_cell(csv, column));
    error_set(err, "line %zu: %s \"%s\" %s", csv_line(csv), csv->columns[column].name,
              buf_text(&value), cause);
    buf_release(&value);
    return false;
}

bool csv_number(struct csv *csv, size_t column, double *out, struct error *err)
{
    struct str cell = csv_cell(csv, column);
    struct number number = {0};
    const char *fault = number_parse(cell, &number);

    if (cell.len == 0)
        return error_set(err, "line %zu: %s is empty", csv_line(csv), csv->columns[column].name);
    if (fault)
        return csv_refuse(csv, column, fault, err);
    struct evidence *evidence = number.mark == ',' ? &csv->comma : &csv->point;

    if (number.may_group && !evidence->in_doubt)
        csv_refuse(csv, column,
                   "may be a decimal or have a thousands separator; save numbers with none, and "
                   "with other than three decimals",
                   &evidence->doubt);
    evidence->in_doubt |= number.may_group;
    evidence->is_decimal |= number.mark && !number.may_group;
    *out = number.value;
    return true;
}
