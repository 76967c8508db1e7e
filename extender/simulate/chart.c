#include "extender/simulate/chart.h"

#include <math.h>

enum {
    WIDTH = 520,
    HEIGHT = 280,
    LEFT = 60,
    RIGHT = WIDTH - 16,
    TOP = 16,
    BOTTOM = HEIGHT - 44,
    MOST_TICKS = 6,
    WIDEST_BAR = 36,
    NARROWEST_LABELLED_BAR = 26,
};

/* From zero to `ticks` times `step`. */
struct axis {
    double step;
    int ticks;
};

static struct axis axis_up_to(double most)
{
    static const double steps[] = {1, 2, 5, 10};
    double least_step = MAX(most, 0.01) / MOST_TICKS, unit = pow(10, floor(log10(least_step)));
    size_t i = 0;

    while (i + 1 < COUNT_OF(steps) && steps[i] * unit < least_step)
        i++;
    return (struct axis){steps[i] * unit, (int)ceil(MAX(most, 0.01) / (steps[i] * unit))};
}

static double x_at(struct axis axis, double value)
{
    return LEFT + (RIGHT - LEFT) * value / (axis.step * axis.ticks);
}

static double y_at(struct axis axis, double value)
{
    return BOTTOM - (BOTTOM - TOP) * value / (axis.step * axis.ticks);
}

static struct point extent(const struct chart *chart)
{
    struct point most = {0};

    for (size_t i = 0; i < chart->n_series; i++)
        VEC_EACH (p, &chart->series[i].points)
            most = (struct point){MAX(most.x, p->x), MAX(most.y, p->y)};
    return most;
}

/* Returns the vertical axis. */
static struct axis begin_figure(const struct chart *chart, FILE *out)
{
    struct axis y = axis_up_to(extent(chart).y);

    fprintf(out, "<figure>\n<figcaption>%s</figcaption>\n<p class=\"legend\">", chart->title);
    for (size_t i = 0; i < chart->n_series; i++)
        fprintf(out, "<span><i class=\"s%zu\"></i>%s</span>", i, chart->series[i].name);
    fprintf(out, "</p>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH,
            HEIGHT, chart->title);
    for (int i = 0; i <= y.ticks; i++) {
        double at = y_at(y, i * y.step);

        fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, at, RIGHT);
        fprintf(out, "<text class=\"tick\" x=\"%d\" y=\"%.1f\">%g</text>\n", LEFT - 6, at + 4,
                i * y.step);
    }
    fprintf(out, "<text transform=\"translate(12 %d) rotate(-90)\">%s</text>\n", (TOP + BOTTOM) / 2,
            chart->y_label);
    fprintf(out, "<text x=\"%d\" y=\"%d\">%s</text>\n", (LEFT + RIGHT) / 2, HEIGHT - 6,
            chart->x_label);
    return y;
}

static void end_figure(FILE *out)
{
    fputs("</svg>\n</figure>\n", out);
}

static int decimals_for(double value)
{
    return value < 10 ? 2 : value < 100 ? 1 : 0;
}

void chart_bars(const struct chart *chart, const char *const *categories, size_t n_categories,
                FILE *out)
{
    struct axis y = begin_figure(chart, out);
    double slot = (double)(RIGHT - LEFT) / (double)MAX(n_categories, 1);
    double width = MIN(slot * 0.8 / (double)chart->n_series, WIDEST_BAR);

    for (size_t c = 0; c < n_categories; c++) {
        double middle = LEFT + slot * ((double)c + 0.5);

        fprintf(out, "<text x=\"%.1f\" y=\"%d\">%s</text>\n", middle, BOTTOM + 17, categories[c]);
        for (size_t i = 0; i < chart->n_series; i++) {
            double value = chart->series[i].points.items[c].y, top = y_at(y, value);
            double left = middle + width * ((double)i - (double)chart->n_series / 2);

            fprintf(out,
                    "<rect class=\"s%zu\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">"
                    "<title>%s: %.2f</title></rect>\n",
                    i, left + width * 0.05, top, width * 0.9, BOTTOM - top, chart->series[i].name,
                    value);
            if (width >= NARROWEST_LABELLED_BAR)
                fprintf(out, "<text class=\"value\" x=\"%.1f\" y=\"%.1f\">%.*f</text>\n",
                        left + width / 2, top - 4, decimals_for(value), value);
        }
    }
    end_figure(out);
}

void chart_lines(const struct chart *chart, FILE *out)
{
    struct axis y = begin_figure(chart, out), x = axis_up_to(extent(chart).x);

    for (int i = 0; i <= x.ticks; i++)
        fprintf(out, "<text x=\"%.1f\" y=\"%d\">%g</text>\n", x_at(x, i * x.step), BOTTOM + 17,
                i * x.step);
    for (size_t i = chart->n_series; i-- > 0;) {
        fprintf(out, "<polyline class=\"s%zu\" points=\"", i);
        VEC_EACH (p, &chart->series[i].points)
            fprintf(out, "%.1f,%.1f ", x_at(x, p->x), y_at(y, p->y));
        fprintf(out, "\"><title>%s</title></polyline>\n", chart->series[i].name);
    }
    end_figure(out);
}
