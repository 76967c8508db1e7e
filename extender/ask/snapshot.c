#include "extender/ask/snapshot.h"

#include <time.h>

#include "extender/ask/install.h"
#include "extender/ask/unmade.h"
#include "extender/collections.h"
#include "extender/control.h"
#include "extender/intake.h"
#include "pkg/base/clock.h"
#include "pkg/base/printable.h"

struct listing {
    struct snapshot *snapshot;
    size_t feed;
    struct control control;
    struct unmade unmade;
    struct arena scratch;
};

void snapshot_warn(struct snapshot *snapshot, const char *format, ...)
{
    struct buf text = {0};
    bool is_new = true;
    va_list args;

    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    VEC_EACH (earlier, &snapshot->warnings)
        is_new &= !text_equal(*earlier, buf_text(&text));
    if (is_new) {
        VEC_PUSH(&snapshot->warnings, arena_str(&snapshot->arena, buf_str(&text)));
        print_line(stderr, "Warning: %s", buf_text(&text));
    }
    buf_release(&text);
}

static void take_object(void *data, struct str object)
{
    struct listing *l = data;
    struct intake intake = {l->snapshot->scheduler, &l->snapshot->pods, &l->scratch,
                            &l->snapshot->parts};
    struct error err;

    if (!intake_apply(&intake, l->feed, object, false, &err))
        snapshot_warn(l->snapshot, "skipped an unreadable %s: %s", collection_of(l->feed)->kind,
                      err.text);
    if (l->feed == KIND_POD)
        unmade_note_pod(&l->unmade, l->snapshot, object, &l->scratch);
    arena_reset(&l->scratch);
}

static int list_objects(struct listing *l, struct error *err)
{
    const struct collection *collection = collection_served(&l->snapshot->served, l->feed);
    const char *path =
        arena_printf(&l->snapshot->arena, "%s/%s", collection->api_path, collection->resource);

    return session_list(l->snapshot->session, path, take_object, l, err);
}

static bool list_required(struct listing *l, struct error *err)
{
    const struct collection *collection = collection_of(l->feed);
    int status = list_objects(l, err);

    if (status == 404 && collection->crd)
        return error_set(err, "Muster is not installed in this cluster: the CRD %s is missing",
                         collection->crd);
    return session_ok(status) || error_wrap(err, "cannot list %s", collection->resource);
}

/* Returns whether all its objects are known. */
static bool list_optional(struct listing *l, const struct discovered *found)
{
    const struct collection *collection = collection_of(l->feed);
    const char *failure = found->failure;
    struct error err;

    l->snapshot->served.of_feed[l->feed] = found->served;
    if (found->served && !session_ok(list_objects(l, &err)))
        failure = err.text;
    if (failure)
        snapshot_warn(l->snapshot, "cannot list %s, so %s: %s", collection_name(collection),
                      feed_is_of_devices(l->feed) ? "devices are not checked"
                                                  : "those groups count as missing",
                      failure);
    else if (!found->served && collection->crd)
        snapshot_warn(l->snapshot, "the CRD %s is not installed", collection->crd);
    if (feed_is_disabled(l->feed, l->snapshot->pods.disabled_dialects))
        failure = disabled_cause(l->feed, &l->snapshot->arena);
    if (feed_group_kind(l->feed))
        scheduler_set_unreadable(l->snapshot->scheduler, feed_group_kind(l->feed), failure);
    if (l->feed == KIND_TAINT_RULE)
        return !failure || found->status == 404;
    return found->served && !failure;
}

static bool list_all(struct listing *l, struct error *err)
{
    struct discovery discovery = {.disabled = l->snapshot->pods.disabled_dialects};

    for (l->feed = 0; l->feed < FEED_CONTROL; l->feed++)
        if (!collection_of(l->feed)->optional && !list_required(l, err))
            return false;
    session_discover(l->snapshot->session, &discovery);
    struct device_support support = {true, discovery.uses_partial_pools};

    for (l->feed = 0; l->feed < FEED_CONTROL; l->feed++)
        if (collection_of(l->feed)->optional && !list_optional(l, &discovery.of_feed[l->feed]))
            support.served &= !feed_is_of_devices(l->feed);
    scheduler_support_devices(l->snapshot->scheduler, support);
    discovery_release(&discovery);
    return true;
}

static void take_control(void *data, struct str object)
{
    struct listing *l = data;
    struct error err;

    if (!control_put(&l->control, object, &l->scratch, &err))
        snapshot_warn(l->snapshot, "the ConfigMap %s is unreadable, which means paused: %s",
                      l->snapshot->policy.control_configmap, err.text);
}

static bool read_control(struct listing *l, struct error *err)
{
    struct snapshot *snapshot = l->snapshot;
    const char *reference = snapshot->policy.control_configmap;
    char *path = control_watch_path(reference);

    l->control.flag = policy_evictions(&snapshot->policy);
    int status = session_list(snapshot->session, path, take_control, l, err);

    free(path);
    if (status == 403)
        snapshot_warn(snapshot, "you may not list the ConfigMap %s, which can pause evictions",
                      reference);
    snapshot->evictions = control_mode(&l->control);
    scheduler_set_eviction_mode(snapshot->scheduler, snapshot->evictions);
    return session_ok(status) || status == 403 ||
           error_wrap(err, "cannot read the ConfigMap %s", reference);
}

bool snapshot_connect(struct snapshot *snapshot, struct error *err)
{
    snapshot->session = session_open(&snapshot->options, err);
    return snapshot->session != NULL;
}

bool snapshot_take(struct snapshot *snapshot, const char *scheduler_name, struct error *err)
{
    struct scheduler_config config = {.seed = (uint64_t)clock_monotonic_us(),
                                      .placement_timeout_ms = DEFAULT_PLACEMENT_TIMEOUT_MS,
                                      .commit_timeout_ms = DEFAULT_COMMIT_TIMEOUT_MS};
    struct listing listing = {.snapshot = snapshot};

    if (!install_adopt_settings(snapshot, scheduler_name, err))
        return false;
    policy_configure(&snapshot->policy, &config, &snapshot->pods);
    snapshot->parts = parts_make(config.seed);
    snapshot->scheduler = scheduler_new(&config);
    scheduler_set_time(snapshot->scheduler, clock_monotonic_ms(), time(NULL));
    bool ok = list_all(&listing, err) && read_control(&listing, err);

    if (ok)
        unmade_explain(&listing.unmade, snapshot);
    unmade_release(&listing.unmade);
    arena_release(&listing.scratch);
    return ok;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (snapshot->scheduler)
        scheduler_free(snapshot->scheduler);
    parts_release(&snapshot->parts);
    session_close(snapshot->session);
    VEC_RELEASE(&snapshot->warnings);
    arena_release(&snapshot->arena);
}
