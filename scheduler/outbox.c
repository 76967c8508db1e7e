#include "scheduler/outbox.h"

static void copy_ref(struct arena *strings, struct object_ref *ref)
{
    ref->namespace = arena_text(strings, ref->namespace);
    ref->name = arena_text(strings, ref->name);
    ref->uid = arena_text(strings, ref->uid);
    ref->kind = arena_text(strings, ref->kind);
}

void claim_entries_keep(struct claim_entries *entries, struct arena *strings)
{
    if (entries->len == 0)
        return;
    struct claim_entry *items = arena_array(strings, entries->len, sizeof *items);

    for (size_t i = 0; i < entries->len; i++)
        items[i] = (struct claim_entry){arena_text(strings, entries->items[i].name),
                                        arena_text(strings, entries->items[i].claim),
                                        arena_text(strings, entries->items[i].template)};
    entries->items = items;
}

void action_keep(struct action *action, struct arena *strings)
{
    copy_ref(strings, &action->pod);
    copy_ref(strings, &action->group);
    copy_ref(strings, &action->claim);
    if (action->n_pods) {
        struct object_ref *pods = arena_array(strings, action->n_pods, sizeof *pods);

        for (size_t i = 0; i < action->n_pods; i++) {
            pods[i] = action->pods[i];
            copy_ref(strings, &pods[i]);
        }
        action->pods = pods;
    }
    claim_entries_keep(&action->claims, strings);
    claim_entries_keep(&action->status.claims, strings);
    action->node = arena_text(strings, action->node);
    action->text = arena_text(strings, action->text);
    action->commit.awaits = arena_text(strings, action->commit.awaits);
    action->status.message = arena_text(strings, action->status.message);
    action->status.disruption = arena_text(strings, action->status.disruption);
}

void outbox_push(struct outbox *outbox, struct action action)
{
    action_keep(&action, &outbox->strings);
    VEC_PUSH(&outbox->actions, action);
}

const struct action *outbox_take(struct outbox *outbox)
{
    enum { MOST_KEPT = 256 };

    if (outbox->n_taken < outbox->actions.len) {
        outbox->taken = outbox->actions.items[outbox->n_taken++];
        return &outbox->taken;
    }
    if (outbox->actions.cap > MOST_KEPT)
        VEC_RELEASE(&outbox->actions);
    outbox->actions.len = outbox->n_taken = 0;
    arena_reset(&outbox->strings);
    return NULL;
}

void outbox_release(struct outbox *outbox)
{
    VEC_RELEASE(&outbox->actions);
    arena_release(&outbox->strings);
}
