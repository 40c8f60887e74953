/* Makes a trace of a live run. */
#pragma once

#include "cli/options/parse.h"
#include "trace.h"

/*
 * Runs as `bpfc2c record` would, and fills the empty trace and the empty `live`, which is the run's
 * ordinary profile. Gives the exit status. There can be one capture in a process.
 */
int capture_run(struct options *options, struct trace *trace, struct profile *live);
