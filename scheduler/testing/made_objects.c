/* The objects that Muster makes itself: groups from templates, and a group's ResourceClaim. */
#include "scheduler/testing/world.h"

static void set_claim_exists(struct world *w, struct world_group *group, bool exists)
{
    if (group->has_claim == exists)
        return;
    group->has_claim = exists;
    post_event(
        w, (struct watch_event){EVENT_GROUP_CLAIM, (size_t)(group - w->groups), .group = *group});
}

void set_group_exists(struct world *w, struct world_group *group, bool exists)
{
    group->exists = exists;
    if (exists)
        group->uid[0] = (char)(group->uid[0] == 'z' ? 'a' : group->uid[0] + 1);
    if (exists && group->from_template) {
        group->status = (struct group_status){0};
        group->created_at = w->now / 1000;
    }
    group_changed(w, group);
    set_claim_exists(w, group, false);
}

/* NOLINTNEXTLINE(misc-no-recursion): one call for each level of a tree */
static void make_with_parents(struct world *w, struct world_group *group)
{
    if (group->parent)
        make_with_parents(w, group->parent);
    if (!group->exists)
        set_group_exists(w, group, true);
}

enum write_result serve_making(struct world *w, const struct api_request *request)
{
    struct world_group *group = request->group;

    if (request->kind == ACTION_MAKE_GROUP) {
        if (!request->pod->now.exists)
            return WRITE_GONE;
        make_with_parents(w, group);
        return WRITE_DONE;
    }
    if (!group->exists || !text_equal(group->uid, request->uid))
        return WRITE_GONE;
    if (request->kind == ACTION_MAKE_CLAIMS)
        set_claim_exists(w, group, true);
    else
        set_group_exists(w, group, false);
    return WRITE_DONE;
}

void show_group_claim(struct scheduler *s, const struct world_group *group)
{
    struct device_option option = {.device_class = "gpu.example.com", .count = 1};

    if (group->has_claim)
        scheduler_put_device_claim(
            s, &(struct device_claim_info){
                   group->uid, "ml", group->name, "1", group->uid,
                   .spec = {&(struct device_request){"gpu", &option, 1}, .n_requests = 1}});
    else
        scheduler_remove_object(s, KIND_DEVICE_CLAIM, "ml", group->name);
}
