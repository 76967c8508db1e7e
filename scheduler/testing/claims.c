/* The world in which GPUs are devices: its driver, its claim controller, and kube-scheduler's part
 * in both. Each pod has a claim of its own, which is named like it. */
#include "scheduler/testing/world.h"

enum { MOST_GPUS = 8 };

static const char driver[] = "gpu.example.com";
static const char *const gpus[MOST_GPUS] = {"g0", "g1", "g2", "g3", "g4", "g5", "g6", "g7"};

static void claim_changed(struct world *w, struct world_pod *pod)
{
    const struct stored_claim *claim = &pod->claim;

    pod->claim.version++;
    world_trace(w, "claim of %s: node %d, devices %x%s%s", pod->now.name, claim->node,
                claim->devices, claim->reserved ? ", reserved" : "", claim->exists ? "" : ", gone");
    post_event(w, (struct watch_event){EVENT_CLAIM, (size_t)(pod - w->pods), .claim = *claim});
}

static void deallocate(struct world *w, struct world_pod *pod)
{
    pod->claim =
        (struct stored_claim){pod->claim.exists, .node = NOWHERE, .version = pod->claim.version};
    claim_changed(w, pod);
    wake_all_pods(w);
}

unsigned devices_in_use(const struct world *w, int node)
{
    unsigned devices = 0;

    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        devices |= pod->claim.node == node ? pod->claim.devices : 0;
    return devices;
}

void make_claim(struct world *w, struct world_pod *pod)
{
    pod->claim = (struct stored_claim){w->by_claims, .node = NOWHERE};
    if (pod->claim.exists && pod->now.node != NOWHERE)
        reserve_claim(w, pod, pod->now.node);
    else if (pod->claim.exists)
        claim_changed(w, pod);
}

void reserve_claim(struct world *w, struct world_pod *pod, int node)
{
    unsigned taken = devices_in_use(w, node);

    if (!pod->claim.exists)
        return;
    for (int i = 0; __builtin_popcount(pod->claim.devices) < pod->now.traits.gpu; i++) {
        world_expect(w, i < w->nodes[node].gpu, "%s finds no devices", pod->now.name);
        pod->claim.devices |= ~taken & 1U << i;
    }
    pod->claim.node = node;
    pod->claim.reserved = true;
    claim_changed(w, pod);
}

void unreserve_claim(struct world *w, struct world_pod *pod)
{
    if (!pod->claim.reserved)
        return;
    pod->claim.reserved = false;
    claim_changed(w, pod);
}

bool run_claim_controller(struct world *w)
{
    EACH_POD (pod, w) {
        const struct stored_pod *p = &pod->now;
        bool done = !p->exists || p->phase != POD_ACTIVE || (p->terminating && p->node == NOWHERE);

        if (!pod->claim.exists || w->claim_controller_down)
            continue;
        if (!p->exists || (done && pod->claim.reserved)) {
            pod->claim.exists = p->exists;
            deallocate(w, pod);
            return true;
        }
        if (!done && p->node != NOWHERE && !pod->claim.reserved) {
            world_expect(w, pod->claim.node == p->node, "%s runs without its devices", p->name);
            reserve_claim(w, pod, p->node);
            return true;
        }
    }
    return false;
}

enum write_result serve_release(struct world *w, const struct api_request *request)
{
    struct world_pod *pod = request->pod;
    bool runs = pod->now.exists && pod->now.phase == POD_ACTIVE && pod->now.node != NOWHERE;

    if (runs || !pod->claim.exists || pod->claim.version != request->ticket)
        return WRITE_GONE;
    w->releases++;
    deallocate(w, pod);
    return WRITE_DONE;
}

void show_devices(const struct world *w, struct scheduler *s)
{
    static const char *const selectors[] = {"device.driver == 'gpu.example.com'"};
    struct device_info devices[MOST_GPUS] = {0};

    scheduler_support_devices(s, (struct device_support){.served = true});
    scheduler_put_device_class(s, &(struct device_class_info){driver, .selectors = selectors, 1});
    for (size_t i = 0; i < MOST_GPUS; i++)
        devices[i].name = gpus[i];
    for (const struct world_node *node = w->nodes; node < w->nodes + w->n_nodes; node++)
        scheduler_put_slice(s, &(struct slice_info){node->name, "1", driver, node->name, 1, 1,
                                                    .reach = {.node = node->name}, devices,
                                                    (size_t)node->gpu});
}

void show_claim(const struct world *w, struct scheduler *s, const struct world_pod *pod,
                const struct stored_claim *claim)
{
    const char *name = pod->now.name,
               *node = claim->node == NOWHERE ? NULL : w->nodes[claim->node].name;
    struct device_option option = {.device_class = driver, .count = pod->now.traits.gpu};
    struct requirement on_node = {true, NULL, MATCH_IN, &node, 1};
    struct device_grant grants[MOST_GPUS];
    char *version = xasprintf("v%u", claim->version);
    struct device_claim_info info = {
        name,
        "ml",
        name,
        version,
        name,
        .spec = {&(struct device_request){"gpu", &option, 1}, .n_requests = 1},
        .allocated = node != NULL,
        .by_scheduler = true,
        .grants = grants,
        .reach = {&(struct selector){&on_node, 1}, node != NULL},
        .consumers = &name,
        .n_consumers = claim->reserved,
    };

    for (size_t i = 0; i < MOST_GPUS; i++)
        if (claim->devices >> i & 1)
            grants[info.n_grants++] = (struct device_grant){driver, node, .device = gpus[i]};
    if (claim->exists)
        scheduler_put_device_claim(s, &info);
    else
        scheduler_remove_object(s, KIND_DEVICE_CLAIM, "ml", name);
    free(version);
}

void check_no_claim_is_stranded(const struct world *w)
{
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        world_expect(w, pod->claim.node == NOWHERE || pod->claim.node == pod->now.node,
                     "the claim of %s stays allocated", pod->now.name);
}
