/* room: how many pods a node's devices will do for, beside those that have been promised some.
 *
 * kube-scheduler gives each pod the first devices that fit, which may be the only ones that a later
 * pod could use. So the pods of a node are replayed in some order, narrowest first, and a pod that
 * would spoil it by going first has to wait. */
#pragma once

#include "scheduler/devices/allocator.h"

/* The shape has device demands. With `if_empty`, as if nothing were allocated or promised. */
uint32_t devices_room(const struct node *node, const struct shape *shape, uint32_t most,
                      bool if_empty);
/* The request that keeps one more such pod off the node, or NULL. Any shape will do. */
const struct ingredient *devices_unmet(const struct node *node, const struct shape *shape,
                                       bool if_empty);
/* Whether such a pod, which is among the promised, may be allocated ahead of all the others. */
bool devices_may_go_first(const struct node *node, const struct shape *shape);
/* How many times the filter could be met from the node, up to `most`. Promises do not count. */
uint32_t devices_supply(const struct node *node, struct filter *filter, uint32_t most);
/* Whether such a pod would still need devices allocated on the node. */
bool devices_are_wanted(const struct node *node, const struct shape *shape);
bool devices_asked_alike(const struct shape *one, const struct shape *other);
