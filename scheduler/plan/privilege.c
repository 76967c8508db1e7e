#include "scheduler/plan/privilege.h"

#include "scheduler/commit/landed.h"
#include "scheduler/plan/rank.h"
#include "scheduler/reserve/bookings.h"

struct rank privilege_rank_without(const struct gang *gang)
{
    struct rank rank = rank_of(gang);

    rank.committing = false;
    rank.partly_bound &= !gang->commit.id || gang->commit.repairs;
    return rank;
}

bool privilege_passes_bookings(const struct gang *gang)
{
    return gang->commit.id && !gang->commit.loan && gang->census.binding < gang->census.need;
}

uint32_t privilege_passed(const struct scheduler *s, const struct gang *lead)
{
    return lead->commit.id ? bookings_senior_to(s, lead) & ~bookings_ahead_of(s, lead) : 0;
}

/* Members that have landed and then been lost included. */
static uint32_t commit_lacks(const struct gang *lead)
{
    return lead->commit.size - MIN(lead->commit.size, landed_in(lead, lead->commit.id).running);
}

/* A minimum may rise, or a tree turn to a larger child. Beyond what its last round is missing, the
 * gang would also lose its rank, and with that the room, and begin again. */
bool privilege_is_exceeded(const struct request *r, const struct placement *placement)
{
    const struct gang *lead = r->gang->tree.lead;
    uint32_t pods = 0;

    if (!r->outranks && !r->passes)
        return false;
    uint32_t most = r->outranks ? lead->commit.missing : commit_lacks(lead);

    if (!lead->tree.composite)
        return lead->census.need > most;
    EACH_HOLD (hold, lead)
        pods += !hold->lifted && hold->member && hold->group->census.need > 0;
    for (size_t i = 0; i < r->seats.len; i++)
        pods += placement->nodes[i] && r->seats.items[i].member;
    return pods > most;
}
