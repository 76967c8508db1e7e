#include "extender/verbs/wire.h"

#include <inttypes.h>
#include <strings.h>

#include "extender/decode/decoder.h"
#include "pkg/base/alloc.h"

/* Go matches field names whatever their case, and callers have sent both "Pod" and "pod". */
static bool key_is(struct str key, const char *name)
{
    return key.len == strlen(name) && strncasecmp(key.ptr, name, key.len) == 0;
}

static bool end_request(struct decoder *d, struct error *err)
{
    if (!decoder_is_overfull(d) && !scan_end(&d->scan))
        return error_set(err, "the body is not valid JSON of at most %d levels", SCAN_MAX_DEPTH);
    return !decoder_end(d) || error_set(err, "%s", d->problem);
}

static bool read_pod(struct str json, const struct pod_decode_options *options, struct arena *arena,
                     struct pod_info *pod, struct error *err)
{
    if (json.len == 0 || str_is(json, "null"))
        return error_set(err, "Pod is missing");
    return decode_pod(json, options, arena, pod, err) || error_wrap(err, "Pod");
}

static void add_node_name(struct decoder *d, struct offer *offer, struct str name)
{
    if (name.len == 0)
        decoder_complain(d, "a node has no name");
    else if (memchr(name.ptr, '\\', name.len))
        name = str_of(scan_unescaped(name, d->arena));
    DECODER_APPEND(d, offer->names, offer->n_nodes, name);
}

static void read_node_list(struct decoder *d, struct offer *offer)
{
    size_t n_objects = 0;

    *offer = (struct offer){.whole_nodes = true};
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
        if (!key_is(m.key, "items"))
            continue;
        for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
            struct str node = scan_raw(&d->scan);

            DECODER_APPEND(d, offer->objects, n_objects, node);
            add_node_name(d, offer, metadata_find_string(node, "name"));
        }
    }
}

static void read_node_names(struct decoder *d, struct offer *offer)
{
    *offer = (struct offer){0};
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);)
        add_node_name(d, offer, scan_string(&d->scan));
}

bool wire_read_offer(struct str body, const struct pod_decode_options *options, struct arena *arena,
                     struct offer *offer, struct error *err)
{
    struct decoder d = decoder_begin(body, arena);
    struct str pod = {0};
    bool has_nodes = false;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (scan_peek(&d.scan) == SCAN_NULL)
            continue;
        has_nodes |= key_is(m.key, "Nodes") || key_is(m.key, "NodeNames");
        if (key_is(m.key, "Pod"))
            pod = scan_raw(&d.scan);
        else if (key_is(m.key, "Nodes"))
            read_node_list(&d, offer);
        else if (key_is(m.key, "NodeNames"))
            read_node_names(&d, offer);
    }
    if (!end_request(&d, err) || !read_pod(pod, options, arena, &offer->pod, err))
        return false;
    return has_nodes || error_set(err, "both Nodes and NodeNames are missing");
}

static struct str read_victim_uid(struct decoder *d, bool whole_pod)
{
    struct str uid = {0};

    if (whole_pod)
        return metadata_find_string(scan_raw(&d->scan), "uid");
    for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);)
        if (key_is(m.key, "UID"))
            uid = scan_string(&d->scan);
    return uid;
}

static void read_victims(struct decoder *d, bool whole_pods, struct preempt_candidate *candidate)
{
    for (struct scan_loop e = scan_array(&d->scan); scan_next(&e);) {
        struct str found = read_victim_uid(d, whole_pods);
        const char *uid = scan_unescaped(found, d->arena);

        if (found.len == 0)
            decoder_complain(d, "a victim on the node %.253s has no UID", candidate->node);
        DECODER_APPEND(d, candidate->victim_uids, candidate->n_victims, uid);
    }
}

static void read_candidates(struct decoder *d, bool whole_pods, struct preempt_args *args)
{
    for (struct scan_loop node = scan_object(&d->scan); scan_next(&node);) {
        struct preempt_candidate candidate = {.node = scan_unescaped(node.key, d->arena)};
        size_t n_counts = args->n_candidates;
        int64_t violations = 0;

        for (struct scan_loop m = scan_object(&d->scan); scan_next(&m);) {
            if (key_is(m.key, "Pods"))
                read_victims(d, whole_pods, &candidate);
            else if (key_is(m.key, "NumPDBViolations"))
                violations = scan_integer(&d->scan);
        }
        if (candidate.n_victims == 0)
            continue;
        DECODER_APPEND(d, args->candidates, args->n_candidates, candidate);
        DECODER_APPEND(d, args->pdb_violations, n_counts, violations);
    }
}

