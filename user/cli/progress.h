/* The line on a terminal that shows that a long run is alive. */
#pragma once

#include "cli/options/options.h"

struct progress {
	const struct options *options;
	uint64_t start;
	uint64_t due; /* when progress_update() next has work, by now_ns() */
	bool shown;
};

void progress_init(struct progress *progress, const struct options *options, uint64_t now);
void progress_update(struct progress *progress, const struct collector *collector, uint64_t now);
void progress_clear(struct progress *progress);
