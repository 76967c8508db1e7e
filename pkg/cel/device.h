/* device: the `device` variable, and the maps of its attributes and capacities. */
#pragma once

#include "pkg/cel/run.h"

/* device.`name` */
struct cel_value cel_device_member(const struct cel_run *run, struct str name);
/* VALUE_ABSENT for a missing field. Every domain is found, if only as an empty map. */
struct cel_value cel_device_find(struct cel_run *run, struct cel_map map, struct str key);
/* A list of the domains or ids that are really there. */
struct cel_value cel_device_keys(struct cel_run *run, struct cel_map map);
