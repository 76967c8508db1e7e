#include "extender/forecast/quota.h"

#include "extender/ask/manifest.h"
#include "pkg/kube/quantity.h"

static const char *resource_of(const char *key)
{
    return str_starts_with(str_of(key), "requests.") ? key + strlen("requests.") : key;
}

/* In the unit of struct amount. */
static int64_t amount_of(const char *key, const json_t *text)
{
    struct quantity quantity = {0};

    quantity_parse(str_of(json_string_value(text)), &quantity);
    return text_equal(resource_of(key), "cpu") ? quantity_thousandths(quantity)
                                               : quantity_units(quantity);
}

static void add_quota(struct quotas *quotas, const char *namespace, const json_t *quota,
                      struct arena *arena)
{
    const char *key = NULL;
    json_t *hard = NULL;

    if (json_at(quota, "spec.scopes") || json_at(quota, "spec.scopeSelector"))
        return;
    json_object_foreach (json_at(quota, "status.hard"), key, hard) {
        int64_t used = amount_of(key, json_object_get(json_at(quota, "status.used"), key));

        VEC_PUSH(&quotas->allowances,
                 (struct allowance){
                     namespace, arena_text(arena, json_text_at(quota, "metadata.name")),
                     arena_text(arena, key), MAX(amount_of(key, hard) - MAX(used, 0), 0)});
    }
}

static bool read_namespace(struct quotas *quotas, struct snapshot *snapshot, const char *namespace,
                           struct error *err)
{
    json_t *items = NULL;

    VEC_EACH (known, &quotas->namespaces)
        if (text_equal(*known, namespace))
            return true;
    VEC_PUSH(&quotas->namespaces, namespace);
    const char *path = session_path(&snapshot->arena, "/api/v1", namespace, "resourcequotas", NULL);
    int status = session_list_json(snapshot->session, path, &items, err);

    for (size_t i = 0; i < json_array_size(items); i++)
        add_quota(quotas, namespace, json_array_get(items, i), &snapshot->arena);
    json_decref(items);
    if (status == 403)
        snapshot_warn(snapshot, "you may not list the ResourceQuotas of namespace %s", namespace);
    return session_ok(status) || status == 403 || error_wrap(err, "cannot list resourcequotas");
}

static int64_t price_of(const struct allowance *allowance, const struct pod_info *pod)
{
    if (!text_equal(allowance->namespace, pod->namespace))
        return 0;
    if (text_equal(allowance->key, "pods") || text_equal(allowance->key, "count/pods"))
        return 1;
    /* The quota of an extended resource works only with the prefix. */
    if (strchr(allowance->key, '/') && resource_of(allowance->key) == allowance->key)
        return 0;
    for (size_t i = 0; i < pod->shape.n_requests; i++)
        if (text_equal(pod->shape.requests[i].resource, resource_of(allowance->key)))
            return pod->shape.requests[i].value;
    return 0;
}

bool quotas_charge(struct quotas *quotas, struct snapshot *snapshot, const struct pod_info *pod,
                   uint32_t *count, const char **refusal, struct error *err)
{
    uint32_t wanted = *count;

    if (!read_namespace(quotas, snapshot, pod->namespace, err))
        return false;
    VEC_EACH (allowance, &quotas->allowances) {
        int64_t price = price_of(allowance, pod);

        if (price == 0 || allowance->left / price >= *count)
            continue;
        *count = (uint32_t)(allowance->left / price);
        *refusal =
            arena_printf(&snapshot->arena, "ResourceQuota %s has enough %s for %u of %u pods",
                         allowance->quota, allowance->key, *count, wanted);
    }
    VEC_EACH (allowance, &quotas->allowances)
        allowance->left -= price_of(allowance, pod) * *count;
    return true;
}

void quotas_release(struct quotas *quotas)
{
    VEC_RELEASE(&quotas->namespaces);
    VEC_RELEASE(&quotas->allowances);
}
