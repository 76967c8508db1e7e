/* tree: composites and their descendants.
 *
 * While a composite lacks its minimum, it is the lead of all groups below it: it holds room for
 * just that minimum, and binds it in one commit. Once it has it, each child goes on as a gang of
 * its own. The highest group whose mode is `all` is the fate of those below it. Both follow from
 * the census, and are handed down whenever the root is reviewed. */
#pragma once

#include "scheduler/gang/gang.h"

/* `parent` may be NULL. Returns whether it is another than before. */
bool tree_name_parent(struct scheduler *s, struct gang *gang, struct gang *parent);
/* After the gang's census: joins or leaves the composite without an object that its terms name. */
void tree_follow_terms(struct scheduler *s, struct gang *gang);
struct gang *tree_root(const struct gang *gang);
/* After the gang's census. Does nothing unless it is a root. */
void tree_hand_down(struct scheduler *s, struct gang *gang);
/* It and its ancestors up to its lead are all chosen. */
bool tree_is_chosen(const struct gang *gang);
bool tree_is_cyclic(const struct gang *gang);

/* More than the room on a node decides where it may go, so it gets none without a hold. */
bool member_needs_plan(const struct member *m);
/* It or an ancestor has a required or a preferred topology. */
bool tree_has_topology(const struct gang *gang);
/* A member could move between the two nodes without changing a domain. */
bool tree_keeps_domains(const struct gang *gang, const struct node *a, const struct node *b);
/* No required topology that bears on the lead's holds is broken, by those or by running members. */
bool tree_is_together(const struct gang *lead);
/* Fills `levels` with the gang's preferred topology, and returns how many there are. */
size_t tree_preferred_levels(struct scheduler *s, const struct gang *gang,
                             const struct domains *levels[MOST_PREFERRED_LEVELS]);
