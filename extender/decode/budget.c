#include "extender/decode/budget.h"

#include "extender/decode/selector.h"

static void decode_spec(struct decoder *d, struct budget_info *budget)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (!str_is(m.key, "selector"))
            continue;
        budget->has_selector = scan_peek(&d->scan) != SCAN_NULL;
        budget->selector = decode_label_selector(d);
    }
}

static void decode_disrupted_pods(struct decoder *d, struct budget_info *budget)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        const char *name = scan_unescaped(m.key, d->arena);

        DECODER_APPEND(d, budget->disrupted_pods, budget->n_disrupted_pods, name);
    }
}

/* Returns the generation that the status describes. */
static int64_t decode_status(struct decoder *d, struct budget_info *budget)
{
    int64_t observed_generation = 0;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "observedGeneration"))
            observed_generation = scan_integer(&d->scan);
        else if (str_is(m.key, "disruptionsAllowed"))
            budget->allowed = decode_int32(d);
        else if (str_is(m.key, "disruptedPods"))
            decode_disrupted_pods(d, budget);
    }
    return observed_generation;
}

bool decode_budget(struct str json, struct arena *arena, struct budget_info *budget,
                   struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct budget_info info = {0};
    int64_t observed_generation = 0;

    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            decode_spec(&d, &info);
        else if (str_is(m.key, "status"))
            observed_generation = decode_status(&d, &info);
    }
    decoder_end(&d);
    *budget = (struct budget_info){.has_selector = true};
    if (!decoder_identified(&d, &meta, err))
        return false;
    if (!d.problem)
        *budget = info;
    budget->namespace = meta.namespace;
    budget->name = meta.name;
    if (observed_generation < meta.generation || budget->allowed < 0)
        budget->allowed = 0;
    return !d.problem || error_set(err, "%s", d.problem);
}
