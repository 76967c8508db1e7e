/* kube watch: follows one collection for ever, by a paged list and then a watch from its version.
 *
 * The handler sees list_begin, a put for each object, list_end, and then changes. When the server
 * has forgotten our version, that starts again: whatever was not put between a list_begin and its
 * list_end is gone. A list that breaks off either goes on, putting some objects twice, or gets no
 * list_end and starts over with another list_begin.
 *
 * Memory follows the largest object, not the collection. Callbacks come in short slices, between
 * which the loop runs, and never from inside kube_watch_start. */
#pragma once

#include "pkg/kube/client.h"

enum { KUBE_LARGEST_OBJECT_BYTES = 16 * 1024 * 1024 };

struct kube_watch;

/* Text is borrowed for the call and is not terminated. An object's JSON has balanced brackets
 * but is not otherwise validated. Items of a list may lack `kind` and `apiVersion`. */
struct kube_watch_handler {
    void (*list_begin)(void *data);
    void (*put)(void *data, struct str object);
    void (*deleted)(void *data, struct str object);
    void (*list_end)(void *data);
    /* The watch tries again by itself. `status` is 0 if the server gave none. */
    void (*failed)(void *data, int status, const char *message);
};

/* A number that is zero takes the default. */
struct kube_watch_options {
    const char *path; /* such as "/api/v1/pods", with any selectors as its query */
    struct kube_watch_handler handler;
    void *data;
    unsigned page_size;      /* 500 objects */
    size_t max_object_bytes; /* KUBE_LARGEST_OBJECT_BYTES; a larger one is skipped with a warning */
    int64_t min_backoff_ms;  /* 800 */
    int64_t max_backoff_ms;  /* 30 s */
    int64_t silence_ms;      /* reconnect after this long without a byte: 90 s */
    int64_t quiet_ms;        /* if set, sooner; doubles while requests go unanswered */
};

/* Copies `options`. The watch must be stopped before the client is closed. */
struct kube_watch *kube_watch_start(struct kube_client *client,
                                    const struct kube_watch_options *options);
/* No callback follows. May be called from one. Accepts NULL. */
void kube_watch_stop(struct kube_watch *watch);

/* True while a list is complete and the server is streaming the changes since. Otherwise sets
 * `since_ms` to the clock_monotonic_ms at which that was last so, or at which the watch started.
 * Now and then it is false for the moment that a routine reconnection takes. */
bool kube_watch_is_established(const struct kube_watch *watch, int64_t *since_ms);
/* While established: the resourceVersion up to which every change has been delivered. Valid until
 * the loop runs again. */
struct str kube_watch_version(const struct kube_watch *watch);
