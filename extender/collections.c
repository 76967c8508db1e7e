#include "extender/collections.h"

#include <assert.h>

#include "extender/dialect/coscheduling.h"
#include "extender/dialect/native.h"
#include "extender/dialect/native_workload.h"
#include "extender/dialect/owner.h"
#include "extender/dialect/volcano.h"
#include "pkg/base/buf.h"

#define CORE "/api/v1", "v1"
#define API(version) "/apis/" version, version
/* The groups of someone else's API. */
#define FOREIGN(family_name, group, version, kind, plural, reader)                                 \
    API(group "/" version), kind, plural, .dialect = (reader), .optional = true,                   \
                                          .full_name = plural "." group, .family = (family_name)

#define NATIVE(version, kind, plural, reader)                                                      \
    FOREIGN("native", NATIVE_GROUP, version, kind, plural, reader)

static const struct collection native_v1alpha2 = {
    NATIVE("v1alpha2", "PodGroup", "podgroups", &native_v1alpha2_dialect)};
static const struct collection native_v1alpha3 = {
    NATIVE("v1alpha3", "PodGroup", "podgroups", &native_dialect), .older = &native_v1alpha2};

#define DEVICES(version, kind, plural)                                                             \
    API("resource.k8s.io/" version), kind, plural, .optional = true

static const struct collection taint_rules_v1alpha3 = {
    DEVICES("v1alpha3", "DeviceTaintRule", "devicetaintrules")};
static const struct collection taint_rules_v1beta2 = {
    DEVICES("v1beta2", "DeviceTaintRule", "devicetaintrules"), .older = &taint_rules_v1alpha3};

const struct collection claim_templates = {
    DEVICES("v1", "ResourceClaimTemplate", "resourceclaimtemplates")};

static const struct collection collections[FEED_COUNT] = {
    [KIND_NODE] = {CORE, "Node", .resource = "nodes"},
    [KIND_POD] = {CORE, "Pod", .resource = "pods"},
    [KIND_GROUP] = {API(POD_GROUP_API_VERSION), POD_GROUP_KIND, POD_GROUP_RESOURCE, POD_GROUP_CRD,
                    .dialect = &pod_group_dialect},
    [KIND_BUDGET] = {API("policy/v1"), "PodDisruptionBudget", .resource = "poddisruptionbudgets"},
    [KIND_PRIORITY_CLASS] = {API("scheduling.k8s.io/v1"), "PriorityClass",
                             .resource = "priorityclasses"},
    [KIND_DEVICE_CLASS] = {DEVICES("v1", "DeviceClass", "deviceclasses")},
    [KIND_SLICE] = {DEVICES("v1", "ResourceSlice", "resourceslices")},
    [KIND_TAINT_RULE] = {DEVICES("v1", "DeviceTaintRule", "devicetaintrules"),
                         .older = &taint_rules_v1beta2},
    [KIND_DEVICE_CLAIM] = {DEVICES("v1", "ResourceClaim", "resourceclaims")},
    [KIND_NAMESPACE] = {CORE, "Namespace", .resource = "namespaces"},
    [KIND_CLAIM] = {CORE, "PersistentVolumeClaim", .resource = "persistentvolumeclaims"},
    [KIND_VOLUME] = {CORE, "PersistentVolume", .resource = "persistentvolumes"},
    [KIND_STORAGE_CLASS] = {API("storage.k8s.io/v1"), "StorageClass", .resource = "storageclasses"},
    [KIND_STORAGE_DRIVER] = {API("storage.k8s.io/v1"), "CSIDriver", .resource = "csidrivers"},
    [FEED_COMPOSITES] = {API(POD_GROUP_API_VERSION), COMPOSITE_KIND, COMPOSITE_RESOURCE,
                         COMPOSITE_CRD, .dialect = &composite_dialect, .optional = true},
    [FEED_JOBS] = {FOREIGN("job", "batch", "v1", JOB_KIND, "jobs", &job_dialect)},
    [FEED_STATEFUL_SETS] = {FOREIGN("statefulset", "apps", "v1", STATEFUL_SET_KIND, "statefulsets",
                                    &stateful_set_dialect)},
    [FEED_JOB_SETS] = {FOREIGN("jobset", JOB_SET_API_GROUP, "v1alpha2", JOB_SET_KIND, "jobsets",
                               &job_set_dialect)},
    [FEED_NATIVE] = {NATIVE("v1beta1", "PodGroup", "podgroups", &native_dialect),
                     .older = &native_v1alpha3},
    [FEED_NATIVE_COMPOSITES] = {NATIVE("v1alpha3", COMPOSITE_KIND, COMPOSITE_RESOURCE,
                                       &native_composite_dialect)},
    [FEED_NATIVE_WORKLOADS] = {NATIVE("v1alpha1", "Workload", "workloads",
                                      &native_workload_dialect)},
    [FEED_COSCHEDULING] = {FOREIGN("scheduler-plugins", COSCHEDULING_GROUP, "v1alpha1", "PodGroup",
                                   "podgroups", &coscheduling_dialect)},
    [FEED_LEGACY_COSCHEDULING] = {FOREIGN("scheduler-plugins", LEGACY_COSCHEDULING_GROUP,
                                          "v1alpha1", "PodGroup", "podgroups",
                                          &legacy_coscheduling_dialect)},
    [FEED_VOLCANO] = {FOREIGN("volcano", VOLCANO_GROUP, "v1beta1", "PodGroup", "podgroups",
                              &volcano_dialect)},
    [FEED_CONTROL] = {CORE, "ConfigMap", .resource = "configmaps"},
};

