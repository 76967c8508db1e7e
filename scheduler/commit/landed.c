#include "scheduler/commit/landed.h"

struct landed landed_in(const struct gang *group, uint64_t commit_id)
{
    struct landed landed = {0};

    EACH_MEMBER (m, group) {
        if (!m->pod->bound || m->commit.id != commit_id) {
            landed.others_run |= member_is_running(m);
            continue;
        }
        landed.bound++;
        landed.staying += !m->pod->terminating;
        landed.running += member_is_running(m);
        landed.undoable += member_is_running(m) && !m->commit_stands;
        landed.size = MAX(landed.size, m->commit.size);
        landed.group_size = MAX(landed.group_size, m->commit.group_size);
    }
    return landed;
}
