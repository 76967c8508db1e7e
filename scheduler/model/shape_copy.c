#include "scheduler/model/shape_copy.h"

#include "scheduler/model/key.h"
#include "scheduler/model/labels.h"

/* Begins a section of `n` entries, unless there are none. Returns `n`. */
static size_t key_section(struct buf *key, char tag, size_t n)
{
    if (n) {
        buf_putc(key, tag);
        key_number(key, (int64_t)n);
    }
    return n;
}

static void key_selector(struct buf *key, const struct selector *selector)
{
    key_number(key, (int64_t)selector->n_requirements);
    for (size_t i = 0; i < selector->n_requirements; i++) {
        const struct requirement *r = &selector->requirements[i];

        key_number(key, r->on_node_name);
        key_text(key, r->key);
        key_number(key, r->op);
        key_texts(key, r->values, r->n_values);
    }
}

static void key_choice(struct buf *key, struct node_choice choice)
{
    key_number(key, (int64_t)choice.n_terms);
    for (size_t i = 0; i < choice.n_terms; i++)
        key_selector(key, &choice.terms[i]);
}

static void key_pod_term(struct buf *key, const struct pod_term *term)
{
    key_number(key, term->has_selector | term->has_namespace_selector << 1);
    key_selector(key, &term->selector);
    key_texts(key, term->namespaces, term->n_namespaces);
    key_selector(key, &term->namespace_selector);
    key_text(key, term->topology_key);
}

void key_tolerations(struct buf *key, const struct toleration *tolerations, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        key_text(key, tolerations[i].key);
        key_text(key, tolerations[i].value);
        key_number(key, tolerations[i].op);
        key_number(key, tolerations[i].effect);
    }
}

static void key_node_rules(struct buf *key, const struct shape_info *info)
{
    for (size_t i = 0, n = key_section(key, 'p', info->n_ports); i < n; i++) {
        key_text(key, text_equal(info->ports[i].ip, "0.0.0.0") ? "" : info->ports[i].ip);
        key_number(key, info->ports[i].port);
        key_number(key, info->ports[i].protocol);
    }
    for (size_t i = 0, n = key_section(key, 's', info->n_node_selector); i < n; i++) {
        key_text(key, info->node_selector[i].key);
        key_text(key, info->node_selector[i].value);
    }
    if (key_section(key, 'n', info->has_node_affinity))
        key_choice(key, (struct node_choice){info->terms, info->n_terms});
    key_tolerations(key, info->tolerations, key_section(key, 't', info->n_tolerations));
    if (key_section(key, 'f', info->n_features))
        key_texts(key, info->features, info->n_features);
}

static void key_pod_rules(struct buf *key, const struct shape_info *info)
{
    for (size_t i = 0, n = key_section(key, 'a', info->n_affinity); i < n; i++)
        key_pod_term(key, &info->affinity[i]);
    for (size_t i = 0, n = key_section(key, 'A', info->n_anti_affinity); i < n; i++)
        key_pod_term(key, &info->anti_affinity[i]);
    for (size_t i = 0, n = key_section(key, 'S', info->n_spreads); i < n; i++) {
        const struct spread *spread = &info->spreads[i];

        key_pod_term(key, &spread->pods);
        key_number(key, spread->max_skew);
        key_number(key, spread->min_domains);
        key_number(key, spread->ignores_node_affinity | spread->honours_taints << 1);
    }
}

static void key_remark(struct buf *key, char tag, const char *text)
{
    if (key_section(key, tag, !text_is_empty(text)))
        key_text(key, text);
}

static void key_volumes(struct buf *key, const struct shape_info *info)
{
    for (size_t i = 0, n = key_section(key, 'v', info->n_volume_reach); i < n; i++)
        key_choice(key, info->volume_reach[i]);
    for (size_t i = 0, n = key_section(key, 'V', info->n_volume_needs); i < n; i++) {
        key_text(key, info->volume_needs[i].storage_class);
        key_number(key, info->volume_needs[i].bytes);
        key_number(key, info->volume_needs[i].modes);
    }
    key_remark(key, 'x', info->unusable);
    key_remark(key, 'U', info->unmodelled_claim);
    key_section(key, 'P', info->provisions);
}

static void key_devices(struct buf *key, const struct shape_info *info)
{
    for (size_t i = 0, n = key_section(key, 'd', info->n_device_demands); i < n; i++) {
        key_number(key, (intptr_t)info->device_demands[i].recipe);
        key_text(key, info->device_demands[i].shared);
        key_text(key, info->device_demands[i].resource);
    }
    for (size_t i = 0, n = key_section(key, 'D', info->n_device_reach); i < n; i++)
        key_choice(key, info->device_reach[i]);
    key_section(key, 'w', info->devices_span);
    key_section(key, 'g', info->guesses);
}

void shape_write_key(struct buf *key, const struct shape_info *info)
{
    buf_clear(key);
    for (size_t i = 0; i < info->n_requests; i++) {
        if (request_counts(&info->requests[i])) {
            key_remark(key, 'r', info->requests[i].resource);
            key_number(key, info->requests[i].value);
        }
    }
    key_node_rules(key, info);
    key_pod_rules(key, info);
    key_remark(key, 'u', info->unmodelled);
    key_section(key, 'i', info->stands_in);
    key_volumes(key, info);
    key_devices(key, info);
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return arena_str(arena, str_of(text));
}

