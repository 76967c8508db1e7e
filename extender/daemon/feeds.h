/* feeds: the watches, decoded and passed on to the scheduler. */
#pragma once

#include "extender/actions/status_cache.h"
#include "extender/decode/pod.h"
#include "extender/driver.h"
#include "extender/parts.h"
#include "extender/watch_position.h"
#include "pkg/kube/client.h"

struct feeds;

/* What the pointers lead to must outlive the feeds. */
struct feeds_options {
    struct kube_client *client;
    struct driver *driver;
    struct telemetry *telemetry;
    struct status_cache *statuses;
    struct parts *parts;
    struct served *served; /* kept up to date */
    struct watch_position *budgets_seen;
    const struct pod_decode_options *pods;
    const char *control_configmap; /* NAMESPACE/NAME */
    enum eviction_mode evictions;  /* the ConfigMap can only make this stricter */
    int64_t contact_timeout_ms;    /* for which a feed may be quiet, or an optional one down */
};

struct feed_health {
    bool listed;           /* a list has been complete at some time */
    bool established;      /* or optional, and the scheduler goes on without it */
    int64_t down_since_ms; /* unless established */
    const char *failure;   /* NULL, or why it is down and what would help; fit for anyone */
};

struct feeds *feeds_start(const struct feeds_options *options);
/* Close the client before the loop runs again. Accepts NULL. */
void feeds_stop(struct feeds *feeds);
/* Lists afresh wherever a watch seems open: after a silent outage, it may only seem so. */
void feeds_distrust(struct feeds *feeds);
/* Lists everything afresh: once all watches are established, they show every earlier write. */
void feeds_relist(struct feeds *feeds);
/* Looks after the optional feeds, and tells the telemetry how far each watch has come. Call it
 * often. While the view is `trusted`, no optional feed stays down beyond the contact timeout. */
void feeds_tend(struct feeds *feeds, int64_t now_ms, bool trusted);
/* `kind` is below FEED_COUNT. Valid until the loop runs again. */
struct feed_health feeds_health(struct feeds *feeds, size_t kind);
