#pragma once

#include "symbols/machine/machine.h"

/* Once the data is named: fills in `types` for each dso that holds a line, or accessed one. */
void note_type_coverage(struct machine *machine, struct profile *profile);
