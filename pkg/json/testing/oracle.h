/* oracle: holds the scanner against jansson. */
#pragma once

#include "pkg/base/str.h"

/* They refuse the same texts, and read the same value from the others. In `arbitrary` bytes,
 * the scanner alone may refuse a NUL, or nesting beyond its limit. */
bool scan_agrees_with_jansson(struct str text, bool arbitrary);
