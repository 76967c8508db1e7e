#include "extender/decode/device_claim.h"

#include "extender/decode/constraints.h"
#include "extender/decode/device_parts.h"
#include "extender/decode/selector.h"
#include "pkg/base/alloc.h"

#define EXTENDED_ANNOTATION "resource.kubernetes.io/extended-resource-claim"

static void decode_capacity(struct decoder *d, struct device_option *option,
                            const char **unmodelled)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "requests"))
            option->capacities = decode_thousandths_map(d, &option->n_capacities);
        else
            decode_unknown(d, "a request's capacity", m.key, unmodelled);
    }
}

static struct device_option decode_option(struct decoder *d, const char **unmodelled)
{
    static const char *const modes[] = {"All", "ExactCount", ""};
    struct device_option option = {.device_class = ""};
    struct texts selectors = {0};
    int mode = 1;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            option.name = decode_text(d);
        else if (str_is(m.key, "deviceClassName"))
            option.device_class = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "selectors"))
            selectors = decode_device_selectors(d, unmodelled);
        else if (str_is(m.key, "allocationMode"))
            mode = decode_word(d, modes, COUNT_OF(modes));
        else if (str_is(m.key, "count"))
            option.count = scan_integer(&d->scan);
        else if (str_is(m.key, "adminAccess"))
            option.admin = scan_bool(&d->scan);
        else if (str_is(m.key, "tolerations"))
            option.tolerations = decode_tolerations(d, &option.n_tolerations);
        else if (str_is(m.key, "capacity"))
            decode_capacity(d, &option, unmodelled);
        else
            decode_unknown(d, "a device request", m.key, unmodelled);
    }
    if (mode < 0)
        *unmodelled = "the allocationMode of a device request";
    option.count = mode == 0 ? 0 : mode < 0 ? 1 : MAX(option.count, 1);
    option.selectors = selectors.items;
    option.n_selectors = selectors.len;
    return option;
}

static void add_option(struct decoder *d, struct device_request *request, const char **unmodelled)
{
    if (scan_peek(&d->scan) == SCAN_NULL)
        return;
    struct device_option option = decode_option(d, unmodelled);

    DECODER_APPEND(d, request->options, request->n_options, option);
}

static void decode_request(struct decoder *d, struct claim_spec *spec)
{
    struct device_request request = {.name = ""};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name"))
            request.name = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "exactly"))
            add_option(d, &request, &spec->unmodelled);
        else if (!str_is(m.key, "firstAvailable"))
            decode_unknown(d, "a device request", m.key, &spec->unmodelled);
        else
            for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
                add_option(d, &request, &spec->unmodelled);
    }
    if (request.n_options > 0)
        DECODER_APPEND(d, spec->requests, spec->n_requests, request);
    else if (!spec->unmodelled)
        spec->unmodelled = "a device request of an unknown type";
}

static void decode_device_constraint(struct decoder *d, struct claim_spec *spec)
{
    struct device_constraint constraint = {0};
    struct texts requests = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (scan_peek(&d->scan) == SCAN_NULL)
            continue;
        if (str_is(m.key, "requests")) {
            requests = decode_texts(d);
        } else if (str_is(m.key, "matchAttribute") || str_is(m.key, "distinctAttribute")) {
            constraint.distinct = str_is(m.key, "distinctAttribute");
            constraint.attribute = decode_text(d);
        } else {
            decode_unknown(d, "a device constraint", m.key, &spec->unmodelled);
        }
    }
    constraint.requests = requests.items;
    constraint.n_requests = requests.len;
    if (!text_is_empty(constraint.attribute) && spec->n_constraints < MOST_CLAIM_CONSTRAINTS)
        DECODER_APPEND(d, spec->constraints, spec->n_constraints, constraint);
    else if (!spec->unmodelled)
        spec->unmodelled = "a device constraint of an unknown type";
}

static void decode_wishes(struct decoder *d, struct claim_spec *spec)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "requests"))
            for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
                decode_request(d, spec);
        else if (str_is(m.key, "constraints"))
            for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
                decode_device_constraint(d, spec);
        else if (!str_is(m.key, "config"))
            decode_unknown(d, "a ResourceClaim", m.key, &spec->unmodelled);
    }
}

static void decode_spec(struct decoder *d, struct claim_spec *spec)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "devices"))
            decode_wishes(d, spec);
        else
            decode_unknown(d, "a ResourceClaim", m.key, &spec->unmodelled);
    }
}

