/* unmade: the groups that pods ask Muster to make from a template, and that do not exist. The
 * daemon learns why when it tries to make one. A snapshot has to look at the Workloads for itself.
 */
#pragma once

#include "extender/ask/snapshot.h"
#include "extender/dialect/template_link.h"

struct unmade_group {
    struct object_ref ref;
    struct template_link link;
};

/* All zero is empty. */
struct unmade {
    VEC(struct unmade_group) groups; /* their text is in the snapshot's arena */
    json_t *seen;
};

/* Call it for each pod. `scratch` is the caller's to reset. */
void unmade_note_pod(struct unmade *unmade, struct snapshot *snapshot, struct str pod,
                     struct arena *scratch);
/* Once all is listed: tells the scheduler which of them cannot be made, if it can find out. */
void unmade_explain(const struct unmade *unmade, struct snapshot *snapshot);
void unmade_release(struct unmade *unmade);
