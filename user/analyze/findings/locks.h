/* The code of the locks that libraries and the kernel provide. */
#pragma once

#include "profile/profile.h"

/* Whether the instruction is in such a lock's own code, inlined or not. */
bool is_lock_code(const struct profile *profile, uint32_t code);
