/* The perf.data reader. */
#pragma once

#include <sys/types.h>

#include "symbols/machine.h"

#define PERFDATA_MAGIC "PERFILE2"

struct perfdata_options {
	unsigned int contents; /* what to aggregate, as a mask of enum profile_content */
	/* Only samples that pass all of these are counted. */
	const pid_t *pids;
	size_t pid_count;
	const char *cpus;
	const char *cgroup;
	bool exclude_user, exclude_kernel;
};

/*
 * For a file that begins with these 8 bytes and not with our magic: if it is a perf.data all the
 * same, why it cannot be read and what to do, as words to follow its name. Else NULL.
 */
const char *perfdata_refusal(const void *magic);

/* Likewise for a directory, which is how `perf record --threads` and `--kcore` save. */
#define PERFDATA_DIRECTORY_REFUSAL \
	"is a directory. If perf wrote it, make one file of it with `perf inject -i DIRECTORY -o FILE`."

/*
 * Streams a recording, from just after its magic, into an empty profile: pruned, but not yet
 * symbolized. The profile's `contents` are those of the wanted ones that the file holds, and
 * `*held` is all that it holds. A damaged file gives a warning and what could be read; it fails
 * only if that is nothing.
 */
int perfdata_read(FILE *file, const char *name, const struct perfdata_options *options,
		  struct machine *machine, struct profile *profile, unsigned int *held);
