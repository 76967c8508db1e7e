#include "extender/decode/pod_terms.h"

#include "extender/decode/selector.h"
#include "pkg/base/alloc.h"

struct term_draft {
    struct spread rule; /* of an affinity term, only `pods` */
    struct texts match_keys, mismatch_keys;
};

/* Reads the member `key` if both kinds of term have it. */
static void decode_common(struct decoder *d, struct str key, struct term_draft *draft)
{
    struct pod_term *term = &draft->rule.pods;

    if (str_is(key, "labelSelector")) {
        term->has_selector = scan_peek(&d->scan) != SCAN_NULL;
        term->selector = decode_label_selector(d);
    } else if (str_is(key, "topologyKey")) {
        term->topology_key = decode_text(d);
    } else if (str_is(key, "matchLabelKeys")) {
        draft->match_keys = decode_texts(d);
    }
}

static void keep(struct decoder *d, struct term_drafts *drafts, struct term_draft draft,
                 const char *what)
{
    if (text_is_empty(draft.rule.pods.topology_key))
        decoder_complain(d, "%s has no topologyKey", what);
    else
        DECODER_APPEND(d, drafts->items, drafts->len, draft);
}

static struct term_draft decode_affinity_term(struct decoder *d)
{
    struct term_draft draft = {0};
    struct pod_term *term = &draft.rule.pods;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "namespaces")) {
            struct texts names = decode_texts(d);

            term->namespaces = names.items;
            term->n_namespaces = names.len;
        } else if (str_is(m.key, "namespaceSelector")) {
            term->has_namespace_selector = scan_peek(&d->scan) != SCAN_NULL;
            term->namespace_selector = decode_label_selector(d);
        } else if (str_is(m.key, "mismatchLabelKeys")) {
            draft.mismatch_keys = decode_texts(d);
        } else {
            decode_common(d, m.key, &draft);
        }
    }
    return draft;
}

struct term_drafts decode_affinity_terms(struct decoder *d)
{
    struct term_drafts drafts = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        keep(d, &drafts, decode_affinity_term(d), "a pod affinity or anti-affinity term");
    return drafts;
}

/* Returns whether the constraint filters. */
static bool decode_spread(struct decoder *d, struct term_draft *draft)
{
    struct spread *spread = &draft->rule;
    bool filters = false;

    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (str_is(m.key, "whenUnsatisfiable"))
            filters = str_is(scan_string(&d->scan), "DoNotSchedule");
        else if (str_is(m.key, "maxSkew"))
            spread->max_skew = decode_int32(d);
        else if (str_is(m.key, "minDomains"))
            spread->min_domains = decode_int32(d);
        else if (str_is(m.key, "nodeAffinityPolicy"))
            spread->ignores_node_affinity = str_is(scan_string(&d->scan), "Ignore");
        else if (str_is(m.key, "nodeTaintsPolicy"))
            spread->honours_taints = str_is(scan_string(&d->scan), "Honor");
        else
            decode_common(d, m.key, draft);
    }
    spread->min_domains = MAX(spread->min_domains, 1);
    return filters;
}

struct term_drafts decode_spread_terms(struct decoder *d)
{
    struct term_drafts drafts = {0};

    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct term_draft draft = {0};

        if (!decode_spread(d, &draft))
            continue;
        if (draft.rule.max_skew < 1)
            decoder_complain(d, "maxSkew must be at least 1");
        else
            keep(d, &drafts, draft, "a topology spread constraint");
    }
    return drafts;
}

static bool has_requirement(const struct selector *selector, const char *key,
                            enum match_operator op, const char *value)
{
    for (size_t i = 0; i < selector->n_requirements; i++) {
        const struct requirement *r = &selector->requirements[i];

        if (r->op == op && r->n_values == 1 && text_equal(r->key, key) &&
            text_equal(r->values[0], value))
            return true;
    }
    return false;
}

static void merge_keys(struct decoder *d, struct pod_term *term, struct texts keys,
                       enum match_operator op, const struct metadata *meta)
{
    struct selector *selector = &term->selector;

    for (size_t i = 0; term->has_selector && i < keys.len; i++) {
        const char *value = text_map_get(meta->labels, keys.items[i], d->arena);
        struct requirement r = {.key = keys.items[i], .op = op};

        if (!value || has_requirement(selector, r.key, op, value))
            continue;
        DECODER_APPEND(d, r.values, r.n_values, value);
        DECODER_APPEND(d, selector->requirements, selector->n_requirements, r);
    }
}

static void default_namespaces(struct decoder *d, struct pod_term *term,
                               const struct metadata *meta)
{
    const char *own = meta->namespace;

    if (term->n_namespaces == 0 && !term->has_namespace_selector)
        DECODER_APPEND(d, term->namespaces, term->n_namespaces, own);
}

static const struct pod_term *finish_affinity(struct decoder *d, struct term_drafts drafts,
                                              const struct metadata *meta, size_t *n_terms)
{
    struct pod_term *terms = arena_array(d->arena, drafts.len, sizeof *terms);

    for (size_t i = 0; i < drafts.len; i++) {
        struct pod_term term = drafts.items[i].rule.pods;

        /* The API server merges once, at creation: labels that change later play no part. */
        if (meta->version.len == 0) {
            merge_keys(d, &term, drafts.items[i].match_keys, MATCH_IN, meta);
            merge_keys(d, &term, drafts.items[i].mismatch_keys, MATCH_NOT_IN, meta);
        }
        default_namespaces(d, &term, meta);
        terms[i] = term;
    }
    *n_terms = drafts.len;
    return terms;
}

/* kube-scheduler 1.34 takes such a selector, in the pod that it is placing, to match every
 * namespace, and other releases do not: github.com/kubernetes/kubernetes/issues/141526. */
static bool any_only_excludes(const struct pod_term *terms, size_t n_terms)
{
    for (size_t t = 0; t < n_terms; t++) {
        const struct selector *selector = &terms[t].namespace_selector;
        size_t negative = 0;

        for (size_t i = 0; i < selector->n_requirements; i++)
            negative += selector->requirements[i].op == MATCH_NOT_IN ||
                        selector->requirements[i].op == MATCH_DOES_NOT_EXIST;
        if (negative > 0 && negative == selector->n_requirements)
            return true;
    }
    return false;
}

void pod_terms_finish(struct decoder *d, const struct pod_terms *terms, const struct metadata *meta,
                      struct shape_info *shape)
{
    shape->affinity = finish_affinity(d, terms->affinity, meta, &shape->n_affinity);
    shape->anti_affinity = finish_affinity(d, terms->anti_affinity, meta, &shape->n_anti_affinity);
    if (any_only_excludes(shape->affinity, shape->n_affinity) ||
        any_only_excludes(shape->anti_affinity, shape->n_anti_affinity))
        shape->unmodelled = "a namespaceSelector that only excludes";
    for (size_t i = 0; i < terms->spreads.len; i++) {
        struct spread spread = terms->spreads.items[i].rule;

        /* These kube-scheduler merges itself, at each attempt. */
        merge_keys(d, &spread.pods, terms->spreads.items[i].match_keys, MATCH_IN, meta);
        /* Here, and only here, an empty selector counts no pod. */
        spread.pods.has_selector = spread.pods.selector.n_requirements > 0;
        default_namespaces(d, &spread.pods, meta);
        DECODER_APPEND(d, shape->spreads, shape->n_spreads, spread);
    }
}
