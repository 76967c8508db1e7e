/* lookups: keeps the catalog, and the shapes of pending pods that depend on it, up to date. Its
 * other functions are in scheduler.h. */
#pragma once

#include "scheduler/gang/gang.h"

/* A pod's claims never change, so only the first call counts. */
void lookups_note_claims(struct scheduler *s, struct member *m, const struct pod_info *info);
/* Gives a new shape to each pending pod whose claims have come to mean something else. */
void lookups_refresh(struct scheduler *s);
void lookups_changed(struct scheduler *s, enum object_kind kind);
/* Takes a reference to the pod's shape with what its claims add. Of `info`, only the UID, the
 * namespace, the shape and the volume claims are read. With `afresh`, that of its replacement. */
struct shape *lookups_shape(struct scheduler *s, const struct pod *pod, const struct pod_info *info,
                            bool afresh);
/* For a pending member. Its hold follows, and if this returns true, must be checked. */
bool lookups_reshape(struct scheduler *s, struct member *m);
