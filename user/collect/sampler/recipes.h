/* Serves the timer engine's misses: decodes the code, installs its recipe, and counts the sample.
 */
#pragma once

#include "arch/boundaries.h"
#include "base/table.h"
#include "collect/target/processes.h"
#include "recipe.h"

struct loader;
struct runtimes;

struct scanned_function {
	uint64_t hash; /* of its address and its bytes */
	struct boundaries boundaries;
};

struct recipes {
	struct loader *loader;
	struct processes *processes;
	struct runtimes *runtimes;
	struct ring_buffer *misses;
	uint64_t *keys; /* a ring of those installed */
	uint64_t installed;
	TABLE(struct scanned_function) functions;
	size_t function_bytes;
	uint64_t round_start;
	uint64_t slice_end;  /* by the CPU time of our thread */
	bool hurried;	     /* there was no time for all that the recipe at hand needed */
	unsigned int budget; /* misses that this call may still serve */
};

/* Reports its own failure; deinit it either way. */
int recipes_init(struct recipes *recipes, struct loader *loader, struct processes *processes,
		 struct runtimes *runtimes);
void recipes_deinit(struct recipes *recipes);

/* Readable when a miss waits. */
int recipes_fd(const struct recipes *recipes);

/* Serves at least the misses that were waiting when it was called. */
void recipes_serve(struct recipes *recipes);
