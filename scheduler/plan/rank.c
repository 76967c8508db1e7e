#include "scheduler/plan/rank.h"

#include "scheduler/gang/age.h"

bool rank_goes_before(const struct rank *a, const struct rank *b)
{
    if (a->committing != b->committing)
        return a->committing;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->partly_bound != b->partly_bound)
        return a->partly_bound;
    if (a->set_back != b->set_back)
        return b->set_back;
    return a->created_at != b->created_at ? a->created_at < b->created_at : a->serial < b->serial;
}

struct rank rank_of(const struct gang *gang)
{
    const struct census *c = &gang->census;

    return (struct rank){gang_leads(gang),
                         c->need > 0 && c->running > 0 && (gang_claims(gang) || !gang->loss.proven),
                         gang->wait.setbacks > 0,
                         c->priority,
                         age_queued_at(gang),
                         c->eldest ? c->eldest->serial : 0};
}
