#include "extender/daemon/feeds.h"

#include "extender/daemon/feed.h"
#include "extender/dialect/status.h"
#include "extender/intake.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"
#include "pkg/json/scan.h"

/* Short, since nothing is scheduled until every watch is back. */
enum { LONGEST_BACKOFF_MS = 5 * 1000 };

static void pass_on_mode(struct feeds *feeds)
{
    enum eviction_mode mode = control_mode(&feeds->control);

    if (mode == feeds->mode)
        return;
    feeds->mode = mode;
    LOG_INFO("eviction mode set", LOG_TEXT("mode", eviction_mode_name(mode)));
    scheduler_set_eviction_mode(driver_enter(feeds->options.driver), mode);
}

/* A bad setting is not skipped but acted on, so it gets a warning of its own. */
static bool apply_control(struct feeds *feeds, struct str json, bool deleted, struct error *err)
{
    if (deleted)
        control_remove(&feeds->control);
    else if (!control_put(&feeds->control, json, &feeds->arena, err))
        LOG_WARN("the control ConfigMap is unreadable, which means paused",
                 LOG_TEXT("configmap", feeds->options.control_configmap),
                 LOG_TEXT("cause", err->text));
    pass_on_mode(feeds);
    return true;
}

static void cache_status(struct feeds *feeds, size_t kind, struct str json, bool deleted)
{
    const char *uid =
        scan_unescaped(scan_find_string(scan_find(json, "metadata"), "uid"), &feeds->arena);

    if (deleted)
        status_cache_remove(feeds->options.statuses, kind, uid);
    else
        status_cache_put(feeds->options.statuses, kind, uid, status_basis_of(json));
}

/* False if the object cannot be read. */
static bool take_in(struct feeds *feeds, size_t kind, struct str json, bool deleted,
                    struct error *err)
{
    if (kind == FEED_CONTROL)
        return apply_control(feeds, json, deleted, err);
    struct intake intake = {driver_enter(feeds->options.driver), feeds->options.pods, &feeds->arena,
                            feeds->options.parts};
    bool readable = intake_apply(&intake, kind, json, deleted, err);

    if (collection_of(kind)->dialect && collection_of(kind)->dialect->status_patch && readable)
        cache_status(feeds, kind, json, deleted);
    if (kind == KIND_BUDGET)
        watch_position_see(feeds->options.budgets_seen, json);
    return readable;
}

static void apply(struct feed *feed, struct str json, bool deleted)
{
    uint64_t suppressed = 0;
    struct error err;

    feed->has_put = true;
    feed->progress_ms = clock_monotonic_ms();
    if (!take_in(feed->feeds, feed->kind, json, deleted, &err) &&
        throttle_pass(&feed->unreadable_log, clock_monotonic_ms(), &suppressed))
        LOG_WARN("skipped an unreadable object",
                 LOG_TEXT("resource", collection_name(collection_of(feed->kind))),
                 LOG_TEXT("cause", err.text), LOG_INT("suppressed", suppressed));
    arena_reset(&feed->feeds->arena);
}

static void on_put(void *data, struct str object)
{
    apply(data, object, false);
}

static void on_deleted(void *data, struct str object)
{
    apply(data, object, true);
}

static void begin_list(struct feed *feed)
{
    const struct feeds_options *options = &feed->feeds->options;

    watch_lag_begin_list(&options->telemetry->watch_lag[feed->kind]);
    status_cache_clear_feed(options->statuses, feed->kind);
    parts_begin_list(options->parts, feed->kind);
    if (feed->kind == KIND_BUDGET)
        watch_position_begin_list(options->budgets_seen);
    if (feed->kind == FEED_CONTROL)
        control_begin_list(&feed->feeds->control);
    else
        scheduler_begin_list(driver_enter(options->driver), feed_object_kind(feed->kind),
                             feed_group_kind(feed->kind));
}

static void on_list_begin(void *data)
{
    struct feed *feed = data;

    feed->feeds->options.telemetry->relists[feed->kind] += feed->listed;
    begin_list(feed);
}

static void on_list_end(void *data)
{
    struct feed *feed = data;

    feed->listed = true;
    feed->failure.text[0] = '\0';
    if (feed->kind == FEED_CONTROL) {
        control_end_list(&feed->feeds->control);
        pass_on_mode(feed->feeds);
    } else {
        struct scheduler *scheduler = driver_enter(feed->feeds->options.driver);

        scheduler_end_list(scheduler, feed_object_kind(feed->kind), feed_group_kind(feed->kind));
        parts_end_list(feed->feeds->options.parts, scheduler, feed->kind);
    }
}

