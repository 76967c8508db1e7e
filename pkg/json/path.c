#include "pkg/json/path.h"

#include <string.h>

json_t *json_at(const json_t *value, const char *path)
{
    size_t len = strcspn(path, ".");
    json_t *child = json_object_getn(value, path, len);

    if (!child || json_is_null(child))
        return NULL;
    return path[len] ? json_at(child, path + len + 1) : child;
}

const char *json_text_at(const json_t *value, const char *path)
{
    return json_string_value(json_at(value, path));
}
