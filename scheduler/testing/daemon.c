/* What the daemon does for the scheduler: feed it events, and carry out its actions. */
#include <stdio.h>

#include "scheduler/testing/world.h"

static const char *const scheduler_names[] = {"muster"};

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
    struct group_info info = describe_group(group);

    if (group->exists)
        scheduler_put_group(s, &info);
    else
        scheduler_remove_group(
            s, &(struct object_ref){info.namespace, info.name, info.uid, info.kind});
}

static void show_budget(const struct world *w, struct scheduler *s)
{
    struct requirement guarded = {.key = "guarded", .op = MATCH_EXISTS};

    scheduler_put_budget(
        s, &(struct budget_info){"ml", "guard", true, {&guarded, 1}, .allowed = w->budget});
}

static void list_everything(struct world *w, struct scheduler *s)
{
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++)
        scheduler_begin_list(s, kind, NULL);
    scheduler_begin_list(s, KIND_GROUP, COMPOSITE_KIND);
    show_budget(w, s);
    scheduler_put_priority_class(s, &(struct priority_class_info){"high", 100, false});
    /* Pods first: a list may well name nodes and groups that have not been seen yet. */
    EACH_POD (pod, w)
        if (pod->now.exists)
            show_pod(w, s, &pod->now);
    for (size_t i = 0; i < w->n_nodes; i++)
        if (w->nodes[i].exists)
            show_node(w, s, &w->nodes[i]);
    for (size_t i = 0; i < w->n_groups; i++)
        if (w->groups[i].exists && !w->groups[i].by_annotation)
            show_group(s, &w->groups[i]);
    if (w->by_claims)
        show_devices(w, s);
    EACH_POD (pod, w)
        if (pod->claim.exists)
            show_claim(w, s, pod, &pod->claim);
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++)
        scheduler_end_list(s, kind, NULL);
    scheduler_end_list(s, KIND_GROUP, COMPOSITE_KIND);
}

struct scheduler *list_into_new_scheduler(struct world *w)
{
    w->config.scheduler_names = scheduler_names;
    w->config.n_scheduler_names = 1;
    w->config.seed = rng_next(&w->rng);
    struct scheduler *s = scheduler_new(&w->config);

    scheduler_set_eviction_mode(s, w->eviction_mode);
    scheduler_set_time(s, w->now, w->now / 1000);
    list_everything(w, s);
    scheduler_set_active(s, true);
    return s;
}

struct scheduler *enter_muster(struct world *w)
{
    w->due = w->now;
    scheduler_set_time(w->scheduler, w->now, w->now / 1000);
    return w->scheduler;
}

static void catch_up(struct world *w)
{
    w->events.len = 0;
    EACH_POD (pod, w)
        pod->seen = pod->now;
}

void start_muster(struct world *w)
{
    w->scheduler = list_into_new_scheduler(w);
    w->active = true;
    w->due = w->now;
    catch_up(w);
}

void restart_muster(struct world *w)
{
    kill_muster(w);
    start_muster(w);
}

void set_eviction_mode(struct world *w, enum eviction_mode mode)
{
    w->eviction_mode = mode;
    if (w->scheduler)
        scheduler_set_eviction_mode(enter_muster(w), mode);
}

void kill_muster(struct world *w)
{
    if (!w->scheduler)
        return;
    world_trace(w, "Muster is killed");
    scheduler_free(w->scheduler);
    w->scheduler = NULL;
    w->active = false;
    memset(w->reserved, 0, sizeof w->reserved);
    VEC_EACH (request, &w->requests)
        if (!request->served && rng_percent(&w->rng, 50))
            serve_request(w, request);
    w->requests.len = 0;
    EACH_POD (pod, w)
        if (pod->call)
            finish_call(w, pod, "connection reset");
}

void set_contact(struct world *w, bool contact)
{
    if (contact) {
        list_everything(w, enter_muster(w));
        catch_up(w);
    } else {
        run_muster(w);
    }
    scheduler_set_active(enter_muster(w), contact);
    w->active = contact;
}

static unsigned watch_of(const struct watch_event *event)
{
    if (event->kind == KIND_DEVICE_CLAIM)
        return WATCH_OF_CLAIMS;
    return event->kind == KIND_GROUP && event->group.composite ? WATCH_OF_COMPOSITES : event->kind;
}

bool deliver_event(struct world *w)
{
    unsigned first = (unsigned)rng_between(&w->rng, 0, WATCH_COUNT - 1);

    for (unsigned k = 0; w->active && k < WATCH_COUNT; k++) {
        VEC_EACH (event, &w->events) {
            unsigned watch = watch_of(event);

            if (watch != (first + k) % WATCH_COUNT || w->stalled[watch])
                continue;
            if (event->kind == KIND_NODE) {
                show_node(w, enter_muster(w), &event->node);
            } else if (event->kind == KIND_GROUP) {
                show_group(enter_muster(w), &event->group);
            } else if (event->kind == KIND_DEVICE_CLAIM) {
                show_claim(w, enter_muster(w), &w->pods[event->index], &event->claim);
            } else {
                w->pods[event->index].seen = event->pod;
                show_pod(w, enter_muster(w), &event->pod);
            }
            memmove(event, event + 1,
                    (size_t)(w->events.items + --w->events.len - event) * sizeof *event);
            return true;
        }
    }
    return false;
}

