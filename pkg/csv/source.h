/* source: the bytes of a text file, one at a time, with no byte-order mark and with every kind of
 * line end as \n. UTF-16 that has a mark becomes UTF-8; all other bytes pass as they are. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "pkg/base/error.h"

enum source_encoding { SOURCE_BYTES, SOURCE_UTF16_LITTLE, SOURCE_UTF16_BIG };

struct source {
    FILE *file; /* borrowed */
    enum source_encoding encoding;
    unsigned char waiting[4]; /* the next one is the last */
    size_t n_waiting;
    bool after_return;
    size_t line; /* of the next byte, from 1 */
    int read_errno;
    bool malformed;
};

void source_open(struct source *s, FILE *file);
/* EOF at the end, and after a failure. */
int source_next(struct source *s);
/* Tells those two apart. */
bool source_check(const struct source *s, struct error *err);
