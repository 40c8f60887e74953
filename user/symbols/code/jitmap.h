/* /tmp/perf-PID.map, a runtime's list of its compiled code: "START SIZE NAME" lines, in hex. */
#pragma once

#include <stdio.h>

#include "symbols/code/jit_cover.h"

/*
 * Answers the questions, which are sorted by address, in one pass and without keeping the file in
 * memory. Runtimes reuse addresses, and a map does not say when, so an address that entries of
 * different names hold gets none. Bad lines are skipped. A file past the limit answers nothing,
 * with a warning.
 */
void jitmap_resolve(FILE *file, struct jit_symbol *symbols, size_t count);
