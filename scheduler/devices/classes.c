#include "scheduler/devices/classes.h"

/* Tenants write selectors, and each is tried on every device. Real ones take some tens of steps. */
enum { FREE_STEPS = 1000 * 1000, STEPS_PER_DEVICE = 400 };

struct selector_set selectors_get(struct inventory *inv, const char *const *expressions, size_t n)
{
    struct selector_set set = {xcalloc(n, sizeof(struct device_selector *)), n};

    for (size_t i = 0; i < n; i++) {
        struct str key = str_of(expressions[i]);
        struct device_selector *known = map_get(&inv->selectors, key);

        set.items[i] = known ? known : keyed_add(&inv->selectors, key, sizeof *known);
        set.items[i]->references++;
    }
    return set;
}

void selectors_drop(struct inventory *inv, struct selector_set *set)
{
    for (size_t i = 0; i < set->len; i++) {
        struct device_selector *selector = set->items[i];

        if (--selector->references > 0)
            continue;
        cel_free(selector->program);
        free(selector->refusal);
        VEC_RELEASE(&selector->verdicts);
        keyed_remove(&inv->selectors, selector);
    }
    free(set->items);
    *set = (struct selector_set){0};
}

void selectors_forget_device(struct inventory *inv, uint32_t id)
{
    MAP_EACH (selector, &inv->selectors, struct device_selector)
        if (id < selector->verdicts.len)
            selector->verdicts.items[id] = 0;
}

/* Most claims are allocated by the time that they are seen, so compiling waits for the first use.
 */
static void compile(struct device_selector *selector)
{
    struct error err;

    selector->compiled = true;
    selector->program = cel_compile(selector->keyed.key, &err);
    selector->refusal = selector->program ? NULL : xstrdup(err.text);
}

static enum cel_verdict evaluate(struct inventory *inv, struct device_selector *selector,
                                 const struct device *device, struct error *why)
{
    struct cel_device seen = {device->slice->pool->driver, device->info.fields,
                              device->info.n_fields, device->info.shareable};
    uint64_t steps = 0;

    if (!selector->compiled)
        compile(selector);
    if (selector->steps > FREE_STEPS + selector->evaluations * STEPS_PER_DEVICE ||
        !selector->program) {
        error_set(why, "%s", selector->refusal ? selector->refusal : "it is too costly");
        return CEL_UNKNOWN;
    }
    enum cel_verdict verdict = cel_matches(selector->program, &seen, &steps, why);

    selector->evaluations++;
    selector->steps += steps;
    inv->work += steps;
    return verdict;
}

static enum cel_verdict judge(struct inventory *inv, struct device_selector *selector,
                              const struct device *device, struct error *why)
{
    struct error unheard;

    while (selector->verdicts.len <= device->id)
        VEC_PUSH(&selector->verdicts, 0);
    uint8_t *cached = &selector->verdicts.items[device->id];

    if (*cached == 0)
        *cached = (uint8_t)(1 + evaluate(inv, selector, device, why ? why : &unheard));
    else if (why && *cached - 1 >= CEL_FAILS)
        evaluate(inv, selector, device, why);
    return (enum cel_verdict)(*cached - 1);
}

enum cel_verdict selectors_judge(struct inventory *inv, const struct selector_set *set,
                                 const struct device *device, struct error *why)
{
    enum cel_verdict all = CEL_YES;

    for (size_t i = 0; i < set->len; i++) {
        enum cel_verdict verdict = judge(inv, set->items[i], device, why);

        if (verdict == CEL_NO || verdict == CEL_FAILS)
            return verdict;
        all = verdict == CEL_UNKNOWN ? verdict : all;
    }
    return all;
}

struct device_class *device_class_get(struct inventory *inv, const char *name)
{
    struct device_class *class = map_get(&inv->classes, str_of(name));

    class = class ? class : keyed_add(&inv->classes, str_of(name), sizeof *class);
    class->references++;
    return class;
}

void device_class_drop(struct inventory *inv, struct device_class *class)
{
    if (--class->references == 0)
        keyed_remove(&inv->classes, class);
}

static void note_class_change(struct cluster *c)
{
    c->inventory.classes_changed_at = ++c->inventory.epoch;
    MAP_EACH (bay, &c->inventory.bays, struct bay) {
        if (bay->node) {
            cluster_log_change(c, bay->node);
            VEC_PUSH(&c->inventory.changed, bay->node->id);
        }
    }
}

void device_class_remove(struct cluster *c, struct str name)
{
    struct inventory *inv = &c->inventory;
    struct device_class *class = map_get(&inv->classes, name);

    if (!class || !class->exists)
        return;
    selectors_drop(inv, &class->selectors);
    intern_drop(inv->strings, class->extended_resource);
    intern_drop(inv->strings, class->unmodelled);
    class->extended_resource = class->unmodelled = NULL;
    class->exists = false;
    device_class_drop(inv, class);
    note_class_change(c);
}

static const char *keep(struct inventory *inv, const char *text)
{
    return text_is_empty(text) ? NULL : intern(inv->strings, text);
}

void device_class_put(struct cluster *c, const struct device_class_info *info)
{
    struct inventory *inv = &c->inventory;
    /* Taken first, so that the verdicts of those that stay are kept. */
    struct selector_set selectors = selectors_get(inv, info->selectors, info->n_selectors);
    struct device_class *class = device_class_get(inv, info->name);

    if (class->exists)
        device_class_remove(c, class->keyed.key);
    else
        note_class_change(c);
    class->exists = class->keyed.listed = true;
    class->created_at = info->created_at;
    class->selectors = selectors;
    class->extended_resource = keep(inv, info->extended_resource);
    class->unmodelled = keep(inv, info->unmodelled);
}

static bool is_preferred(const struct device_class *a, const struct device_class *b)
{
    if (a->created_at != b->created_at)
        return a->created_at > b->created_at;
    return strcmp(a->keyed.key.ptr, b->keyed.key.ptr) < 0;
}

const struct device_class *device_class_for(const struct inventory *inv, const char *resource)
{
    static const char implicit[] = "deviceclass.resource.kubernetes.io/";
    const struct device_class *best = NULL;

    if (!strchr(resource, '/'))
        return NULL;
    if (str_starts_with(str_of(resource), implicit)) {
        best = map_get(&inv->classes, str_of(resource + strlen(implicit)));
        return best && best->exists ? best : NULL;
    }
    MAP_EACH (class, &inv->classes, struct device_class)
        if (text_equal(class->extended_resource, resource) && (!best || is_preferred(class, best)))
            best = class;
    return best;
}
