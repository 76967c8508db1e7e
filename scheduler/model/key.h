/* key: writes values so that equal ones, and no others, give equal bytes. */
#pragma once

#include <stdint.h>

#include "pkg/base/buf.h"

static inline void key_number(struct buf *key, int64_t number)
{
    buf_append(key, &number, sizeof number);
}

/* NULL stands for "". */
static inline void key_text(struct buf *key, const char *text)
{
    buf_puts(key, text ? text : "");
    buf_putc(key, '\0');
}

static inline void key_texts(struct buf *key, const char *const *texts, size_t n)
{
    key_number(key, (int64_t)n);
    for (size_t i = 0; i < n; i++)
        key_text(key, texts[i]);
}
