/* What each node has against one more pod of a demand. A node is counted once, under the cause
 * that is hardest to cure. */
#include "scheduler/devices/room.h"
#include "scheduler/inspect/parts.h"
#include "scheduler/place/explain.h"

struct objection {
    enum hindrance cause; /* HINDRANCE_COUNT if there is none */
    const char *resource, *topology_key;
    const char *words; /* or the label of a device request; NULL for another resource */
};

/* An accelerator is named ahead of whatever runs out with it. */
static const char *lacking(const struct node *node, const struct shape *shape, bool if_empty)
{
    const char *found = NULL;

    for (size_t i = 0; i < shape->info.n_requests; i++) {
        const struct amount *request = &shape->info.requests[i];

        if (node_room_for(node, shape, i, if_empty) == 0 &&
            (!found || resource_is_accelerator(request->resource)))
            found = request->resource;
    }
    return found;
}

const struct part *inspect_part_against(const struct request *r, const struct node *node)
{
    VEC_EACH (part, &r->parts) {
        uint32_t domain = part->required ? domain_of(part->required, node) : NO_DOMAIN;

        if (part->required &&
            (domain == NO_DOMAIN || (part->pin != NO_DOMAIN && part->pin != domain)))
            return part;
    }
    return NULL;
}

static struct objection objection_of_match(enum match match, const struct shape *shape)
{
    static const enum hindrance causes[MATCH_OPEN] = {
        [MATCH_UNUSABLE_CLAIM] = HINDRANCE_UNUSABLE_CLAIM,
        [MATCH_NOT_SELECTED] = HINDRANCE_NOT_SELECTED,
        [MATCH_NO_FEATURE] = HINDRANCE_NO_FEATURE,
        [MATCH_NO_VOLUME] = HINDRANCE_VOLUME_OUT_OF_REACH,
        [MATCH_NO_ALLOCATION] = HINDRANCE_DEVICES_OUT_OF_REACH,
        [MATCH_TAINTED] = HINDRANCE_TAINTED,
        [MATCH_CORDONED] = HINDRANCE_CORDONED,
        [MATCH_IN_MAINTENANCE] = HINDRANCE_IN_MAINTENANCE,
    };

    bool of_devices = match == MATCH_UNUSABLE_CLAIM && shape->info.unusable_devices;

    return (struct objection){of_devices ? HINDRANCE_UNUSABLE_DEVICE_CLAIM : causes[match],
                              .words = explain_match(match, shape)};
}

static struct objection objection_of_request(enum hindrance cause, const struct ingredient *request)
{
    return (struct objection){cause, request->name, .words = request->label};
}

static struct objection objection_of_rule(const struct rule *rule)
{
    static const enum hindrance causes[RULE_KIND_COUNT] = {
        [RULE_AVOID] = HINDRANCE_ANTI_AFFINITY,    [RULE_AVOIDED] = HINDRANCE_OTHERS_ANTI_AFFINITY,
        [RULE_VOLUMES] = HINDRANCE_NO_VOLUME_LEFT, [RULE_JOIN] = HINDRANCE_AFFINITY,
        [RULE_SPREAD] = HINDRANCE_SPREAD,          [RULE_SHARE] = HINDRANCE_DEVICES_OUT_OF_REACH,
    };

    if (rule->kind == RULE_DEVICES)
        return objection_of_request(HINDRANCE_DEVICES_IN_USE, rule->request);
    return (struct objection){causes[rule->kind], NULL,
                              rule->term ? rule->term->topology_key : NULL,
                              explain_rule(rule->kind)};
}

static struct objection objection_of(const struct request *r, const struct demand *demand,
                                     const struct node *node)
{
    const struct shape *shape = demand->shape;
    enum match match = match_node(node, shape);
    const struct part *part = inspect_part_against(r, node);
    const struct rule *rule = rules_object(&r->rules, demand, node);

    if (match <= MATCH_NOT_SELECTED)
        return objection_of_match(match, shape);
    if (lacking(node, shape, true))
        return (struct objection){HINDRANCE_TOO_SMALL, .resource = lacking(node, shape, true)};
    if (devices_unmet(node, shape, true))
        return objection_of_request(HINDRANCE_NO_DEVICES, devices_unmet(node, shape, true));
    if (part)
        return (struct objection){HINDRANCE_OUTSIDE_DOMAIN, NULL, part->required->key,
                                  part->pin == NO_DOMAIN ? "in no domain"
                                                         : "outside the gang's domain"};
    if (match != MATCH_OPEN)
        return objection_of_match(match, shape);
    if (lacking(node, shape, false))
        return (struct objection){HINDRANCE_IN_USE, .resource = lacking(node, shape, false)};
    if (devices_unmet(node, shape, false))
        return objection_of_request(HINDRANCE_DEVICES_IN_USE, devices_unmet(node, shape, false));
    if (node_room(node, shape) == 0)
        return (struct objection){HINDRANCE_HOST_PORT, .words = "a host port is in use"};
    return rule ? objection_of_rule(rule) : (struct objection){.cause = HINDRANCE_COUNT};
}

static const char *put_into_words(const struct objection *o, struct arena *arena)
{
    if (o->topology_key)
        return arena_printf(arena, "%s, by %s", o->words, o->topology_key);
    if (o->cause == HINDRANCE_NO_DEVICES)
        return arena_printf(arena, "too few devices match %s", o->words);
    if (o->cause == HINDRANCE_DEVICES_IN_USE)
        return arena_printf(arena, "too few devices are free for %s", o->words);
    if (!o->resource)
        return arena_text(arena, o->words);
    if (text_equal(o->resource, "pods"))
        return "the limit on pods is reached";
    return o->cause == HINDRANCE_TOO_SMALL
               ? arena_printf(arena, "too little %s, even if empty", o->resource)
               : arena_printf(arena, "too little %s is free", o->resource);
}

typedef VEC(struct obstruction) obstructions;

static struct node_names *nodes_with(obstructions *found, const struct objection *o,
                                     struct arena *arena)
{
    VEC_EACH (known, found)
        if (known->cause == o->cause && text_equal(known->resource, o->resource) &&
            text_equal(known->topology_key, o->topology_key))
            return &known->nodes;
    VEC_PUSH(found, (struct obstruction){o->cause, arena_text(arena, o->resource),
                                         arena_text(arena, o->topology_key),
                                         .message = put_into_words(o, arena)});
    return &found->items[found->len - 1].nodes;
}

static int most_nodes_first(const void *left, const void *right)
{
    const struct obstruction *a = left, *b = right;
    int order = COMPARE(b->nodes.len, a->nodes.len);

    order = order ? order : COMPARE(a->cause, b->cause);
    return order ? order : strcmp(a->message, b->message);
}

void inspect_causes(const struct request *r, const struct demand *demand, struct arena *arena,
                    struct shape_report *report)
{
    obstructions found = {0};

    VEC_EACH (node, &r->problem.cluster->nodes) {
        if (!*node || !(*node)->present)
            continue;
        struct objection objection = objection_of(r, demand, *node);
        struct node_names *names = objection.cause == HINDRANCE_COUNT
                                       ? &report->feasible
                                       : nodes_with(&found, &objection, arena);

        VEC_PUSH(names, (*node)->name);
    }
    KEEP_IN_PLACE(arena, &report->feasible);
    VEC_EACH (obstruction, &found)
        KEEP_IN_PLACE(arena, &obstruction->nodes);
    VEC_SORT(&found, most_nodes_first);
    report->obstructions = KEEP_ITEMS(arena, &found, report->n_obstructions);
}
