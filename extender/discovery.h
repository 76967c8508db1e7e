/* discovery: which version of each optional collection the API server lists. It names the requests
 * and takes their replies, so the daemon and the commands can each send them in their own way:
 *
 *     while ((path = discovery_next(&discovery)))
 *         discovery_take(&discovery, ...the reply to GET path...);
 *
 * It asks for the list of groups, and then only about versions that are on it. */
#pragma once

#include "extender/collections.h"
#include "pkg/base/vec.h"

struct discovered {
    const struct collection *served; /* NULL if no version is, or if there is no telling */
    const char *failure;             /* why there is no telling, or NULL */
    int status;                      /* of that failure; 0 if no usable reply came */
};

struct discovery_document {
    const char *path;
    int status;
    struct str body;
    const char *error;
};

/* The caller may set the first two fields, and zeroes the rest. */
struct discovery {
    struct dialect_names disabled; /* these count as not served */
    struct served working;         /* versions known to work, which saves asking about them */

    struct discovered of_feed[FEED_COUNT]; /* final once discovery_next returns NULL */
    bool uses_partial_pools; /* see device_support; looked up unless slices are `working` */
    VEC(struct discovery_document) documents;
    const char *asked;
    struct arena arena;
};

/* The path to GET, or NULL when all is known. */
const char *discovery_next(struct discovery *discovery);
/* `error` is NULL for a 2xx. Copies what it needs. */
void discovery_take(struct discovery *discovery, int status, struct str body, const char *error);
void discovery_release(struct discovery *discovery);
