/* A failure ends the tokens, so every function here still returns a node and none checks for it. */
#include "pkg/cel/parser.h"

#include "pkg/base/alloc.h"
#include "pkg/cel/lexer.h"
#include "pkg/cel/pattern.h"

struct scope {
    struct str name;
    const struct scope *outer;
};

struct parser {
    struct cel_lexer lexer;
    struct cel_store *store;
    const struct scope *scope;
    int depth;
};

static const struct global {
    const char *name;
    struct cel_value value;
} globals[] = {
    {"device", {.type = VALUE_DEVICE}},
    {"true", {VALUE_BOOL, .boolean = true}},
    {"false", {VALUE_BOOL, .boolean = false}},
    {"null", {.type = VALUE_NULL}},
    {"bool", {VALUE_TYPE, .denoted = VALUE_BOOL}},
    {"int", {VALUE_TYPE, .denoted = VALUE_INT}},
    {"uint", {VALUE_TYPE, .denoted = VALUE_UINT}},
    {"double", {VALUE_TYPE, .denoted = VALUE_DOUBLE}},
    {"string", {VALUE_TYPE, .denoted = VALUE_STRING}},
    {"list", {VALUE_TYPE, .denoted = VALUE_LIST}},
    {"map", {VALUE_TYPE, .denoted = VALUE_MAP}},
};

/* Methods that do not simply evaluate their arguments. */
static const struct macro {
    const char *name;
    enum cel_node_kind kind;
} macros[] = {
    {"all", NODE_ALL},          {"exists", NODE_EXISTS}, {"exists_one", NODE_EXISTS_ONE},
    {"filter", NODE_FILTER},    {"map", NODE_TRANSFORM}, {"or", NODE_OPTIONAL_OR},
    {"orValue", NODE_OR_VALUE},
};

/* From the loosest to the tightest. */
static const char *const binary_operators[][8] = {
    {"==", "!=", "<", "<=", ">", ">=", "in"},
    {"+", "-"},
    {"*", "/", "%"},
};

static struct cel_node *parse_expression(struct parser *p);

static bool is_at(const struct parser *p, const char *text)
{
    return str_is(p->lexer.token.text, text);
}

static bool skip(struct parser *p, const char *text)
{
    if (!is_at(p, text))
        return false;
    cel_lexer_advance(&p->lexer);
    return true;
}

static void fail_expecting(struct parser *p, const char *wanted)
{
    struct str found = p->lexer.token.kind == TOKEN_END ? STR("the end") : p->lexer.token.text;

    cel_lexer_fail(&p->lexer, "expected %s but found %.*s", wanted, STR_ARG(found));
}

static void expect(struct parser *p, const char *text)
{
    if (!skip(p, text))
        fail_expecting(p, text);
}

static struct str expect_name(struct parser *p)
{
    struct str name = p->lexer.token.text;

    if (p->lexer.token.kind != TOKEN_WORD)
        fail_expecting(p, "a name");
    cel_lexer_advance(&p->lexer);
    return name;
}

static void check_depth(struct parser *p, int depth)
{
    if (depth > CEL_MAX_DEPTH)
        cel_lexer_fail(&p->lexer, "the expression nests deeper than %d", CEL_MAX_DEPTH);
}

static struct cel_node *add_operand(struct parser *p, struct cel_node *n, struct cel_node *operand)
{
    *(n->last ? &n->last->next : &n->first) = operand;
    n->last = operand;
    n->n_operands++;
    n->depth = MAX(n->depth, operand->depth + 1);
    check_depth(p, n->depth);
    return n;
}

/* `first` may be NULL. */
static struct cel_node *new_node(struct parser *p, enum cel_node_kind kind, struct cel_node *first)
{
    struct cel_node *n = arena_array(&p->store->arena, 1, sizeof *n);

    n->kind = kind;
    return first ? add_operand(p, n, first) : n;
}

static struct cel_node *constant(struct parser *p, struct cel_value value)
{
    struct cel_node *n = new_node(p, NODE_CONSTANT, NULL);

    n->constant = value;
    return n;
}

static void compile_literal_pattern(struct parser *p, struct cel_node *n)
{
    struct error err;

    if (n->kind != NODE_CONSTANT || n->constant.type != VALUE_STRING)
        return;

    const struct cel_pattern *pattern = cel_pattern_compile(p->store, n->constant.string, &err);
    if (pattern)
        n->constant = (struct cel_value){VALUE_PATTERN, .pattern = pattern};
    else
        cel_lexer_fail(&p->lexer, "%s", err.text);
}

