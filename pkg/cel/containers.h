/* containers: looking into lists, maps and optionals. */
#pragma once

#include "pkg/cel/run.h"

enum cel_selection {
    SELECT_VALUE,    /* a.b and a[b] */
    SELECT_OPTIONAL, /* a.?b and a[?b] */
    SELECT_PRESENCE, /* has(a.b) */
};

struct cel_value cel_select(struct cel_run *run, struct cel_value container, struct cel_value key,
                            enum cel_selection selection);
/* Borrows `pairs`: key, value, key, value... */
struct cel_value cel_map_of(struct cel_run *run, const struct cel_value *pairs, size_t n_pairs);
/* What a macro walks over, as a list: the items of a list, or the keys of a map. */
struct cel_value cel_range(struct cel_run *run, struct cel_value container);