static void on_failed(void *data, int status, const char *message)
{
    struct feed *feed = data;
    const struct collection *collection = collection_of(feed->kind);
    uint64_t suppressed = 0;

    if (collection->optional && optional_feed_failed(feed, status, message))
        return;
    /* The words of a server that got as far as reading objects may name one; those are only logged.
     */
    bool is_public = status == 0 || status == 401 || status == 403;

    if (status == 404 && collection->crd)
        error_set(&feed->failure,
                  "the CRD %s is not installed; install it with: kubectl apply -f deploy/crds/",
                  collection->crd);
    else if (status == 403 && feed->kind == FEED_CONTROL)
        error_set(&feed->failure, "missing permission to list and watch configmaps (only %s): %s",
                  feed->feeds->options.control_configmap, message);
    else if (status == 403)
        error_set(&feed->failure, "missing permission to list and watch %s: %s",
                  collection_name(collection), message);
    else if (!is_public)
        error_set(&feed->failure, "cannot watch %s: HTTP status %d; see the log",
                  collection_name(collection), status);
    else
        error_set(&feed->failure, "cannot watch %s: %s", collection_name(collection), message);

    if (status != feed->failure_status)
        feed->failure_log.next_ms = 0;
    feed->failure_status = status;
    if (throttle_pass(&feed->failure_log, clock_monotonic_ms(), &suppressed))
        LOG_WARN("watch failed", LOG_TEXT("resource", collection_name(collection)),
                 LOG_TEXT("cause", feed->failure.text),
                 LOG_TEXT("detail", is_public ? NULL : message), LOG_INT("suppressed", suppressed));
}

void feed_watch(struct feed *feed)
{
    const struct collection *collection =
        collection_served(feed->feeds->options.served, feed->kind);
    char *path = feed->kind == FEED_CONTROL
                     ? control_watch_path(feed->feeds->options.control_configmap)
                     : xasprintf("%s/%s", collection->api_path, collection->resource);
    struct kube_watch_options options = {
        .path = path,
        .handler = {.list_begin = on_list_begin,
                    .put = on_put,
                    .deleted = on_deleted,
                    .list_end = on_list_end,
                    .failed = on_failed},
        .data = feed,
        .max_backoff_ms = LONGEST_BACKOFF_MS,
        /* A proxy may keep one dead connection open while the others show contact. */
        .quiet_ms = feed->feeds->options.contact_timeout_ms,
    };

    kube_watch_stop(feed->watch);
    feed->watch = kube_watch_start(feed->feeds->options.client, &options);
    free(path);
}

void feed_abandon(struct feed *feed)
{
    kube_watch_stop(feed->watch);
    feed->watch = NULL;
    if (feed->has_put) {
        begin_list(feed);
        on_list_end(feed);
    }
    feed->has_put = false;
}

bool feed_is_established(const struct feed *feed, int64_t *since_ms)
{
    *since_ms = feed->feeds->started_ms;
    return feed->watch && kube_watch_is_established(feed->watch, since_ms);
}

struct feeds *feeds_start(const struct feeds_options *options)
{
    struct feeds *feeds = xmalloc(sizeof *feeds);

    *feeds = (struct feeds){.options = *options,
                            .control.flag = options->evictions,
                            .started_ms = clock_monotonic_ms()};
    pass_on_mode(feeds);
    for (size_t kind = 0; kind < FEED_COUNT; kind++) {
        feeds->of_kind[kind] = (struct feed){.feeds = feeds, .kind = kind};
        if (!collection_of(kind)->optional)
            feed_watch(&feeds->of_kind[kind]);
    }
    optional_feeds_start(feeds);
    return feeds;
}

void feeds_stop(struct feeds *feeds)
{
    if (!feeds)
        return;
    for (size_t kind = 0; kind < FEED_COUNT; kind++)
        kube_watch_stop(feeds->of_kind[kind].watch);
    scout_release(&feeds->scout);
    arena_release(&feeds->arena);
    free(feeds);
}

void feeds_distrust(struct feeds *feeds)
{
    int64_t since_ms = 0;

    for (size_t kind = 0; kind < FEED_COUNT; kind++)
        if (feed_is_established(&feeds->of_kind[kind], &since_ms))
            feed_watch(&feeds->of_kind[kind]);
}

void feeds_relist(struct feeds *feeds)
{
    for (size_t kind = 0; kind < FEED_COUNT; kind++)
        if (feeds->of_kind[kind].watch)
            feed_watch(&feeds->of_kind[kind]);
}

void feeds_tend(struct feeds *feeds, int64_t now_ms, bool trusted)
{
    optional_feeds_tend(feeds, now_ms, trusted);
    for (size_t kind = 0; kind < FEED_COUNT; kind++) {
        const struct feed *feed = &feeds->of_kind[kind];
        struct watch_lag *lag = &feeds->options.telemetry->watch_lag[kind];
        int64_t since_ms = 0;

        if (feed_is_established(feed, &since_ms))
            watch_lag_reach(lag, resource_version_parse(kube_watch_version(feed->watch)));
        else if (feed->excused)
            *lag = (struct watch_lag){0};
        else
            watch_lag_interrupt(lag, since_ms);
    }
}

struct feed_health feeds_health(struct feeds *feeds, size_t kind)
{
    struct feed *feed = &feeds->of_kind[kind];
    struct feed_health health = {.listed = feed->listed};
    bool is_up = feed_is_established(feed, &health.down_since_ms);

    if (is_up)
        feed->failure.text[0] = '\0';
    health.established = is_up || feed->excused;
    health.failure = !health.established && feed->failure.text[0] ? feed->failure.text : NULL;
    return health;
}
