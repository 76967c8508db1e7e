#include "extender/discovery.h"

#include "pkg/json/scan.h"

#define GROUPS_PATH "/apis"
#define VERSION_PATH "/version"

/* NULL if it has yet to be read, which is then asked for. */
static const struct discovery_document *document_at(struct discovery *d, const char *path)
{
    VEC_EACH (document, &d->documents)
        if (text_equal(document->path, path))
            return document;
    d->asked = path;
    return NULL;
}

static bool has_entry(struct str array, const char *key, const char *value)
{
    struct scan s = scan_begin(array);

    for (struct scan_loop e = scan_array(&s); scan_next(&e);)
        if (str_is(scan_find_string(scan_raw(&s), key), value))
            return true;
    return false;
}

static bool lists_version(struct str groups, const char *api_version)
{
    struct scan s = scan_begin(scan_find(groups, "groups"));

    for (struct scan_loop e = scan_array(&s); scan_next(&e);)
        if (has_entry(scan_find(scan_raw(&s), "versions"), "groupVersion", api_version))
            return true;
    return false;
}

static struct discovered failed_by(const struct discovery_document *document)
{
    return (struct discovered){.failure = document->error, .status = document->status};
}

static struct discovered find_best(struct discovery *d, size_t feed)
{
    const struct discovery_document *groups = document_at(d, GROUPS_PATH);
    struct discovered found = {0};

    if (!groups || groups->error)
        return groups ? failed_by(groups) : found;
    for (const struct collection *c = collection_of(feed); c; c = c->older) {
        if (!lists_version(groups->body, c->api_version))
            continue;
        if (c == d->working.of_feed[feed])
            return (struct discovered){.served = c};
        const struct discovery_document *version = document_at(d, c->api_path);

        if (!version)
            break;
        if (version->error)
            found = failed_by(version);
        else if (has_entry(scan_find(version->body, "resources"), "name", c->resource))
            return (struct discovered){.served = c};
    }
    return found;
}

static void find_release(struct discovery *d)
{
    const struct discovery_document *version = document_at(d, VERSION_PATH);

    d->uses_partial_pools = version && !version->error &&
                            str_starts_with(scan_find_string(version->body, "minor"), "34");
}

const char *discovery_next(struct discovery *discovery)
{
    discovery->asked = NULL;
    for (size_t feed = 0; feed < FEED_COUNT && !discovery->asked; feed++)
        if (collection_of(feed)->optional && !feed_is_disabled(feed, discovery->disabled))
            discovery->of_feed[feed] = find_best(discovery, feed);
    if (!discovery->asked && discovery->of_feed[KIND_SLICE].served &&
        !discovery->working.of_feed[KIND_SLICE])
        find_release(discovery);
    return discovery->asked;
}

void discovery_take(struct discovery *discovery, int status, struct str body, const char *error)
{
    const char *path = discovery->asked;
    bool is_groups = text_equal(path, GROUPS_PATH);
    const char *key = is_groups ? "groups" : text_equal(path, VERSION_PATH) ? "minor" : "resources";
    struct discovery_document document = {path, status, .error = NULL};

    /* Taking such a reply for an empty list would make every group vanish. */
    if (!error && (!scan_is_valid(body) || !scan_find(body, key).len)) {
        error = "the reply is not what a Kubernetes API server sends";
        document.status = 0;
    }
    if (error && status && !is_groups)
        document.error = arena_printf(&discovery->arena, "%s is listed, but answers %d: %s", path,
                                      status, error);
    else if (error)
        document.error =
            arena_printf(&discovery->arena, "%s %s: %s", path,
                         is_groups ? "cannot be read" : "is listed, but cannot be read", error);
    else
        document.body = (struct str){arena_str(&discovery->arena, body), body.len};
    VEC_PUSH(&discovery->documents, document);
}

void discovery_release(struct discovery *discovery)
{
    VEC_RELEASE(&discovery->documents);
    arena_release(&discovery->arena);
}
