/* lexer: an expression as tokens. After the first failure there are only TOKEN_END. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/error.h"
#include "pkg/cel/value.h"

struct cel_token {
    enum { TOKEN_END, TOKEN_SYMBOL, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING } kind;
    struct str text; /* as written */
    struct str string;
};

struct cel_lexer {
    struct str rest;
    struct cel_token token;
    struct arena *arena; /* for strings with their escapes undone */
    struct error *err;
    bool failed;
};

void cel_lexer_advance(struct cel_lexer *l);
/* Only the first failure is reported. */
void cel_lexer_fail(struct cel_lexer *l, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The value of the current TOKEN_NUMBER. The sign matters: the least int has no positive twin. */
struct cel_value cel_lexer_number(struct cel_lexer *l, bool negative);
