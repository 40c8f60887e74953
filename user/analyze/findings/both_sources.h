/*
 * One list of findings from the timer and the hardware beside it. Each has been judged alone, so
 * that the hardware can add to what the timer finds, but never take from it.
 */
#pragma once

#include "analyze/findings/gather.h"

struct source_findings {
	const struct gathered *gathered;
	finding_list *all;
};

/* Adds to the timer's list and to its total cost. This takes over the hardware's accesses. */
void join_sources(struct source_findings timer, struct source_findings hardware, struct cost *total,
		  bool show_all);
