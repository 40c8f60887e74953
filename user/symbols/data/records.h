/* Writing the declarations of the program's own structs into a profile. */
#pragma once

#include "profile/profile.h"
#include "symbols/types/type.h"

/* The type's row in `records`; 0 if it is not such a struct, or cannot be declared. */
uint32_t add_record(struct profile *profile, struct type *type);
