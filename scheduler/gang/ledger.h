/* ledger: room that is held for members that are not bound yet. A hold is charged to its node like
 * a pod, so everything that asks a node for room respects it. */
#pragma once

#include "scheduler/gang/gang.h"
#include "scheduler/model/neighbours.h"

struct hold {
    struct gang *gang;     /* the lead of `group` */
    struct gang *group;    /* of the member that it is for */
    struct member *member; /* NULL for a spare, which waits for a member that does not exist yet */
    struct node *node;
    struct shape *shape;
    struct list on_node, in_gang;
    int64_t since;
    uint64_t clearing; /* the round of preemption whose victims are still on the room, or 0 */
    /* 0 unless some rule between pods bears on it. Then it cannot move, and suits only the members
     * that were planned with the same value. */
    uint64_t kin;
    uint32_t turn;        /* see struct placement */
    bool headroom;        /* a slice of the gang's headroom, which no member takes over */
    uint32_t borrowed;    /* from a reservation, for this many seconds; or 0 */
    bool beside_bookings; /* while clearing, it has been seen to fit beside those ahead of it */
    bool lifted;          /* not charged, during a trial */
};

typedef VEC(struct hold *) hold_vec;

#define EACH_HOLD(item, gang) LIST_EACH (item, &(gang)->holds, struct hold, in_gang)

/* A spare, until hold_assign. */
struct hold *hold_take(struct scheduler *s, struct gang *group, struct shape *shape,
                       struct node *node);
/* Gives the hold to `m`, which has none, or with NULL to nobody. */
void hold_assign(struct scheduler *s, struct hold *hold, struct member *m);
void hold_move(struct scheduler *s, struct hold *hold, struct node *node);
/* Frees the room. The member's parked call, if any, fails, with `why` if that is given. */
void hold_release(struct scheduler *s, struct hold *hold, const char *why);
/* Ends the hold of a member that has been bound on its node, which frees nothing. */
void hold_redeem(struct scheduler *s, struct hold *hold);
void hold_lift(struct scheduler *s, struct hold *hold, bool lifted);

/* Where the member runs or is to run, or NULL. */
const struct node *ledger_place_of(const struct member *m);
/* The pod can be counted on to leave its node. */
bool ledger_is_leaving(const struct scheduler *s, const struct pod *pod);
/* Takes (1) or gives back (-1) the room of such pods, and the devices of the claims that
 * go with them or are on their way out. As node_charge. */
void ledger_charge_leaving(struct scheduler *s, struct node *node, int sign);
/* It will have room beside all other holds once those pods have left. */
bool hold_has_future(struct scheduler *s, const struct hold *hold);
/* It is being cleared, and has its room now, without taking that of a preemptor ahead of it. */
bool hold_is_cleared(struct scheduler *s, const struct hold *hold);
/* Its node is open to it, and has room for it now, or if it is being cleared, in the future. */
bool hold_is_sound(struct scheduler *s, const struct hold *hold);
/* Its member may be steered to it. */
bool hold_is_usable(const struct hold *hold);
/* That, and kube-scheduler has accepted the members that must come before. */
bool hold_is_due(const struct hold *hold);
struct neighbour hold_neighbour(const struct hold *hold);
/* A Binding may be landing on it, so it must stay. */
bool hold_is_pinned(const struct scheduler *s, const struct hold *hold);
/* kube-scheduler has not yet chosen its node for it. */
bool hold_is_movable(const struct scheduler *s, const struct hold *hold);

/* Gives the hold, which has a member, the shape that its claims have now. */
void hold_follow_claims(struct scheduler *s, struct hold *hold);
/* Call when a hold may have come unpinned: it was spared whatever changed meanwhile. */
void hold_recheck(struct scheduler *s, struct hold *hold);
/* Releases the holds that a change to `node` has made unsound. */
void ledger_check_node(struct scheduler *s, struct node *node);
/* Whether anti-affinity sets one of the gang's holds against `other`. */
bool ledger_repels(const struct scheduler *s, const struct gang *gang, struct neighbour other);
/* kube-scheduler sees no holds, and would let a pod spoil one by being near it. These are the ids
 * of the nodes where `m` would. `but_for` is optional: a gang whose holds do not count. */
struct bitmap ledger_repelled_nodes(struct scheduler *s, const struct member *m,
                                    const struct gang *but_for);
/* Lets go of the holds for groups that have another lead now. That lead gets the pinned ones. */
void ledger_follow_lead(struct scheduler *s, struct gang *gang);
/* Releases every hold of the gang that is not pinned. */
void ledger_release_gang(struct scheduler *s, struct gang *gang, const char *why);
