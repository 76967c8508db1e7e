/* shape_copy: the two things that the table does with the constraints in a shape_info. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/buf.h"
#include "scheduler/objects.h"

/* Equal shapes get equal keys. Its hash is stored on pods, so a shape that does not use a
 * constraint must have the same key as before that constraint was known. Only a key with device
 * demands differs from one process to the next. */
void shape_write_key(struct buf *key, const struct shape_info *info);
void key_tolerations(struct buf *key, const struct toleration *tolerations, size_t n);
/* Replaces everything but the requests with copies. */
void shape_copy_constraints(struct arena *arena, struct shape_info *info);
struct toleration *tolerations_copy(struct arena *arena, const struct toleration *from, size_t n);
struct node_choice node_choice_copy(struct arena *arena, const struct node_choice *from);
const struct node_choice *node_choices_copy(struct arena *arena, const struct node_choice *from,
                                            size_t n);

/* A request of zero is not checked at all, even on an overcommitted node. */
static inline bool request_counts(const struct amount *request)
{
    return request->value > 0 && !text_equal(request->resource, "pods");
}
