/* chart: bar and line charts as inline SVG. Series i has the class "s<i>", and the page's style
 * sheet gives the colours. No value is negative, and no text needs escaping. */
#pragma once

#include <stdio.h>

#include "pkg/base/vec.h"

struct point {
    double x, y; /* bars use only `y`, one point for each category */
};

struct series {
    const char *name;
    VEC(struct point) points;
};

struct chart {
    const char *title, *x_label, *y_label;
    const struct series *series;
    size_t n_series;
};

void chart_bars(const struct chart *chart, const char *const *categories, size_t n_categories,
                FILE *out);
/* The first series is drawn on top. */
void chart_lines(const struct chart *chart, FILE *out);
