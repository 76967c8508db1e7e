/* collections: where the API serves each kind of object that Muster follows. */
#pragma once

#include "extender/decode/pod.h"
#include "extender/dialect/pod_group.h"
#include "scheduler/scheduler.h"

/* There is a feed for each object_kind, numbered alike; that of KIND_GROUP has our PodGroups. One
 * for each further kind of group follows. All before FEED_CONTROL, the control ConfigMap, go to the
 * scheduler. */
enum {
    FEED_COMPOSITES = KIND_COUNT,
    FEED_JOBS,
    FEED_STATEFUL_SETS,
    FEED_JOB_SETS,
    FEED_NATIVE,
    FEED_NATIVE_COMPOSITES,
    FEED_NATIVE_WORKLOADS,
    FEED_COSCHEDULING,
    FEED_LEGACY_COSCHEDULING,
    FEED_VOLCANO,
    FEED_CONTROL,
    FEED_COUNT,
};

struct collection {
    const char *api_path, *api_version, *kind;
    const char *resource;
    const char *crd;               /* NULL for what is built in */
    const struct dialect *dialect; /* NULL unless its objects are groups */
    bool optional;                 /* found by discovery; where it is not served, it is empty */
    const char *full_name;         /* optional: RESOURCE.GROUP, where others have that resource */
    const char *family;            /* optional: what --disable-dialect calls it */
    /* Optional: the version to use where this one is not served. Its dialect has the same
     * `group_kind` and `decode`, and may write another status. */
    const struct collection *older;
};

/* Read one at a time, and not followed. */
extern const struct collection claim_templates;

/* The version of each optional collection that is in use, or was last; NULL if none. */
struct served {
    const struct collection *of_feed[FEED_COUNT];
};

/* The version in use, or else the best. `served` may be NULL. */
const struct collection *collection_served(const struct served *served, size_t feed);
/* NULL if Muster does not know that version, which is such as "apps/v1". */
const struct collection *collection_in_version(size_t feed, const char *api_version);
/* The best version. */
const struct collection *collection_of(size_t feed);
/* For logs and metrics; no two feeds have the same. */
const char *collection_name(const struct collection *collection);
/* For a feed before FEED_CONTROL. */
enum object_kind feed_object_kind(size_t feed);
static inline bool feed_is_of_devices(size_t feed)
{
    return feed >= KIND_DEVICE_CLASS && feed <= KIND_DEVICE_CLAIM;
}

/* NULL for a feed that has no groups. */
const char *feed_group_kind(size_t feed);
/* FEED_COUNT for a kind of group that never has an object. */
size_t feed_of_group(const char *group_kind);
/* `feed` may be FEED_COUNT. */
bool feed_is_disabled(size_t feed, struct dialect_names disabled);
/* What users are told of a feed that is. */
const char *disabled_cause(size_t feed, struct arena *arena);
/* Whether --disable-dialect knows the name. */
bool dialect_check_name(const char *name, struct error *err);
