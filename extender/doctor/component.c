#include "extender/doctor/component.h"

#include "extender/ask/daemon_pod.h"
#include "extender/doctor/component_metrics.h"
#include "extender/doctor/container.h"
#include "extender/doctor/gate_settings.h"
#include "pkg/json/scan.h"

enum {
    /* A firewall between the API server and a node drops the request without a word. */
    PROXY_TIMEOUT_MS = 5000,
    MOST_SAMPLED_KUBELETS = 4,
};

static const struct {
    const char *name;
    const char *port; /* where it serves unless told otherwise */
} roles[ROLE_COUNT] = {
    [ROLE_API_SERVER] = {"kube-apiserver", NULL},
    [ROLE_SCHEDULER] = {"kube-scheduler", "10259"},
    [ROLE_CONTROLLER_MANAGER] = {"kube-controller-manager", "10257"},
    [ROLE_KUBELET] = {"kubelet", NULL},
    [ROLE_MUSTER_SCHEDULER] = {"muster-scheduler", "10259"},
};

const char *role_name(enum role role)
{
    return roles[role].name;
}

const char *gate_source_name(enum gate_source source)
{
    static const char *const names[] = {"unknown", "flags", "metrics"};

    return names[source];
}

/* ROLE_COUNT if there is none. */
static enum role role_named(struct str name)
{
    enum role role = ROLE_API_SERVER;

    while (role < ROLE_COUNT && !str_is(name, role_name(role)))
        role++;
    return role;
}

static enum role role_of_address(const char *address)
{
    return role_named((struct str){address, strcspn(address, "=")});
}

bool component_check_address(const char *address, struct error *err)
{
    const char *equals = strchr(address, '=');

    if (!equals || role_of_address(address) == ROLE_COUNT)
        return error_set(err,
                         "\"%s\" is not NAME=URL with the name kube-apiserver, kube-scheduler, "
                         "kube-controller-manager, kubelet or muster-scheduler",
                         address);
    return (str_starts_with(str_of(equals + 1), "https://") &&
            strcspn(equals + strlen("=https://"), "/") > 0 && !strpbrk(equals, " \t\r\n?#@")) ||
           error_set(err, "\"%s\" is not a URL such as https://127.0.0.1:10259", equals + 1);
}

const char *component_title(struct exam *exam, const struct component *component)
{
    if (!component->instance)
        return role_name(component->role);
    return exam_text(exam, "%s %s", role_name(component->role), component->instance);
}

enum gate_state component_gate(const struct component *component, const char *name)
{
    json_t *stated = json_object_get(component->gates, name);
    const char *stage = gate_stage(name, component->release);

    if (component->source == SOURCE_FLAGS && !stated && text_equal(stage, "alpha"))
        stated = json_object_get(component->gates, "AllAlpha");
    if (component->source == SOURCE_FLAGS && !stated && text_equal(stage, "beta"))
        stated = json_object_get(component->gates, "AllBeta");
    if (stated)
        return json_is_true(stated) ? GATE_ON : GATE_OFF;
    if (component->source == SOURCE_FLAGS)
        return gate_default(name, component->release);
    return component->source == SOURCE_METRICS ? GATE_ABSENT : GATE_UNKNOWN;
}

/* The components check a caller's identity with the API server, so the user's own will do. */
static const struct kube_config *config_for(struct exam *exam, const char *url)
{
    struct kube_config *config = arena_array(&exam->arena, 1, sizeof *config);
    char *server = arena_text(&exam->arena, url);
    size_t len = strlen(server);

    while (server[len - 1] == '/')
        server[--len] = '\0';
    if (text_equal(strrchr(server, '/'), "/metrics") && strrchr(server, '/')[-1] != '/')
        *strrchr(server, '/') = '\0';
    *config = *exam->session->config;
    config->server = server;
    config->tls_server_name = config->proxy_url = NULL;
    config->insecure_skip_tls_verify = exam->options->component_insecure;
    if (exam->options->component_ca)
        config->ca = (struct kube_pem){.path = exam->options->component_ca};
    return config;
}

