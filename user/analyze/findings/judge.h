/* False or true: which of the accesses to a line are there for bytes that other CPUs are after. */
#pragma once

#include "analyze/findings/finding.h"

/*
 * Sets each access's `bystander`, and the finding's verdict, false share and masks of bytes. The
 * accesses may come from many lines that one pattern repeats on. False if no write was seen.
 */
bool judge(const struct profile *profile, struct finding *finding);

/* The same number for the rows of one thread. Rows without a thread id go by their CPU. */
uint64_t access_thread(const struct profile *profile, const struct access *access);
