/* feed: one watch, and the set of them. Private to feeds.c and feeds_optional.c. */
#pragma once

#include "extender/control.h"
#include "extender/daemon/feeds.h"
#include "extender/daemon/scout.h"
#include "extender/throttle.h"
#include "pkg/kube/watch.h"

struct feed {
    struct feeds *feeds;
    size_t kind;
    struct kube_watch *watch; /* an optional feed may have none */
    bool listed;
    struct error failure; /* empty if there is none */
    int failure_status;
    struct throttle failure_log, unreadable_log;

    /* For an optional feed. */
    bool excused;        /* the scheduler has nothing stale of it, and goes on without it */
    bool has_put;        /* since the scheduler last forgot its groups */
    bool has_worked;     /* the present watch has been established */
    int64_t progress_ms; /* when it last brought an object */
};

struct feeds {
    struct feeds_options options;
    struct feed of_kind[FEED_COUNT];
    struct control control;
    enum eviction_mode mode; /* as the scheduler has it */
    struct arena arena;      /* of the object being decoded */
    struct scout scout;
    bool uses_partial_pools;
    int64_t started_ms;
    int64_t outage_ms; /* when a feed that is not optional was last seen to stay down */
};

/* Replaces any watch that it has. */
void feed_watch(struct feed *feed);
/* Ends any watch, and makes the scheduler forget what it brought. */
void feed_abandon(struct feed *feed);
/* Sets `since_ms` if it is not. */
bool feed_is_established(const struct feed *feed, int64_t *since_ms);

void optional_feeds_start(struct feeds *feeds);
void optional_feeds_tend(struct feeds *feeds, int64_t now_ms, bool trusted);
/* Returns whether the failure has been dealt with, by going on without the feed. */
bool optional_feed_failed(struct feed *feed, int status, const char *message);
