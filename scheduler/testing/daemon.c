/* What the daemon does for the scheduler: feed it events, and carry out its actions. */
#include <stdio.h>

#include "scheduler/gang/gang.h"
#include "scheduler/testing/world.h"

static const char *const scheduler_names[] = {"muster"};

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
    world_trace(w, "Muster starts");
    w->active = true;
    w->restart_at = 0;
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
    w->active = w->winding_down = false;
    memset(w->reserved, 0, sizeof w->reserved);
    VEC_EACH (request, &w->requests)
        if (!request->served && rng_percent(&w->rng, 50))
            serve_request(w, request);
    w->requests.len = 0;
    /* The next process cannot know of them, so they land before it lists. */
    VEC_EACH (stray, &w->strays)
        stray->lands_at = w->now;
    while (land_stray(w, &(int64_t){0}))
        continue;
    EACH_POD (pod, w)
        if (pod->call)
            finish_call(w, pod, "connection reset");
}

void stop_muster(struct world *w)
{
    if (w->active)
        run_muster(w);
    if (w->active) {
        scheduler_wind_down(enter_muster(w));
        w->active = false;
        w->winding_down = true;
        w->coverage.sights[SAW_CLEAN_STOP]++;
        world_run(w, pick(w, 1, 100));
    }
    kill_muster(w);
}

bool may_crash(struct world *w, int odds)
{
    if (!w->crash_prone || !w->scheduler || pick(w, 0, 999) >= odds)
        return false;
    kill_muster(w);
    w->restart_at = w->now + (chance(w, 50) ? 1 : pick(w, 1, SECONDS(5)));
    return true;
}

void set_contact(struct world *w, bool contact)
{
    if (contact) {
        list_everything(w, enter_muster(w));
        catch_up(w);
    } else {
        run_muster(w);
        if (!w->scheduler)
            return;
        w->coverage.sights[SAW_CONTACT_LOST]++;
    }
    scheduler_set_active(enter_muster(w), contact);
    w->active = contact;
}

static void report_result(struct world *w, const struct api_request *request)
{
    w->coverage.results[request->kind][request->result]++;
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
    if (request->kind == ACTION_BIND && request->result == WRITE_UNSURE)
        request->pod->unsure_until = w->now + UNSURE_MS;
    if (!request->group) {
        scheduler_write_done(enter_muster(w), request->kind, request->pod->now.name,
                             request->result, "injected");
        return;
    }
    struct claim_entry entry;
    struct group_info found = describe_group(&request->found, &entry);
    struct object_ref group = {"ml", request->group->name, request->group->uid,
                               request->group->composite ? COMPOSITE_KIND : NULL};

    if (request->kind == ACTION_READ_GROUP)
        scheduler_group_read(enter_muster(w), &group, request->ticket, request->result, &found);
    else if (request->kind == ACTION_WRITE_STATUS)
        scheduler_status_written(enter_muster(w), &group, request->result);
    else
        scheduler_group_written(enter_muster(w), &group, request->result, "injected");
}

bool leave_line(struct world *w, const struct api_request *request)
{
    if (!w->with.eviction_line || !action_is_of_eviction(request->kind))
        return true;
    struct action action = {
        .kind = request->kind, .pod.uid = request->pod->now.name, .eviction = request->mark};

    if (scheduler_eviction_is_wanted(enter_muster(w), &action)) {
        world_expect(w, w->eviction_mode != EVICTIONS_DRY_RUN || request->kind == ACTION_MARK,
                     "the deletion of %s leaves the line in a dry run", action.pod.uid);
        scheduler_eviction_sent(enter_muster(w), &action);
        return true;
    }
    world_trace(w, "action %d on %s is withdrawn", action.kind, action.pod.uid);
    scheduler_eviction_unsent(enter_muster(w), &action, NULL);
    w->coverage.sights[SAW_EVICTION_WITHDRAWN]++;
    return false;
}

bool advance_request(struct world *w, int64_t *next)
{
    if (w->requests.len == 0)
        return false;
    if (w->now < w->api_hangs_until) {
        *next = MIN(*next, w->api_hangs_until);
        return false;
    }
    struct api_request *request =
        &w->requests.items[rng_between(&w->rng, 0, (int)w->requests.len - 1)];

    if (!request->served && !leave_line(w, request)) {
        *request = w->requests.items[--w->requests.len];
    } else if (!request->served) {
        VEC_EACH (other, &w->requests)
            w->coverage.sights[SAW_REQUEST_OVERTAKEN] +=
                !other->served && other->serial < request->serial;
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
                                  .ticket = action->ticket,
                                  .serial = ++w->n_requests};

    if (action->commit.awaits)
        request.commit.awaits = w->pods[index_in(action->commit.awaits)].now.name;
    if (action->kind == ACTION_RELEASE_CLAIM) {
        request.pod = &w->pods[index_in(action->claim.name)];
        request.ticket = (uint64_t)index_in(action->text);
    }
    if ((!pod || action->kind == ACTION_MAKE_GROUP) && action->group.name)
        request.group = &w->groups[index_in(action->group.name)];
    if (action->group.uid)
        (void)snprintf(request.uid, sizeof request.uid, "%s", action->group.uid);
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

/* The rarer the action, the likelier a crash just after it. */
static int odds_of_crash_after(enum action_kind kind)
{
    if (kind == ACTION_BLOCK || kind == ACTION_DELETE_GROUP || kind == ACTION_MAKE_CLAIMS)
        return 300;
    if (kind == ACTION_ANSWER || kind == ACTION_NOTICE || kind == ACTION_WRITE_STATUS ||
        kind == ACTION_WAKE || kind == ACTION_READ_GROUP)
        return 3;
    return 40;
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
        coverage_note_action(w, action, pod);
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
        enum action_kind kind = action->kind;

        if (may_crash(w, odds_of_crash_after(kind))) {
            w->coverage.crashes_after[kind]++;
            return;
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
    struct preempt_candidate *candidates = arena_array(&arena, w->n_pods, sizeof *candidates);
    const char **uids = arena_array(&arena, w->n_pods, sizeof *uids);
    bool *allowed = arena_array(&arena, w->n_pods, sizeof *allowed);
    size_t n = 0;

    EACH_POD (other, w) {
        if (!is_running(&other->now) || other->now.traits.priority >= pod->now.traits.priority)
            continue;
        uids[n] = other->now.name;
        candidates[n] = (struct preempt_candidate){w->nodes[other->now.node].name, &uids[n], 1};
        n++;
    }
    scheduler_preempt(enter_muster(w), &info, candidates, n, allowed);
    for (size_t i = 0; i < n; i++) {
        if (allowed[i])
            check_stock_victim(w, pod, &w->pods[index_in(uids[i])]);
        w->coverage.sights[SAW_STOCK_PREEMPTION] += allowed[i];
    }
    arena_release(&arena);
}
