#include "pkg/json/testing/oracle.h"

#include <jansson.h>

#include "pkg/base/alloc.h"
#include "pkg/json/scan.h"

/* Never NULL, so that a document may be read on after an error. */
/* NOLINTNEXTLINE(misc-no-recursion): the scanner bounds the depth */
static json_t *rebuild(struct scan *s, struct arena *arena)
{
    json_t *value = NULL;

    switch (scan_peek(s)) {
    case SCAN_OBJECT:
        value = json_object();
        for (struct scan_loop m = scan_object(s); scan_next(&m);)
            json_object_set_new_nocheck(value, scan_unescaped(m.key, arena), rebuild(s, arena));
        return value;
    case SCAN_ARRAY:
        value = json_array();
        for (struct scan_loop e = scan_array(s); scan_next(&e);)
            json_array_append_new(value, rebuild(s, arena));
        return value;
    case SCAN_STRING:
        value = json_string_nocheck(scan_text(s, arena));
        return value ? value : json_null();
    case SCAN_BOOL:
        return json_boolean(scan_bool(s));
    case SCAN_NUMBER: {
        struct scan again = *s;
        char *text = arena_str(arena, scan_raw(s));

        value = strpbrk(text, ".eE") ? json_real(strtod(text, NULL))
                                     : json_integer(scan_integer(&again));
        return value ? value : json_null();
    }
    default:
        scan_raw(s);
        return json_null();
    }
}

/* The scanner deliberately lets these through, so that one odd object cannot wedge a list. */
static bool only_jansson_objects(const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);

    return code == json_error_invalid_utf8 || code == json_error_numeric_overflow ||
           code == json_error_null_character || code == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode '");
}

bool scan_agrees_with_jansson(struct str text, bool arbitrary)
{
    struct arena arena = {0};
    json_error_t error;
    struct scan s = scan_begin(text);
    json_t *got = rebuild(&s, &arena);
    json_t *want = json_loadb(text.ptr, text.len, JSON_DECODE_ANY, &error);
    bool valid = scan_end(&s);
    /* jansson takes a NUL behind a value for the end of the text, and goes deeper. */
    bool may_refuse = arbitrary && (memchr(text.ptr, 0, text.len) || s.depth >= SCAN_MAX_DEPTH);
    bool agrees = want ? (valid ? json_equal(got, want) : may_refuse)
                       : !valid || only_jansson_objects(&error);

    json_decref(got);
    json_decref(want);
    arena_release(&arena);
    return agrees && valid == scan_is_valid(text);
}
