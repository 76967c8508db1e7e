#include "pkg/cel/comparisons.h"

#include <math.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/containers.h"
#include "pkg/cel/functions.h"
#include "pkg/cel/quantities.h"
#include "pkg/cel/versions.h"

static bool is_number(struct cel_value v)
{
    return v.type == VALUE_INT || v.type == VALUE_UINT || v.type == VALUE_DOUBLE;
}

static __int128 whole(struct cel_value v)
{
    return v.type == VALUE_INT ? (__int128)v.integer : (__int128)v.natural;
}

static struct cel_value order_numbers(struct cel_value a, struct cel_value b)
{
    if (a.type != VALUE_DOUBLE && b.type != VALUE_DOUBLE)
        return cel_int(COMPARE(whole(a), whole(b)));

    double x = a.type == VALUE_DOUBLE ? a.real : (double)whole(a);
    double y = b.type == VALUE_DOUBLE ? b.real : (double)whole(b);
    if (isnan(x) || isnan(y))
        return cel_unknown("NaN is compared");
    if (a.type != b.type && x == y && fabs(x) >= 0x1p53)
        return cel_unknown("an integer is too close to a double to compare them");
    return cel_int(COMPARE(x, y));
}

/* An int that is -1, 0 or 1, or a fault. */
static struct cel_value order(struct cel_value a, struct cel_value b)
{
    if (is_number(a) && is_number(b))
        return order_numbers(a, b);
    if (a.type == VALUE_BOOL && b.type == VALUE_BOOL)
        return cel_int(COMPARE(a.boolean, b.boolean));
    if (a.type == VALUE_STRING && b.type == VALUE_STRING)
        return cel_int(cel_text_order(a.string, b.string));
    return cel_error("no such overload: these values have no order");
}

static struct cel_value equal_lists(struct cel_run *run, struct cel_list a, struct cel_list b)
{
    struct cel_value result = cel_bool(a.len == b.len);

    if (a.len == b.len && (a.unordered || b.unordered))
        return cel_unknown("a map's keys have no order");
    for (size_t i = 0; i < a.len && cel_is(result, true); i++)
        result = cel_equal_inside(run, a.items[i], b.items[i]);
    return result;
}

static struct cel_value equal_maps(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (a.map.source == MAP_OF_DOMAINS || b.map.source == MAP_OF_DOMAINS)
        return cel_unknown("the device's domains are compared");

    struct cel_value keys = cel_range(run, a), others = cel_range(run, b);
    if (run->abandoned)
        return cel_stopped(run);

    struct cel_value result = cel_bool(keys.list.len == others.list.len);
    for (size_t i = 0; i < keys.list.len && cel_is(result, true); i++) {
        result = cel_equal_inside(run, cel_select(run, a, keys.list.items[i], SELECT_OPTIONAL),
                                  cel_select(run, b, keys.list.items[i], SELECT_OPTIONAL));
    }
    return result;
}

struct cel_value cel_equal(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    if (!cel_spend(run, 1))
        return cel_stopped(run);
    if (a.type == VALUE_NULL || b.type == VALUE_NULL)
        return cel_bool(a.type == b.type);
    if (a.type == VALUE_DEVICE || b.type == VALUE_DEVICE)
        return cel_unknown("the device is used as a whole");
    if (is_number(a) && is_number(b)) {
        struct cel_value sign = order_numbers(a, b);

        return cel_is_fault(sign) ? sign : cel_bool(sign.integer == 0);
    }
    if (a.type == VALUE_QUANTITY)
        return cel_quantity_equal(run, a.quantity, b);
    if (a.type == VALUE_VERSION)
        return cel_version_equal(run, a.version, b);
    if (a.type != b.type)
        return cel_bool(false);
    switch (a.type) {
    case VALUE_BOOL:
        return cel_bool(a.boolean == b.boolean);
    case VALUE_STRING:
        cel_spend(run, MIN(a.string.len, b.string.len) / CEL_BYTES_PER_STEP);
        return cel_bool(str_equal(a.string, b.string));
    case VALUE_LIST:
        return equal_lists(run, a.list, b.list);
    case VALUE_MAP:
        return equal_maps(run, a, b);
    case VALUE_OPTIONAL:
        return a.held && b.held ? cel_equal_inside(run, *a.held, *b.held)
                                : cel_bool(a.held == b.held);
    default:
        return cel_bool(a.denoted == b.denoted);
    }
}

struct cel_value cel_equal_inside(struct cel_run *run, struct cel_value a, struct cel_value b)
{
    struct cel_value result = cel_is_fault(a) ? a : cel_is_fault(b) ? b : cel_equal(run, a, b);

    if (result.type == VALUE_ERROR)
        result.type = VALUE_UNKNOWN;
    return result;
}

static struct cel_value equal(struct cel_run *run, const struct cel_value *args)
{
    return cel_equal(run, args[0], args[1]);
}

/* Whatever is not equal differs, even where == is an error. */
static struct cel_value unequal(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value same = cel_equal(run, args[0], args[1]);

    return same.type == VALUE_UNKNOWN ? same : cel_bool(!cel_is(same, true));
}

/* Versions and quantities are ordered only by their methods. */
static struct cel_value compare_to(struct cel_run *run, const struct cel_value *args)
{
    if (args[0].type == VALUE_VERSION)
        return cel_int(cel_version_order(run, args[0].version, args[1].version));
    return cel_int(cel_quantity_order(run, args[0].quantity, args[1].quantity));
}

static struct cel_value is_between(struct cel_value sign, int least, int most)
{
    return cel_is_fault(sign) ? sign : cel_bool(sign.integer >= least && sign.integer <= most);
}

static struct cel_value is_less_than(struct cel_run *run, const struct cel_value *args)
{
    return is_between(compare_to(run, args), -1, -1);
}

static struct cel_value is_greater_than(struct cel_run *run, const struct cel_value *args)
{
    return is_between(compare_to(run, args), 1, 1);
}

static struct cel_value less(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return is_between(order(args[0], args[1]), -1, -1);
}

static struct cel_value at_most(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return is_between(order(args[0], args[1]), -1, 0);
}

static struct cel_value at_least(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return is_between(order(args[0], args[1]), 0, 1);
}

static struct cel_value greater(struct cel_run *run, const struct cel_value *args)
{
    (void)run;
    return is_between(order(args[0], args[1]), 1, 1);
}

const struct cel_function cel_comparison_functions[] = {
    {"==", CALL_OPERATOR, "..", equal},
    {"!=", CALL_OPERATOR, "..", unequal},
    {"<", CALL_OPERATOR, "..", less},
    {"<=", CALL_OPERATOR, "..", at_most},
    {">=", CALL_OPERATOR, "..", at_least},
    {">", CALL_OPERATOR, "..", greater},
    {"compareTo", CALL_METHOD, "qq", compare_to},
    {"compareTo", CALL_METHOD, "vv", compare_to},
    {"isLessThan", CALL_METHOD, "qq", is_less_than},
    {"isLessThan", CALL_METHOD, "vv", is_less_than},
    {"isGreaterThan", CALL_METHOD, "qq", is_greater_than},
    {"isGreaterThan", CALL_METHOD, "vv", is_greater_than},
    {0},
};
