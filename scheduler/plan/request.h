/* request: members of a gang, put as a problem for the placer.
 *
 * Fill it, close it, and if its upper bound leaves hope, prepare it. A backlog repeats the first
 * two all the time, so whatever walks the cluster belongs to the third. */
#pragma once

#include "scheduler/gang/ledger.h"
#include "scheduler/place/place.h"
#include "scheduler/place/rules.h"
#include "scheduler/plan/headroom.h"

/* One pod to be placed. */
struct seat {
    struct member *member; /* NULL for one that does not exist yet */
    struct gang *group;
    struct shape *shape;
    size_t part, demand;
    size_t order;
};

/* A pod that does not exist yet is taken to be labelled like its siblings, if it has any. */
static inline const struct pod *seat_pod(const struct seat *seat)
{
    const struct member *m = seat->member ? seat->member : seat->group->census.first;

    return m && !seat->shape->info.stands_in ? m->pod : NULL;
}

struct request {
    struct gang *gang;           /* a lead, or one group below it */
    const struct bitmap *barred; /* optional: it replaces what the members have been refused */
    uint32_t respects, borrows;  /* sets of reservations */
    bool outranks, passes;       /* holds, and reservations, as only an open commit may */
    VEC(struct demand) demands;
    VEC(struct seat) seats;
    VEC(struct part) parts;    /* none for a gang with no parent and no topology */
    VEC(struct gang *) groups; /* by part; NULL for a role and the headroom */
    struct slices slices;      /* among the seats */
    struct bitmap home;
    struct rules rules;
    struct problem problem; /* set by request_close */
};

enum { NEED_IMPOSSIBLE = UINT32_MAX };

typedef bool member_test(const struct member *m);

/* Adds the members that pass the test; of a composite, only those of groups that may help it to its
 * minimum. Returns the fewest pods that make up that minimum with the room that others hold. */
uint32_t request_fill(struct scheduler *s, struct request *r, member_test *wanted);
/* These two are for a gang that is no composite, and know nothing of roles and headroom. */
void request_add_all(struct request *r, member_test *wanted);
void request_add(struct request *r, struct member *m, struct shape *shape);
/* Afterwards `seats` is in the order of a placement's nodes. */
void request_close(struct scheduler *s, struct request *r, uint32_t need);
/* Finds the gang's nodes and domains, and the rules between pods. That may split demands. */
void request_prepare(struct scheduler *s, struct request *r);
/* Has each group try the domain of its lifted holds first, so that a tight fit is found again. */
void request_favour_lifted(struct request *r);
/* Holds room for the first `most` seats that were placed. See struct hold for `clearing`. */
void request_hold(struct scheduler *s, const struct request *r, const struct placement *placement,
                  uint32_t most, uint64_t clearing);
void request_release(struct request *r);

/* The steps of request_close. */
void request_finish_parts(struct request *r, uint32_t need);
/* Makes the demands afresh from the seats, with their stances if there are rules. */
void request_find_demands(struct request *r);
