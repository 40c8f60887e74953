/* What a hardware sample did to its bytes, once its instruction has been decoded. */
#pragma once

#include "profile/profile.h"

/*
 * IBS reports a read-modify-write as a load, and Intel's efficiency cores a store too. This gives
 * such rows the kind of their code; their classes stay as perf counts them. Ids of accesses change.
 */
void profile_correct_kinds(struct profile *profile);