static void add_addressed(struct exam *exam, const char *address, struct components *out)
{
    struct component component = {role_of_address(address), .instance = strchr(address, '=') + 1};
    struct kube_client_options options = {.user_agent = "muster-cli/" MUSTER_VERSION};
    struct session *session = exam->session;
    struct kube_client *api_server = session->client;
    struct error err;

    session->client =
        kube_client_new(&session->loop, config_for(exam, component.instance), &options, &err);
    if (session->client)
        component_fetch_metrics(exam, "/metrics", INT64_MAX, &component);
    else
        component.detail = arena_text(&exam->arena, err.text);
    kube_client_close(session->client);
    session->client = api_server;
    VEC_PUSH(out, component);
}

static struct component from_container(struct exam *exam, enum role role, const char *instance,
                                       json_t *container)
{
    const char *emulated = container_flag(container, "emulated-version", &exam->arena);
    struct gate_settings settings = {0};
    struct component component = {
        .role = role,
        .instance = instance,
        .version = container_image_tag(container, &exam->arena),
        .container = container,
        .source = SOURCE_FLAGS,
        .gates = exam_keep(exam, json_object()),
        .detail = "no pod of it is running",
    };

    component.release = release_of(emulated ? strstr(emulated, "1.") : component.version);
    gate_settings_find(container, &exam->arena, &settings);
    VEC_EACH (setting, &settings)
        json_object_set_new(component.gates, setting->name, json_boolean(setting->on));
    VEC_RELEASE(&settings);
    return component;
}

static void fetch_from_pod(struct exam *exam, const json_t *pod, struct component *component)
{
    const char *port = container_flag(component->container, "secure-port", &exam->arena);

    if (!port || port[strspn(port, "0123456789")])
        port = roles[component->role].port;
    component_fetch_metrics(exam,
                            exam_text(exam, "/api/v1/namespaces/%s/pods/https:%s:%s/proxy/metrics",
                                      json_text_at(pod, "metadata.namespace"),
                                      json_text_at(pod, "metadata.name"), port),
                            PROXY_TIMEOUT_MS, component);
}

/* A cluster that is not managed runs its control plane in pods, labelled as kubeadm does. */
static void add_pods(struct exam *exam, enum role role, struct components *out)
{
    struct error ignored;
    json_t *pods = exam_list(
        exam,
        exam_text(exam, "/api/v1/namespaces/kube-system/pods?labelSelector=component%%3D%s",
                  role_name(role)),
        &ignored);

    for (size_t i = 0; i < json_array_size(pods); i++) {
        json_t *pod = json_array_get(pods, i);
        json_t *container = container_named(json_at(pod, "spec"), role_name(role));

        if (!container)
            continue;
        struct component component = from_container(exam, role, exam_name_of(exam, pod), container);

        if (role == ROLE_API_SERVER)
            component.detail = "only the kubeconfig's address is asked";
        else if (json_pod_is_running(pod))
            fetch_from_pod(exam, pod, &component);
        VEC_PUSH(out, component);
    }
}

static json_t *pods_of(struct exam *exam, const struct install *install, struct error *err)
{
    const char *selector = "";
    const char *key = NULL;
    json_t *value = NULL;

    if (install->static_pod)
        return exam_keep(exam, json_pack("[O]", install->static_pod));
    json_object_foreach (json_at(install->deployment, "spec.selector.matchLabels"), key, value)
        selector = exam_text(exam, "%s%s%s=%s", selector, *selector ? "," : "", key,
                             json_string_value(value));

    const char *path = exam_text(exam, "/api/v1/namespaces/%s/pods?labelSelector=%s",
                                 install->namespace, exam_escaped(exam, selector));

    return exam_list(exam, path, err);
}

static void add_muster_scheduler(struct exam *exam, const struct install *install,
                                 struct components *out)
{
    struct component component =
        from_container(exam, ROLE_MUSTER_SCHEDULER, install->name, install->scheduler);
    struct error err;
    json_t *pods = pods_of(exam, install, &err);
    size_t i = 0;

    while (i < json_array_size(pods) && !json_pod_is_running(json_array_get(pods, i)))
        i++;
    if (!pods)
        component.detail = arena_text(&exam->arena, err.text);
    else if (i < json_array_size(pods))
        fetch_from_pod(exam, json_array_get(pods, i), &component);
    VEC_PUSH(out, component);
}

