/* Options that a command takes, but that do nothing in the chosen view or format. */
#pragma once

#include "cli/options/options.h"

/* One warning for each. The options must be resolved. */
void warn_of_unused_options(const struct options *options);
