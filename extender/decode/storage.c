#include "extender/decode/storage.h"

#include "extender/decode/resources.h"
#include "extender/decode/selector.h"
#include "extender/decode/zones.h"
#include "pkg/base/alloc.h"

#define CLASS_ANNOTATION "volume.beta.kubernetes.io/storage-class"
#define BOUND_ANNOTATION "pv.kubernetes.io/bind-completed"
#define SELECTED_NODE_ANNOTATION "volume.kubernetes.io/selected-node"

static uint32_t decode_access_modes(struct decoder *d)
{
    static const char *const words[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany",
                                        "ReadWriteOncePod"};
    static const uint32_t meanings[] = {VOLUME_READ_WRITE_ONCE, VOLUME_READ_ONLY_MANY,
                                        VOLUME_READ_WRITE_MANY, VOLUME_READ_WRITE_ONCE_POD};
    uint32_t modes = 0;

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        int found = decode_word(d, words, COUNT_OF(words));

        modes |= found < 0 ? 0 : meanings[found];
    }
    return modes;
}

/* Reads the member `key` if the specs of claims and volumes both have it. */
static void decode_need(struct decoder *d, struct str key, struct volume_need *need)
{
    if (str_is(key, "storageClassName"))
        need->storage_class = decode_text(d);
    else if (str_is(key, "accessModes"))
        need->modes |= decode_access_modes(d);
    else if (str_is(key, "volumeMode") && str_is(scan_string(&d->scan), "Block"))
        need->modes |= VOLUME_BLOCK;
}

static int64_t bytes_in(const struct resources *list)
{
    for (size_t i = 0; i < list->len; i++)
        if (str_is(list->items[i].name, "storage"))
            return quantity_units(list->items[i].quantity);
    return 0;
}

/* Kubernetes still lets the old annotation overrule the field. */
static void apply_class_annotation(struct decoder *d, const struct metadata *meta,
                                   struct volume_need *need)
{
    const char *class = text_map_get(meta->annotations, CLASS_ANNOTATION, d->arena);

    if (class)
        need->storage_class = class;
}

static struct str decode_phase(struct decoder *d)
{
    struct str phase = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "phase"))
            phase = scan_string(&d->scan);
    return phase;
}

static void decode_claim_spec(struct decoder *d, struct claim_info *claim)
{
    struct resources requests = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "volumeName"))
            claim->volume = decode_text(d);
        else if (str_is(m.key, "resources"))
            decode_requests(d, &requests);
        else if (str_is(m.key, "selector"))
            claim->has_selector |= decode_label_selector(d).n_requirements > 0;
        else if (str_is(m.key, "volumeAttributesClassName")) /* it picks among volumes too */
            claim->has_selector |= scan_string(&d->scan).len > 0;
        else
            decode_need(d, m.key, &claim->need);
    }
    claim->need.bytes = bytes_in(&requests);
}

bool decode_claim(struct str json, struct arena *arena, struct claim_info *claim, struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct str phase = {0};

    *claim = (struct claim_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            decode_claim_spec(&d, claim);
        else if (str_is(m.key, "status"))
            phase = decode_phase(&d);
    }
    claim->namespace = meta.namespace;
    claim->name = meta.name;
    claim->owner_uid = arena_str(arena, meta.controller_uid);
    claim->bound =
        !text_is_empty(claim->volume) && text_map_get(meta.annotations, BOUND_ANNOTATION, arena);
    claim->unusable = meta.terminating || str_is(phase, "Lost");
    claim->selected_node = text_map_get(meta.annotations, SELECTED_NODE_ANNOTATION, arena);
    apply_class_annotation(&d, &meta, &claim->need);
    if (text_is_empty(meta.namespace))
        decoder_complain(&d, "metadata.namespace is missing");
    return decoder_end_named(&d, &meta, err);
}

static void decode_volume_affinity(struct decoder *d, struct volume_info *volume)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (!str_is(m.key, "required") || scan_peek(&d->scan) == SCAN_NULL)
            continue;
        struct node_choice choice = decode_node_selector(d, NODE_FIELDS_IGNORED);

        DECODER_APPEND(d, volume->reach, volume->n_reach, choice);
    }
}

