/* foreign: what the dialects of other gang schedulers share. */
#pragma once

#include "extender/decode/resources.h"
#include "extender/dialect/dialect.h"
#include "extender/dialect/membership.h"

/* A PodGroup with `minMember` and `minResources`, while it is being read. */
struct foreign_group {
    struct metadata meta;
    struct group_info info;
    struct str status; /* as JSON */
};

/* Reads the member `key` of the spec, or returns false if the dialect has no use for it. */
typedef bool spec_reader(struct decoder *d, struct str key, struct foreign_group *group);

struct foreign_group foreign_group_read(struct decoder *d, const char *kind, spec_reader *more);
/* The patch that brings the members of the stored status to those of `wanted`, which it releases.
 * NULL if they are there already. */
json_t *foreign_status_patch(struct status_basis basis, json_t *wanted);
/* A `status` with the counts of pods, to which the caller adds. */
json_t *foreign_status(const char *phase, const struct group_status *status);
/* The counts of a stored status. */
struct group_status foreign_status_read(struct str status);

/* Makes the pod a member of `group`, the value of the label or annotation (`place`) `key`. */
void foreign_join(struct decoder *d, const char *kind, const char *place, const char *key,
                  const char *group, struct pod_info *pod);
/* An integer from 0 up; `field` is for the complaint. */
int32_t decode_minimum_of(struct decoder *d, const char *field);