static const char *copy_remark(struct arena *arena, const char *text)
{
    return text_is_empty(text) ? NULL : copy_text(arena, text);
}

static const char *const *copy_texts(struct arena *arena, const char *const *from, size_t n)
{
    const char **texts = ARENA_COPY(arena, from, n);

    for (size_t i = 0; i < n; i++)
        texts[i] = copy_text(arena, texts[i]);
    return texts;
}

struct node_choice node_choice_copy(struct arena *arena, const struct node_choice *from)
{
    struct selector *terms = ARENA_COPY(arena, from->terms, from->n_terms);

    for (size_t i = 0; i < from->n_terms; i++)
        terms[i] = selector_copy(arena, &terms[i]);
    return (struct node_choice){terms, from->n_terms};
}

const struct node_choice *node_choices_copy(struct arena *arena, const struct node_choice *from,
                                            size_t n)
{
    struct node_choice *choices = ARENA_COPY(arena, from, n);

    for (size_t i = 0; i < n; i++)
        choices[i] = node_choice_copy(arena, &choices[i]);
    return choices;
}

struct toleration *tolerations_copy(struct arena *arena, const struct toleration *from, size_t n)
{
    struct toleration *tolerations = ARENA_COPY(arena, from, n);

    for (size_t i = 0; i < n; i++) {
        tolerations[i].key = copy_text(arena, tolerations[i].key);
        tolerations[i].value = copy_text(arena, tolerations[i].value);
    }
    return tolerations;
}

static void copy_node_rules(struct arena *arena, struct shape_info *info)
{
    struct host_port *ports = ARENA_COPY(arena, info->ports, info->n_ports);
    struct label *labels = ARENA_COPY(arena, info->node_selector, info->n_node_selector);

    for (size_t i = 0; i < info->n_ports; i++)
        ports[i].ip = text_equal(ports[i].ip, "0.0.0.0") ? "" : copy_text(arena, ports[i].ip);
    for (size_t i = 0; i < info->n_node_selector; i++)
        labels[i] =
            (struct label){copy_text(arena, labels[i].key), copy_text(arena, labels[i].value)};
    info->ports = ports;
    info->node_selector = labels;
    info->tolerations = tolerations_copy(arena, info->tolerations, info->n_tolerations);
    info->terms = node_choice_copy(arena, &(struct node_choice){info->terms, info->n_terms}).terms;
    info->features = copy_texts(arena, info->features, info->n_features);
}

static void copy_pod_term(struct arena *arena, struct pod_term *term)
{
    term->selector = selector_copy(arena, &term->selector);
    term->namespaces = copy_texts(arena, term->namespaces, term->n_namespaces);
    term->namespace_selector = selector_copy(arena, &term->namespace_selector);
    term->topology_key = copy_text(arena, term->topology_key);
}

static const struct pod_term *copy_pod_terms(struct arena *arena, const struct pod_term *from,
                                             size_t n)
{
    struct pod_term *terms = ARENA_COPY(arena, from, n);

    for (size_t i = 0; i < n; i++)
        copy_pod_term(arena, &terms[i]);
    return terms;
}

static void copy_devices(struct arena *arena, struct shape_info *info)
{
    struct device_demand *demands = ARENA_COPY(arena, info->device_demands, info->n_device_demands);

    for (size_t i = 0; i < info->n_device_demands; i++) {
        demands[i].shared = copy_remark(arena, demands[i].shared);
        demands[i].resource = copy_remark(arena, demands[i].resource);
    }
    info->device_demands = demands;
    info->device_reach = node_choices_copy(arena, info->device_reach, info->n_device_reach);
}

void shape_copy_constraints(struct arena *arena, struct shape_info *info)
{
    struct spread *spreads = ARENA_COPY(arena, info->spreads, info->n_spreads);
    struct volume_need *needs = ARENA_COPY(arena, info->volume_needs, info->n_volume_needs);

    copy_node_rules(arena, info);
    copy_devices(arena, info);
    for (size_t i = 0; i < info->n_spreads; i++)
        copy_pod_term(arena, &spreads[i].pods);
    for (size_t i = 0; i < info->n_volume_needs; i++)
        needs[i].storage_class = copy_text(arena, needs[i].storage_class);
    info->spreads = spreads;
    info->volume_needs = needs;
    info->affinity = copy_pod_terms(arena, info->affinity, info->n_affinity);
    info->anti_affinity = copy_pod_terms(arena, info->anti_affinity, info->n_anti_affinity);
    info->volume_reach = node_choices_copy(arena, info->volume_reach, info->n_volume_reach);
    info->unusable = copy_remark(arena, info->unusable);
    info->unmodelled = copy_remark(arena, text_is_empty(info->unmodelled) ? info->unmodelled_claim
                                                                          : info->unmodelled);
    info->unmodelled_claim = NULL;
}
