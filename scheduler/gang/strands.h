/* strands: allocations that a failed start, or a pod with extended resources, has left behind.
 *
 * kube-scheduler allocates a pod's claims before the bind call, and does not take that back when
 * the call fails. Such a claim is first marked as abandoned, after which no pod is planned or bound
 * with it, and then released. Nothing of this is stored: a restart finds the same claims. */
#pragma once

#include "scheduler/devices/claims.h"
#include "scheduler/gang/gang.h"

/* Marks what the members of a lead have left behind, before it is offered room again. */
void strands_review(struct scheduler *s, struct gang *gang);
/* It is as good as marked, which is done in batches. */
bool strands_will_release(const struct scheduler *s, struct device_claim *claim);
/* Call when a claim that no running pod has may have changed, or lost a pod. */
void strands_changed(struct scheduler *s);
/* A Binding from before may still land, so nothing that is allocated now is released for a time. */
void strands_take_over(struct scheduler *s);
/* Sends the releases that are due. Returns when it should be called again. */
int64_t strands_advance(struct scheduler *s);
/* Whether any devices at all should have come free, and have not. */
bool strands_are_overdue(const struct scheduler *s);
/* Whether devices that the member could use should have come free, and have not. Then more victims
 * would be in vain. Appends that. */
bool strands_hinder(const struct scheduler *s, const struct member *m, struct buf *why);
