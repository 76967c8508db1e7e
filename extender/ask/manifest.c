#include "extender/ask/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "pkg/base/file.h"
#include "pkg/json/yaml.h"

enum { LARGEST_FILE_BYTES = 64 * 1024 * 1024 };

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && text_equal(text + strlen(text) - strlen(end), end);
}

static bool add_object(struct manifests *out, json_t *object, const char *origin,
                       struct error *err);

static bool add_items(struct manifests *out, json_t *list, const char *origin, struct error *err)
{
    json_t *items = json_is_array(list) ? list : json_at(list, "items");
    struct str kind = str_of(json_text_at(list, "kind"));

    if (items && !json_is_array(items))
        return error_set(err, "%s: items must be a list", origin);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);

        /* The items of a PodList, as the API serves it, do not repeat what they are. */
        if (kind.len > strlen("List") && !json_at(item, "kind")) {
            json_object_set_new(item, "kind", json_stringn(kind.ptr, kind.len - strlen("List")));
            json_object_set(item, "apiVersion", json_at(list, "apiVersion"));
        }
        if (!add_object(out, item, arena_printf(&out->arena, "%s: item %zu", origin, i + 1), err))
            return false;
    }
    return true;
}

static bool add_object(struct manifests *out, json_t *object, const char *origin, struct error *err)
{
    const char *kind = json_text_at(object, "kind");

    if (json_is_array(object) ||
        (kind && ends_with(kind, "List") && json_object_get(object, "items")))
        return add_items(out, object, origin, err);
    if (!json_is_object(object))
        return error_set(err, "%s: expected an object with apiVersion and kind, found plain text",
                         origin);
    if (text_is_empty(kind))
        return error_set(err, "%s: the object has no kind", origin);
    if (text_is_empty(json_text_at(object, "apiVersion")))
        return error_set(err, "%s: the %s has no apiVersion", origin, kind);
    VEC_PUSH(out, (struct manifest){json_incref(object), kind, origin});
    return true;
}

/* Not through /dev/stdin, which cannot be opened if it is a socket. */
static bool read_standard_input(struct buf *text, struct error *err)
{
    char chunk[4096];

    for (size_t len = 0; (len = fread(chunk, 1, sizeof chunk, stdin)) > 0;) {
        if (text->len + len > LARGEST_FILE_BYTES)
            return error_set(err, "standard input is larger than %d bytes", LARGEST_FILE_BYTES);
        buf_append(text, chunk, len);
    }
    return !ferror(stdin) || error_set(err, "cannot read standard input: %s", strerror(errno));
}

static bool read_file(struct manifests *out, const char *path, bool as_objects, struct error *err)
{
    bool is_input = text_equal(path, "-");
    const char *name = is_input ? "standard input" : path;
    struct buf text = {0};
    json_t *lines = json_array();
    json_t *documents = NULL;
    bool ok = is_input ? read_standard_input(&text, err)
                       : file_read(path, LARGEST_FILE_BYTES, &text, err);

    if (ok) {
        documents = yaml_read_with_lines(buf_str(&text), YAML_SCALARS_TYPED, lines, err);
        ok = documents || error_wrap(err, "%s", name);
    }
    for (size_t i = 0; ok && i < json_array_size(documents); i++) {
        json_t *document = json_array_get(documents, i);
        const char *origin = arena_printf(&out->arena, "%s: line %lld", name,
                                          json_integer_value(json_array_get(lines, i)));

        if (as_objects)
            ok = add_object(out, document, origin, err);
        else
            VEC_PUSH(out, (struct manifest){json_incref(document), json_text_at(document, "kind"),
                                            origin});
    }
    json_decref(documents);
    json_decref(lines);
    buf_release(&text);
    return ok;
}

static int is_manifest(const struct dirent *entry)
{
    return entry->d_name[0] != '.' &&
           (ends_with(entry->d_name, ".yaml") || ends_with(entry->d_name, ".yml") ||
            ends_with(entry->d_name, ".json"));
}

static bool read_path(struct manifests *out, const char *path, bool as_objects, struct error *err)
{
    struct dirent **entries = NULL;
    struct stat info;
    bool ok = true;

    if (text_equal(path, "-") || stat(path, &info) != 0 || !S_ISDIR(info.st_mode))
        return read_file(out, path, as_objects, err);
    int count = scandir(path, &entries, is_manifest, alphasort);

    if (count < 0)
        return error_set(err, "cannot read %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *file = arena_printf(&out->arena, "%s%s%s", path,
                                        ends_with(path, "/") ? "" : "/", entries[i]->d_name);

        ok = ok && read_file(out, file, as_objects, err);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

bool manifests_read(struct manifests *out, const char *path, struct error *err)
{
    size_t before = out->len;

    return read_path(out, path, true, err) &&
           (out->len > before ||
            error_set(err, "%s holds no objects", text_equal(path, "-") ? "standard input" : path));
}

bool manifests_read_documents(struct manifests *out, const char *path, struct error *err)
{
    return read_path(out, path, false, err);
}

const json_t *manifests_find(const struct manifests *manifests, const char *kind, const char *name)
{
    VEC_EACH (manifest, manifests)
        if (name && text_equal(manifest->kind, kind) &&
            text_equal(json_text_at(manifest->object, "metadata.name"), name))
            return manifest->object;
    return NULL;
}

void manifests_release(struct manifests *manifests)
{
    VEC_EACH (manifest, manifests)
        json_decref(manifest->object);
    VEC_RELEASE(manifests);
    arena_release(&manifests->arena);
}
