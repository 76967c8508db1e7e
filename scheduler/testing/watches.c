/* Lists and watches. Each watch keeps its own order, and none between them is kept. */
#include "scheduler/testing/world.h"

static void show_pod(const struct world *w, struct scheduler *s, const struct stored_pod *pod)
{
    struct arena arena = {0};
    struct pod_info info = describe_pod(w, pod, &arena);

    scheduler_put_pod(s, &info);
    arena_release(&arena);
    if (!pod->exists)
        scheduler_remove_pod(s, pod->name);
}

static void show_group(struct scheduler *s, const struct world_group *group)
{
    struct claim_entry entry;
    struct group_info info = describe_group(group, &entry);

    if (group->exists)
        scheduler_put_group(s, &info);
    else
        scheduler_remove_group(
            s, &(struct object_ref){info.namespace, info.name, info.uid, info.kind});
}

void show_budget(const struct world *w, struct scheduler *s)
{
    struct requirement guarded = {.key = "guarded", .op = MATCH_EXISTS};

    scheduler_put_budget(
        s, &(struct budget_info){"ml", "guard", true, {&guarded, 1}, .allowed = w->budget});
}

static const enum object_kind kind_of_watch[WATCH_COUNT] = {
    KIND_NODE, KIND_POD, KIND_GROUP, KIND_GROUP, KIND_DEVICE_CLAIM, KIND_CLAIM, KIND_VOLUME};

static void show(const struct world *w, struct scheduler *s, const struct watch_event *event)
{
    const char *group_kind = event->index == WATCH_OF_COMPOSITES ? COMPOSITE_KIND : NULL;

    switch (event->type) {
    case EVENT_NODE:
        show_node(w, s, &event->node);
        break;
    case EVENT_POD:
        show_pod(w, s, &event->pod);
        break;
    case EVENT_GROUP:
        show_group(s, &event->group);
        break;
    case EVENT_CLAIM:
        show_claim(w, s, &w->pods[event->index], &event->claim);
        break;
    case EVENT_GROUP_CLAIM:
        show_group_claim(s, &event->group);
        break;
    case EVENT_LIST_BEGINS:
        scheduler_begin_list(s, kind_of_watch[event->index], group_kind);
        break;
    case EVENT_LIST_ENDS:
        scheduler_end_list(s, kind_of_watch[event->index], group_kind);
        break;
    default:
        show_disk_event(w, s, event);
    }
}

static int watch_of(const struct watch_event *event)
{
    static const int watches[] = {[EVENT_NODE] = KIND_NODE,
                                  [EVENT_POD] = KIND_POD,
                                  [EVENT_GROUP] = KIND_GROUP,
                                  [EVENT_CLAIM] = WATCH_OF_CLAIMS,
                                  [EVENT_GROUP_CLAIM] = WATCH_OF_CLAIMS,
                                  [EVENT_DISK_CLAIM] = WATCH_OF_DISK_CLAIMS,
                                  [EVENT_POD_VOLUME] = WATCH_OF_VOLUMES,
                                  [EVENT_NODE_VOLUME] = WATCH_OF_VOLUMES};

    if (event->type >= EVENT_LIST_BEGINS)
        return (int)event->index;
    return event->type == EVENT_GROUP && event->group.composite ? WATCH_OF_COMPOSITES
                                                                : watches[event->type];
}

typedef VEC(struct watch_event) event_vec;

static void list_storage(const struct world *w, event_vec *all)
{
    for (size_t i = 0; i < w->n_pods; i++) {
        const struct world_pod *pod = &w->pods[i];

        if (pod->disk.exists)
            VEC_PUSH(all, (struct watch_event){EVENT_DISK_CLAIM, i, .disk = pod->disk});
        if (pod->disk.exists && pod->disk.bound && pod->now.traits.disk != DISK_LOCAL)
            VEC_PUSH(all, (struct watch_event){EVENT_POD_VOLUME, i, .disk = pod->disk});
    }
    for (size_t i = 0; i < w->n_nodes; i++)
        if (w->nodes[i].has_disk)
            VEC_PUSH(all, (struct watch_event){EVENT_NODE_VOLUME, i,
                                               .available = local_disk_is_free(w, (int)i)});
}