/* Returns whether there is one. With a UID, it is of a claim that the volume has had already. */
static bool decode_claim_ref(struct decoder *d, struct volume_info *volume)
{
    bool is_set = scan_peek(&d->scan) != SCAN_NULL, has_uid = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "namespace"))
            volume->reserved_namespace = decode_text(d);
        else if (str_is(m.key, "name"))
            volume->reserved_name = decode_text(d);
        else if (str_is(m.key, "uid"))
            has_uid = scan_string(&d->scan).len > 0;
    }
    if (has_uid)
        volume->reserved_namespace = volume->reserved_name = NULL;
    return is_set;
}

/* Returns whether the volume is meant for one claim. */
static bool decode_volume_spec(struct decoder *d, struct volume_info *volume)
{
    struct resources capacity = {0};
    bool claimed = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "capacity"))
            decode_resources(d, &capacity);
        else if (str_is(m.key, "claimRef"))
            claimed = decode_claim_ref(d, volume);
        else if (str_is(m.key, "nodeAffinity"))
            decode_volume_affinity(d, volume);
        else
            decode_need(d, m.key, &volume->offer);
    }
    volume->offer.bytes = bytes_in(&capacity);
    return claimed;
}

bool decode_volume(struct str json, struct arena *arena, struct volume_info *volume,
                   struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};
    struct str phase = {0};
    bool claimed = false;

    *volume = (struct volume_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "spec"))
            claimed = decode_volume_spec(&d, volume);
        else if (str_is(m.key, "status"))
            phase = decode_phase(&d);
    }
    volume->name = meta.name;
    volume->available = str_is(phase, "Available") && !claimed && !meta.terminating;
    apply_class_annotation(&d, &meta, &volume->offer);
    zones_restrict(&d, meta.labels, volume);
    return decoder_end_named(&d, &meta, err);
}

static struct requirement decode_allowed_values(struct decoder *d)
{
    const char *key = "";
    struct texts values = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "key"))
            key = scan_unescaped(scan_string(&d->scan), d->arena);
        else if (str_is(m.key, "values"))
            values = decode_texts(d);
    }
    return (struct requirement){false, key, MATCH_IN, values.items, values.len};
}

static struct selector decode_allowed_topology(struct decoder *d)
{
    struct selector term = {0};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (!str_is(m.key, "matchLabelExpressions"))
            continue;
        for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
            struct requirement r = decode_allowed_values(d);

            DECODER_APPEND(d, term.requirements, term.n_requirements, r);
        }
    }
    return node_term_of(term);
}

static struct node_choice decode_allowed_topologies(struct decoder *d)
{
    struct node_choice allowed = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct selector term = decode_allowed_topology(d);

        DECODER_APPEND(d, allowed.terms, allowed.n_terms, term);
    }
    return allowed;
}

bool decode_storage_class(struct str json, struct arena *arena, struct storage_class_info *class,
                          struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *class = (struct storage_class_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);) {
        if (str_is(m.key, "provisioner"))
            class->provisioner = decode_text(&d);
        else if (str_is(m.key, "volumeBindingMode"))
            class->waits_for_consumer = str_is(scan_string(&d.scan), "WaitForFirstConsumer");
        else if (str_is(m.key, "allowedTopologies"))
            class->allowed = decode_allowed_topologies(&d);
    }
    class->name = meta.name;
    if (text_equal(class->provisioner, "kubernetes.io/no-provisioner"))
        class->provisioner = NULL;
    return decoder_end_named(&d, &meta, err);
}

static void decode_driver_spec(struct decoder *d, struct storage_driver_info *driver)
{
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "storageCapacity"))
            driver->reports_capacity = scan_bool(&d->scan);
}

bool decode_storage_driver(struct str json, struct arena *arena, struct storage_driver_info *driver,
                           struct error *err)
{
    struct decoder d = decoder_begin(json, arena);
    struct metadata meta = {0};

    *driver = (struct storage_driver_info){0};
    for (struct scan_loop m = scan_object(&d.scan); decode_next_part(&d, &m, &meta);)
        if (str_is(m.key, "spec"))
            decode_driver_spec(&d, driver);
    driver->name = meta.name;
    return decoder_end_named(&d, &meta, err);
}
