/* The perf.data reader. */
#pragma once

#include "perfdata/perfdata_options.h"
#include "symbols/machine/machine.h"

#define PERFDATA_MAGIC "PERFILE2"

/*
 * Streams a recording, from just after its magic, into an empty profile: pruned, but not yet
 * symbolized. The profile's `contents` are those of the wanted ones that the file holds, and
 * `*held` is all that it holds. A damaged file gives a warning and what could be read; it fails
 * only if that is nothing.
 */
int perfdata_read(FILE *file, const char *name, const struct perfdata_options *options,
		  struct machine *machine, struct profile *profile, unsigned int *held);
