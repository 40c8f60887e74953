/*
 * Runs a runtime's operations in a worker. The main process copies the pages that the worker asks
 * for, from that one process, and looks at none of them.
 */
#pragma once

#include "runtime/runtime.h"

struct remote {
	const struct runtime *runtime;
	uint32_t pid;
	struct runtime_state state;
	int error; /* why the process could not be read at the last question: ESRCH, EPERM; or 0 */
};

/* Copies from the process, and never stops it. The kernel refuses a device's memory. */
bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size);

/*
 * Each gives a checked answer, or zeros or NULL if there is none, from memory as it was at `time`
 * or later. One that returns a pointer gives a copy without the unused end of its text, for the
 * caller to free.
 */
void remote_open(struct remote *remote, const uint64_t symbols[MOST_RUNTIME_SYMBOLS],
		 struct runtime_opening *opening);
struct runtime_code *remote_code(struct remote *remote, uint64_t time, uint64_t address,
				 bool is_method);
struct runtime_object remote_object(struct remote *remote, const struct snapshot *snapshot);
struct runtime_type *remote_type(struct remote *remote, uint64_t time, uint64_t id);
