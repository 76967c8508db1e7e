/* rules_devices: the rules for claims that pods share, and for devices that nodes share. What a
 * node has to itself needs no rule: that is room. */
#pragma once

#include "scheduler/place/rules.h"

void rules_adopt_devices(struct rules *rules, const struct shape *shape);
/* For RULE_DEVICES and RULE_SHARE, as struct stance has them. */
uint16_t rule_weigh_devices(const struct rule *rule, const struct shape *shape);
bool rule_binds_devices(const struct rule *rule, const struct shape *shape);
/* What a hold adds. A claim that several share is counted for the first. */
int rule_weigh_device_hold(struct rule *rule, const struct shape *shape);
/* For RULE_DEVICES: how many devices the node's domain has left for the problem's pods, up to
 * `most`. Negative if it is overdrawn. */
int64_t rule_devices_left(const struct rule *rule, const struct node *node, uint32_t most);
/* Whether the pod keeps a device that some RULE_DEVICES counts. `rules` may be NULL. */
bool rules_miss_devices_of(const struct rules *rules, const struct pod *pod);
