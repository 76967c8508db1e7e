/* The input is the body of a call. It is tried as each of the four. */
#include "extender/testing/sandbox.h"
#include "extender/verbs/wire.h"
#include "pkg/json/scan.h"
#include "pkg/json/testing/mutate.h"

static void check_answer(struct buf *answer)
{
    fuzz_expect(scan_is_valid(buf_str(answer)), "the answer is JSON");
    buf_release(answer);
}

static void filter_and_prioritize(struct sandbox *box, const struct offer *offer)
{
    struct scheduler *s = box->intake.scheduler;
    bool *allowed = arena_array(&box->arena, offer->n_nodes, sizeof *allowed);
    uint8_t *scores = arena_array(&box->arena, offer->n_nodes, sizeof *scores);
    struct buf answer = {0};

    wire_write_filter(&answer, offer, allowed,
                      scheduler_filter(s, &offer->pod, offer->names, offer->n_nodes, allowed));
    check_answer(&answer);
    scheduler_prioritize(s, &offer->pod, offer->names, offer->n_nodes, scores);
    wire_write_scores(&answer, offer->names, scores, offer->n_nodes);
    check_answer(&answer);
}

static void preempt(struct sandbox *box, const struct preempt_args *args)
{
    bool *allowed = arena_array(&box->arena, args->n_candidates, sizeof *allowed);
    struct buf answer = {0};

    scheduler_preempt(box->intake.scheduler, &args->pod, args->candidates, args->n_candidates,
                      allowed);
    wire_write_preempt(&answer, args, allowed);
    check_answer(&answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str body = fuzz_text(data, size);
    struct sandbox box;
    struct offer offer;
    struct preempt_args candidates;
    struct bind_args bind;
    struct error err;

    sandbox_open(&box);
    if (wire_read_offer(body, &box.pods, &box.arena, &offer, &err))
        filter_and_prioritize(&box, &offer);
    if (wire_read_preempt(body, &box.pods, &box.arena, &candidates, &err))
        preempt(&box, &candidates);
    if (wire_read_bind(body, &box.arena, &bind, &err))
        scheduler_bind(box.intake.scheduler, 1, &bind.pod, bind.node);
    sandbox_run(&box, 60 * 1000);
    sandbox_close(&box);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