bool wire_read_preempt(struct str body, const struct pod_decode_options *options,
                       struct arena *arena, struct preempt_args *args, struct error *err)
{
    struct decoder d = decoder_begin(body, arena);
    struct str pod = {0};

    *args = (struct preempt_args){0};
    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (key_is(m.key, "Pod"))
            pod = scan_raw(&d.scan);
        else if (key_is(m.key, "NodeNameToVictims"))
            read_candidates(&d, true, args);
        else if (key_is(m.key, "NodeNameToMetaVictims"))
            read_candidates(&d, false, args);
    }
    return end_request(&d, err) && read_pod(pod, options, arena, &args->pod, err);
}

bool wire_read_bind(struct str body, struct arena *arena, struct bind_args *args, struct error *err)
{
    struct decoder d = decoder_begin(body, arena);
    const struct {
        const char *key;
        const char **value;
    } fields[] = {
        {"PodName", &args->pod.name},
        {"PodNamespace", &args->pod.namespace},
        {"PodUID", &args->pod.uid},
        {"Node", &args->node},
    };

    *args = (struct bind_args){0};
    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);)
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (key_is(m.key, fields[i].key))
                *fields[i].value = decode_text(&d);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_is_empty(*fields[i].value))
            decoder_complain(&d, "%s is missing", fields[i].key);
    return end_request(&d, err);
}

/* Starts the next member or element of whatever is open in `out`. */
static void put_separator(struct buf *out)
{
    char last = out->data[out->len - 1];

    if (last != '[' && last != '{')
        buf_putc(out, ',');
}

void wire_write_filter(struct buf *out, const struct offer *offer, const bool *allowed,
                       const char *refusal)
{
    buf_puts(out, offer->whole_nodes ? "{\"Nodes\":{\"items\":[" : "{\"NodeNames\":[");
    for (size_t i = 0; i < offer->n_nodes; i++) {
        if (!allowed[i])
            continue;
        put_separator(out);
        if (offer->whole_nodes)
            buf_append(out, offer->objects[i].ptr, offer->objects[i].len);
        else
            buf_put_json_string(out, offer->names[i]);
    }
    buf_puts(out, offer->whole_nodes ? "]}" : "]");
    /* One entry carries the reason to the pod; the nodes left out simply fail. */
    if (refusal && offer->n_nodes > 0) {
        buf_puts(out, ",\"FailedAndUnresolvableNodes\":{");
        buf_put_json_string(out, offer->names[0]);
        buf_putc(out, ':');
        buf_put_json_string(out, str_of(refusal));
        buf_putc(out, '}');
    }
    buf_putc(out, '}');
}

void wire_write_scores(struct buf *out, const struct str *nodes, const uint8_t *scores,
                       size_t n_nodes)
{
    buf_putc(out, '[');
    for (size_t i = 0; i < n_nodes; i++) {
        put_separator(out);
        buf_puts(out, "{\"Host\":");
        buf_put_json_string(out, nodes[i]);
        buf_puts(out, ",\"Score\":");
        if (scores[i] >= 10)
            buf_puts(out, "10}");
        else
            buf_append(out, (char[]){(char)('0' + scores[i]), '}'}, 2);
    }
    buf_putc(out, ']');
}

void wire_write_preempt(struct buf *out, const struct preempt_args *args, const bool *allowed)
{
    buf_puts(out, "{\"NodeNameToMetaVictims\":{");
    for (size_t i = 0; i < args->n_candidates; i++) {
        const struct preempt_candidate *candidate = &args->candidates[i];

        if (!allowed[i])
            continue;
        put_separator(out);
        buf_put_json_string(out, str_of(candidate->node));
        buf_puts(out, ":{\"Pods\":[");
        for (size_t v = 0; v < candidate->n_victims; v++) {
            put_separator(out);
            buf_puts(out, "{\"UID\":");
            buf_put_json_string(out, str_of(candidate->victim_uids[v]));
            buf_putc(out, '}');
        }
        buf_printf(out, "],\"NumPDBViolations\":%" PRId64 "}", args->pdb_violations[i]);
    }
    buf_puts(out, "}}");
}

void wire_write_error(struct buf *out, const char *error)
{
    buf_puts(out, "{\"Error\":");
    buf_put_json_string(out, str_of(error));
    buf_putc(out, '}');
}
