/* node: a compiled expression, as a tree no deeper than CEL_MAX_DEPTH. Names are resolved. */
#pragma once

#include "pkg/cel/functions.h"

enum cel_node_kind {
    NODE_CONSTANT,
    NODE_VARIABLE,
    NODE_LIST,
    NODE_MAP,
    NODE_CALL,
    NODE_SELECT, /* container, key */
    NODE_SELECT_OPTIONAL,
    NODE_HAS,
    NODE_AND, /* any number of operands */
    NODE_OR,
    NODE_CONDITIONAL,
    NODE_OPTIONAL_OR,
    NODE_OR_VALUE,
    /* The rest bind a variable for all operands but the first. */
    NODE_BIND,
    NODE_ALL,
    NODE_EXISTS,
    NODE_EXISTS_ONE,
    NODE_FILTER,
    NODE_TRANSFORM, /* range, condition, result */
};

struct cel_node {
    enum cel_node_kind kind;
    int depth;
    struct cel_node *first, *last; /* operands */
    struct cel_node *next;
    size_t n_operands;
    union {
        struct cel_value constant;
        size_t scopes_out; /* 0 is the innermost variable */
        struct cel_overloads overloads;
    };
};
