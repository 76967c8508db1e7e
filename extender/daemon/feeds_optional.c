/* The feeds that discovery finds. One that cannot be followed holds nothing else up. The scheduler
 * then forgets its groups, and it neither starts nor evicts the pods of a group that it cannot
 * find; or it forgets its devices, and evicts nothing for pods that have claims. Each round of
 * discovery tries such a feed again. */
#include "extender/daemon/feed.h"
#include "pkg/base/alloc.h"
#include "pkg/base/clock.h"
#include "pkg/base/log.h"

static enum group_api_state *state_of(const struct feed *feed)
{
    return &feed->feeds->options.telemetry->group_apis[feed->kind];
}

static const struct collection **version_of(const struct feed *feed)
{
    return &feed->feeds->options.served->of_feed[feed->kind];
}

static void set_unreadable(const struct feed *feed, const char *cause)
{
    if (feed_group_kind(feed->kind))
        scheduler_set_unreadable(driver_enter(feed->feeds->options.driver),
                                 feed_group_kind(feed->kind), cause);
}

/* Without the taint rules, it would count on devices that kube-scheduler does not hand out. */
static void tell_device_support(struct feeds *feeds)
{
    const struct feed *rules = &feeds->of_kind[KIND_TAINT_RULE];
    struct device_support support = {
        .served = *state_of(rules) == GROUP_API_FOLLOWED || *state_of(rules) == GROUP_API_ABSENT ||
                  (*state_of(rules) == GROUP_API_FAILING && rules->failure_status == 404),
        .uses_partial_pools = feeds->uses_partial_pools,
    };

    for (size_t kind = KIND_DEVICE_CLASS; kind <= KIND_DEVICE_CLAIM; kind++)
        support.served &=
            kind == KIND_TAINT_RULE || (*state_of(&feeds->of_kind[kind]) == GROUP_API_FOLLOWED &&
                                        !feeds->of_kind[kind].excused);
    scheduler_support_devices(driver_enter(feeds->options.driver), support);
}

/* `cause` is NULL if its objects are gone, and not merely out of sight. */
static void go_without(struct feed *feed, enum group_api_state state, const char *cause)
{
    set_unreadable(feed, cause);
    feed->excused = true;
    *state_of(feed) = state;
    if (feed_is_of_devices(feed->kind))
        tell_device_support(feed->feeds);
    feed_abandon(feed);
}

static void give_up(struct feed *feed, int status, const char *cause)
{
    uint64_t suppressed = 0;

    if (*state_of(feed) != GROUP_API_FAILING)
        feed->failure_log.next_ms = 0;
    if (throttle_pass(&feed->failure_log, clock_monotonic_ms(), &suppressed))
        LOG_WARN(
            feed_is_of_devices(feed->kind)
                ? "cannot follow an API; devices are not planned, and nothing is evicted for them"
                : "cannot follow an API; the pods of its groups are neither started nor evicted",
            LOG_TEXT("resource", collection_name(collection_of(feed->kind))),
            LOG_TEXT("cause", cause), LOG_INT("suppressed", suppressed));
    feed->failure_status = status;
    go_without(feed, GROUP_API_FAILING, cause);
}

static void note_absence(struct feed *feed)
{
    const struct collection *collection = collection_of(feed->kind);

    if (*state_of(feed) == GROUP_API_ABSENT)
        return;
    if (collection->crd)
        LOG_WARN("running without a CRD; install it with: kubectl apply -f deploy/crds/",
                 LOG_TEXT("crd", collection->crd));
    else if (*state_of(feed) != GROUP_API_UNKNOWN)
        LOG_WARN("an API is no longer served", LOG_TEXT("resource", collection_name(collection)));
    go_without(feed, GROUP_API_ABSENT, NULL);
}

bool optional_feed_failed(struct feed *feed, int status, const char *message)
{
    /* After a restart, the API server answers every watch with 410. */
    bool may_pass = status == 0 || status == 401 || status == 410 || status == 429 || feed->has_put;
    struct error cause;

    if (may_pass && status != 403 && status != 404)
        return false;
    /* Most likely its CRD has been deleted, which discovery will tell. */
    if (status == 404 && feed->has_worked) {
        go_without(feed, *state_of(feed), NULL);
        scout_hurry(&feed->feeds->scout);
        return true;
    }
    error_set(&cause, "%s is listed, but answers %d%s: %s", (*version_of(feed))->api_version,
              status, status == 403 ? " (missing permission to list and watch)" : "", message);
    give_up(feed, status, cause.text);
    return true;
}

