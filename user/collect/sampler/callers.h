/* -g: teaches BPF to unwind the code that it asks about. */
#pragma once

#include "collect/sampler/loader.h"
#include "collect/sampler/unwind_cache.h"
#include "collect/target/processes.h"

/* All zeros without -g, and then every function below does nothing. */
struct callers {
	struct processes *processes;
	struct ring_buffer *misses;
	struct unwind_cache *cache;
	uint64_t last_expiry, slice_end;
	uint64_t busy_until; /* when the time spent on rules will have been earned back */
};

/* Reports its own failure; deinit it either way. */
int callers_init(struct callers *callers, struct loader *loader, struct processes *processes);
void callers_deinit(struct callers *callers);

/* Can be read when BPF has missed a rule; -1 without -g, and while rules must wait. */
int callers_fd(const struct callers *callers);

/* Installs the rules that were missed. Bring the processes up to date first. */
void callers_serve(struct callers *callers);
