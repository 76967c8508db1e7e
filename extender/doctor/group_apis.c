/* Whether the APIs for devices and for other projects' groups that discovery lists really answer.
 */
#include "extender/discovery.h"
#include "extender/doctor/checks.h"

static void report(struct exam *exam, size_t feed, int status, const char *cause)
{
    const struct collection *collection = collection_of(feed);
    const char *name = collection_name(collection);
    struct error err;

    error_set(&err, "%s", cause);
    /* That is doctor's own trouble. Muster's permissions have a check to themselves. */
    if (status == 0 || status == 401 || status == 403) {
        exam_cannot_read(exam, CHECK_CRDS, name, &err);
        return;
    }
    if (feed_is_of_devices(feed)) {
        if (feed != KIND_TAINT_RULE || status != 404)
            exam_find(exam, CHECK_CRDS, RESULT_WARNING, "DeviceAPIFailing",
                      exam_text(exam, "Muster plans no devices without %s: %s.", name, cause),
                      "Give every API server the same feature gates and --runtime-config.");
        return;
    }
    exam_find(exam, CHECK_CRDS, RESULT_WARNING, "GroupAPIFailing",
              exam_text(exam, "Muster neither starts nor evicts the pods of %s: %s.", name, cause),
              exam_text(exam, "Repair or remove that API, or set --disable-dialect=%s.",
                        collection->family));
}

static void try_listing(struct exam *exam, size_t feed, const struct collection *served)
{
    bool has_no_namespace = feed_is_of_devices(feed) && feed != KIND_DEVICE_CLAIM;
    const char *path =
        exam_text(exam, "%s?limit=1",
                  has_no_namespace ? exam_text(exam, "%s/%s", served->api_path, served->resource)
                                   : exam_scoped(exam, served->api_path, served->resource));
    struct error err;
    int status = session_send(exam->session, &(struct kube_request){.method = "GET", .path = path},
                              NULL, &err);

    if (!session_ok(status))
        report(exam, feed, status,
               exam_text(exam, "%s is listed, but answers %d: %s", served->api_version, status,
                         err.text));
}

static bool is_wanted(struct exam *exam, const struct installs *installs, const char *family)
{
    bool wanted = installs->len == 0;

    VEC_EACH (install, installs)
        wanted |= !install_disables(exam, install, family);
    return wanted;
}

void check_group_apis(struct exam *exam, const struct installs *installs)
{
    struct discovery discovery = {0};

    session_discover(exam->session, &discovery);
    for (size_t feed = 0; feed < FEED_COUNT; feed++) {
        const struct discovered *found = &discovery.of_feed[feed];
        const char *family = collection_of(feed)->family;

        if (family ? !is_wanted(exam, installs, family) : !feed_is_of_devices(feed))
            continue;
        if (found->failure)
            report(exam, feed, found->status, found->failure);
        else if (found->served)
            try_listing(exam, feed, found->served);
    }
    discovery_release(&discovery);
}
