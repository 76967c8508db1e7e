/* Volumes: the provisioner, the volume controller and kube-scheduler's part in both. A volume is
 * named like the pod that it was made for, or like the node that it is on. */
#include "scheduler/testing/world.h"

static const char *const classes[] = {
    [DISK_IN_RACK] = "network", [DISK_PROVISIONED] = "network", [DISK_LOCAL] = "local"};

static void disk_changed(struct world *w, struct world_pod *pod)
{
    size_t index = (size_t)(pod - w->pods);
    const struct stored_disk *disk = &pod->disk;

    world_trace(w, "disk %d of %s: node %d%s%s", pod->now.traits.disk, pod->now.name, disk->node,
                disk->bound ? ", bound" : "", disk->exists ? "" : ", gone");
    if (disk->bound && pod->now.traits.disk == DISK_LOCAL)
        post_event(w, (struct watch_event){EVENT_NODE_VOLUME, (size_t)disk->node,
                                           .available = !disk->exists});
    else if (disk->bound)
        post_event(w, (struct watch_event){EVENT_POD_VOLUME, index, .disk = *disk});
    post_event(w, (struct watch_event){EVENT_DISK_CLAIM, index, .disk = *disk});
}

void make_disk_claim(struct world *w, struct world_pod *pod)
{
    bool bound = pod->now.traits.disk == DISK_IN_RACK;

    if (pod->now.traits.disk == DISK_NONE)
        return;
    pod->disk =
        (struct stored_disk){true, bound, bound ? pick(w, 0, (int)w->n_nodes - 1) : NOWHERE};
    disk_changed(w, pod);
}

bool local_disk_is_free(const struct world *w, int node)
{
    if (!w->nodes[node].has_disk)
        return false;
    for (const struct world_pod *pod = w->pods; pod < w->pods + w->n_pods; pod++)
        if (pod->disk.exists && pod->disk.node == node && pod->now.traits.disk == DISK_LOCAL)
            return false;
    return true;
}

bool disk_reaches(const struct world *w, const struct world_pod *pod, int node)
{
    bool local = pod->now.traits.disk == DISK_LOCAL;

    if (!pod->disk.exists)
        return true;
    if (pod->disk.node == NOWHERE)
        return !local || local_disk_is_free(w, node);
    if (local || !pod->disk.bound)
        return node == pod->disk.node;
    return w->nodes[node].rack == w->nodes[pod->disk.node].rack;
}

void choose_disk(struct world *w, struct world_pod *pod, int node)
{
    if (!pod->disk.exists || pod->disk.node != NOWHERE)
        return;
    pod->disk.node = node;
    pod->disk.bound = pod->now.traits.disk == DISK_LOCAL;
    pod->provisioned_at = w->now + pick(w, 0, chance(w, 80) ? 50 : SECONDS(30));
    disk_changed(w, pod);
}

bool run_provisioner(struct world *w, int64_t *next)
{
    if (!w->with.disks)
        return false;
    EACH_POD (pod, w) {
        bool provisions = pod->disk.node != NOWHERE && !pod->disk.bound;

        if (!pod->disk.exists || (pod->now.exists && !provisions))
            continue;
        if (pod->now.exists && pod->provisioned_at > w->now) {
            *next = MIN(*next, pod->provisioned_at);
            continue;
        }
        pod->disk.exists = pod->now.exists;
        pod->disk.bound |= pod->now.exists;
        disk_changed(w, pod);
        wake_all_pods(w);
        return true;
    }
    return false;
}

void show_storage_classes(struct scheduler *s)
{
    scheduler_put_storage_class(s,
                                &(struct storage_class_info){classes[DISK_PROVISIONED], true,
                                                             .provisioner = "disks.example.com"});
    scheduler_put_storage_class(
        s, &(struct storage_class_info){classes[DISK_LOCAL], .waits_for_consumer = true});
}

static struct volume_need need_of(enum disk disk)
{
    return (struct volume_need){classes[disk], 1, VOLUME_READ_WRITE_ONCE};
}

static void show_volume(struct scheduler *s, struct volume_info volume, const char *key,
                        const char *value)
{
    struct requirement in_domain = {false, key, MATCH_IN, &value, 1};
    struct selector term = {&in_domain, 1};
    struct node_choice reach = {&term, 1};

    volume.reach = &reach;
    volume.n_reach = 1;
    scheduler_put_volume(s, &volume);
}

static void show_disk_claim(const struct world *w, struct scheduler *s, const struct world_pod *pod,
                            const struct stored_disk *disk)
{
    enum disk type = pod->now.traits.disk;
    const char *node = disk->node == NOWHERE ? NULL : w->nodes[disk->node].name;
    const char *volume = type == DISK_LOCAL ? node : pod->now.name;

    scheduler_put_claim(s, &(struct claim_info){
                               "ml", pod->now.name, pod->now.name, disk->bound ? volume : NULL,
                               disk->bound, .selected_node = type == DISK_PROVISIONED ? node : NULL,
                               .need = need_of(type)});
}

void show_disk_event(const struct world *w, struct scheduler *s, const struct watch_event *event)
{
    if (event->type == EVENT_NODE_VOLUME) {
        const char *node = w->nodes[event->index].name;

        show_volume(s,
                    (struct volume_info){node, need_of(DISK_LOCAL), .available = event->available},
                    "host", node);
        return;
    }
    const struct world_pod *pod = &w->pods[event->index];
    bool is_claim = event->type == EVENT_DISK_CLAIM;

    if (!event->disk.exists)
        scheduler_remove_object(s, is_claim ? KIND_CLAIM : KIND_VOLUME, is_claim ? "ml" : NULL,
                                pod->now.name);
    else if (is_claim)
        show_disk_claim(w, s, pod, &event->disk);
    else
        show_volume(s, (struct volume_info){pod->now.name, .offer = need_of(pod->now.traits.disk)},
                    "rack", rack_names[w->nodes[event->disk.node].rack]);
}
