/* Naming saved profiles again, from files that were not at hand when they were recorded. */
#pragma once

#include "symbols/machine/machine.h"

/*
 * Gives the profiles each name that the machine's files can improve, and warns of those that are
 * still missing. The machine must know no processes. If no file adds anything, none is parsed.
 */
void rename_profiles(struct machine *machine, struct profile *profiles, size_t count);
