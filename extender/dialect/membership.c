#include "extender/dialect/membership.h"

#include "extender/dialect/annotations.h"
#include "extender/dialect/coscheduling.h"
#include "extender/dialect/koordinator.h"
#include "extender/dialect/kueue.h"
#include "extender/dialect/native.h"
#include "extender/dialect/native_workload.h"
#include "extender/dialect/owner.h"
#include "extender/dialect/template_link.h"
#include "extender/dialect/volcano.h"
#include "extender/dialect/volcano_min_member.h"
#include "extender/dialect/yunikorn.h"
#include "pkg/base/alloc.h"

static bool read_group_label(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    pod->group = text_map_get(clues->meta->labels, GROUP_LABEL, d->arena);
    if (pod->group && !*pod->group)
        decoder_complain(d, "the label %s is empty", GROUP_LABEL);
    return pod->group;
}

/* The first that knows the pod decides. What asks for Muster by name comes first, then links to a
 * group object, then groups that only their pods describe. docs/operators.md has the same list. */
static membership_reader *const readers[] = {
    read_group_label,          template_link_read_pod, owner_read_pod,    native_read_link,
    native_workload_read_link, coscheduling_read_link, volcano_read_link, coscheduling_read_labels,
    koordinator_read,          yunikorn_read,          kueue_read,        volcano_read_min_member,
};

void membership_read(struct decoder *d, const struct pod_clues *clues, struct pod_info *pod)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i](d, clues, pod))
            break;
    if (!pod->group)
        volcano_note_false_link(d, clues->meta, pod);
    annotations_read_pod(d, clues->meta, pod);
    owner_defer_minimum(pod);
}
