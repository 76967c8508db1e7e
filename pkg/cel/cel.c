#include "pkg/cel/cel.h"

#include "pkg/base/alloc.h"
#include "pkg/cel/evaluate.h"
#include "pkg/cel/parser.h"

enum { LONGEST_QUOTE = 100 };

struct cel_program {
    struct cel_store store;
    const struct cel_node *root;
};

struct cel_program *cel_compile(struct str expression, struct error *err)
{
    if (expression.len > CEL_MAX_BYTES) {
        error_set(err, "the expression is longer than %d bytes", CEL_MAX_BYTES);
        return NULL;
    }

    struct cel_program *p = xcalloc(1, sizeof *p);
    p->root = cel_parse(expression, &p->store, err);
    if (!p->root) {
        cel_free(p);
        return NULL;
    }
    return p;
}

static enum cel_verdict verdict_of(struct cel_value result, struct error *err)
{
    if (result.type == VALUE_BOOL)
        return result.boolean ? CEL_YES : CEL_NO;
    if (result.type == VALUE_OPTIONAL || result.type == VALUE_NULL)
        result = cel_unknown("the result is null or an optional");
    else if (!cel_is_fault(result))
        result = cel_error("the result is not a bool");

    struct str about = result.fault.about;
    about.len = cel_utf8_offset(about, LONGEST_QUOTE);
    error_set(err, "%s%s%.*s", result.fault.why, about.len ? ": " : "", STR_ARG(about));
    return result.type == VALUE_ERROR ? CEL_FAILS : CEL_UNKNOWN;
}

enum cel_verdict cel_matches(const struct cel_program *p, const struct cel_device *d,
                             uint64_t *steps, struct error *err)
{
    struct cel_run run = {.device = d};
    struct cel_value result = cel_evaluate(&run, p->root);
    enum cel_verdict verdict = verdict_of(run.abandoned ? cel_unknown(run.abandoned) : result, err);

    *steps = run.abandoned ? CEL_MAX_STEPS : run.steps;
    cel_store_release(&run.store);
    return verdict;
}

void cel_free(struct cel_program *p)
{
    if (p)
        cel_store_release(&p->store);
    free(p);
}