static struct cel_node *resolve(struct parser *p, struct cel_node *call, struct str name,
                                enum cel_style style)
{
    call->overloads = cel_find_overloads(&p->store->arena, name, style, call->n_operands);
    if (call->overloads.len == 0)
        cel_lexer_fail(&p->lexer, "function %.*s is not supported%s", STR_ARG(name),
                       cel_is_function(name) ? " in this form" : "");
    else if (cel_takes_pattern(call->overloads.items[0]))
        compile_literal_pattern(p, call->first->next);
    return call;
}

/* Starts after the opening parenthesis, like the other parsers of calls. */
static struct cel_node *parse_call(struct parser *p, struct str name, struct cel_node *receiver)
{
    struct cel_node *call = new_node(p, NODE_CALL, receiver);

    /* Before the arguments, which may hold the variables of a macro that we do not know. */
    if (!cel_is_function(name))
        return resolve(p, call, name, CALL_EITHER);
    if (!is_at(p, ")")) {
        do
            add_operand(p, call, parse_expression(p));
        while (skip(p, ","));
    }
    expect(p, ")");
    return resolve(p, call, name, receiver ? CALL_METHOD : CALL_GLOBAL);
}

static const struct global *find_global(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(globals); i++) {
        if (str_is(name, globals[i].name))
            return &globals[i];
    }
    return NULL;
}

static bool is_namespace(struct str name)
{
    return str_is(name, "cel") || str_is(name, "optional") || str_is(name, "sets") ||
           str_is(name, "strings") || str_is(name, "lists") || str_is(name, "format");
}

static struct scope parse_variable(struct parser *p)
{
    struct str name = expect_name(p);

    /* Which of two meanings wins has changed between releases of cel-go. */
    if (find_global(name) || is_namespace(name) || str_starts_with(name, "__"))
        cel_lexer_fail(&p->lexer, "a variable named %.*s is not supported", STR_ARG(name));
    expect(p, ",");
    return (struct scope){name, p->scope};
}

static struct cel_node *parse_in_scope(struct parser *p, const struct scope *scope)
{
    p->scope = scope;
    struct cel_node *n = parse_expression(p);
    p->scope = scope->outer;
    return n;
}

static struct cel_node *parse_bind(struct parser *p)
{
    struct scope scope = parse_variable(p);
    struct cel_node *n = new_node(p, NODE_BIND, parse_expression(p));

    expect(p, ",");
    add_operand(p, n, parse_in_scope(p, &scope));
    expect(p, ")");
    return n;
}

static struct cel_node *parse_macro(struct parser *p, enum cel_node_kind kind,
                                    struct cel_node *receiver)
{
    struct cel_node *n = new_node(p, kind, receiver);

    if (kind == NODE_OPTIONAL_OR || kind == NODE_OR_VALUE) {
        add_operand(p, n, parse_expression(p));
    } else {
        struct scope scope = parse_variable(p);
        struct cel_node *body = parse_in_scope(p, &scope);

        if (kind == NODE_TRANSFORM) {
            bool filters = skip(p, ",");

            add_operand(p, n, filters ? body : constant(p, cel_bool(true)));
            body = filters ? parse_in_scope(p, &scope) : body;
        }
        add_operand(p, n, body);
    }
    expect(p, ")");
    return n;
}

static struct cel_node *parse_has(struct parser *p)
{
    struct cel_node *n = parse_expression(p);

    if (n->kind != NODE_SELECT)
        cel_lexer_fail(&p->lexer, "has needs a field selection");
    n->kind = NODE_HAS;
    expect(p, ")");
    return n;
}

static struct cel_node *parse_name(struct parser *p)
{
    struct str name = expect_name(p);
    const struct global *global = find_global(name);

    if (is_namespace(name) && skip(p, ".")) {
        struct str member = expect_name(p);

        name = str_of(arena_printf(&p->store->arena, "%.*s.%.*s", STR_ARG(name), STR_ARG(member)));
    }
    if (skip(p, "(")) {
        if (str_is(name, "cel.bind"))
            return parse_bind(p);
        return str_is(name, "has") ? parse_has(p) : parse_call(p, name, NULL);
    }
    if (global)
        return constant(p, global->value);

    struct cel_node *n = new_node(p, NODE_VARIABLE, NULL);
    const struct scope *scope = p->scope;
    for (; scope && !str_equal(scope->name, name); scope = scope->outer)
        n->scopes_out++;
    if (!scope)
        cel_lexer_fail(&p->lexer, "the name %.*s is not supported", STR_ARG(name));
    return n;
}

static struct cel_node *parse_aggregate(struct parser *p, enum cel_node_kind kind, const char *end)
{
    struct cel_node *n = new_node(p, kind, NULL);

    while (!is_at(p, end)) {
        add_operand(p, n, parse_expression(p));
        if (kind == NODE_MAP) {
            expect(p, ":");
            add_operand(p, n, parse_expression(p));
        }
        if (!skip(p, ","))
            break;
    }
    expect(p, end);
    return n;
}