static void decode_result(struct decoder *d, struct device_claim_info *claim)
{
    struct device_grant grant = {"", "", "", .shared = false};
    bool admin = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "driver"))
            grant.driver = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "pool"))
            grant.pool = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "device"))
            grant.device = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "adminAccess"))
            admin = scan_bool(&d->scan);
        else if (str_is(m.key, "shareID"))
            grant.shared = scan_string(&d->scan).len > 0;
        else if (str_is(m.key, "consumedCapacity"))
            grant.consumed = decode_thousandths_map(d, &grant.n_consumed);
    }
    if (!admin)
        DECODER_APPEND(d, claim->grants, claim->n_grants, grant);
}

static void decode_results(struct decoder *d, struct device_claim_info *claim)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "results"))
            for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
                decode_result(d, claim);
}

static void decode_allocation(struct decoder *d, struct device_claim_info *claim)
{
    claim->allocated = scan_peek(&d->scan) != SCAN_NULL;
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "devices"))
            decode_results(d, claim);
        else if (str_is(m.key, "nodeSelector"))
            claim->reach = decode_node_selector(d, NODE_FIELDS_MATCHED);
    }
}

static void decode_consumers(struct decoder *d, struct device_claim_info *claim)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct str consumer = scan_raw(&d->scan);
        const char *uid = scan_unescaped(scan_find_string(consumer, "uid"), d->arena);

        if (claim->n_consumers == 0)
            claim->first_consumer = scan_unescaped(scan_find_string(consumer, "name"), d->arena);
        if (str_is(scan_find_string(consumer, "resource"), "pods") &&
            scan_find_string(consumer, "apiGroup").len == 0)
            DECODER_APPEND(d, claim->consumers, claim->n_consumers, uid);
        else
            claim->has_other_consumer = true;
    }
}

static void decode_status(struct decoder *d, struct device_claim_info *claim)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "allocation"))
            decode_allocation(d, claim);
        else if (str_is(m.key, "reservedFor"))
            decode_consumers(d, claim);
    }
}

/* The API server records who wrote each field. */
static bool scheduler_wrote_allocation(struct str json)
{
    struct scan s = scan_begin(scan_find(scan_find(json, "metadata"), "managedFields"));

    for (struct scan_loop e = scan_array(&s); scan_next(&e);) {
        struct str entry = scan_raw(&s);

        if (str_is(scan_find_string(entry, "manager"), "kube-scheduler") &&
            scan_find(scan_find(scan_find(entry, "fieldsV1"), "f:status"), "f:allocation").len)
            return true;
    }
    return false;
}

static bool is_protected(struct str json)
{
    struct scan s = scan_begin(scan_find(scan_find(json, "metadata"), "finalizers"));

    for (struct scan_loop e = scan_array(&s); scan_next(&e);)
        if (str_is(scan_string(&s), CLAIM_FINALIZER))
            return true;
    return false;
}

bool decode_device_claim(struct str json, struct arena *arena, struct device_claim_info *claim,
                         struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *claim = (struct device_claim_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            decode_spec(&d, &claim->spec);
        else if (str_is(m.key, "status"))
            decode_status(&d, claim);
    }
    claim->uid = meta.uid;
    claim->namespace = meta.namespace;
    claim->name = text_is_empty(meta.namespace) ? NULL : meta.name;
    claim->version = arena_str(arena, meta.version);
    claim->owner_uid = arena_str(arena, meta.controller_uid);
    claim->terminating = meta.terminating;
    claim->unprotected = !is_protected(json);
    claim->of_native_group = str_is(meta.controller_kind, "PodGroup") &&
                             str_starts_with(meta.controller_api, "scheduling.k8s.io/");
    claim->for_extended = text_map_get(meta.annotations, EXTENDED_ANNOTATION, arena) != NULL;
    claim->by_scheduler = claim->allocated && scheduler_wrote_allocation(json);
    if (text_is_empty(meta.namespace))
        decoder_complain(&d, "metadata.namespace is missing");
    if (decoder_end(&d)) {
        claim->spec = (struct claim_spec){.unmodelled = "a ResourceClaim that it cannot read"};
        claim->has_other_consumer = true;
    }
    return decoder_end_named(&d, &meta, err);
}
