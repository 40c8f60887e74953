/* What the CPU that we run on says of itself. */
#pragma once

#include <stdbool.h>

bool processor_is_virtual(void);

/* Whether its memory samples never say that another cache held the line modified: AMD's Zen 3. */
bool processor_lacks_hitm(void);