static void take_finding(struct feed *feed, const struct discovered *found)
{
    if (found->served && (!feed->watch || found->served != *version_of(feed))) {
        *version_of(feed) = found->served;
        feed->has_worked = false;
        feed_watch(feed);
    } else if (!found->served && !found->failure) {
        note_absence(feed);
    } else if (found->failure && !feed->watch) {
        error_set(&feed->failure, "%s", found->failure);
        if (found->status != 0 && found->status != 401)
            give_up(feed, found->status, found->failure);
    }
}

static bool is_sought(const struct feed *feed)
{
    return collection_of(feed->kind)->optional && *state_of(feed) != GROUP_API_DISABLED;
}

static void prepare_round(void *data, struct discovery *discovery)
{
    struct feeds *feeds = data;

    discovery->disabled = feeds->options.pods->disabled_dialects;
    for (struct feed *feed = feeds->of_kind; feed < feeds->of_kind + FEED_COUNT; feed++)
        if (feed->watch && feed->has_worked)
            discovery->working.of_feed[feed->kind] = *version_of(feed);
}

static void end_round(void *data, const struct discovery *discovery)
{
    struct feeds *feeds = data;

    if (!discovery->working.of_feed[KIND_SLICE])
        feeds->uses_partial_pools = discovery->uses_partial_pools;
    for (struct feed *feed = feeds->of_kind; feed < feeds->of_kind + FEED_COUNT; feed++)
        if (is_sought(feed))
            take_finding(feed, &discovery->of_feed[feed->kind]);
}

void optional_feeds_start(struct feeds *feeds)
{
    feeds->scout = (struct scout){feeds->options.client, prepare_round, end_round, .data = feeds};
    for (struct feed *feed = feeds->of_kind; feed < feeds->of_kind + FEED_COUNT; feed++)
        if (feed_is_disabled(feed->kind, feeds->options.pods->disabled_dialects))
            go_without(feed, GROUP_API_DISABLED, disabled_cause(feed->kind, &feeds->arena));
    scout_tend(&feeds->scout, clock_monotonic_ms());
}

static void note_success(struct feed *feed)
{
    if (!feed->has_worked)
        LOG_INFO("following an API",
                 LOG_TEXT("resource", collection_name(collection_of(feed->kind))),
                 LOG_TEXT("version", (*version_of(feed))->api_version));
    bool is_news = feed->excused || *state_of(feed) != GROUP_API_FOLLOWED;

    feed->has_worked = true;
    feed->excused = false;
    if (*state_of(feed) != GROUP_API_FOLLOWED)
        set_unreadable(feed, NULL);
    *state_of(feed) = GROUP_API_FOLLOWED;
    if (is_news && feed_is_of_devices(feed->kind))
        tell_device_support(feed->feeds);
}

/* While everything is down, nothing is decided, and there is no need to forget anything. */
static void notice_outage(struct feeds *feeds, int64_t now_ms)
{
    int64_t since_ms = 0;

    for (struct feed *feed = feeds->of_kind; feed < feeds->of_kind + FEED_COUNT; feed++)
        if (!collection_of(feed->kind)->optional && !feed_is_established(feed, &since_ms) &&
            now_ms - since_ms >= feeds->options.contact_timeout_ms / 2)
            feeds->outage_ms = now_ms;
}

static void tend(struct feed *feed, int64_t now_ms, bool trusted)
{
    const struct feeds *feeds = feed->feeds;
    int64_t since_ms = 0;

    if (feed_is_established(feed, &since_ms)) {
        note_success(feed);
        return;
    }
    /* Where nothing is decided on an old copy, a long list may take its time. */
    if (!trusted || feed->excused || feeds->outage_ms == now_ms)
        since_ms = MAX(since_ms, MAX(feed->progress_ms, feeds->outage_ms));
    /* An empty feed that is excused may stay as it is, once that has been reported. */
    bool matters =
        !feed->excused || feed->has_put || (feed->watch && *state_of(feed) != GROUP_API_FAILING);

    if (matters && now_ms - since_ms >= feeds->options.contact_timeout_ms)
        give_up(feed, 0, feed->failure.text[0] ? feed->failure.text : "it does not answer");
}

void optional_feeds_tend(struct feeds *feeds, int64_t now_ms, bool trusted)
{
    notice_outage(feeds, now_ms);
    for (struct feed *feed = feeds->of_kind; feed < feeds->of_kind + FEED_COUNT; feed++)
        if (is_sought(feed))
            tend(feed, now_ms, trusted);
    scout_tend(&feeds->scout, now_ms);
}
