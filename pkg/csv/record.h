/* record: one row of a CSV file, cut into fields. All zero is an empty record. */
#pragma once

#include "pkg/base/buf.h"
#include "pkg/base/vec.h"
#include "pkg/csv/source.h"

enum { LONGEST_RECORD_BYTES = 1024 * 1024 };

struct record {
    struct buf text;
    VEC(size_t) ends; /* of each field in `text` */
    size_t line;      /* on which it starts */
    char separator;   /* 0: the first comma, semicolon or tab outside quotes becomes it */
};

/* Reads the next record that has some text. At the end of the file it has no fields. */
bool record_read(struct record *r, struct source *source, struct error *err);
/* Without the spaces around it. Empty beyond the last field. */
struct str record_field(const struct record *r, size_t index);
void record_release(struct record *r);
