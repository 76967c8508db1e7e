#include "scheduler/gang/quota.h"

size_t quota_role(const struct quota *quota, const struct member *m)
{
    size_t role = 0;

    while (role < quota->n_roles &&
           (quota->roles[role].name != m->role || m->created_at < quota->roles[role].since_at))
        role++;
    return role;
}

uint32_t quota_size(const struct quota *quota)
{
    uint32_t size = 0;

    for (size_t role = 0; role <= quota->n_roles; role++)
        size += (uint32_t)MAX(quota->open[role], 0);
    return size;
}

struct quota quota_of(const struct gang *gang, uint32_t need)
{
    const struct census *c = &gang->census;
    struct quota quota = {c->terms.roles, .n_roles = c->terms.n_roles};
    uint32_t collected = c->succeeded ? gang->collected : 0;

    for (size_t role = 0; role < quota.n_roles; role++)
        quota.open[role] = quota.roles[role].min_count;
    if (quota.n_roles) {
        EACH_MEMBER (m, gang)
            quota.open[quota_role(&quota, m)] -=
                member_is_running(m) ||
                (c->succeeded && member_has_succeeded(m) && m->commit.run == c->run);
    }
    /* Nothing tells the roles of members that succeeded and are gone. */
    for (size_t role = 0; role < quota.n_roles; role++)
        for (; collected > 0 && quota.open[role] > 0; collected--)
            quota.open[role]--;
    quota.open[quota.n_roles] = 0;
    quota.open[quota.n_roles] = (int32_t)(need - MIN(need, quota_size(&quota)));
    return quota;
}

bool quota_fill(struct quota *quota, const struct member *m)
{
    size_t role = quota_role(quota, m);

    role = quota->open[role] > 0 ? role : quota->n_roles;
    if (quota->open[role] <= 0)
        return false;
    quota->open[role]--;
    return true;
}
