#include "extender/decode/constraints.h"

#include "extender/decode/selector.h"
#include "pkg/base/alloc.h"

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"

static void decode_node_affinity(struct decoder *d, struct shape_info *shape)
{
    shape->has_node_affinity = scan_peek(&d->scan) != SCAN_NULL;
    struct node_choice choice = decode_node_selector(d, NODE_FIELDS_MATCHED);

    shape->terms = choice.terms;
    shape->n_terms = choice.n_terms;
}

static void decode_affinity(struct decoder *d, struct constraints *c)
{
    for (struct scan_loop kind = scan_object(&d->scan); scan_next(&kind);) {
        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (!str_is(m.key, REQUIRED_TERMS))
                continue;
            if (str_is(kind.key, "nodeAffinity"))
                decode_node_affinity(d, &c->shape);
            else if (str_is(kind.key, "podAffinity"))
                c->terms.affinity = decode_affinity_terms(d);
            else if (str_is(kind.key, "podAntiAffinity"))
                c->terms.anti_affinity = decode_affinity_terms(d);
        }
    }
}

static bool decode_taint_effect(struct decoder *d, enum taint_effect *effect)
{
    static const char *const effects[] = {
        [EFFECT_ANY] = "",
        [EFFECT_NO_SCHEDULE] = "NoSchedule",
        [EFFECT_PREFER_NO_SCHEDULE] = "PreferNoSchedule",
        [EFFECT_NO_EXECUTE] = "NoExecute",
    };
    int found = decode_word(d, effects, COUNT_OF(effects));

    if (found >= 0)
        *effect = (enum taint_effect)found;
    return found >= 0;
}

struct taint decode_taint(struct decoder *d)
{
    struct taint taint = {.effect = EFFECT_ANY};

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "key"))
            taint.key = decode_text(d);
        else if (str_is(m.key, "value"))
            taint.value = decode_text(d);
        else if (str_is(m.key, "effect"))
            decode_taint_effect(d, &taint.effect);
    }
    return taint;
}

static bool decode_toleration_operator(struct decoder *d, enum match_operator *op)
{
    static const char *const words[] = {"", "Equal", "Exists", "Gt", "Lt"};
    static const enum match_operator meanings[] = {
        MATCH_IN, MATCH_IN, MATCH_EXISTS, MATCH_GREATER, MATCH_LESS,
    };
    int found = decode_word(d, words, COUNT_OF(words));

    if (found >= 0)
        *op = meanings[found];
    return found >= 0;
}

const struct toleration *decode_tolerations(struct decoder *d, size_t *n_tolerations)
{
    const struct toleration *tolerations = NULL;

    *n_tolerations = 0;
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct toleration toleration = {.op = MATCH_IN, .effect = EFFECT_ANY};
        bool understood = true;

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, "key"))
                toleration.key = decode_text(d);
            else if (str_is(m.key, "value"))
                toleration.value = decode_text(d);
            else if (str_is(m.key, "operator"))
                understood &= decode_toleration_operator(d, &toleration.op);
            else if (str_is(m.key, "effect"))
                understood &= decode_taint_effect(d, &toleration.effect);
        }
        if (understood)
            DECODER_APPEND(d, tolerations, *n_tolerations, toleration);
    }
    return tolerations;
}

static const char *decode_claim_name(struct decoder *d)
{
    const char *name = NULL;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (str_is(m.key, "claimName"))
            name = decode_text(d);
    return name;
}

static void decode_pod_volume(struct decoder *d, struct constraints *c)
{
    struct claim_ref claim = {0};
    struct str volume = {0};
    bool persistent = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "name")) {
            volume = scan_string(&d->scan);
        } else if (str_is(m.key, "ephemeral")) {
            claim.ephemeral = decode_is_set(d);
        } else if (str_is(m.key, "persistentVolumeClaim")) {
            persistent = scan_peek(&d->scan) != SCAN_NULL;
            claim.name = bounded_name(d->arena, decode_claim_name(d));
        } else {
            decode_volume_feature(d, m.key, &c->features);
        }
    }
    if (claim.ephemeral)
        claim.name = scan_unescaped(volume, d->arena);
    if (!text_is_empty(claim.name))
        DECODER_APPEND(d, c->claims, c->n_claims, claim);
    else if (persistent || claim.ephemeral)
        decoder_complain(d, "a volume has no %s", claim.ephemeral ? "name" : "claimName");
}

static void decode_pod_volumes(struct decoder *d, struct constraints *c)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        decode_pod_volume(d, c);
}

void decode_constraint(struct decoder *d, struct str key, struct constraints *c)
{
    if (str_is(key, "nodeSelector"))
        c->shape.node_selector =
            text_map_labels(decode_text_map(d), d->arena, &c->shape.n_node_selector);
    else if (str_is(key, "affinity"))
        decode_affinity(d, c);
    else if (str_is(key, "tolerations"))
        c->shape.tolerations = decode_tolerations(d, &c->shape.n_tolerations);
    else if (str_is(key, "topologySpreadConstraints"))
        c->terms.spreads = decode_spread_terms(d);
    else if (str_is(key, "volumes"))
        decode_pod_volumes(d, c);
    else
        decode_pod_feature(d, key, &c->features);
}

void decode_host_ports(struct decoder *d, struct constraints *c)
{
    static const char *const protocols[] = {
        [PROTOCOL_TCP] = "TCP",
        [PROTOCOL_UDP] = "UDP",
        [PROTOCOL_SCTP] = "SCTP",
    };

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct host_port port = {.protocol = PROTOCOL_TCP};

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (str_is(m.key, "hostPort")) {
                port.port = decode_int32(d);
            } else if (str_is(m.key, "hostIP")) {
                port.ip = decode_text(d);
            } else if (str_is(m.key, "protocol")) {
                int found = decode_word(d, protocols, COUNT_OF(protocols));

                port.protocol = found < 0 ? PROTOCOL_TCP : (enum protocol)found;
            }
        }
        if (port.port > 0)
            DECODER_APPEND(d, c->shape.ports, c->shape.n_ports, port);
    }
}

void constraints_finish(struct decoder *d, struct constraints *c, const struct metadata *meta,
                        struct pod_info *pod)
{
    struct texts features = features_needed(d, &c->features);

    pod->shape = c->shape;
    pod->shape.features = features.items;
    pod->shape.n_features = features.len;
    pod_terms_finish(d, &c->terms, meta, &pod->shape);
    for (size_t i = 0; i < c->n_claims; i++)
        if (c->claims[i].ephemeral)
            c->claims[i].name =
                arena_printf(d->arena, "%s-%s", meta->name ? meta->name : "", c->claims[i].name);
    pod->claims = c->claims;
    pod->n_claims = c->n_claims;
}
