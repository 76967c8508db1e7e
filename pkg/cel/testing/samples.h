/* Devices for the tests and the fuzzer. */
#pragma once

#include "pkg/cel/cel.h"

/* An NVIDIA card with some extra fields, a slice of one, and a device of another driver. */
extern const struct cel_device sample_card, sample_slice, sample_nic;
/* Fields that cannot be read, or not with certainty. */
extern const struct cel_device sample_oddity;
