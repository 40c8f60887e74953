/* Several pprof profiles of one run, as one. Any thread may call it. */
#pragma once

#include <stddef.h>

/* What render_pprof() wrote. */
struct pprof_file {
	char *bytes;
	size_t size;
};

/*
 * Gives a profile with all samples of the `parts`, which are in order of time and may be none. It
 * has the value types of `model`. The caller frees its bytes; they are NULL if an input is damaged.
 */
struct pprof_file pprof_join(struct pprof_file model, const struct pprof_file *parts, size_t count);
