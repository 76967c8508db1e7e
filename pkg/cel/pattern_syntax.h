/* pattern_syntax: the regular expressions that mean the same to Go and to PCRE2, on ASCII text. */
#pragma once

#include "pkg/base/str.h"

/* What in `pattern` is outside that syntax, or NULL. PCRE2 may still find it invalid. */
const char *cel_pattern_objection(struct str pattern);
