#include "scheduler/testing/world.h"

#include <inttypes.h>

#include "pkg/base/buf.h"
#include "pkg/base/testing/test.h"

enum { MOST_STEPS = 500 * 1000 };

struct world *world_new(uint64_t seed)
{
    struct world *w = xcalloc(1, sizeof *w);

    w->seed = w->rng.state = seed;
    w->now = SECONDS(1000);
    w->config = (struct scheduler_config){.placement_timeout_ms = DEFAULT_PLACEMENT_TIMEOUT_MS,
                                          .commit_timeout_ms = DEFAULT_COMMIT_TIMEOUT_MS,
                                          .recovery_timeout_ms = DEFAULT_RECOVERY_TIMEOUT_MS};
    start_muster(w);
    return w;
}

void world_free(struct world *w)
{
    kill_muster(w);
    VEC_RELEASE(&w->events);
    VEC_RELEASE(&w->requests);
    VEC_RELEASE(&w->strays);
    VEC_RELEASE(&w->cleared);
    VEC_RELEASE(&w->commits);
    free(w);
}

int world_set_up(void **state)
{
    *state = world_new(1);
    return 0;
}

int world_tear_down(void **state)
{
    world_free(*state);
    return 0;
}

void world_trace(const struct world *w, const char *format, ...)
{
    va_list args;

    if (!w->traced)
        return;
    print_message("%" PRId64 " ", w->now);
    va_start(args, format);
    vprint_message(format, args);
    va_end(args);
    print_message("\n");
}

void world_expect(const struct world *w, bool holds, const char *format, ...)
{
    struct buf text = {0};
    va_list args;

    if (holds)
        return;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    fail_msg("seed %" PRIu64 " at %" PRId64 " ms: %s", w->seed, w->now, buf_text(&text));
}

static bool give_turn(struct world *w, int actor, int64_t *next)
{
    switch (actor) {
    case 0:
        return deliver_event(w);
    case 1:
        return land_stray(w, next) || advance_request(w, next);
    case 2:
        return run_kubelets(w, next) || run_claim_controller(w) || run_provisioner(w, next);
    default:
        return run_kube_scheduler(w, next);
    }
}

void world_step(struct world *w, int64_t limit)
{
    enum { ACTORS = 4 };
    int first = rng_between(&w->rng, 0, ACTORS - 1);
    bool acted = false;

    if (w->restart_at && w->restart_at <= w->now)
        start_muster(w);
    int64_t next = MIN(w->scheduler ? w->due : w->restart_at ? w->restart_at : limit, limit);

    for (int i = 0; i < ACTORS && !acted; i++)
        acted = give_turn(w, (first + i) % ACTORS, &next);
    w->now = acted ? w->now + rng_between(&w->rng, 0, 1) : MAX(next, w->now + 1);
    w->coverage.sights[SAW_CRASH_BETWEEN_STEPS] += acted && may_crash(w, 1);
    /* The daemon handles whatever has arrived before it runs the scheduler. */
    if (w->scheduler && w->due <= w->now && (!acted || rng_percent(&w->rng, 60))) {
        run_muster(w);
        if (w->scheduler)
            check_step(w);
    }
}

void world_run(struct world *w, int64_t duration_ms)
{
    int64_t steps = 0;

    for (int64_t end = w->now + duration_ms; w->now < end; steps++) {
        world_expect(w, steps < MOST_STEPS, "it is busy for ever");
        world_step(w, end);
    }
}
