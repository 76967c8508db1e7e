/* number: a decimal number as a cell holds it, with a point or a comma and perhaps an exponent. */
#pragma once

#include "pkg/base/str.h"

struct number {
    double value;
    char mark;      /* '.', ',', or 0 if it has neither */
    bool may_group; /* as in 1,234, where the mark might stand between thousands */
};

/* Returns NULL, or what is wrong, as the end of a sentence about the text. */
const char *number_parse(struct str text, struct number *out);
