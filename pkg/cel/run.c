#include "pkg/cel/run.h"

#include "pkg/cel/pattern.h"

void cel_store_release(struct cel_store *store)
{
    cel_patterns_release(store);
    arena_release(&store->arena);
}

struct cel_value cel_abandon(struct cel_run *run, const char *why)
{
    if (!run->abandoned)
        run->abandoned = why;
    return cel_stopped(run);
}

bool cel_spend(struct cel_run *run, size_t steps)
{
    if (steps > CEL_MAX_STEPS - run->steps)
        cel_abandon(run, "the expression costs too much to evaluate");
    else
        run->steps += steps;
    return !run->abandoned;
}

struct cel_value cel_stopped(const struct cel_run *run)
{
    return cel_unknown(run->abandoned);
}

void *cel_allocate(struct cel_run *run, size_t count, size_t size)
{
    if (!cel_spend(run, 1 + count * size / CEL_BYTES_PER_STEP))
        return NULL;
    return arena_array(&run->store.arena, count, size);
}

struct cel_value cel_some(struct cel_run *run, struct cel_value v)
{
    struct cel_value *held = cel_allocate(run, 1, sizeof *held);

    if (!held)
        return cel_stopped(run);
    *held = v;
    return (struct cel_value){VALUE_OPTIONAL, .held = held};
}
