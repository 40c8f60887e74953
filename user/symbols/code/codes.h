/* Filling in the code rows of a profile. */
#pragma once

#include "arch/instruction.h"
#include "symbols/machine/machine_private.h"

#define FOOTPRINT_BYTES 128

static inline bool code_is_named(const struct code *code)
{
	return code->frame;
}

/* Names the codes, from files that are open already and from JIT maps. */
void name_codes(struct machine *machine, struct profile *profile);

/* Fills in what the decoder tells of an access, for the codes of accesses. */
void measure_accesses(struct machine *machine, struct profile *profile);

/* Likewise for one code, from up to FOOTPRINT_BYTES that start with it. */
void measure_access(struct code *code, const struct code_bytes *bytes);
