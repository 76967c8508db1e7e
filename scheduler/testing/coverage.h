/* coverage: what has really happened in a run. A simulation that never reaches a case proves
 * nothing about it. */
#pragma once

#include "scheduler/actions.h"

/* A kind of pod or group counts when Muster binds one. */
/* clang-format off */
#define SIGHTS(X) \
    X(LONE_POD) X(ANNOTATED_GANG) X(NESTED_TREE) X(REQUIRED_TOPOLOGY) X(PREFERRED_TOPOLOGY) \
    X(ROLES) X(MIN_RESOURCES) X(ANTI_AFFINITY) X(AFFINITY) X(SPREAD) X(DEVICES) X(GROUP_CLAIM) \
    X(TEMPLATE) X(OWN_GATE) X(OTHER_GATE) X(BOUND_VOLUME) X(PROVISIONED_VOLUME) X(LOCAL_VOLUME) \
    X(OPAQUE_POD) X(SAMPLED_NODES) X(BAD_OBJECT) X(FOREIGN_POD) X(NODE_LOST) X(MINIMUM_CHANGED) \
    X(GATE_OPENED_WITHOUT_ROOM) X(OVERRUN) X(ELASTIC_VICTIM) X(WHOLE_VICTIM) X(TRUSTED_CLASS) \
    X(UNTRUSTED_CLASS) X(BUDGET_SPENT) X(BUDGET_VIOLATED) X(STOCK_PREEMPTION) X(PAUSE) \
    X(DRY_RUN) X(EVENT_OVERTAKEN) X(EVENT_DELAYED) X(EVENT_LOST) X(REQUEST_OVERTAKEN) \
    X(API_HANG) X(UNSURE_WRITE_LANDED) X(UNSURE_WRITE_LOST) X(WRITE_LANDED_LATE) X(CONTACT_LOST) \
    X(CRASH_BETWEEN_STEPS) X(CLEAN_STOP) X(KUBE_SCHEDULER_KILLED) X(CLAIM_CONTROLLER_DOWN) \
    X(UNTIMELY_LOSS) X(EVICTION_WITHDRAWN)
/* clang-format on */

#define AS_SIGHT(name) SAW_##name,
enum sight { SIGHTS(AS_SIGHT) SIGHT_COUNT };

enum { ACTION_KINDS = ACTION_NOTICE + 1, WRITE_RESULTS = WRITE_UNSURE + 1 };

struct coverage {
    int sights[SIGHT_COUNT];
    int notices[NOTICE_COUNT];
    int results[ACTION_KINDS][WRITE_RESULTS];
    int crashes_after[ACTION_KINDS];
};

struct world;
struct world_pod;

void coverage_note_action(struct world *w, const struct action *action,
                          const struct world_pod *pod);
void coverage_add(struct coverage *total, const struct coverage *more);
/* Prints each case that came fewer than `least` times, and returns how many there are. */
int coverage_gaps(const struct coverage *c, int least);
