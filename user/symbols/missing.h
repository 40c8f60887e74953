/* Saying which files lack names, and how to get them. */
#pragma once

#include "symbols/machine/machine.h"

/* One line, once, for each file whose names would explain a fair share of the samples. */
void warn_of_missing_names(struct machine *machine, const struct profile *profile);
