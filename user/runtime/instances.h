/* Finds the processes that have a runtime which we know, and opens it once it has started. */
#pragma once

#include <uthash.h>

#include "runtime/code_spans.h"
#include "symbols/machine/machine.h"

struct instance {
	uint32_t pid;
	uint64_t address_space; /* as the machine numbers them */
	uint64_t first_met, next_try;
	uint64_t symbols[MOST_RUNTIME_SYMBOLS];
	struct remote remote; /* its `runtime` is NULL until one is found */
	char *missing;	      /* what cannot be named, and why; or NULL */
	bool sampled;	      /* since the last caveats */

	/* Once it is open: */
	uint64_t opened; /* when; else 0 */
	uint16_t first_epoch;
	bool names_code;
	struct runtime_facts facts;
	struct code_spans spans;
	UT_hash_handle hh;
};

struct instances {
	struct machine *machine;
	struct instance *by_pid;
	/* Is told the facts of each that opens, and NULL when they no longer hold. */
	void (*publish)(struct instances *instances, uint32_t pid,
			const struct runtime_facts *facts);
};

void instances_deinit(struct instances *instances);

/* The open runtime of a process that was sampled at `time`; NULL if it has none, or none yet. */
struct instance *instances_meet(struct instances *instances, uint32_t pid, uint64_t time);

/* Forgets the processes that the machine has forgotten, unless a caveat about them is due. */
void instances_review(struct instances *instances);

/* Says what could not be named in the processes that were sampled since the last call. */
void instances_add_caveats(struct instances *instances, struct profile *profile);
