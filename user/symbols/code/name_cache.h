/*
 * The names of recently sampled instructions, so that a run with --interval does not parse the same
 * debug information for each report. They are kept in a profile of their own, of bounded size.
 */
#pragma once

#include "symbols/machine/machine_private.h"

/* Names those codes of the profile that have been named before. */
void name_cache_apply(struct machine *machine, struct profile *profile);

void name_cache_add(struct machine *machine, const struct profile *profile);
