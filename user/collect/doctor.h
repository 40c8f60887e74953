/* What this host can do, what stands in the way, and the command that fixes it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/*
 * Changes nothing, and samples only the calling thread. Returns 0 if a live report can be made
 * here, and -1 if not; the findings have then said why.
 */
int doctor_run(FILE *out, bool json);
