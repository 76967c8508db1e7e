#include "extender/simulate/summary.h"

enum { SIZE_CLASSES = 32 };

typedef VEC(double) hours_vec;

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static double quantile(const hours_vec *sorted, size_t part, size_t whole)
{
    return sorted->len ? sorted->items[MAX((sorted->len * part + whole - 1) / whole, 1) - 1] : 0;
}

/* Sorts `hours`. */
static struct waits waits_of(hours_vec *hours)
{
    double sum = 0;

    VEC_SORT(hours, by_value);
    VEC_EACH (wait, hours)
        sum += *wait;
    return (struct waits){hours->len, sum / (double)MAX(hours->len, 1), quantile(hours, 50, 100),
                          quantile(hours, 99, 100), quantile(hours, 100, 100)};
}

static size_t class_of(int32_t gpus)
{
    size_t class = 0;

    while (INT64_C(1) << class < gpus)
        class += 1;
    return class;
}

static void keep_if_long(struct summary *s, struct long_wait wait)
{
    size_t at = s->longest.len;

    VEC_PUSH(&s->longest, wait);
    for (; at > 0 && s->longest.items[at - 1].hours < wait.hours; at--)
        s->longest.items[at] = s->longest.items[at - 1];
    s->longest.items[at] = wait;
    s->longest.len = MIN(s->longest.len, LONGEST_WAITS_KEPT);
}

struct tally {
    hours_vec all, single_node, multi_node;
    struct class_tally {
        hours_vec hours;
        int32_t fewest_gpus, most_gpus;
    } classes[SIZE_CLASSES];
};

static void count_job(struct tally *tally, const struct trace_job *job, bool multi_node,
                      double hours)
{
    struct class_tally *class = &tally->classes[class_of(job->gpus)];
    hours_vec *kind = multi_node ? &tally->multi_node : &tally->single_node;

    class->fewest_gpus = class->hours.len ? MIN(class->fewest_gpus, job->gpus) : job->gpus;
    class->most_gpus = MAX(class->most_gpus, job->gpus);
    VEC_PUSH(&class->hours, hours);
    VEC_PUSH(&tally->all, hours);
    VEC_PUSH(kind, hours);
}

/* Releases the tally. */
static void close_tally(struct summary *s, struct tally *tally)
{
    s->all = waits_of(&tally->all);
    s->single_node = waits_of(&tally->single_node);
    s->multi_node = waits_of(&tally->multi_node);
    for (size_t i = 0; i <= WAIT_QUANTILES; i++)
        s->multi_node_quantiles[i] = quantile(&tally->multi_node, i, WAIT_QUANTILES);
    for (struct class_tally *c = tally->classes; c < tally->classes + SIZE_CLASSES; c++) {
        if (c->hours.len == 0)
            continue;
        const char *label = c->fewest_gpus == c->most_gpus
                                ? arena_printf(&s->labels, "%d", c->most_gpus)
                                : arena_printf(&s->labels, "%d-%d", c->fewest_gpus, c->most_gpus);

        VEC_PUSH(&s->sizes,
                 (struct size_class){label, c->fewest_gpus, c->most_gpus, waits_of(&c->hours)});
        VEC_RELEASE(&c->hours);
    }
    VEC_RELEASE(&tally->all);
    VEC_RELEASE(&tally->single_node);
    VEC_RELEASE(&tally->multi_node);
}

void summary_make(struct summary *summary, const struct trace *trace,
                  const struct replay_settings *settings, enum replay_policy policy,
                  const struct replay_result *result)
{
    double capacity = (double)settings->nodes * settings->gpus_per_node * (double)result->span_ms;
    struct tally tally = {0};

    *summary = (struct summary){.policy = policy,
                                .span_hours = (double)result->span_ms / MS_PER_HOUR,
                                .utilisation = capacity > 0 ? result->useful / capacity : 0,
                                .gpu_hours_used = result->useful / MS_PER_HOUR,
                                .gpu_hours_held_idle = result->held_idle / MS_PER_HOUR,
                                .gpu_hours_lost = result->lost / MS_PER_HOUR,
                                .timeline = result->timeline};
    for (size_t i = 0; i < trace->jobs.len; i++) {
        const struct trace_job *job = &trace->jobs.items[i];
        double hours = (double)result->jobs[i].wait_ms / MS_PER_HOUR;

        if (replay_is_too_large(settings, job)) {
            if (summary->too_large++ == 0 || job->line < summary->first_too_large_line)
                summary->first_too_large_line = job->line;
            continue;
        }
        count_job(&tally, job, replay_nodes_of(settings, job) > 1, hours);
        summary->evictions += result->jobs[i].evictions;
        if (hours > 0)
            keep_if_long(summary, (struct long_wait){job, hours, result->jobs[i].evictions});
    }
    close_tally(summary, &tally);
}

void summary_release(struct summary *summary)
{
    VEC_RELEASE(&summary->sizes);
    VEC_RELEASE(&summary->longest);
    arena_release(&summary->labels);
}
