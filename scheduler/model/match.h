/* match: whether a node is open to a shape at all, however empty it is. */
#pragma once

#include "scheduler/model/node.h"

/* In the order of the checks, so a later verdict means that the node came closer. */
enum match {
    MATCH_NO_NODE,
    MATCH_UNUSABLE_CLAIM,
    MATCH_NOT_SELECTED,
    MATCH_NO_FEATURE,
    MATCH_NO_VOLUME,
    MATCH_NO_ALLOCATION,
    MATCH_TAINTED,
    MATCH_CORDONED,
    MATCH_IN_MAINTENANCE,
    MATCH_OPEN
};

enum match match_node(const struct node *node, const struct shape *shape);
/* Parts of match_node. */
bool match_choice(const struct node *node, const struct node_choice *choice);
bool match_selection(const struct node *node, const struct shape *shape);
bool match_tolerates(const struct toleration *tolerations, size_t n, const struct taint *taint);
/* NULL if all are tolerated. */
const struct taint *match_taints(const struct node *node, const struct shape *shape);

/* Whether it would take one such pod if it had no others. */
bool match_if_empty(const struct node *node, const struct shape *shape);

/* How many more such pods may go on the node. */
static inline uint32_t match_room(const struct node *node, const struct shape *shape)
{
    uint32_t room = node_room(node, shape);

    return room && match_node(node, shape) == MATCH_OPEN ? room : 0;
}
