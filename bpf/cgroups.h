#pragma once

#include "sampler.h"

/* Sets the sample's cgroup to that of the current task, and sees that the loader learns its path.
 */
int sample_cgroup(struct sample *sample);
