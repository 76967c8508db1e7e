#include "pkg/csv/csv.h"

#include "pkg/base/testing/test.h"
#include "pkg/csv/record.h"

enum { COUNT, NAME };

static const struct csv_column columns[] = {
    [COUNT] = {"item_count", .required = true},
    [NAME] = {"name", .alias = "title"},
};

/* Gives "line:count:name " for each row, or else the error. */
static char *read_all(struct str text)
{
    FILE *file = tmpfile();
    struct error err;
    struct buf rows = {0};
    enum csv_step step = CSV_REFUSED;
    double count = 0;

    assert_int_equal(fwrite(text.ptr, 1, text.len, file), text.len);
    rewind(file);
    struct csv *csv = csv_open(file, columns, COUNT_OF(columns), &err);

    while (csv && (step = csv_next(csv, &err)) == CSV_ROW && csv_number(csv, COUNT, &count, &err))
        buf_printf(&rows, "%zu:%.10g:%.*s ", csv_line(csv), count, STR_ARG(csv_cell(csv, NAME)));
    if (step != CSV_END) {
        buf_clear(&rows);
        buf_puts(&rows, err.text);
    }
    csv_free(csv);
    fclose(file);
    return buf_take(&rows);
}

#define TEXT(literal) literal, sizeof(literal) - 1
#define HEADER "item_count,name\n"
#define DOUBT                                                                                      \
    "may be a decimal or have a thousands separator; save numbers with none, and with other than " \
    "three decimals"

static const struct reading {
    const char *name, *text;
    size_t len;
    const char *want;
} readings[] = {
    {"plain", TEXT(HEADER "1,a\n2,b\n"), "2:1:a 3:2:b "},
    {"no rows", TEXT(HEADER), ""},
    {"no last line end", TEXT(HEADER "1,a"), "2:1:a "},
    {"all line ends", TEXT("item_count\r\n1\r2\n3\r\n"), "2:1: 3:2: 4:3: "},
    {"UTF-8 mark", TEXT("\xEF\xBB\xBF" HEADER "1,a"), "2:1:a "},
    {"UTF-16",
     TEXT("\xFF\xFEn\0a\0m\0e\0\t\0i\0t\0e\0m\0c\0o\0u\0n\0t\0\r\0\n\0"
          "\xE9\0\xAC\x20\x3D\xD8\x80\xDE\t\0\x37\0"),
     "2:7:é€🚀 "},
    {"big-endian UTF-16", TEXT("\xFE\xFF\0i\0t\0e\0m\0c\0o\0u\0n\0t\0\n\0\x37"), "2:7: "},
    {"semicolons", TEXT("item_count;name\n1;a,b\n"), "2:1:a,b "},
    {"tabs", TEXT("x\titem_count\tname\n\t1\ta;b\n"), "2:1:a;b "},
    {"quotes", TEXT("\"item_count\", \"name\"\n\"1\" ,\"a,\"\"b\"\"\r\nc\"\n2,5\" disk\n"),
     "2:1:a,\"b\"\nc 4:2:5\" disk "},
    {"blank rows", TEXT("\t\n" HEADER "\n  \n,\n1,a\n\"\",\n"), "6:1:a "},
    {"header in words", TEXT(" Name ,other, Item Count\na,b, 1 \n"), "2:1:a "},
    {"title", TEXT("sep=;\nExport, May\nitem_count;name\n1;a\n"), "4:1:a "},
    {"alias", TEXT("title,item_count\na,1\n"), "2:1:a "},
    {"name beats alias", TEXT("title,name,item_count\na,b,1\n"), "2:1:b "},
    {"ragged rows", TEXT(HEADER "1\n2,b,,\n"), "2:1: 3:2:b "},
    {"numbers", TEXT(HEADER "-1.5\n+2e3\n1.234\n.5\n"), "2:-1.5: 3:2000: 4:1.234: 5:0.5: "},
    {"decimal commas", TEXT("item_count;name\n1,234\n0,500\n"), "2:1.234: 3:0.5: "},

    {"empty", TEXT(" \n"), "the file is empty"},
    {"no header", TEXT("1,a\x1B\n"), "line 1: the header lacks item_count; it has: 1, a?"},
    {"binary", TEXT("PK\3\4\0\0x"),
     "line 1: this is not text; save it as CSV in UTF-8, uncompressed"},
    {"repeated header", TEXT("item_count,Item count\n"), "line 1: the header has item_count twice"},
    {"long row", TEXT(HEADER "1,234,a\n"), "line 2: the row has 3 fields, and the header has 2"},
    {"short row", TEXT("name,item_count\na\n"),
     "line 2: the row has 1 field, and the header has 2"},
    {"open quote", TEXT(HEADER "1,\"a\n2,b\n"), "line 2: the quote of field 2 is never closed"},
    {"stray quote", TEXT(HEADER "1,\"a\"b\n"),
     "line 2: field 2 goes on after its closing quote; write a quote inside quotes twice"},
    {"half a UTF-16 pair", TEXT("\xFF\xFE\x3D\xD8x\0"), "line 1: the text is not valid UTF-16"},
    {"empty cell", TEXT(HEADER ",a\n"), "line 2: item_count is empty"},
    {"NaN", TEXT(HEADER "nan\n"), "line 2: item_count \"nan\" is not a number"},
    {"hexadecimal", TEXT(HEADER "0x10\n"), "line 2: item_count \"0x10\" is not a number"},
    {"date", TEXT(HEADER "2021-03-04\n"), "line 2: item_count \"2021-03-04\" is not a number"},
    {"overflow", TEXT(HEADER "1e999\n"), "line 2: item_count \"1e999\" is too large"},
    {"thousands", TEXT(HEADER "1 234\n"),
     "line 2: item_count \"1 234\" is not a plain number; save it with no thousands separators"},
    {"doubtful comma", TEXT(HEADER "1.5\n\"1,234\"\n"), "line 3: item_count \"1,234\" " DOUBT},
    {"doubtful point", TEXT("item_count;name\n1.234\n1,5\n"),
     "line 2: item_count \"1.234\" " DOUBT},
};

static void tables_are_read_or_refused(void **state)
{
    (void)state;
    for (const struct reading *c = readings; c < readings + COUNT_OF(readings); c++) {
        char *got = read_all((struct str){c->text, c->len});

        if (!text_equal(got, c->want))
            fail_msg("%s: %s", c->name, got);
        free(got);
    }
}

static void an_open_quote_does_not_swallow_a_large_file(void **state)
{
    struct buf text = {0};

    (void)state;
    buf_puts(&text, HEADER "1,\"");
    while (text.len < 2 * LONGEST_RECORD_BYTES)
        buf_puts(&text, "1,a\n");
    char *got = read_all(buf_str(&text));

    assert_string_equal(got, "line 2: the row is longer than 1048576 bytes; is a quote left open?");
    free(got);
    buf_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_read_or_refused),
        cmocka_unit_test(an_open_quote_does_not_swallow_a_large_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
