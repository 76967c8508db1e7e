#include "extender/testing/sandbox.h"

#include "pkg/base/alloc.h"
#include "scheduler/testing/succeed.h"

enum { FIRST_UNIX_SECOND = 1767225600, MOST_RUNS = 20 };

static void set_time(struct sandbox *box, int64_t now_ms)
{
    box->now_ms = now_ms;
    scheduler_set_time(box->intake.scheduler, now_ms, FIRST_UNIX_SECOND + now_ms / 1000);
}

void sandbox_open(struct sandbox *box)
{
    static const char *const names[] = {"muster"}, *const nodes[] = {"n1", "n2"};
    static const struct amount allocatable[] = {{"nvidia.com/gpu", 8}, {"cpu", 8000}, {"pods", 9}};
    struct scheduler *s = scheduler_new(&(struct scheduler_config){
        names, 1, 1, DEFAULT_PLACEMENT_TIMEOUT_MS, DEFAULT_COMMIT_TIMEOUT_MS,
        DEFAULT_RECOVERY_TIMEOUT_MS,
        .reservations = {0, DEFAULT_RESERVATION_TIMEOUT_MS, DEFAULT_MOST_RESERVATIONS}});

    *box = (struct sandbox){{s, &box->pods, &box->arena, &box->parts}, .parts = parts_make(1)};
    set_time(box, 1);
    scheduler_support_devices(s, (struct device_support){.served = true});
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        scheduler_put_node(s, &(struct node_info){nodes[i], &(struct label){"rack", "r1"}, 1,
                                                  .allocatable = allocatable,
                                                  .n_allocatable = COUNT_OF(allocatable)});
    scheduler_set_active(s, true);
}

static void carry_out(struct scheduler *s, const struct action *action)
{
    if (action->kind == ACTION_READ_GROUP)
        scheduler_group_read(s, &action->group, action->ticket, WRITE_UNSURE, NULL);
    else
        succeed(s, action);
}

void sandbox_run(struct sandbox *box, int64_t duration_ms)
{
    struct scheduler *s = box->intake.scheduler;
    int64_t end = box->now_ms + duration_ms;

    for (int runs = 0; runs < MOST_RUNS && box->now_ms < end; runs++) {
        int64_t due = scheduler_run(s);

        for (const struct action *action; (action = scheduler_next_action(s)); due = box->now_ms)
            carry_out(s, action);
        set_time(box, MIN(MAX(due, box->now_ms + 1), end));
    }
}

void sandbox_close(struct sandbox *box)
{
    scheduler_free(box->intake.scheduler);
    parts_release(&box->parts);
    arena_release(&box->arena);
}
