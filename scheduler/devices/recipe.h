/* recipe: what a claim asks for, stored once for all claims that agree on it. Recipes are counted
 * and never change. */
#pragma once

#include "scheduler/devices/filter.h"

struct choice_of_devices {
    struct filter *filter;
    uint32_t count;       /* 0: all that match */
    uint32_t constraints; /* a bit for each of the recipe's that covers it */
    bool is_fallback;     /* it is not its request's first */
};

struct ingredient {
    const char *name;
    const char *label;                 /* for users, such as "request gpu (2 of class a)" */
    struct choice_of_devices *options; /* in order of preference */
    size_t n_options;
};

struct recipe {
    struct keyed keyed;
    size_t references;
    struct inventory *inventory;
    struct ingredient *requests;
    struct device_constraint *constraints; /* without their `requests` */
    size_t n_requests, n_constraints;
    const char *unmodelled;
    int64_t accelerators; /* at least */
    struct arena storage;
};

#define EACH_OPTION_IN(item, recipe)                                                               \
    for (size_t item##_r = 0; (recipe) && item##_r < (recipe)->n_requests; item##_r++)             \
        for (const struct choice_of_devices *item = (recipe)->requests[item##_r].options;          \
             item < (recipe)->requests[item##_r].options + (recipe)->requests[item##_r].n_options; \
             item++)

/* After the first device of such an option, kube-scheduler 1.34 goes on with the first option. */
static inline bool option_is_misread(const struct choice_of_devices *option)
{
    return option->count == 0 && option->is_fallback &&
           inventory_is_of_1_34(option->filter->inventory);
}

/* Takes a reference. */
struct recipe *recipe_get(struct inventory *inv, const struct claim_spec *spec);
/* Both accept NULL. */
struct recipe *recipe_share(struct recipe *recipe);
void recipe_drop(struct recipe *recipe);
