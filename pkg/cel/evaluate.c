#include "pkg/cel/evaluate.h"

#include <assert.h>

#include "pkg/cel/containers.h"

/* Kubernetes' own price for making a list or map, so that our limit comes long before its limit. */
enum { LIST_STEPS = 10, MAP_STEPS = 30 };

struct variable {
    struct cel_value value;
    const struct variable *outer;
};

static struct cel_value evaluate(struct cel_run *run, const struct cel_node *n,
                                 const struct variable *scope);

/* A bool or a fault. */
static struct cel_value test(struct cel_run *run, const struct cel_node *n,
                             const struct variable *scope)
{
    struct cel_value v = evaluate(run, n, scope);

    return v.type == VALUE_BOOL || cel_is_fault(v) ? v : cel_error("a condition is not a bool");
}

static struct cel_value read_variable(const struct variable *scope, size_t scopes_out)
{
    assert(scope);
    return scopes_out == 0 ? scope->value : read_variable(scope->outer, scopes_out - 1);
}

static struct cel_value aggregate(struct cel_run *run, const struct cel_node *n,
                                  const struct variable *scope)
{
    struct cel_value *items = cel_allocate(run, n->n_operands, sizeof *items), fault = {0};
    size_t len = 0;

    if (!cel_spend(run, n->kind == NODE_LIST ? LIST_STEPS : MAP_STEPS))
        return cel_stopped(run);
    for (const struct cel_node *operand = n->first; operand; operand = operand->next) {
        items[len] = evaluate(run, operand, scope);
        cel_note_fault(&fault, items[len++]);
    }
    if (cel_is_fault(fault))
        return fault;
    return n->kind == NODE_LIST ? cel_list(items, len, false) : cel_map_of(run, items, len / 2);
}

static struct cel_value call(struct cel_run *run, const struct cel_node *n,
                             const struct variable *scope)
{
    struct cel_value args[CEL_MAX_ARGUMENTS] = {0}, *arg = args;

    for (const struct cel_node *operand = n->first; operand; operand = operand->next)
        *arg++ = evaluate(run, operand, scope);
    return cel_call(run, n->overloads, args);
}

static struct cel_value selection(struct cel_run *run, const struct cel_node *n,
                                  const struct variable *scope)
{
    struct cel_value container = evaluate(run, n->first, scope);
    struct cel_value key = evaluate(run, n->last, scope);

    if (n->kind == NODE_HAS)
        return cel_select(run, container, key, SELECT_PRESENCE);
    return cel_select(run, container, key, n->kind == NODE_SELECT ? SELECT_VALUE : SELECT_OPTIONAL);
}

static struct cel_value logic(struct cel_run *run, const struct cel_node *n,
                              const struct variable *scope)
{
    bool deciding = n->kind == NODE_OR;
    struct cel_value result = cel_bool(!deciding);

    for (const struct cel_node *operand = n->first; operand; operand = operand->next) {
        struct cel_value v = test(run, operand, scope);

        if (cel_is(v, deciding))
            return v;
        cel_note_fault(&result, v);
    }
    return result;
}

static struct cel_value conditional(struct cel_run *run, const struct cel_node *n,
                                    const struct variable *scope)
{
    struct cel_value condition = test(run, n->first, scope);

    if (cel_is_fault(condition))
        return condition;
    return evaluate(run, condition.boolean ? n->first->next : n->last, scope);
}

static struct cel_value fallback(struct cel_run *run, const struct cel_node *n,
                                 const struct variable *scope)
{
    struct cel_value v = evaluate(run, n->first, scope);

    if (cel_is_fault(v))
        return v;
    if (v.type != VALUE_OPTIONAL)
        return cel_unknown("or or orValue is applied to what is not an optional");
    if (!v.held)
        return evaluate(run, n->last, scope);
    return n->kind == NODE_OR_VALUE ? *v.held : v;
}

static struct cel_value quantify(struct cel_run *run, const struct cel_node *n,
                                 const struct variable *scope, struct cel_list range)
{
    bool deciding = n->kind == NODE_EXISTS, decided = false;
    struct cel_value result = cel_bool(!deciding);

    /* In another order, Kubernetes may meet an item that ends its evaluation: look at them all. */
    for (size_t i = 0; i < range.len && (!decided || range.unordered) && cel_spend(run, 1); i++) {
        struct cel_value v = test(run, n->last, &(struct variable){range.items[i], scope});

        decided |= cel_is(v, deciding);
        cel_note_fault(&result, v);
    }
    return decided ? cel_bool(deciding) : result;
}

/* Unlike all and exists, these absorb no fault. */
static struct cel_value collect(struct cel_run *run, const struct cel_node *n,
                                const struct variable *scope, struct cel_list range)
{
    struct cel_value *kept = cel_allocate(run, range.len, sizeof *kept), fault = {0};
    size_t len = 0;

    for (size_t i = 0; i < range.len && cel_spend(run, LIST_STEPS); i++) {
        struct variable item = {range.items[i], scope};
        struct cel_value wanted = test(run, n->first->next, &item);

        cel_note_fault(&fault, wanted);
        if (cel_is(wanted, true)) {
            kept[len] = n->kind == NODE_TRANSFORM ? evaluate(run, n->last, &item) : item.value;
            cel_note_fault(&fault, kept[len++]);
        }
    }
    if (cel_is_fault(fault))
        return fault;
    return n->kind == NODE_EXISTS_ONE ? cel_bool(len == 1) : cel_list(kept, len, range.unordered);
}

static struct cel_value comprehension(struct cel_run *run, const struct cel_node *n,
                                      const struct variable *scope)
{
    struct cel_value range = cel_range(run, evaluate(run, n->first, scope));

    if (cel_is_fault(range))
        return range;
    if (n->kind == NODE_ALL || n->kind == NODE_EXISTS)
        return quantify(run, n, scope, range.list);
    return collect(run, n, scope, range.list);
}

static struct cel_value evaluate(struct cel_run *run, const struct cel_node *n,
                                 const struct variable *scope)
{
    if (!cel_spend(run, 1))
        return cel_stopped(run);
    switch (n->kind) {
    case NODE_CONSTANT:
        return n->constant;
    case NODE_VARIABLE:
        return read_variable(scope, n->scopes_out);
    case NODE_LIST:
    case NODE_MAP:
        return aggregate(run, n, scope);
    case NODE_CALL:
        return call(run, n, scope);
    case NODE_SELECT:
    case NODE_SELECT_OPTIONAL:
    case NODE_HAS:
        return selection(run, n, scope);
    case NODE_AND:
    case NODE_OR:
        return logic(run, n, scope);
    case NODE_CONDITIONAL:
        return conditional(run, n, scope);
    case NODE_OPTIONAL_OR:
    case NODE_OR_VALUE:
        return fallback(run, n, scope);
    case NODE_BIND:
        return evaluate(run, n->last, &(struct variable){evaluate(run, n->first, scope), scope});
    default:
        return comprehension(run, n, scope);
    }
}

struct cel_value cel_evaluate(struct cel_run *run, const struct cel_node *root)
{
    return evaluate(run, root, NULL);
}
