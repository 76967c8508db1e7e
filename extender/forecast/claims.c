#include "extender/forecast/claims.h"

#include "extender/collections.h"
#include "extender/decode/storage.h"
#include "pkg/json/build.h"
#include "scheduler/inspect.h"

static bool is_default(const json_t *class)
{
    static const char *const keys[] = {"storageclass.kubernetes.io/is-default-class",
                                       "storageclass.beta.kubernetes.io/is-default-class"};
    const json_t *annotations = json_at(class, "metadata.annotations");
    bool found = false;

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        found |= text_equal(json_string_value(json_object_get(annotations, keys[i])), "true");
    return found;
}

static bool is_newer(const json_t *a, const json_t *b)
{
    const char *a_time = json_text_at(a, "metadata.creationTimestamp");
    const char *b_time = json_text_at(b, "metadata.creationTimestamp");

    return a_time && b_time && strcmp(a_time, b_time) > 0;
}

/* Of several, the API server takes the newest. */
static bool find_default_class(struct claims *claims, const char **name, struct error *err)
{
    const struct collection *kind = collection_of(KIND_STORAGE_CLASS);
    struct arena *arena = &claims->snapshot->arena;
    const char *path = arena_printf(arena, "%s/%s", kind->api_path, kind->resource);
    const json_t *found = NULL;

    if (!claims->classes &&
        !session_ok(session_list_json(claims->snapshot->session, path, &claims->classes, err)))
        return error_wrap(err, "cannot list %s", kind->resource);
    for (size_t i = 0; i < json_array_size(claims->classes); i++) {
        const json_t *class = json_array_get(claims->classes, i);

        if (is_default(class) && (!found || is_newer(class, found)))
            found = class;
    }
    VEC_EACH (manifest, claims->applied)
        if (text_equal(manifest->kind, kind->kind) && is_default(manifest->object))
            found = manifest->object;
    *name = arena_text(arena, json_text_at(found, "metadata.name"));
    return true;
}

bool claims_read(struct claims *claims, const json_t *object, const char *namespace,
                 const char *name, struct claim_info *claim, struct error *err)
{
    struct buf json = {0};

    build_finish(build_json("{s{so so sO*} sO*}", "metadata", "namespace", build_text(namespace),
                            "name", build_text(name), "annotations",
                            json_at(object, "metadata.annotations"), "spec",
                            json_at(object, "spec")),
                 &json);
    bool ok = decode_claim(buf_str(&json), &claims->snapshot->arena, claim, err);

    buf_release(&json);
    if (!ok || !text_is_empty(claim->need.storage_class) ||
        json_at(object, "spec.storageClassName"))
        return ok;
    return find_default_class(claims, &claim->need.storage_class, err);
}

void claims_add(struct claims *claims, const struct claim_info *claim)
{
    enum claim_guess guess = inspect_add_claim(claims->snapshot->scheduler, claim);

    if (guess == GUESS_PROVISIONED)
        snapshot_warn(claims->snapshot,
                      "StorageClass %s makes a volume before its pod has a node; the answer "
                      "assumes that every node that the class allows will reach it",
                      claim->need.storage_class);
    else if (guess == GUESS_SELECTED)
        snapshot_warn(claims->snapshot, "a new claim has a selector; the answer assumes that the "
                                        "smallest available volume of its class matches it");
}

static const json_t *find_in_set(const struct pod_template *template, const char *volume)
{
    const json_t *all = json_at(template->workload->object, "spec.volumeClaimTemplates");

    for (size_t i = 0; template->of_set && i < json_array_size(all); i++)
        if (text_equal(json_text_at(json_array_get(all, i), "metadata.name"), volume))
            return json_array_get(all, i);
    return NULL;
}

bool claims_find_sources(struct claims *claims, const struct pod_template *template,
                         const json_t *pod, struct claim_sources *sources, struct error *err)
{
    const json_t *volumes = json_at(pod, "spec.volumes");

    *sources = (struct claim_sources){
        arena_array(&claims->snapshot->arena, json_array_size(volumes), sizeof *sources->items), 0};
    for (size_t i = 0; i < json_array_size(volumes); i++) {
        const json_t *volume = json_array_get(volumes, i);
        const char *name = json_text_at(volume, "name");
        const char *shared = json_text_at(volume, "persistentVolumeClaim.claimName");
        const json_t *of_set = find_in_set(template, name);
        const json_t *model = of_set ? of_set : json_at(volume, "ephemeral.volumeClaimTemplate");
        struct claim_source *source = &sources->items[sources->len];

        if (!model && !shared)
            continue;
        source->kind = of_set ? CLAIM_OF_SET : model ? CLAIM_EPHEMERAL : CLAIM_SHARED;
        source->name = model ? name : shared;
        if (model && !claims_read(claims, model, json_text_at(pod, "metadata.namespace"), name,
                                  &source->claim, err))
            return error_wrap(err, "volume %s", name);
        sources->len++;
    }
    return true;
}

void claims_give(struct claims *claims, const struct pod_template *template,
                 struct claim_sources sources, struct pod_info *pod)
{
    struct arena *arena = &claims->snapshot->arena;
    struct claim_ref *refs = arena_array(arena, sources.len, sizeof *refs);
    /* The real pod will have another name, and so meet no claim that is left from a namesake. */
    const char *mark = text_equal(template->workload->kind, "Pod") ? "" : " (new)";

    for (size_t i = 0; i < sources.len; i++) {
        const struct claim_source *source = &sources.items[i];
        struct claim_info claim = source->claim;

        if (source->kind == CLAIM_SHARED) {
            refs[i].name = source->name;
            continue;
        }
        refs[i].ephemeral = source->kind == CLAIM_EPHEMERAL;
        refs[i].name = claim.name =
            refs[i].ephemeral ? arena_printf(arena, "%s-%s%s", pod->name, source->name, mark)
                              : arena_printf(arena, "%s-%s", source->name, pod->name);
        claim.owner_uid = pod->uid;
        claims_add(claims, &claim);
    }
    pod->claims = refs;
    pod->n_claims = sources.len;
}

void claims_release(struct claims *claims)
{
    json_decref(claims->classes);
}