/* Pods first: a list may well name nodes and groups that have not been seen yet. */
static event_vec list_objects(const struct world *w)
{
    event_vec all = {0};

    for (size_t i = 0; i < w->n_pods; i++)
        if (w->pods[i].now.exists)
            VEC_PUSH(&all, (struct watch_event){EVENT_POD, i, .pod = w->pods[i].now});
    for (size_t i = 0; i < w->n_nodes; i++)
        if (w->nodes[i].exists)
            VEC_PUSH(&all, (struct watch_event){EVENT_NODE, i, .node = w->nodes[i]});
    for (size_t i = 0; i < w->n_groups; i++)
        if (w->groups[i].exists && !w->groups[i].by_annotation)
            VEC_PUSH(&all, (struct watch_event){EVENT_GROUP, i, .group = w->groups[i]});
    for (size_t i = 0; i < w->n_pods; i++)
        if (w->pods[i].claim.exists)
            VEC_PUSH(&all, (struct watch_event){EVENT_CLAIM, i, .claim = w->pods[i].claim});
    for (size_t i = 0; i < w->n_groups; i++)
        if (w->groups[i].has_claim)
            VEC_PUSH(&all, (struct watch_event){EVENT_GROUP_CLAIM, i, .group = w->groups[i]});
    list_storage(w, &all);
    return all;
}

void list_everything(const struct world *w, struct scheduler *s)
{
    event_vec all = list_objects(w);
    size_t shown = 0;

    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++)
        scheduler_begin_list(s, kind, NULL);
    scheduler_begin_list(s, KIND_GROUP, COMPOSITE_KIND);
    show_budget(w, s);
    scheduler_put_priority_class(s, &(struct priority_class_info){"high", 100, false});
    while (shown < all.len && all.items[shown].type < EVENT_CLAIM)
        show(w, s, &all.items[shown++]);
    if (w->by_claims)
        show_devices(w, s);
    if (w->with.disks)
        show_storage_classes(s);
    while (shown < all.len)
        show(w, s, &all.items[shown++]);
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++)
        scheduler_end_list(s, kind, NULL);
    scheduler_end_list(s, KIND_GROUP, COMPOSITE_KIND);
    VEC_RELEASE(&all);
}

int watch_count(const struct world *w)
{
    return w->with.disks ? WATCH_COUNT : WATCH_OF_DISK_CLAIMS;
}

void post_event(struct world *w, struct watch_event event)
{
    event.serial = ++w->n_events;
    event.at = w->now;
    VEC_PUSH(&w->events, event);
}

bool has_events(const struct world *w, int watch)
{
    VEC_EACH (event, &w->events)
        if (watch_of(event) == watch)
            return true;
    return false;
}

void break_watch(struct world *w, int watch)
{
    event_vec all = list_objects(w);
    size_t kept = 0;

    world_trace(w, "watch %d breaks", watch);
    VEC_EACH (event, &w->events)
        if (watch_of(event) != watch)
            w->events.items[kept++] = *event;
    w->coverage.sights[SAW_EVENT_LOST] += w->active && kept < w->events.len;
    w->events.len = kept;
    post_event(w, (struct watch_event){EVENT_LIST_BEGINS, .index = (size_t)watch});
    VEC_EACH (event, &all)
        if (watch_of(event) == watch)
            post_event(w, *event);
    post_event(w, (struct watch_event){EVENT_LIST_ENDS, .index = (size_t)watch});
    EACH_POD (pod, w)
        if (watch == KIND_POD)
            pod->unlisted = !pod->now.exists;
    VEC_RELEASE(&all);
}

static void note_delivery(struct world *w, const struct watch_event *event)
{
    w->coverage.sights[SAW_EVENT_OVERTAKEN] += event->serial < w->newest_delivered;
    w->coverage.sights[SAW_EVENT_DELAYED] += w->now - event->at > SECONDS(10);
    w->newest_delivered = MAX(w->newest_delivered, event->serial);
    if (event->type == EVENT_POD)
        w->pods[event->index].seen = event->pod;
    if (event->type == EVENT_LIST_ENDS && event->index == KIND_POD)
        EACH_POD (pod, w)
            pod->seen.exists &= !pod->unlisted;
}

bool deliver_event(struct world *w)
{
    int count = watch_count(w), first = pick(w, 0, count - 1);

    for (int k = 0; (w->active || w->winding_down) && k < count; k++) {
        int watch = (first + k) % count;

        if (w->stalled[watch])
            continue;
        VEC_EACH (event, &w->events) {
            if (watch_of(event) != watch)
                continue;
            note_delivery(w, event);
            show(w, enter_muster(w), event);
            memmove(event, event + 1,
                    (size_t)(w->events.items + --w->events.len - event) * sizeof *event);
            return true;
        }
    }
    return false;
}