static void report_result(struct world *w, const struct api_request *request)
{
    if (request->kind == ACTION_READ_BUDGETS && request->result == WRITE_DONE)
        show_budget(w, enter_muster(w));
    if (request->kind == ACTION_READ_BUDGETS || request->kind == ACTION_CHECK_POD) {
        scheduler_check_done(enter_muster(w), request->ticket, request->result);
        return;
    }
    if (request->kind == ACTION_RELEASE_CLAIM) {
        struct object_ref claim = {"ml", request->pod->now.name, .uid = request->pod->now.name};

        scheduler_claim_released(enter_muster(w), &claim, request->result);
        return;
    }
    if (request->pod) {
        scheduler_write_done(enter_muster(w), request->kind, request->pod->now.name,
                             request->result, "injected");
        return;
    }
    struct group_info found = describe_group(&request->found);
    struct object_ref group = {"ml", request->group->name, request->group->uid,
                               describe_group(request->group).kind};

    if (request->kind == ACTION_READ_GROUP)
        scheduler_group_read(enter_muster(w), &group, request->ticket, request->result, &found);
    else
        scheduler_status_written(enter_muster(w), &group, request->result);
}

bool advance_request(struct world *w)
{
    if (w->requests.len == 0)
        return false;
    struct api_request *request =
        &w->requests.items[rng_between(&w->rng, 0, (int)w->requests.len - 1)];

    if (!request->served) {
        serve_request(w, request);
    } else {
        report_result(w, request);
        *request = w->requests.items[--w->requests.len];
    }
    return true;
}

static void send_request(struct world *w, const struct action *action, struct world_pod *pod)
{
    struct api_request request = {.kind = action->kind,
                                  .pod = pod,
                                  .node = index_in(action->node),
                                  .commit = action->commit,
                                  .mark = action->eviction,
                                  .backfill = action->backfill,
                                  .blocked_spec = action->blocked_spec,
                                  .ticket = action->ticket};

    if (action->commit.awaits)
        request.commit.awaits = w->pods[index_in(action->commit.awaits)].now.name;
    if (action->kind == ACTION_RELEASE_CLAIM) {
        request.pod = &w->pods[index_in(action->claim.name)];
        request.ticket = (uint64_t)index_in(action->text);
    }
    if (!pod && action->group.name)
        request.group = &w->groups[index_in(action->group.name)];
    if (action->kind == ACTION_WRITE_STATUS) {
        request.found.status = action->status;
        (void)snprintf(request.found.disruption, sizeof request.found.disruption, "%s",
                       action->status.disruption ? action->status.disruption : "");
        (void)snprintf(request.found.message, sizeof request.found.message, "%s",
                       action->status.message);
    }
    w->bindings += action->kind == ACTION_BIND;
    w->wakes += action->kind == ACTION_WAKE;
    VEC_PUSH(&w->requests, request);
    world_expect(w, w->requests.len <= (size_t)4 * MOST_PODS, "it floods the API server");
}

void run_muster(struct world *w)
{
    int notices = 0;

    w->due = scheduler_run(enter_muster(w));
    check_reservations(w);
    for (const struct action *action; (action = scheduler_next_action(w->scheduler));) {
        struct world_pod *pod = action->pod.uid ? &w->pods[index_in(action->pod.uid)] : NULL;

        world_trace(w, "action %d (notice %d) on %s of %s: %s", action->kind, action->notice,
                    pod ? pod->now.name : "none", action->group.name ? action->group.name : "none",
                    action->text ? action->text : "");
        check_action(w, action, pod);
        if (pod && !pod->served_at &&
            (action->kind == ACTION_BIND ||
             (action->kind == ACTION_NOTICE && action->notice == NOTICE_PREEMPTING)))
            pod->served_at = w->now;
        if (action->kind == ACTION_NOTICE) {
            w->notices[action->notice]++;
            world_expect(w, ++notices <= MOST_PODS, "it goes round in circles");
        } else if (action->kind != ACTION_ANSWER) {
            send_request(w, action, pod);
        } else {
            EACH_POD (caller, w)
                if (caller->call == action->call)
                    finish_call(w, caller, action->text);
        }
    }
}

const char *call_filter(struct world *w, const struct world_pod *pod, const struct str *nodes,
                        size_t n_nodes, bool *allowed)
{
    struct arena arena = {0};
    struct pod_info info = describe_pod(w, &pod->now, &arena);
    const char *refusal = scheduler_filter(enter_muster(w), &info, nodes, n_nodes, allowed);

    arena_release(&arena);
    return refusal;
}

void call_preempt(struct world *w, const struct world_pod *pod)
{
    struct arena arena = {0};
    struct pod_info info = describe_pod(w, &pod->now, &arena);

    scheduler_preempt(enter_muster(w), &info, NULL, 0, NULL);
    arena_release(&arena);
}
