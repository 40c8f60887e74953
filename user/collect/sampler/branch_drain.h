#pragma once

#include "branch_maps.h"
#include "collect/sampler/drain.h"

/* Moves the generation's pairs and paths into the profile. Reports its own failure. */
int drain_branches(struct drain *drain);
