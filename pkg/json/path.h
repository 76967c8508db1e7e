/* path: reaches into nested jansson objects. */
#pragma once

#include <jansson.h>

/* The value at a path of keys such as "spec.template.spec"; NULL if it is absent or null. */
json_t *json_at(const json_t *value, const char *path);
/* The same for a string; NULL for any other type. */
const char *json_text_at(const json_t *value, const char *path);
