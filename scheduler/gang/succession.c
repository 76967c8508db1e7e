#include "scheduler/gang/succession.h"

#include "scheduler/gang/tree.h"

static struct gang *namesake(struct scheduler *s, const struct gang *composite, const char *uid,
                             bool make)
{
    struct buf name = {0};

    buf_printf(&name, "%s@%s", composite->name, uid);
    struct object_ref ref = {composite->namespace, buf_text(&name), .kind = composite->kind};
    struct gang *found = make ? gang_get(s, ref.namespace, ref.kind, ref.name) : gang_find(s, &ref);

    buf_release(&name);
    return found;
}

static struct gang *parent_with(struct scheduler *s, struct gang *composite, const char *uid)
{
    bool is_another = uid && composite->object.uid && !text_equal(uid, composite->object.uid);

    return is_another ? namesake(s, composite, uid, true) : composite;
}

struct gang *succession_parent(struct scheduler *s, const struct group_info *child)
{
    return parent_with(s, gang_get(s, child->namespace, child->parent_kind, child->parent),
                       child->parent_uid);
}

void succession_sort_children(struct scheduler *s, struct gang *composite)
{
    /* One watch may have shown the children before another showed their parent. */
    struct gang *early = namesake(s, composite, composite->object.uid, false);

    EACH_CHILD (child, composite)
        tree_name_parent(s, child, parent_with(s, composite, child->object.parent_uid));
    if (!early)
        return;
    EACH_CHILD (child, early)
        if (text_equal(child->object.parent_uid, composite->object.uid))
            tree_name_parent(s, child, composite);
}