const struct collection *collection_of(size_t feed)
{
    assert(feed < FEED_COUNT);
    return &collections[feed];
}

const struct collection *collection_served(const struct served *served, size_t feed)
{
    return served && served->of_feed[feed] ? served->of_feed[feed] : collection_of(feed);
}

const struct collection *collection_in_version(size_t feed, const char *api_version)
{
    const struct collection *collection = collection_of(feed);

    while (collection && !text_equal(collection->api_version, api_version))
        collection = collection->older;
    return collection;
}

const char *collection_name(const struct collection *collection)
{
    return collection->full_name ? collection->full_name : collection->resource;
}

enum object_kind feed_object_kind(size_t feed)
{
    assert(feed < FEED_CONTROL);
    return collections[feed].dialect ? KIND_GROUP : (enum object_kind)feed;
}

const char *feed_group_kind(size_t feed)
{
    const struct dialect *dialect = collection_of(feed)->dialect;

    return dialect ? dialect->group_kind : NULL;
}

size_t feed_of_group(const char *group_kind)
{
    size_t feed = 0;

    while (feed < FEED_COUNT &&
           !(collections[feed].dialect && text_equal(feed_group_kind(feed), group_kind)))
        feed++;
    return feed;
}

bool feed_is_disabled(size_t feed, struct dialect_names disabled)
{
    for (size_t i = 0; feed < FEED_COUNT && i < disabled.len; i++)
        if (text_equal(disabled.items[i], collections[feed].family))
            return true;
    return false;
}

const char *disabled_cause(size_t feed, struct arena *arena)
{
    return arena_printf(arena, "Muster runs with --disable-dialect=%s", collections[feed].family);
}

static size_t first_of_family(const char *family)
{
    size_t feed = 0;

    while (feed < FEED_COUNT &&
           !(collections[feed].family && text_equal(collections[feed].family, family)))
        feed++;
    return feed;
}

bool dialect_check_name(const char *name, struct error *err)
{
    struct buf known = {0};

    if (first_of_family(name) < FEED_COUNT)
        return true;
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        if (first_of_family(collections[feed].family) == feed)
            buf_printf(&known, "%s%s", known.len ? ", " : "", collections[feed].family);
    error_set(err, "\"%s\" is not one of %s", name, buf_text(&known));
    buf_release(&known);
    return false;
}
