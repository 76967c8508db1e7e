#include "scheduler/devices/recipe.h"

#include <inttypes.h>

#include "scheduler/model/key.h"

static bool names(const char *reference, const char *request, const char *option)
{
    size_t len = strlen(request);

    return strncmp(reference, request, len) == 0 &&
           (!reference[len] || (reference[len] == '/' && text_equal(reference + len + 1, option)));
}

static uint32_t constraints_on(const struct claim_spec *spec, const char *request,
                               const char *option)
{
    uint32_t bits = 0;

    for (size_t i = 0; i < MIN(spec->n_constraints, MOST_CLAIM_CONSTRAINTS); i++) {
        bool covers = spec->constraints[i].n_requests == 0;

        for (size_t j = 0; j < spec->constraints[i].n_requests; j++)
            covers |= names(spec->constraints[i].requests[j], request, option);
        bits |= (uint32_t)covers << i;
    }
    return bits;
}

static const char *label_of(struct arena *arena, const struct device_request *request)
{
    const struct device_option *first = request->options;

    if (request->n_options != 1)
        return arena_printf(arena, "request %s (any of %zu options)", request->name,
                            request->n_options);
    if (first->count == 0)
        return arena_printf(arena, "request %s (all of class %s)", request->name,
                            first->device_class);
    return arena_printf(arena, "request %s (%" PRId64 " of class %s)", request->name, first->count,
                        first->device_class);
}

static void add_request(struct recipe *recipe, const struct claim_spec *spec,
                        const struct device_request *request)
{
    struct ingredient *added = &recipe->requests[recipe->n_requests++];
    struct arena *arena = &recipe->storage;
    int64_t accelerators = request->n_options ? MOST_CLAIM_DEVICES : 0;

    *added = (struct ingredient){arena_text(arena, request->name), label_of(arena, request),
                                 arena_array(arena, request->n_options, sizeof *added->options),
                                 request->n_options};
    for (size_t i = 0; i < request->n_options; i++) {
        const struct device_option *option = &request->options[i];
        bool counts = !option->admin && devices_are_accelerators(option->device_class);

        added->options[i] =
            (struct choice_of_devices){filter_get(recipe->inventory, option),
                                       (uint32_t)MIN(option->count, MOST_CLAIM_DEVICES + 1),
                                       constraints_on(spec, request->name, option->name), i > 0};
        accelerators = MIN(accelerators, counts ? MAX(option->count, 1) : 0);
    }
    recipe->accelerators += accelerators;
}

static struct recipe draft(struct inventory *inv, const struct claim_spec *spec)
{
    struct recipe recipe = {.inventory = inv,
                            .n_constraints = MIN(spec->n_constraints, MOST_CLAIM_CONSTRAINTS)};
    struct arena *arena = &recipe.storage;

    recipe.requests = arena_array(arena, spec->n_requests, sizeof *recipe.requests);
    recipe.constraints = arena_array(arena, recipe.n_constraints, sizeof *recipe.constraints);
    recipe.unmodelled =
        text_is_empty(spec->unmodelled) ? NULL : arena_text(arena, spec->unmodelled);
    for (size_t i = 0; i < spec->n_requests; i++)
        add_request(&recipe, spec, &spec->requests[i]);
    for (size_t i = 0; i < recipe.n_constraints; i++)
        recipe.constraints[i] =
            (struct device_constraint){arena_text(arena, spec->constraints[i].attribute),
                                       .distinct = spec->constraints[i].distinct};
    return recipe;
}

static void discard(struct recipe *recipe)
{
    EACH_OPTION_IN (option, recipe)
        filter_drop(option->filter);
    arena_release(&recipe->storage);
}

static void write_key(struct buf *key, const struct recipe *recipe)
{
    buf_clear(key);
    key_text(key, recipe->unmodelled);
    key_number(key, (int64_t)recipe->n_requests);
    for (size_t i = 0; i < recipe->n_requests; i++)
        key_text(key, recipe->requests[i].label);
    EACH_OPTION_IN (option, recipe) {
        key_number(key, (intptr_t)option->filter);
        key_number(key, option->count);
        key_number(key, option->constraints);
    }
    for (size_t i = 0; i < recipe->n_constraints; i++) {
        key_text(key, recipe->constraints[i].attribute);
        key_number(key, recipe->constraints[i].distinct);
    }
}

struct recipe *recipe_get(struct inventory *inv, const struct claim_spec *spec)
{
    struct recipe wanted = draft(inv, spec);

    write_key(&inv->key, &wanted);
    struct recipe *recipe = map_get(&inv->recipes, buf_str(&inv->key));

    if (recipe) {
        discard(&wanted);
    } else {
        recipe = keyed_add(&inv->recipes, buf_str(&inv->key), sizeof *recipe);
        wanted.keyed = recipe->keyed;
        *recipe = wanted;
    }
    return recipe_share(recipe);
}

struct recipe *recipe_share(struct recipe *recipe)
{
    if (recipe)
        recipe->references++;
    return recipe;
}

void recipe_drop(struct recipe *recipe)
{
    if (!recipe || --recipe->references > 0)
        return;
    discard(recipe);
    keyed_remove(&recipe->inventory->recipes, recipe);
}
