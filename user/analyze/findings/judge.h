/* False or true: which of the accesses to a line are there for bytes that other CPUs are after. */
#pragma once

#include "analyze/findings/finding.h"

struct byte_roles {
	line_mask written, contested;
};

/*
 * Sets each access's `bystander`, and the finding's verdict and false share. The accesses are
 * sorted by offset and size. They may come from many lines that one pattern repeats on.
 */
struct byte_roles judge(const struct profile *profile, struct finding *finding);

/* The same number for the rows of one thread. Rows without a thread id go by their CPU. */
uint64_t access_thread(const struct profile *profile, const struct access *access);
