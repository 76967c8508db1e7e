#include "extender/forecast/device_claims.h"

#include "extender/collections.h"
#include "extender/decode/device_claim.h"
#include "pkg/json/build.h"

/* Returns a new reference, or NULL. */
static json_t *find_applied(const struct submission *submission, const char *namespace,
                            const char *name)
{
    VEC_EACH (manifest, &submission->manifests) {
        const char *stated = json_text_at(manifest->object, "metadata.namespace");

        if (text_equal(manifest->kind, claim_templates.kind) &&
            text_equal(workload_name(manifest), name) &&
            text_equal(json_text_at(manifest->object, "apiVersion"), claim_templates.api_version) &&
            text_equal(text_is_empty(stated) ? submission->snapshot->session->namespace : stated,
                       namespace))
            return json_incref(manifest->object);
    }
    return NULL;
}

static json_t *fetch(struct snapshot *snapshot, const char *namespace, const char *name,
                     struct error *err)
{
    const char *path = session_path(&snapshot->arena, claim_templates.api_path, namespace,
                                    claim_templates.resource, name);
    json_t *template = NULL;

    if (session_get(snapshot->session, path, &template, err) == 404)
        error_set(err, "it is neither in the manifests nor in the cluster, as %s",
                  claim_templates.api_version);
    return template;
}

static bool read_template(struct submission *submission, const char *namespace, const char *name,
                          struct claim_spec *spec, struct error *err)
{
    json_t *template = find_applied(submission, namespace, name);
    struct device_claim_info claim = {0};
    struct buf json = {0};

    template = template ? template : fetch(submission->snapshot, namespace, name, err);
    if (template)
        build_finish(build_json("{s{so so} sO*}", "metadata", "namespace", build_text(namespace),
                                "name", build_text(name), "spec", json_at(template, "spec.spec")),
                     &json);
    bool ok =
        template && decode_device_claim(buf_str(&json), &submission->snapshot->arena, &claim, err);

    *spec = claim.spec;
    buf_release(&json);
    json_decref(template);
    return ok || error_wrap(err, "%s %s", claim_templates.kind, name);
}

static void add_claim(struct snapshot *snapshot, const char *namespace, const char *name,
                      const char *owner_uid, struct claim_spec spec)
{
    struct device_claim_info claim = {FORECAST_UID, namespace, name, .owner_uid = owner_uid,
                                      .spec = spec};

    scheduler_put_device_claim(snapshot->scheduler, &claim);
}

bool device_claims_for_group(struct submission *submission, const struct group_info *group,
                             struct error *err)
{
    for (size_t i = 0; i < group->claims.len; i++) {
        const struct claim_entry *entry = &group->claims.items[i];
        struct claim_spec spec;

        if (inspect_has_object(submission->snapshot->scheduler, KIND_DEVICE_CLAIM, group->namespace,
                               entry->claim))
            continue;
        if (!read_template(submission, group->namespace, entry->template, &spec, err))
            return false;
        add_claim(submission->snapshot, group->namespace, entry->claim, group->uid, spec);
    }
    return true;
}

bool device_claims_find_sources(struct submission *submission, const json_t *pod,
                                struct device_sources *sources, struct error *err)
{
    const json_t *entries = json_at(pod, "spec.resourceClaims");
    struct snapshot *snapshot = submission->snapshot;

    sources->len = json_array_size(entries);
    sources->items = arena_array(&snapshot->arena, sources->len, sizeof *sources->items);
    for (size_t i = 0; i < sources->len; i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *template = json_text_at(entry, "resourceClaimTemplateName");

        sources->items[i].named = json_text_at(entry, "resourceClaimName");
        if (template && inspect_knows_devices(snapshot->scheduler) &&
            !read_template(submission, json_text_at(pod, "metadata.namespace"), template,
                           &sources->items[i].spec, err))
            return false;
    }
    return true;
}

void device_claims_give(struct snapshot *snapshot, struct device_sources sources,
                        struct pod_info *pod)
{
    struct device_claim_ref *refs = arena_array(&snapshot->arena, sources.len, sizeof *refs);

    for (size_t i = 0; i < sources.len; i++) {
        refs[i].name = sources.items[i].named;
        refs[i].generated = !refs[i].name;
        if (!refs[i].generated)
            continue;
        /* No real claim has a space in its name. */
        refs[i].name = arena_printf(&snapshot->arena, "%zu of %s", i, pod->uid);
        add_claim(snapshot, pod->namespace, refs[i].name, pod->uid, sources.items[i].spec);
    }
    pod->device_claims = refs;
    pod->n_device_claims = sources.len;
}
