/* Filling in the code rows of a profile. */
#pragma once

#include "symbols/machine_state.h"

static inline bool code_is_named(const struct code *code)
{
	return code->address || code->frame;
}

/* Names JIT code. It opens the maps, so it needs our privileges. */
void name_jit_codes(struct machine *machine, struct profile *profile);

/* Names the other codes, from files that are open already. */
void name_codes(struct machine *machine, struct profile *profile);

/* Fills in access_size and then_writes, for the codes of accesses. */
void measure_accesses(struct machine *machine, struct profile *profile);