static void add_kubelet(struct exam *exam, const char *node, struct components *out)
{
    struct component component = {ROLE_KUBELET, .instance = node};

    component_fetch_metrics(
        exam, exam_text(exam, "/api/v1/nodes/%s/proxy/metrics", exam_escaped(exam, node)),
        PROXY_TIMEOUT_MS, &component);
    VEC_PUSH(out, component);
}

static bool is_ready(struct str status)
{
    struct scan s = scan_begin(scan_find(status, "conditions"));
    bool ready = false;

    for (struct scan_loop each = scan_array(&s); scan_next(&each);) {
        struct str condition = scan_raw(&s);

        ready |= str_is(scan_find_string(condition, "type"), "Ready") &&
                 str_is(scan_find_string(condition, "status"), "True");
    }
    return ready;
}

static void sample_node(void *by_version, struct str node)
{
    struct str status = scan_find(node, "status");
    struct str version = scan_find_string(scan_find(status, "nodeInfo"), "kubeletVersion");
    struct str name = scan_find_string(scan_find(node, "metadata"), "name");

    if (version.len && json_object_size(by_version) < MOST_SAMPLED_KUBELETS &&
        !json_object_getn(by_version, version.ptr, version.len) && is_ready(status))
        json_object_setn_new(by_version, version.ptr, version.len,
                             json_stringn(name.ptr, name.len));
}

static void add_kubelets(struct exam *exam, struct components *out)
{
    const struct flag_list *chosen = &exam->options->nodes;
    json_t *by_version = exam_keep(exam, json_object());
    const char *version = NULL;
    json_t *name = NULL;
    struct error err;

    for (size_t i = 0; i < chosen->len; i++)
        add_kubelet(exam, chosen->items[i], out);
    if (chosen->len == 0 &&
        !session_ok(session_list(exam->session, "/api/v1/nodes", sample_node, by_version, &err)))
        VEC_PUSH(out,
                 (struct component){ROLE_KUBELET, .detail = arena_text(&exam->arena, err.text)});
    json_object_foreach (by_version, version, name)
        add_kubelet(exam, json_string_value(name), out);
}

static void add_api_servers(struct exam *exam, struct components *out)
{
    struct component component = {ROLE_API_SERVER, .version = exam->version};

    component_fetch_metrics(exam, "/metrics", INT64_MAX, &component);
    component.release = exam->release;
    VEC_PUSH(out, component);
    add_pods(exam, ROLE_API_SERVER, out);
}

static void add_role(struct exam *exam, const struct installs *installs, enum role role,
                     struct components *out)
{
    const struct flag_list *addresses = &exam->options->components;
    size_t before = out->len;

    if (role == ROLE_API_SERVER)
        add_api_servers(exam, out);
    if (role == ROLE_SCHEDULER || role == ROLE_CONTROLLER_MANAGER)
        add_pods(exam, role, out);
    if (role == ROLE_KUBELET)
        add_kubelets(exam, out);
    VEC_EACH (install, installs)
        if (role == ROLE_MUSTER_SCHEDULER && install->scheduler)
            add_muster_scheduler(exam, install, out);
    for (size_t i = 0; i < addresses->len; i++)
        if (role_of_address(addresses->items[i]) == role)
            add_addressed(exam, addresses->items[i], out);
    if (out->len == before)
        VEC_PUSH(out, (struct component){role, .detail = role == ROLE_KUBELET
                                                             ? "no node is ready"
                                                             : "no pod of it is visible"});
}

static bool knows_defaults(const struct component *component)
{
    return component->source == SOURCE_FLAGS && component->release >= OLDEST_RELEASE &&
           component->release <= NEWEST_RELEASE;
}

void components_find(struct exam *exam, const struct installs *installs, struct components *out)
{
    static const struct finding unreachable = {
        CHECK_GATE_AGREEMENT,
        RESULT_UNKNOWN,
        "Unreachable",
        "The gates of some components cannot be read.",
        "Where you can reach one, give its address with --component NAME=URL. A managed control "
        "plane hides its kube-scheduler and kube-controller-manager.",
        {0},
    };

    for (enum role role = ROLE_API_SERVER; role < ROLE_COUNT; role++)
        add_role(exam, installs, role, out);
    VEC_EACH (component, out)
        if (component->source != SOURCE_METRICS && !knows_defaults(component))
            exam_find_in(
                exam,
                exam_text(exam, "%s: %s", component_title(exam, component), component->detail),
                &unreachable);
}
