/* The input's lines are the arguments of `serve`, as the asking commands find them in a cluster. */
#include "extender/commands/policy.h"
#include "pkg/base/arena.h"
#include "pkg/base/testing/fuzz.h"
#include "pkg/base/vec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct policy policy = {0};
    struct error err = {0};
    VEC(const char *) args = {0};

    for (char *rest = arena_str(&arena, (struct str){(const char *)data, size}); rest;)
        VEC_PUSH(&args, strsep(&rest, "\n"));
    VEC_PUSH(&args, NULL);
    if (policy_from_serve_args(&policy, args.items, &err)) {
        struct scheduler_config scheduler = {0};
        struct pod_decode_options pods = {0};

        policy_configure(&policy, &scheduler, &pods);
        fuzz_expect(scheduler.n_scheduler_names > 0 && scheduler.recovery_timeout_ms > 0 &&
                        scheduler.reservations.most <= MOST_RESERVATIONS,
                    "what is accepted can be used");
    } else {
        fuzz_expect(err.text[0] != '\0', "a refusal has a reason");
    }
    VEC_RELEASE(&args);
    arena_release(&arena);
    return 0;
}