static struct cel_node *parse_primary(struct parser *p, bool negative)
{
    struct cel_value literal = {0};

    if (skip(p, "(")) {
        struct cel_node *n = parse_expression(p);

        expect(p, ")");
        return n;
    }
    if (skip(p, "["))
        return parse_aggregate(p, NODE_LIST, "]");
    if (skip(p, "{"))
        return parse_aggregate(p, NODE_MAP, "}");
    if (p->lexer.token.kind == TOKEN_WORD)
        return parse_name(p);
    if (p->lexer.token.kind == TOKEN_NUMBER)
        literal = cel_lexer_number(&p->lexer, negative);
    else if (p->lexer.token.kind == TOKEN_STRING)
        literal = cel_string(p->lexer.token.string);
    else
        fail_expecting(p, "a value");
    cel_lexer_advance(&p->lexer);
    return constant(p, literal);
}

static struct cel_node *parse_method(struct parser *p, struct str name, struct cel_node *receiver)
{
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        if (str_is(name, macros[i].name))
            return parse_macro(p, macros[i].kind, receiver);
    }
    return parse_call(p, name, receiver);
}

static struct cel_node *parse_member(struct parser *p, struct cel_node *n)
{
    for (bool dotted; (dotted = skip(p, ".")) || skip(p, "[");) {
        enum cel_node_kind kind = skip(p, "?") ? NODE_SELECT_OPTIONAL : NODE_SELECT;
        struct cel_node *key = NULL;

        if (dotted) {
            struct str name = expect_name(p);

            if (kind == NODE_SELECT && skip(p, "(")) {
                n = parse_method(p, name, n);
                continue;
            }
            key = constant(p, cel_string(name));
        } else {
            key = parse_expression(p);
            expect(p, "]");
        }
        n = add_operand(p, new_node(p, kind, n), key);
    }
    return n;
}

static struct cel_node *parse_unary(struct parser *p)
{
    bool minus = is_at(p, "-");
    const char *symbol = minus ? "-" : "!";
    size_t count = 0;

    while (skip(p, symbol))
        count++;

    bool signs_literal = minus && count == 1 && p->lexer.token.kind == TOKEN_NUMBER;
    struct cel_node *n = parse_member(p, parse_primary(p, signs_literal));
    /* cel-go drops pairs without a look at the operand, so !!'a' is 'a'. */
    if (signs_literal || count % 2 == 0)
        return n;
    return resolve(p, new_node(p, NODE_CALL, n), str_of(symbol), CALL_OPERATOR);
}

static struct cel_node *parse_binary(struct parser *p, size_t level)
{
    if (level == COUNT_OF(binary_operators))
        return parse_unary(p);

    struct cel_node *n = parse_binary(p, level + 1);
    for (;;) {
        const char *const *symbol = binary_operators[level];

        while (*symbol && !skip(p, *symbol))
            symbol++;
        if (!*symbol)
            return n;
        n = add_operand(p, new_node(p, NODE_CALL, n), parse_binary(p, level + 1));
        resolve(p, n, str_of(*symbol), CALL_OPERATOR);
    }
}

/* One node for a whole chain, so that a long list of alternatives is not a deep tree. */
static struct cel_node *parse_logic(struct parser *p, enum cel_node_kind kind)
{
    struct cel_node *chain = NULL;

    for (;;) {
        struct cel_node *n = kind == NODE_OR ? parse_logic(p, NODE_AND) : parse_binary(p, 0);

        if (!skip(p, kind == NODE_OR ? "||" : "&&"))
            return chain ? add_operand(p, chain, n) : n;
        chain = chain ? add_operand(p, chain, n) : new_node(p, kind, n);
    }
}

static struct cel_node *parse_expression(struct parser *p)
{
    check_depth(p, ++p->depth);

    struct cel_node *n = parse_logic(p, NODE_OR);
    if (skip(p, "?")) {
        n = add_operand(p, new_node(p, NODE_CONDITIONAL, n), parse_logic(p, NODE_OR));
        expect(p, ":");
        add_operand(p, n, parse_expression(p));
    }
    p->depth--;
    return n;
}

const struct cel_node *cel_parse(struct str expression, struct cel_store *store, struct error *err)
{
    struct str source = {arena_str(&store->arena, expression), expression.len};
    struct parser p = {{source, .arena = &store->arena, .err = err}, .store = store};

    if (!cel_utf8_is_valid(source))
        cel_lexer_fail(&p.lexer, "the expression is not UTF-8");
    cel_lexer_advance(&p.lexer);

    const struct cel_node *root = parse_expression(&p);
    if (p.lexer.token.kind != TOKEN_END)
        fail_expecting(&p, "the end");
    return p.lexer.failed ? NULL : root;
}
